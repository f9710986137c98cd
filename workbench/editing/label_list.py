"""The labels of a suite, each with its meaning, its counts and some examples."""

from collections.abc import Sequence

import polars as pl
from msgspec import Struct

from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.cases.spelling import fold_all
from workbench.editing.form import FormField
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.labels import MOST_LABELS
from workbench.suite.model import LabelTable

_EXAMPLES = 3
_EXAMPLE_CHARACTERS = 200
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
    cases = snapshot.cases
    if cases.label_column is None:
        raise InputError("This suite has no `label`, so it has no label list.")
    items = cases.kind().items(cases.meta["label"])
    items = items.select("row", "label").unique(maintain_order=True)
    items = items.with_columns(split=cases.meta["split"].gather(items["row"]).fill_null(ALL))
    counts = {(label, split): size for label, split, size in items.group_by("label", "split").len().rows()}
    examples = _examples(snapshot, items)

    tables = snapshot.suite.spec.labels
    listed = _by_folded_name(list(tables), cases.match_case)
    used = _by_folded_name(items["label"].unique(maintain_order=True).to_list(), cases.match_case)
    known = set(snapshot.checker.labels)
    splits = snapshot.splits or [ALL]
    entries = []
    for key, label in (listed | used).items():
        if label not in known:
            continue
        table = tables[listed[key]] if key in listed else LabelTable()
        sizes = {split: counts.get((label, split), 0) for split in splits}
        entries.append(LabelEntry(label, table.means, table.was, sizes, examples.get(label, [])))
    return entries


def _by_folded_name(names: list[str], match_case: bool) -> dict[str, str]:
    return dict(zip(fold_all(names, match_case), names, strict=True))


def _examples(snapshot: CaseSnapshot, items: pl.DataFrame) -> dict[str, list[str]]:
    """By label, the texts of its first readable cases."""
    checker = snapshot.checker
    readable = items.filter(~checker.veiled.gather(items["row"]))
    first = readable.group_by("label", maintain_order=True).head(_EXAMPLES)
    texts = checker.texts.shown(snapshot.cases.values[first["row"]])
    examples: dict[str, list[str]] = {}
    for label, text in zip(first["label"], texts, strict=True):
        if text:
            examples.setdefault(label, []).append(one_line(text, _EXAMPLE_CHARACTERS))
    return examples


def choices_for(snapshot: CaseSnapshot, fields: Sequence[FormField]) -> dict[str, list[LabelEntry]]:
    """For each graded field, the labels to pick from. Those of an `also` field are only names."""
    choices = {}
    for field in fields:
        if field.role == "label":
            choices[field.key] = label_list(snapshot)
        elif field.role == "also":
            choices[field.key] = _labels_in_use(snapshot, field)
    return choices


def _labels_in_use(snapshot: CaseSnapshot, field: FormField) -> list[LabelEntry]:
    if not len(snapshot.cases):
        return []
    values = snapshot.cases.truth(field.key).unique(maintain_order=True)
    labels = field.kind.items(values)["label"].unique(maintain_order=True)
    return [LabelEntry(label, "", (), {}, []) for label in labels.head(MOST_LABELS)]
