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
from workbench.suite.model import Spec

_NO_FIELD = ("id", "split", "must_pass", "rationale", "labelled_by", ORIGIN, "group")
"""The columns that mean something to the workbench itself."""
_CHOICES = 2_000
_SMALL_SET = 20


class FormField(Struct, frozen=True):
    key: str
    role: Literal["input", "label", "also", "expected", "slice"]
    choices: list[str]
    """The values in use, to complete from. Never text that the veil hides."""
    kind: Kind = KINDS["label"]
    how: str = ""
    """How to type a value, where it is more than one label."""


def fields_of(snapshot: CaseSnapshot) -> list[FormField]:
    spec = snapshot.suite.spec
    cases = snapshot.cases
    found: dict[str, FormField] = {}
    for key in template.input_columns(spec.input):
        found[key] = FormField(key, "input", [])
    if cases.label_column:
        found[cases.label_column] = _graded(snapshot, cases.label_column, "label")
    for key in map(column_key, spec.also or ()):
        if key:
            found[key] = _graded(snapshot, key, "also")
    for key in _columns_in_checks(spec):
        if key in cases.values:
            found.setdefault(key, FormField(key, "expected", []))
    # Without its answer, a case would be unrun.
    for key in map(column_key, answer_columns(spec)):
        found.setdefault(key, FormField(key, "expected", []))
    slices = slice_columns(snapshot.suite, cases) if len(cases) else []
    for key in slices:
        if key not in _NO_FIELD:
            found.setdefault(key, FormField(key, "slice", _choices(cases, key)))
    # A small set repeats too few values for slices to be recognised, so every column gets a field.
    if len(cases) < _SMALL_SET or not spec.input:
        for key in cases.values.columns:
            if key not in _NO_FIELD:
                found.setdefault(key, FormField(key, "expected", []))
    if "group" in cases.values:
        found.setdefault("group", FormField("group", "expected", []))
    return list(found.values())


def _columns_in_checks(spec: Spec) -> list[str]:
    names: list[str] = []
    for check in spec.check:
        for value in structs.astuple(check):
            if isinstance(value, str):
                names.extend(template.columns(value))
    return names


def answer_columns(spec: Spec) -> list[str]:
    """The columns of the case files that hold a system's answers."""
    names: list[str] = []
    for system in (spec.candidate, spec.baseline):
        if system and not system.answers:
            names.extend(system.columns.values())
    return names


def _graded(snapshot: CaseSnapshot, key: str, role: Literal["label", "also"]) -> FormField:
    kind = snapshot.cases.kind(key)
    choices = labels_for(snapshot, key)[:_CHOICES]
    how = "" if kind.single else example(snapshot.cases, key)
    return FormField(key, role, choices, kind, how)


def labels_for(snapshot: CaseSnapshot, field: str) -> list[str]:
    """The labels that a graded field is known to have. `field` is its `column_key`."""
    if field == snapshot.cases.label_column:
        return snapshot.checker.labels
    if not len(snapshot.cases):
        return []
    return field_labels(snapshot.cases, field)


def unknown_labels(snapshot: CaseSnapshot, rows: Sequence[Mapping[str, object]]) -> dict[str, str]:
    """The labels in these rows' graded cells that neither a case nor the label list has, each with its field."""
    cases = snapshot.cases
    found: dict[str, str] = {}
    for key in map(column_key, snapshot.suite.spec.graded):
        cells = [str(row[key]) for row in rows if row.get(key)]
        if not cells:
            continue
        known = pl.Series(labels_for(snapshot, key), dtype=pl.String)
        field = None if key == cases.label_column else key
        values = values_of(cases, list(dict.fromkeys(cells)), field)
        given = cases.kind(key).labels(values)
        is_known = respelled(given, cases.match_case, known).is_in(known.implode())
        found |= dict.fromkeys(given.filter(~is_known), key)
    return found


def _choices(cases: Cases, key: str) -> list[str]:
    with suppress(InputError):
        values = cases.column(key).drop_nulls().str.strip_chars()
        return values.unique().sort().head(_CHOICES).to_list()
    return []


def draft_of(snapshot: CaseSnapshot, row: int) -> CaseDraft:
    """A case as a draft. If the case is veiled, the caller must note in the ledger that it was shown."""
    cases = snapshot.cases
    spec = snapshot.suite.spec
    cells = cases.values.drop("id", "split", "must_pass", strict=False).row(row, named=True)
    named = list(template.input_columns(spec.input))
    for line in spec.line:
        named.extend(line.slices)
    # A nested value that the suite names gets a cell of its own.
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
    split_cell = cells.pop("split", None)
    must_pass_cell = cells.pop("must_pass", None)
    if must_pass is None:
        must_pass = _is_must_pass(must_pass_cell, cells.get(ORIGIN))
    split = split or split_cell
    if split:
        return CaseDraft(cells, snapshot.split_named(split), must_pass)
    suggested, _ = suggested_split(snapshot, cells, must_pass)
    return CaseDraft(cells, suggested, must_pass)


def _is_must_pass(cell: str | None, origin: str | None) -> bool:
    if cell is None:
        return origin == "failure"
    flag: bool | None = flags(pl.Series([cell]))[0]
    if flag is None:
        raise InputError(f"`must_pass` is {one_line(cell, 12)!r}, which is neither yes nor no.")
    return flag


def suggested_split(snapshot: CaseSnapshot, cells: Cells, must_pass: bool) -> tuple[str | None, str]:
    """A split, and why."""
    splits = snapshot.splits
    if not splits:
        return None, ""
    dev = splits[0]
    holdout = splits[-1]
    if must_pass:
        return dev, "must-pass cases are read and fixed"
    if cells.get(ORIGIN):
        return dev, "a system's answer is known"
    related = snapshot.checker.related(CaseDraft(cells)).slice(1)  # The first row is the draft itself.
    if related.height:
        split = holdout if related["holdout"].all() else dev
        return split, f"beside {related['id'][0]}, which is like it"

    balance = snapshot.checker.balance
    label = _rarest_label(snapshot, cells)
    if label:
        in_holdout, in_dev = balance.counts.get(label, (0, 0))
    else:
        in_holdout = balance.holdout
        in_dev = balance.dev
    split = holdout if balance.suits_holdout(label) else dev
    return split, f"{one_line(label or 'the set', 20)} has {in_dev:,} dev, {in_holdout:,} holdout"


def _rarest_label(snapshot: CaseSnapshot, cells: Cells) -> str | None:
    """Of a draft's several labels, the rarest is the hardest to get on both sides."""
    value = pl.Series([snapshot.checker.label_of(cells)], dtype=pl.String)
    labels: list[str] = snapshot.cases.kind().labels(value).to_list()
    counts = snapshot.checker.balance.counts
    return min(labels, key=lambda label: sum(counts.get(label, ())), default=None)


def checked(snapshot: CaseSnapshot, draft: CaseDraft) -> CaseDraft:
    """Raises if the draft lacks an input or a label. Returns it with its labels spelled as the cases spell them."""
    spec = snapshot.suite.spec
    cases = snapshot.cases
    cells = {key: _unless_blank(value) for key, value in draft.cells.items()}
    for text in (*cells, *cells.values()):
        if text and _has_surrogates(text):
            raise InputError("This text is not valid Unicode. Set the terminal to UTF-8.")
    inputs = template.input_columns(spec.input)
    if inputs and not any(cells.get(key) for key in inputs):
        raise InputError(f"The case has no input: give its {' or '.join(inputs)}.")
    for key in map(column_key, spec.also or ()):
        if cells.get(key) and not cases.kind(key).single:
            cells[key] = typed_cell(cases, cells[key], key)
    if cases.label_column:
        label = typed_cell(cases, cells.get(cases.label_column))
        if label is None and not (spec.check or spec.also):
            raise InputError(f"The case has no label: give its {cases.label_column}.")
        cells[cases.label_column] = label
    return structs.replace(draft, cells=cells | _token_list(snapshot, cells))


def filled(cells: Cells) -> dict[str, str | None]:
    """The cells that have a value."""
    return {key: value for key, value in cells.items() if value is not None}


def _unless_blank(cell: str | None) -> str | None:
    return cell if cell and cell.strip() else None


def _has_surrogates(text: str) -> bool:
    """Python reads bytes that are not UTF-8 as surrogates, which no file can hold."""
    return any(0xD800 <= ord(letter) <= 0xDFFF for letter in text)


def _token_list(snapshot: CaseSnapshot, cells: Cells) -> dict[str, str]:
    """A tagger's input as the list that its cases hold. Raises unless each token has a tag."""
    spec = snapshot.suite.spec
    cases = snapshot.cases
    inputs = template.input_columns(spec.input)
    kinds = {key: cases.kind(key) for key in map(column_key, spec.graded)}
    tag_fields = {key: kind for key, kind in kinds.items() if isinstance(kind, TagsKind)}
    if not tag_fields or len(inputs) != 1:
        return {}
    inputs_are_lists = cases.structured and cases.inputs.str.starts_with("[").all()
    if not inputs_are_lists:
        return {}
    typed = cells[inputs[0]] or ""
    tokens = tokens_in(typed)
    for key, kind in tag_fields.items():
        tags = kind.lengths(pl.Series([cells.get(key)], dtype=pl.String))[0]
        if tags is not None and tags != len(tokens):
            raise InputError(f"The case has {count(len(tokens), 'token')} and {count(tags, 'tag')}. Give one for each.")
    if tokens != typed.split():  # They were typed as a list.
        return {}
    return {inputs[0]: json_text(tokens)}
