"""Turns changes to cases into new bytes for their files."""

from collections import defaultdict
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from workbench.base import storage
from workbench.base.changeset import Write
from workbench.base.errors import InputError
from workbench.base.repo import top_of
from workbench.base.tracked_files import TrackedFiles
from workbench.cases import edit
from workbench.cases.edit_values import as_value
from workbench.cases.load import CaseFile, build_cases, side_file, typed_columns
from workbench.cases.model import Cases
from workbench.cases.nesting import nested
from workbench.cases.read import TableCache, format_of, is_editable
from workbench.cases.spelling import fold
from workbench.editing.merging import has_rows_that_span_lines
from workbench.grading.classes import classes_of
from workbench.grading.guards import gradable_checks
from workbench.hygiene.draft_check import ORIGIN, Cells
from workbench.suite.model import Suite
from workbench.suite.template import input_columns

CaseRow = dict[str, object]
_DEFAULTS = {"labelled_by": "person", ORIGIN: "failure"}
"""A CSV gains no column for these values."""


class _NewRow(NamedTuple):
    cells: CaseRow
    keep_id: bool


def checked_cases(suite: Suite, parts: list[CaseFile]) -> Cases:
    """Raises unless the cases load, and fit the suite's checks and lines."""
    cases = build_cases(suite, parts)
    gradable_checks(suite, cases)
    classes_of(suite, cases)
    return cases


class CaseFiles:
    """Collects the parts of one change. Row numbers refer to `cases`, which must match the files on disk."""

    def __init__(
        self, suite: Suite, cases: Cases, parts: list[CaseFile], tracked: TrackedFiles, cache: TableCache
    ) -> None:
        self.suite = suite
        self.cases = cases
        self.tracked = tracked
        self.cache = cache
        self.splits = {table.name: split for table, split in parts}
        self.tables = {table.name: table for table, _ in parts}
        self.by_file = any(self.splits.values())
        """Whether a case's split follows from the file that it is in."""
        self.typed = typed_columns(cases.tables)
        self.before: dict[str, bytes | None] = {}
        self.after: dict[str, bytes] = {}
        self.notes: list[str] = []
        self._result = cases
        self._removed: dict[str, list[int]] = defaultdict(list)
        """By file, the positions in that file of the rows to remove."""
        self._added: dict[str | None, list[_NewRow]] = defaultdict(list)
        """By split, the rows to add."""
        self._changed: dict[str, dict[int, CaseRow]] = defaultdict(dict)
        """By file, and then by row of `cases`, the cells to change."""

    @property
    def alters(self) -> bool:
        """Whether the change edits or removes a case that exists."""
        return bool(self._changed or self._removed)

    @property
    def result(self) -> Cases:
        """The cases once the change is made."""
        return self._result if self.writes else self.cases

    @cached_property
    def added_and_removed(self) -> tuple[list[str], list[str]]:
        """The ids that the set gains and loses. Ids may be derived from the content, so this reads the result."""
        old = self.cases.ids
        new = self.result.ids
        if new.head(len(old)).equals(old):
            return new.slice(len(old)).to_list(), []
        added = new.filter(~new.is_in(old.implode()))
        removed = old.filter(~old.is_in(new.implode()))
        return added.to_list(), removed.to_list()

    def add(self, cells: Cells, split: str | None, must_pass: bool, id: str, *, keep_id: bool = False) -> None:
        """Unless `keep_id` is set, a CSV with no `id` column drops the id, and derives one from the row."""
        row: CaseRow = {"id": id, "split": split, **nested(cells, self.cases.values.columns)}
        row |= {"id": id, "must_pass": must_pass}
        self._added[split].append(_NewRow(row, keep_id))

    def remove(self, row: int) -> None:
        name, at = self._place(row)
        self._removed[name].append(at)

    def change(self, row: int, changes: CaseRow) -> None:
        """`changes` may hold `split` and `must_pass`. A derived id is written down, so that it stays the same."""
        name, at = self._place(row)
        old = self.cases.values.row(row, named=True)
        text = {key: value for key, value in changes.items() if value is None or isinstance(value, str)}
        changes = changes | dict(nested(text, self.cases.values.columns, old))
        # A change to `a.b` is now part of the change to the column `a`.
        changes = {key: value for key, value in changes.items() if key in old or key.split(".")[0] not in old}
        if not old.get("id"):
            changes["id"] = self.cases.ids[row]
        self._changed[name][row] = changes
        if self.by_file and "split" in changes:
            self._relocate(name, at, row)

    def _relocate(self, name: str, at: int, row: int) -> None:
        """Turns a row's change into its removal from this file, and the addition of the changed row to its split."""
        meta = self.cases.meta.row(row, named=True)
        changes = self._changed[name].pop(row)
        old = self.cases.values.row(row, named=True)
        cells: CaseRow = {key: value for key, value in old.items() if value is not None}
        cells |= {"id": meta["id"], "split": meta["split"], "must_pass": meta["must_pass"]}
        cells |= changes
        self._removed[name].append(at)
        self._added[cells["split"]].append(_NewRow(cells, keep_id=True))  # type: ignore[index]

    def _place(self, row: int) -> tuple[str, int]:
        """The file that holds a case, and the case's position in it."""
        table = self.cases.tables[self.cases.meta["file"][row]]
        if not is_editable(table):
            message = "only plain JSONL, CSV and TSV files can be edited. Change this case in the file itself."
            raise InputError(message, table.name)
        return table.name, self.cases.meta["row"][row]

    def _data(self, name: str) -> bytes:
        """A file's bytes, with as much of the change as has been made so far."""
        if name not in self.before:
            data = storage.read_if_there(self.suite.root / name, name)
            self.before[name] = data
            # Rows are identified by position, so the file must not have changed since it was read.
            if name in self.tables and not self._was_read(data or b""):
                raise storage.changed_meanwhile(name)
        return self.after.get(name, self.before[name] or b"")

    def _was_read(self, data: bytes) -> bool:
        return sha256(data).hexdigest() in self.tracked.digests().values()

    @cached_property
    def writes(self) -> list[Write]:
        """The files' new contents. Read it once the change is complete. Raises if the cases would not load."""
        if not (self.alters or self._added):
            return []
        reading = self.suite.spec.reading
        for name, rows in self._changed.items():
            self._replace(name, rows)
        for name, positions in self._removed.items():
            self.after[name] = edit.removed(self._data(name), name, positions, reading, self.cache)
        for split, new_rows in self._added.items():
            self._append(split, new_rows)
        self._result = self._load_result()
        writes = []
        for name, data in self.after.items():
            if data != self.before[name]:
                writes.append(Write(name, self.before[name], data))
        # The files that lose rows come last, so that a case that moves is never in neither file.
        return sorted(writes, key=lambda write: write.name in self._removed)

    def _load_result(self) -> Cases:
        parts = []
        for name, split in self.splits.items():
            if name in self.after:
                table = self.cache.read(self.after[name], name, self.suite.spec.reading)
            else:
                table = self.tables[name]
            parts.append((table, split))
        try:
            cases = checked_cases(self.suite, parts)
        except InputError as error:
            raise InputError(f"Nothing was written. {error.message}") from None
        no_longer_typed = self.typed - typed_columns(cases.tables)
        lost = no_longer_typed & set(input_columns(self.suite.spec.input))
        if lost and self.cases.structured:
            raise InputError(f"Nothing was written: {min(lost)!r} holds numbers or JSON values, and this is neither.")
        return cases

    def _replace(self, name: str, rows: dict[int, CaseRow]) -> None:
        data = self._data(name)
        reading = self.suite.spec.reading
        positions = self.cases.meta["row"]
        for row in [row for row, cells in rows.items() if self._needs_another_column(name, cells)]:
            self._relocate(name, positions[row], row)
        if not rows:
            return
        changes = {positions[row]: self._fitted(name, cells) for row, cells in rows.items()}
        lacks_id_column = format_of(name).has_header and "id" not in self.tables[name].headers
        # Where the suite has no `input`, ids are derived from every column, so a new column would change them.
        gains_id_column = lacks_id_column and bool(self.suite.spec.input)
        try:
            if gains_id_column:
                data = edit.with_column(data, name, "id", reading, self.cache)
            self.after[name] = edit.replaced_rows(data, name, changes, reading, self.cache)
        except edit.CannotHold:
            for row in list(rows):
                self._relocate(name, positions[row], row)
            return
        if gains_id_column:
            self.notes.append(f"{name} gains an `id` column, so that a changed case keeps its id.")

    def _needs_another_column(self, name: str, cells: CaseRow) -> bool:
        """Only such a row has to leave its CSV file. The `id` column is added where it is needed."""
        if not format_of(name).has_header:
            return False
        filled = {key for key, cell in self._fitted(name, cells).items() if cell}
        return bool(filled - {"id", *self.tables[name].headers})

    def _append(self, split: str | None, rows: list[_NewRow]) -> None:
        """Adds rows to their split's main file or, if that cannot take them, to a file beside it."""
        main = self._main_file(split)
        try:
            if not is_editable(self.tables[main]):
                raise edit.CannotHold("only plain JSONL, CSV and TSV files can be edited", main)
            if self._would_not_merge(main, rows):
                raise edit.CannotHold("git cannot merge two people's additions to a file whose rows span lines", main)
            self._append_to(main, rows)
        except edit.CannotHold as error:
            side = side_file(main)
            self._append_to(side, rows)
            self.splits.setdefault(side, self.splits[main])
            note = f"Written to {side}, so commit that file too. {main} cannot take it: {error.message.rstrip('.')}."
            if note not in self.notes:
                self.notes.append(note)

    def _main_file(self, split: str | None) -> str:
        """The file that has most of a split's cases, which is where a reader will look for the next."""
        names = list(self.tables)
        if self.by_file:
            names = [name for name in names if fold(self.splits[name] or "") == fold(split or "")]
        if not names:
            raise InputError(f"The suite lists no file for the split {split!r}. Add one to `cases`.", self.suite.file)
        meta = self.cases.meta
        files = meta["file"].filter(meta["split"].eq_missing(split))
        if files.is_empty():
            return names[0]
        commonest: int = files.mode().sort()[0]
        name = self.cases.tables[commonest].name
        return name if name in names else names[0]

    def _would_not_merge(self, name: str, rows: list[_NewRow]) -> bool:
        adds_line_breaks = format_of(name).has_header and any(_has_line_break(row.cells) for row in rows)
        spans_lines = adds_line_breaks or has_rows_that_span_lines(self.tables[name])
        return spans_lines and top_of(self.suite.root) is not None

    def _append_to(self, name: str, rows: list[_NewRow]) -> None:
        cells = [self._cells_to_write(name, row) for row in rows]
        self.after[name] = edit.appended(self._data(name), name, cells, self.suite.spec.reading, self.cache)

    def _cells_to_write(self, name: str, row: _NewRow) -> CaseRow:
        """A new row's cells, without those that say nothing and that the file has no column for."""
        columns = self.tables[name].headers if name in self.tables else {}
        unneeded = set()
        if not row.keep_id and columns and format_of(name).has_header:
            unneeded.add("id")
        if self.by_file:
            unneeded.add("split")
        if not row.cells["must_pass"]:
            unneeded.add("must_pass")
        cells = {key: value for key, value in row.cells.items() if key in columns or key not in unneeded}
        return self._fitted(name, cells)

    def _fitted(self, name: str, row: CaseRow) -> CaseRow:
        """Drops default values that a CSV has no column for. In JSON Lines, gives each value its column's type."""
        if format_of(name).has_header:
            columns = self.tables[name].headers
            return {key: cell for key, cell in row.items() if key in columns or not _is_default(key, cell)}
        return {key: self._as_json(key, cell) for key, cell in row.items()}

    def _as_json(self, key: str, cell: object) -> object:
        holds_several = not self.cases.kind(key).single and str(cell).startswith(("[", "{"))
        is_typed = key in self.typed and key != "id"
        if holds_several or is_typed:
            return as_value(cell)
        return cell


def _is_default(key: str, cell: object) -> bool:
    return key in _DEFAULTS and cell == _DEFAULTS[key]


def _has_line_break(row: CaseRow) -> bool:
    return any("\n" in str(cell) for cell in row.values())
