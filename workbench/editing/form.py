"""The fields of a case, as a form or `--set` fills them in, and what a draft must have."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal

import polars as pl
from msgspec import Struct, structs

from workbench.base.errors import InputError, closest, suggest
from workbench.base.json_text import json_text
from workbench.base.words import column_key, count, one_line
from workbench.cases.cells import flags
from workbench.cases.entered_values import example, typed_cell, values_of
from workbench.cases.former_names import field_labels
from workbench.cases.kinds import KINDS, Kind, TagsKind
from workbench.cases.model import Cases
from workbench.cases.spelling import respelled
from workbench.editing.entity_words import tokens_in
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import ORIGIN, CaseDraft, Cells
from workbench.result.veil import slice_columns
from workbench.suite import template

_OWN = ("rationale", "labelled_by", ORIGIN, "group")
_NO_FIELD = ("id", "split", "must_pass", *_OWN)
_CHOICES = 2_000


class FormField(Struct, frozen=True):
    key: str
    role: Literal["input", "label", "also", "expected", "slice"]
    choices: list[str]
    """The values in use, to complete from. Never text that the veil hides."""
    kind: Kind = KINDS["label"]
    how: str = ""
    """How to type a value, where it is more than one label."""


def fields_of(snapshot: CaseSnapshot) -> list[FormField]:
    spec, cases = snapshot.suite.spec, snapshot.cases
    texts = [value for check in spec.check for value in structs.astuple(check) if isinstance(value, str)]
    quoted = [name for text in texts for name in template.columns(text) if name in cases.values]
    # Without its answer, a case would be unrun.
    systems = [system for system in (spec.candidate, spec.baseline) if system and not system.answers]
    answers = [column_key(name) for system in systems for name in system.columns.values()]
    slices = slice_columns(snapshot.suite, cases) if len(cases) else []
    found: dict[str, FormField] = {}
    for key in template.input_columns(spec.input):
        found[key] = FormField(key, "input", [])
    for role, keys in (("label", [cases.label_column]), ("also", map(column_key, spec.also or ()))):
        found |= {key: _graded(snapshot, key, role) for key in keys if key}  # type: ignore[arg-type]
    for key in (*quoted, *answers):
        found.setdefault(key, FormField(key, "expected", []))
    for key in slices:
        if key not in _NO_FIELD:
            found.setdefault(key, FormField(key, "slice", _choices(cases, key)))
    # A small set repeats too few values for slices to be recognised, so every column gets a field.
    for key in cases.values.columns if len(cases) < 20 or not spec.input else ():
        if key not in _NO_FIELD:
            found.setdefault(key, FormField(key, "expected", []))
    if "group" in cases.values:
        found.setdefault("group", FormField("group", "expected", []))
    return list(found.values())


def _graded(snapshot: CaseSnapshot, key: str, role: Literal["label", "also"]) -> FormField:
    cases, kind = snapshot.cases, snapshot.cases.kind(key)
    return FormField(key, role, labels_for(snapshot, key)[:_CHOICES], kind, "" if kind.single else example(cases, key))


def labels_for(snapshot: CaseSnapshot, field: str) -> list[str]:
    """The labels that a graded field is known to have. `field` is its `column_key`."""
    if field == snapshot.cases.label_column:
        return snapshot.checker.labels
    return field_labels(snapshot.cases, field) if len(snapshot.cases) else []


def unknown_labels(snapshot: CaseSnapshot, rows: Sequence[Mapping[str, object]]) -> dict[str, str]:
    """The labels in these rows' graded cells that neither a case nor the label list has, each with its field."""
    cases, found = snapshot.cases, dict[str, str]()
    for key in map(column_key, snapshot.suite.spec.graded):
        if cells := list(dict.fromkeys(str(row[key]) for row in rows if row.get(key))):
            known = pl.Series(labels_for(snapshot, key), dtype=pl.String)
            given = cases.kind(key).labels(values_of(cases, cells, None if key == cases.label_column else key))
            found |= dict.fromkeys(given.filter(~respelled(given, cases.match_case, known).is_in(known.implode())), key)
    return found


def _choices(cases: Cases, key: str) -> list[str]:
    with suppress(InputError):
        return cases.column(key).drop_nulls().str.strip_chars().unique().sort().head(_CHOICES).to_list()
    return []


def draft_of(snapshot: CaseSnapshot, row: int) -> CaseDraft:
    """A case as a draft. If the case is veiled, the caller must note in the ledger that it was shown."""
    cases, spec = snapshot.cases, snapshot.suite.spec
    cells = cases.values.drop("id", "split", "must_pass", strict=False).row(row, named=True)
    named = [*template.input_columns(spec.input), *(name for line in spec.line for name in line.slices)]
    for name in map(column_key, (*named, *spec.graded)):
        if "." in name and name not in cells:
            cells[name] = cases.column(name)[row]
    return CaseDraft(cells, cases.meta["split"][row], cases.meta["must_pass"][row])


def parsed(snapshot: CaseSnapshot, settings: list[str]) -> dict[str, str | None]:
    """Cells from `COLUMN=VALUE`. A new column is accepted, unless it looks like a misspelt one."""
    known = {*snapshot.cases.values.columns, *(field.key for field in fields_of(snapshot)), *_NO_FIELD}
    cells: dict[str, str | None] = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        key = column_key(name)
        if not (equals and key):
            raise InputError(f"--set takes COLUMN=VALUE, not {one_line(setting, 40)!r}.")
        if key not in known and snapshot.cases.is_label(key):
            key = snapshot.cases.label_column or key
        if key not in known and closest(key, known):
            raise InputError(f"The cases have no column {one_line(name, 40)!r}.{suggest(key, known)}")
        if key in cells:
            raise InputError(f"{key!r} is set twice.")
        cells[key] = value or None
    return cells


def completed(
    snapshot: CaseSnapshot, cells: Cells, split: str | None = None, must_pass: bool | None = None
) -> CaseDraft:
    """Fills in a missing split and must-pass flag. A real failure is must-pass in dev; others keep the balance."""
    cells = dict(cells)
    split, flag = split or cells.pop("split", None), cells.pop("must_pass", None)
    cells.pop("split", None)
    if must_pass is None and flag is not None and (must_pass := flags(pl.Series([flag]))[0]) is None:
        raise InputError(f"`must_pass` is {one_line(flag, 12)!r}, which is neither yes nor no.")
    must_pass = cells.get(ORIGIN) == "failure" if must_pass is None else must_pass
    return CaseDraft(
        cells, snapshot.split_named(split) if split else suggested_split(snapshot, cells, must_pass)[0], must_pass
    )


def suggested_split(snapshot: CaseSnapshot, cells: Cells, must_pass: bool) -> tuple[str | None, str]:
    """A split, and why."""
    checker, splits = snapshot.checker, snapshot.splits
    if not splits:
        return None, ""
    if must_pass or cells.get(ORIGIN):
        return splits[0], "must-pass cases are read and fixed" if must_pass else "a system's answer is known"
    if (related := checker.related(CaseDraft(cells)).slice(1)).height:
        return splits[-1 if related["holdout"].all() else 0], f"beside {related['id'][0]}, which is like it"
    # Of several labels, the rarest is the hardest to get on both sides.
    labels = snapshot.cases.kind().labels(pl.Series([checker.label_of(cells)], dtype=pl.String)).to_list()
    label = min(labels, key=lambda it: sum(checker.balance.counts.get(it, ())), default=None)
    holdout, dev = (
        checker.balance.counts.get(label, (0, 0)) if label else (checker.balance.holdout, checker.balance.dev)
    )
    why = f"{one_line(label or 'the set', 20)} has {dev:,} dev, {holdout:,} holdout"
    return splits[-1 if checker.balance.suits_holdout(label) else 0], why


def checked(snapshot: CaseSnapshot, draft: CaseDraft) -> CaseDraft:
    """Raises if the draft lacks an input or a label. Returns it with its labels spelled as the cases spell them."""
    spec, cases = snapshot.suite.spec, snapshot.cases
    cells = {key: value if value and value.strip() else None for key, value in draft.cells.items()}
    if any(0xD800 <= ord(letter) <= 0xDFFF for text in (*cells, *cells.values()) for letter in text or ""):
        raise InputError("This text is not valid Unicode. Set the terminal to UTF-8.")
    if (inputs := template.input_columns(spec.input)) and not any(cells.get(key) for key in inputs):
        raise InputError(f"The case has no input: give its {' or '.join(inputs)}.")
    for key in map(column_key, spec.also or ()):
        if cells.get(key) and not cases.kind(key).single:
            cells[key] = typed_cell(cases, cells[key], key)
    if cases.label_column:
        cells[cases.label_column] = typed_cell(cases, cells.get(cases.label_column))
        if cells[cases.label_column] is None and not (spec.check or spec.also):
            raise InputError(f"The case has no label: give its {cases.label_column}.")
    return structs.replace(draft, cells=cells | _token_list(snapshot, cells))


def _token_list(snapshot: CaseSnapshot, cells: Cells) -> dict[str, str]:
    """A tagger's input as the list that its cases hold. Raises unless each token has a tag."""
    spec, cases = snapshot.suite.spec, snapshot.cases
    inputs = template.input_columns(spec.input)
    graded = {key: cases.kind(key) for key in map(column_key, spec.graded)}
    kinds = {key: kind for key, kind in graded.items() if isinstance(kind, TagsKind)}
    if not kinds or len(inputs) != 1 or not (cases.structured and cases.inputs.str.starts_with("[").all()):
        return {}
    typed = cells[inputs[0]] or ""
    tokens = tokens_in(typed)
    for key, kind in kinds.items():
        tags = kind.lengths(pl.Series([cells.get(key)], dtype=pl.String))[0]
        if tags not in (None, len(tokens)):
            raise InputError(f"The case has {count(len(tokens), 'token')} and {count(tags, 'tag')}. Give one for each.")
    return {inputs[0]: json_text(tokens)} if tokens == typed.split() else {}
