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
from workbench.editing.exporting import LABELLER, VERSION, editable_cells, versions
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
    stale = set(ours["id"].filter(versions(ours) != theirs[VERSION].fill_null(""))) if VERSION in theirs else set()
    # A row that nobody corrected still has the hash of its own cells.
    as_exported = theirs.select(key for key in theirs.columns if key in ours).with_columns(ours["id"])
    untouched = set(ours["id"].filter(versions(as_exported) == theirs[VERSION])) if VERSION in theirs else set()
    found = [each for each in _corrections(snapshot, ours, theirs, table.name) if each.id not in untouched]
    dates = [each for each in found if may_be_reformatted_date(each.before, each.after)]
    found = [each for each in found if not may_be_reformatted_date(each.before, each.after)]
    for column, size in Counter(each.column for each in dates).items():
        notes.append(
            f"Left {count(size, 'cell')} of {column} unchanged, since a spreadsheet may have made dates of them. "
            "To correct one, write it in the form that it had, or export to .xlsx."
        )
    skipped = list(dict.fromkeys(each.id for each in found if each.id in stale))
    corrections = [each for each in found if each.id not in stale]
    if skipped:
        notes.insert(0, f"Changed here since the export, so left as they are: {some(skipped)}. Export them again.")
    if extra := [key for key in theirs.columns if key not in ours and key not in (VERSION, LABELLER)]:
        notes.append(f"Columns that the cases lack were not read: {some(extra)}.")
    return _proposed(snapshot, corrections, notes, skipped, force)


def _matched(ours: pl.DataFrame, table: Table) -> tuple[pl.DataFrame, pl.Series, list[str]]:
    """The file's rows that are cases, the row of each one's case, and notes on the rest."""
    theirs, places = table.frame, pl.int_range(ours.height, dtype=pl.UInt32, eager=True)
    ids = theirs["id"].str.strip_chars()
    rows = ids.replace_strict(ours["id"], places, default=None, return_dtype=pl.UInt32)
    if VERSION in theirs:
        # Excel turns the id 007 into 7, which may be another case's id. The hash still names the right one.
        by_hash = theirs[VERSION].replace_strict(versions(ours), places, default=None, return_dtype=pl.UInt32)
        meant = ours["id"].gather(by_hash)
        mangled = rows.is_null() | (meant.cast(pl.Float64, strict=False) == ids.cast(pl.Float64, strict=False))
        rows = by_hash.zip_with((mangled & ids.is_not_null() & by_hash.is_not_null()).fill_null(False), rows)
    if len(again := (rows.is_not_null() & ~rows.is_first_distinct()).arg_true()):
        raise InputError(f"the id {one_line(ids[again[0]], 40)!r} is used twice", table.name, table.line_of(again[0]))
    notes = []
    if unknown := ids.filter(rows.is_null()).drop_nulls().to_list():
        notes.append(f"No case has these ids: {one_line(some(unknown), 200)}.")
    if new := ids.null_count():
        notes.append(f"Left out {count(new, 'row')} with no id. `workbench import` without --update adds new rows.")
    return theirs.filter(rows.is_not_null()), rows.drop_nulls(), notes


def _corrections(snapshot: CaseSnapshot, ours: pl.DataFrame, theirs: pl.DataFrame, name: str) -> Iterator[Correction]:
    cases, graded = snapshot.cases, [column_key(field) for field in snapshot.suite.spec.graded]
    for key in (key for key in ours.columns if key in theirs and key != "id"):
        old, new = ours[key], theirs[key]
        differs = old.ne_missing(new)
        if key == "must_pass":
            if len(unclear := ours["id"].filter(flags(new).is_null())):
                raise InputError(f"the `must_pass` of {unclear[0]} is neither yes nor no", name)
            new = flags(new).replace_strict({True: "yes", False: None}, return_dtype=pl.String)
            differs = old.ne_missing(new)
        elif key in graded and differs.any():
            known = pl.concat([cases.truth(key).unique().drop_nulls(), cases.spelled(new, key)])
            spelled = cases.spelled(new, key, known).fill_null(new)
            differs &= cases.spelled(old, key, known).ne_missing(spelled)
            new = spelled if cases.kind(key).single else new
        for id, before, after in zip(*(cells.filter(differs) for cells in (ours["id"], old, new)), strict=True):
            after = _unguarded(after) if after and after.strip() else None
            if key == "split":
                after = snapshot.split_named(after.strip()) if after else before
            if after is None and key == cases.label_column and not (snapshot.suite.spec.check or len(graded) > 1):
                raise InputError(f"the {key} of {id} is empty. Fill it in, or delete that row to leave the case.", name)
            if not same_value(before, after):
                yield Correction(id, key, before, after)


def _unguarded(cell: str) -> str:
    """Without the apostrophe that kept a spreadsheet from running it."""
    return cell[1:] if csv_cell(cell[1:]) == cell else cell


def _proposed(
    snapshot: CaseSnapshot, corrections: list[Correction], notes: list[str], skipped: list[str], force: bool
) -> Proposal:
    cases, files, changes = snapshot.cases, snapshot.files(), dict[str, CaseRow]()
    for each in corrections:
        changes.setdefault(each.id, {})[each.column] = bool(each.after) if each.column == "must_pass" else each.after
    for row in snapshot.rows(list(changes)):
        files.change(row, changes[cases.ids[row]])
    inputs = input_columns(snapshot.suite.spec.input)
    for row in snapshot.rows(
        [id for id, cells in changes.items() if any(cells.get(key, "") is None for key in inputs)]
    ):
        if not any({**draft_of(snapshot, row).cells, **changes[cases.ids[row]]}.get(key) for key in inputs):
            raise InputError(
                f"The input of {cases.ids[row]} is empty. Fill it in, or delete that row to leave the case."
            )
    placing = {"split", "group", *inputs}
    moved = [id for id, cells in changes.items() if placing & cells.keys()]
    cautions = [*new_labels(snapshot, list(changes.values())), *new_leaks(snapshot, files.result, moved)]
    # Labels and flags are shown of any case. Other cells may be veiled, so only their column is named.
    shown = {"split", "must_pass", *map(column_key, snapshot.suite.spec.graded)}
    shown = {key for key in shown if not cases.kind(key).quotes_input}
    lines = [
        f"{each.id}: {each.column} {one_line(each.before or 'empty', 40)} → {one_line(each.after or 'empty', 40)}"
        if each.column in shown
        else f"{each.id}: {each.column} changed"
        for each in corrections[:_LISTED]
    ]
    columns = Counter(each.column for each in corrections)
    if len(corrections) > _LISTED:
        lines.append(f"In all, by column: {', '.join(f'{key} {size:,}' for key, size in columns.items())}.")
    return Proposal(
        files,
        f"updated {count(len(changes), 'case')}",
        list(changes),
        entries=overridden(list(changes), cautions, force),
        labelled=[id for id, cells in changes.items() if cases.label_column in cells],
        notes=[*lines, *notes],
        message=None if changes else "The file has no corrections.",
        figures={"columns": dict(columns), "changed_since_export": skipped},
    )
