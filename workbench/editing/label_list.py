"""The labels of a suite, each with its meaning, its counts and some examples."""

from collections.abc import Sequence

from msgspec import Struct

from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.cases.spelling import fold_all
from workbench.editing.form import FormField
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.labels import MOST_LABELS
from workbench.suite.model import LabelTable

_EXAMPLES, _EXAMPLE_CHARACTERS = 3, 200
MOST_WITH_DIGITS = 9
"""Up to this many labels keep a digit each in the picker, by their order in the list."""
ALL = "cases"
"""The one heading of the counts, in a set with no splits."""


class LabelEntry(Struct, frozen=True):
    label: str
    means: str
    was: tuple[str, ...]
    counts: dict[str, int]
    """By split."""
    examples: list[str]
    """From readable cases only."""


def label_list(snapshot: CaseSnapshot) -> list[LabelEntry]:
    """In the order in which the suite lists them, and then as the cases first use them. So a new label comes last."""
    cases, checker, listed = snapshot.cases, snapshot.checker, snapshot.suite.spec.labels
    if cases.label_column is None:
        raise InputError("This suite has no `label`, so it has no label list.")
    items = cases.kind().items(cases.meta["label"]).select("row", "label").unique(maintain_order=True)
    items = items.with_columns(split=cases.meta["split"].gather(items["row"]).fill_null(ALL))
    counts = {(label, split): size for label, split, size in items.group_by("label", "split").len().rows()}
    shown = items.filter(~checker.veiled.gather(items["row"])).group_by("label", maintain_order=True).head(_EXAMPLES)
    examples: dict[str, list[str]] = {}
    for label, text in zip(shown["label"], checker.texts.shown(cases.values[shown["row"]]), strict=True):
        if text:
            examples.setdefault(label, []).append(one_line(text, _EXAMPLE_CHARACTERS))

    def by_key(names: list[str]) -> dict[str, str]:
        return dict(zip(fold_all(names, cases.match_case), names, strict=True))

    known, tables, splits = set(checker.labels), by_key(list(listed)), snapshot.splits or [ALL]
    labels = tables | by_key(items["label"].unique(maintain_order=True).to_list())
    entries = []
    for key, label in labels.items():
        if label in known:
            table = listed[tables[key]] if key in tables else LabelTable()
            sizes = {split: counts.get((label, split), 0) for split in splits}
            entries.append(LabelEntry(label, table.means, table.was, sizes, examples.get(label, [])))
    return entries


def choices_for(snapshot: CaseSnapshot, fields: Sequence[FormField]) -> dict[str, list[LabelEntry]]:
    """For each graded field, the labels to pick from. Those of an `also` field are only names."""
    choices = {field.key: label_list(snapshot) for field in fields if field.role == "label"}
    for field in (field for field in fields if field.role == "also" and len(snapshot.cases)):
        values = snapshot.cases.truth(field.key).unique(maintain_order=True)
        labels = field.kind.items(values)["label"].unique(maintain_order=True).head(MOST_LABELS)
        choices[field.key] = [LabelEntry(label, "", (), {}, []) for label in labels]
    return {field.key: choices.get(field.key, []) for field in fields if field.role in ("label", "also")}
