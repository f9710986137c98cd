"""Takes back the corrections that somebody made in an exported spreadsheet."""

from collections import Counter
from collections.abc import Iterator

import polars as pl
from msgspec import Struct

from workbench.base.errors import InputError
from workbench.base.words import column_key, count, one_line, some
from workbench.cases.cells import csv_cell, flags
from workbench.cases.table import Table
from workbench.editing.changes import overridden
from workbench.editing.exporting import LABELLER, VERSION, editable_cells, versions, yes_or_empty
from workbench.editing.files import CaseRow
from workbench.editing.form import draft_of
from workbench.editing.new_faults import new_labels, new_leaks
from workbench.editing.proposal import Proposal
from workbench.editing.reformatting import may_be_reformatted_date, same_value
from workbench.editing.snapshot import CaseSnapshot
from workbench.suite.template import input_columns

_LISTED = 20


class Correction(Struct, frozen=True):
    id: str
    column: str
    before: str | None
    after: str | None


def update(snapshot: CaseSnapshot, table: Table, *, force: bool = False) -> Proposal:
    """A case that has changed since the export is left as it is. A row that the file lacks is never deleted."""
    if "id" not in table.frame:
        raise InputError("there is no `id` column, so no row can be matched to its case", table.name)
    if VERSION not in table.frame and not force:
        message = f"there is no `{VERSION}` column, so changes since the export cannot be told from corrections."
        raise InputError(f"{message} Start from `workbench export`, or pass --force.", table.name)
    ours = editable_cells(snapshot)
    theirs, rows, notes = _matched(ours, table)
    ours = ours[rows]
    changed_here, untouched = _compare_with_export(ours, theirs)

    corrections = []
    skipped = []
    dates: Counter[str] = Counter()
    for correction in _corrections(snapshot, ours, theirs, table.name):
        if correction.id in untouched:
            continue
        if may_be_reformatted_date(correction.before, correction.after):
            dates[correction.column] += 1
        elif correction.id in changed_here:
            skipped.append(correction.id)
        else:
            corrections.append(correction)
    skipped = list(dict.fromkeys(skipped))

    if skipped:
        notes.insert(0, f"Changed here since the export, so left as they are: {some(skipped)}. Export them again.")
    for column, size in dates.items():
        notes.append(
            f"Left {count(size, 'cell')} of {column} unchanged, since a spreadsheet may have made dates of them. "
            "To correct one, write it in the form that it had, or export to .xlsx."
        )
    unread = [key for key in theirs.columns if key not in ours and key not in (VERSION, LABELLER)]
    if unread:
        notes.append(f"Columns that the cases lack were not read: {some(unread)}.")
    return _proposed(snapshot, corrections, notes, skipped, force)


def _compare_with_export(ours: pl.DataFrame, theirs: pl.DataFrame) -> tuple[set[str], set[str]]:
    """The ids of the cases that have changed here since the export, and of the rows that nobody has corrected."""
    if VERSION not in theirs:
        return set(), set()
    ids = ours["id"]
    changed_here = ids.filter(versions(ours) != theirs[VERSION].fill_null(""))
    # A row that nobody corrected still has the hash of its own cells.
    their_cells = theirs.select(key for key in theirs.columns if key in ours).with_columns(ids)
    untouched = ids.filter(versions(their_cells) == theirs[VERSION])
    return set(changed_here), set(untouched)


def _matched(ours: pl.DataFrame, table: Table) -> tuple[pl.DataFrame, pl.Series, list[str]]:
    """The file's rows that are cases, the row of each one's case, and notes on the rest."""
    theirs = table.frame
    ids = theirs["id"].str.strip_chars()
    rows = _places_in(ours["id"], ids)
    if VERSION in theirs:
        # Excel turns the id 007 into 7, which may be another case's id. The hash still names the right one.
        by_hash = _places_in(versions(ours), theirs[VERSION])
        meant = ours["id"].gather(by_hash)
        is_same_number = meant.cast(pl.Float64, strict=False) == ids.cast(pl.Float64, strict=False)
        may_be_mangled = ids.is_not_null() & (rows.is_null() | is_same_number)
        goes_by_hash = (may_be_mangled & by_hash.is_not_null()).fill_null(False)
        rows = by_hash.zip_with(goes_by_hash, rows)
    repeats = (rows.is_not_null() & ~rows.is_first_distinct()).arg_true()
    if len(repeats):
        row = repeats[0]
        raise InputError(f"the id {one_line(ids[row], 40)!r} is used twice", table.name, table.line_of(row))
    notes = []
    unknown = ids.filter(rows.is_null()).drop_nulls().to_list()
    if unknown:
        notes.append(f"No case has these ids: {one_line(some(unknown), 200)}.")
    if ids.has_nulls():
        without_id = count(ids.null_count(), "row")
        notes.append(f"Left out {without_id} with no id. `workbench import` without --update adds new rows.")
    return theirs.filter(rows.is_not_null()), rows.drop_nulls(), notes


def _places_in(known: pl.Series, wanted: pl.Series) -> pl.Series:
    """Where each wanted value is among the known ones, or null."""
    places = pl.int_range(len(known), dtype=pl.UInt32, eager=True)
    return wanted.replace_strict(known, places, default=None, return_dtype=pl.UInt32)


def _corrections(snapshot: CaseSnapshot, ours: pl.DataFrame, theirs: pl.DataFrame, name: str) -> Iterator[Correction]:
    """The cells that differ by more than their form. `name` is the file's, for messages."""
    spec = snapshot.suite.spec
    needs_label = not spec.check and len(spec.graded) <= 1
    for key in ours.columns:
        if key == "id" or key not in theirs:
            continue
        for id, before, cell in _differing_cells(snapshot, ours, theirs[key], name):
            after = _unguarded(cell) if cell and cell.strip() else None
            if key == "split":
                after = snapshot.split_named(after.strip()) if after else before
            if after is None and key == snapshot.cases.label_column and needs_label:
                raise InputError(f"the {key} of {id} is empty. Fill it in, or delete that row to leave the case.", name)
            if not same_value(before, after):
                yield Correction(id, key, before, after)


def _differing_cells(
    snapshot: CaseSnapshot, ours: pl.DataFrame, new: pl.Series, name: str
) -> Iterator[tuple[str, str | None, str | None]]:
    """Each row's id, our cell and the file's, where the file's column `new` differs by more than a spelling."""
    cases = snapshot.cases
    key = new.name
    old = ours[key]
    if key == "must_pass":
        must_pass = flags(new)
        unclear = ours["id"].filter(must_pass.is_null())
        if len(unclear):
            raise InputError(f"the `must_pass` of {unclear[0]} is neither yes nor no", name)
        new = yes_or_empty(must_pass)
    differs = old.ne_missing(new)
    is_graded = key != "must_pass" and key in map(column_key, snapshot.suite.spec.graded)
    if is_graded and differs.any():
        known = pl.concat([cases.truth(key).unique().drop_nulls(), cases.spelled(new, key)])
        spelled = cases.spelled(new, key, known).fill_null(new)
        differs &= cases.spelled(old, key, known).ne_missing(spelled)
        if cases.kind(key).single:
            new = spelled
    return zip(ours["id"].filter(differs), old.filter(differs), new.filter(differs), strict=True)


def _unguarded(cell: str) -> str:
    """Without the apostrophe that kept a spreadsheet from running it."""
    return cell[1:] if csv_cell(cell[1:]) == cell else cell


def _proposed(
    snapshot: CaseSnapshot, corrections: list[Correction], notes: list[str], skipped: list[str], force: bool
) -> Proposal:
    cases = snapshot.cases
    changes: dict[str, CaseRow] = {}
    for correction in corrections:
        value = bool(correction.after) if correction.column == "must_pass" else correction.after
        changes.setdefault(correction.id, {})[correction.column] = value
    files = snapshot.files()
    for row in snapshot.rows(list(changes)):
        files.change(row, changes[cases.ids[row]])
    _refuse_empty_inputs(snapshot, changes)

    may_cause_leaks = {"split", "group", *input_columns(snapshot.suite.spec.input)}
    may_leak = [id for id, cells in changes.items() if may_cause_leaks & cells.keys()]
    cautions = new_labels(snapshot, list(changes.values()))
    cautions += new_leaks(snapshot, files.result, may_leak)

    lines = _listed(snapshot, corrections[:_LISTED])
    columns = Counter(correction.column for correction in corrections)
    if len(corrections) > _LISTED:
        totals = ", ".join(f"{key} {size:,}" for key, size in columns.items())
        lines.append(f"In all, by column: {totals}.")
    message = None if changes else "The file has no corrections."
    return Proposal(
        files,
        f"updated {count(len(changes), 'case')}",
        list(changes),
        entries=overridden(list(changes), cautions, force),
        labelled=[id for id, cells in changes.items() if cases.label_column in cells],
        notes=[*lines, *notes],
        message=message,
        figures={"columns": dict(columns), "changed_since_export": skipped},
    )


def _refuse_empty_inputs(snapshot: CaseSnapshot, changes: dict[str, CaseRow]) -> None:
    inputs = input_columns(snapshot.suite.spec.input)
    losing_an_input = []
    for id, cells in changes.items():
        if any(key in cells and cells[key] is None for key in inputs):
            losing_an_input.append(id)
    for row in snapshot.rows(losing_an_input):
        id = snapshot.cases.ids[row]
        corrected = {**draft_of(snapshot, row).cells, **changes[id]}
        if not any(corrected.get(key) for key in inputs):
            raise InputError(f"The input of {id} is empty. Fill it in, or delete that row to leave the case.")


def _listed(snapshot: CaseSnapshot, corrections: list[Correction]) -> list[str]:
    """Labels and flags are shown of any case. Other cells may be veiled, so only their column is named."""
    keys = {"split", "must_pass", *map(column_key, snapshot.suite.spec.graded)}
    shown = {key for key in keys if not snapshot.cases.kind(key).quotes_input}
    lines = []
    for correction in corrections:
        change = "changed"
        if correction.column in shown:
            before = one_line(correction.before or "empty", 40)
            after = one_line(correction.after or "empty", 40)
            change = f"{before} → {after}"
        lines.append(f"{correction.id}: {correction.column} {change}")
    return lines
