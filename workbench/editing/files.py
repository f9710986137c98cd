"""Turns changes to cases into new bytes for their files."""

from collections import defaultdict
from functools import cached_property
from hashlib import sha256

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
        self.suite, self.cases, self.tracked, self.cache = suite, cases, tracked, cache
        self.splits = {table.name: split for table, split in parts}
        self.tables = {table.name: table for table, _ in parts}
        self.by_file = any(self.splits.values())
        self.typed = typed_columns(cases.tables)
        self.before: dict[str, bytes | None] = {}
        self.after: dict[str, bytes] = {}
        self.notes: list[str] = []
        self._result = cases
        self._removed: dict[str, list[int]] = defaultdict(list)
        self._added: dict[str | None, list[tuple[CaseRow, bool]]] = defaultdict(list)
        self._changed: dict[str, dict[int, CaseRow]] = defaultdict(dict)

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
        old, new = self.cases.ids, self.result.ids
        if new.head(len(old)).equals(old):
            return new.slice(len(old)).to_list(), []
        return new.filter(~new.is_in(old.implode())).to_list(), old.filter(~old.is_in(new.implode())).to_list()

    def add(self, cells: Cells, split: str | None, must_pass: bool, id: str, *, keep_id: bool = False) -> None:
        """Unless `keep_id` is set, a CSV with no `id` column drops the id, and derives one from the row."""
        row: CaseRow = {"id": id, "split": split, **nested(cells, self.cases.values.columns)}
        self._added[split].append((row | {"id": id, "must_pass": must_pass}, keep_id))

    def remove(self, row: int) -> None:
        name, at = self._place(row)
        self._removed[name].append(at)

    def change(self, row: int, changes: CaseRow) -> None:
        """`changes` may hold `split` and `must_pass`. A derived id is written down, so that it stays the same."""
        name, at = self._place(row)
        old = self.cases.values.row(row, named=True)
        text = {key: value for key, value in changes.items() if value is None or isinstance(value, str)}
        changes = changes | dict(nested(text, self.cases.values.columns, old))
        changes = {key: value for key, value in changes.items() if key in old or key.split(".")[0] not in old}
        self._changed[name][row] = changes | ({} if old.get("id") else {"id": self.cases.ids[row]})
        if self.by_file and "split" in changes:
            self._relocate(name, at, row)

    def _relocate(self, name: str, at: int, row: int) -> None:
        meta, changes = self.cases.meta.row(row, named=True), self._changed[name].pop(row)
        cells: CaseRow = {
            key: value for key, value in self.cases.values.row(row, named=True).items() if value is not None
        }
        cells |= {"id": meta["id"], "split": meta["split"], "must_pass": meta["must_pass"]} | changes
        self._removed[name].append(at)
        self._added[cells["split"]].append((cells, True))  # type: ignore[index]

    def _place(self, row: int) -> tuple[str, int]:
        table = self.cases.tables[self.cases.meta["file"][row]]
        if not is_editable(table):
            message = "only plain JSONL, CSV and TSV files can be edited. Change this case in the file itself."
            raise InputError(message, table.name)
        return table.name, self.cases.meta["row"][row]

    def _data(self, name: str) -> bytes:
        if name not in self.before:
            self.before[name] = data = storage.read_if_there(self.suite.root / name, name)
            # Rows are identified by position, so the file must not have changed since it was read.
            if name in self.tables and sha256(data or b"").hexdigest() not in self.tracked.digests().values():
                raise storage.changed_meanwhile(name)
        return self.after.get(name, self.before[name] or b"")

    @cached_property
    def writes(self) -> list[Write]:
        """The files' new contents. Read it once the change is complete. Raises if the cases would not load."""
        if not (self.alters or self._added):
            return []
        reading = self.suite.spec.reading
        for name, rows in self._changed.items():
            self._replace(name, rows)
        for name, gone in self._removed.items():
            self.after[name] = edit.removed(self._data(name), name, gone, reading, self.cache)
        for split, coming in self._added.items():
            self._append(split, coming)
        parts = [
            (self.cache.read(self.after[name], name, reading) if name in self.after else self.tables[name], split)
            for name, split in self.splits.items()
        ]
        try:
            cases = checked_cases(self.suite, parts)
        except InputError as error:
            raise InputError(f"Nothing was written. {error.message}") from None
        lost = (self.typed - typed_columns(cases.tables)) & set(input_columns(self.suite.spec.input))
        if lost and self.cases.structured:
            raise InputError(f"Nothing was written: {min(lost)!r} holds numbers or JSON values, and this is neither.")
        changed = [
            Write(name, self.before[name], data) for name, data in self.after.items() if data != self.before[name]
        ]
        self._result = cases
        return sorted(changed, key=lambda write: write.name in self._removed)

    def _replace(self, name: str, rows: dict[int, CaseRow]) -> None:
        data, reading, at = self._data(name), self.suite.spec.reading, self.cases.meta["row"]
        changes = {at[row]: self._fitted(name, cells) for row, cells in rows.items()}
        # Where the suite has no `input`, ids are derived from every column, so a new column would change them.
        needs_ids = format_of(name).has_header and "id" not in self.tables[name].headers and self.suite.spec.input
        try:
            data = edit.with_column(data, name, "id", reading, self.cache) if needs_ids else data
            self.after[name] = edit.replaced_rows(data, name, changes, reading, self.cache)
        except edit.CannotHold:
            for row in list(rows):
                self._relocate(name, at[row], row)
        else:
            if needs_ids:
                self.notes.append(f"{name} gains an `id` column, so that a changed case keeps its id.")

    def _append(self, split: str | None, coming: list[tuple[CaseRow, bool]]) -> None:
        names = [name for name in self.tables if not self.by_file or fold(self.splits[name] or "") == fold(split or "")]
        if not names:
            raise InputError(f"The suite lists no file for the split {split!r}. Add one to `cases`.", self.suite.file)
        # The file that has most of this split's cases is where a reader will look for the next.
        mine = self.cases.meta.filter(self.cases.meta["split"].eq_missing(split))["file"]
        main = self.cases.tables[mine.mode().min()].name if len(mine) else names[0]  # type: ignore[index]
        main = main if main in names else names[0]
        try:
            if not is_editable(self.tables[main]):
                raise edit.CannotHold("only plain JSONL, CSV and TSV files can be edited", main)
            if self._would_not_merge(main, coming):
                raise edit.CannotHold("git cannot merge two people's additions to a file whose rows span lines", main)
            self._append_to(main, coming)
        except edit.CannotHold as error:
            side = side_file(main)
            self._append_to(side, coming)
            self.splits.setdefault(side, self.splits[main])
            note = f"Written to {side}, so commit that file too. {main} cannot take it: {error.message.rstrip('.')}."
            if note not in self.notes:
                self.notes.append(note)

    def _would_not_merge(self, name: str, coming: list[tuple[CaseRow, bool]]) -> bool:
        breaks = format_of(name).has_header and any("\n" in str(cell) for row, _ in coming for cell in row.values())
        return (breaks or has_rows_that_span_lines(self.tables[name])) and top_of(self.suite.root) is not None

    def _append_to(self, name: str, coming: list[tuple[CaseRow, bool]]) -> None:
        rows = [self._whole(name, *each) for each in coming]
        self.after[name] = edit.appended(self._data(name), name, rows, self.suite.spec.reading, self.cache)

    def _whole(self, name: str, row: CaseRow, keep_id: bool) -> CaseRow:
        columns = self.tables[name].headers if name in self.tables else {}
        unneeded = {"id"} if not keep_id and columns and format_of(name).has_header else set()
        unneeded |= {"split"} if self.by_file else set()
        unneeded |= {"must_pass"} if not row["must_pass"] else set()
        return self._fitted(name, {key: value for key, value in row.items() if key in columns or key not in unneeded})

    def _fitted(self, name: str, row: CaseRow) -> CaseRow:
        """Drops default values that a CSV has no column for. In JSON Lines, gives each value its column's type."""
        if format_of(name).has_header:
            columns = self.tables[name].headers
            usual = {"labelled_by": ("person",), ORIGIN: ("failure",)}
            return {key: value for key, value in row.items() if key in columns or value not in usual.get(key, ())}

        def is_value(key: str, cell: object) -> bool:
            listed = not self.cases.kind(key).single and str(cell).startswith(("[", "{"))
            return listed or (key in self.typed and key != "id")

        return {key: as_value(cell) if is_value(key, cell) else cell for key, cell in row.items()}
