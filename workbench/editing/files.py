"""Turns changes to cases into new bytes for their files."""

import re
from collections import defaultdict
from functools import cached_property
from hashlib import sha256
from pathlib import PurePosixPath

from workbench.base import storage
from workbench.base.errors import InputError
from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import column_key
from workbench.cases import edit
from workbench.cases.edit_values import as_value
from workbench.cases.load import Part, build_cases, typed_columns
from workbench.cases.model import Cases
from workbench.cases.nesting import nested
from workbench.cases.read import format_of, read_table
from workbench.cases.spelling import fold
from workbench.cases.transaction import Write
from workbench.grading.classes import classes_of
from workbench.grading.guards import gradable_checks
from workbench.hygiene.guard import ORIGIN, Cells
from workbench.suite.base import listed
from workbench.suite.edit import save_suite
from workbench.suite.model import Suite
from workbench.suite.template import input_columns

Row = dict[str, object]
_OVERFLOW = re.compile(r"\.added\.jsonl$")


class Files:
    """One change in the making. Rows are those of `cases`, which must be the files as they are."""

    def __init__(self, suite: Suite, cases: Cases, parts: list[Part], seen: TrackedFiles) -> None:
        self.suite, self.cases, self.seen = suite, cases, seen
        self.splits = {table.name: split for table, split in parts}
        self.tables = {table.name: table for table, _ in parts}
        self.by_file = any(self.splits.values())
        self.typed = typed_columns(cases.tables)
        self.before: dict[str, bytes | None] = {}
        self.after: dict[str, bytes] = {}
        self.notes: list[str] = []
        self._result = cases
        self._gone: dict[str, list[int]] = defaultdict(list)
        self._coming: dict[str | None, list[tuple[Row, bool]]] = defaultdict(list)
        self._changed: dict[str, dict[int, Row]] = defaultdict(dict)
        self.new: dict[str, str | None] = {}
        """The files to make and to list in the suite, each with its split."""

    @property
    def alters(self) -> bool:
        """Whether it does more than add."""
        return bool(self._changed or self._gone)

    @property
    def result(self) -> Cases:
        """The cases once the change is made."""
        return self._result if self.writes else self.cases

    def add(self, cells: Cells, split: str | None, must_pass: bool, id: str, *, keep_id: bool = False) -> None:
        """An id that need not be kept is left out of a CSV with no such column, which derives one."""
        row: Row = {"id": id, "split": split, **nested(cells, self.cases.values.columns)}
        self._coming[split].append((row | {"id": id, "must_pass": must_pass}, keep_id))

    def remove(self, row: int) -> None:
        name, at = self._place(row)
        self._gone[name].append(at)

    def change(self, row: int, changes: Row) -> None:
        """`changes` may hold `split` and `must_pass`. An id that was derived from the content is pinned."""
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
        cells: Row = {key: value for key, value in self.cases.values.row(row, named=True).items() if value is not None}
        cells |= {"id": meta["id"], "split": meta["split"], "must_pass": meta["must_pass"]} | changes
        self._gone[name].append(at)
        self._coming[cells["split"]].append((cells, True))  # type: ignore[index]

    def _place(self, row: int) -> tuple[str, int]:
        name = self.cases.tables[self.cases.meta["file"][row]].name
        if not format_of(name).editable:
            raise InputError("only JSONL, CSV and TSV files can be edited. Change this case in the file itself.", name)
        return name, self.cases.meta["row"][row]

    def _data(self, name: str) -> bytes:
        if name not in self.before:
            self.before[name] = data = storage.read_if_there(self.suite.root / name, name)
            # Rows are told by their place, so this must be the very file that they were read from.
            if name in self.tables and sha256(data or b"").hexdigest() not in self.seen.digests().values():
                raise storage.ChangedMeanwhile(
                    "the file was changed meanwhile, so nothing was written. Try again.", name
                )
        return self.after.get(name, self.before[name] or b"")

    @cached_property
    def writes(self) -> list[Write]:
        """Ask once the change is whole. Raises unless the cases would still load."""
        if not (self.alters or self._coming):
            return []
        for name, rows in self._changed.items():
            self._replace(name, rows)
        for name, gone in self._gone.items():
            self.after[name] = edit.removed(self._data(name), name, gone)
        for split, coming in self._coming.items():
            self._append(split, coming)
        parts = [
            (read_table(self.after[name], name) if name in self.after else self.tables[name], split)
            for name, split in (self.splits | self.new).items()
        ]
        try:
            cases = build_cases(self.suite, parts)
            gradable_checks(self.suite, cases)
            classes_of(self.suite, cases)
        except InputError as error:
            raise InputError(f"Nothing was written. {error.message}") from None
        lost = (self.typed - typed_columns(cases.tables)) & set(input_columns(self.suite.spec.input))
        if lost and self.cases.structured:
            raise InputError(f"Nothing was written: {min(lost)!r} holds numbers or JSON values, and this is neither.")
        changed = [
            Write(name, self.before[name] or b"", data)
            for name, data in self.after.items()
            if data != self.before[name]
        ]
        self._result = cases
        return sorted(changed, key=lambda write: write.name in self._gone)

    def _replace(self, name: str, rows: dict[int, Row]) -> None:
        def written(changes: dict[int, Row]) -> bytes:
            at = self.cases.meta["row"]
            return edit.replaced_rows(
                self._data(name), name, {at[row]: self._fitted(name, changes[row]) for row in changes}
            )

        try:
            self.after[name] = written(rows)
        except edit.CannotHold:
            for row in list(rows):
                self._relocate(name, self.cases.meta["row"][row], row)

    def _append(self, split: str | None, coming: list[tuple[Row, bool]]) -> None:
        names = [name for name, its in self.splits.items() if not self.by_file or fold(its or "") == fold(split or "")]
        if not names:
            raise InputError(f"The suite lists no file for the split {split!r}. Add one to `cases`.", self.suite.file)
        # The file that has most of this split's cases is where a reader will look for the next.
        mine = self.cases.meta.filter(self.cases.meta["split"].eq_missing(split))["file"]
        main = self.cases.tables[mine.mode().min()].name if len(mine) else names[0]  # type: ignore[index]
        main = main if main in names else names[0]
        try:
            self.after[main] = edit.appended(self._data(main), main, [self._whole(main, *each) for each in coming])
        except edit.CannotHold as error:
            stem = _OVERFLOW.sub("", main) if _OVERFLOW.search(main) else str(PurePosixPath(main).with_suffix(""))
            spare = next((name for name in names if _OVERFLOW.search(name)), f"{stem}.added.jsonl")
            if spare not in self.splits:
                if self._data(spare):
                    raise InputError("the suite does not list this file, so nothing was added to it.", spare) from None
                if self.suite.path.suffix.lower() != ".toml" or any(
                    text.startswith("cases ") for text in self.suite.overridden
                ):
                    raise InputError("This needs a new case file, which only a suite's `cases` can list.") from None
                self.new[spare] = self.splits[main]
            self.after[spare] = edit.appended(self._data(spare), spare, [self._whole(spare, *each) for each in coming])
            self.notes.append(f"Written to {spare}. {main} cannot take it: {error.message.rstrip('.')}.")

    def _whole(self, name: str, row: Row, keep_id: bool) -> Row:
        columns = self.tables[name].headers if name in self.tables else {}
        spare = {"id"} if not keep_id and columns and format_of(name).module != "jsonl" else set()
        spare |= {"split"} if self.by_file else set()
        spare |= {"must_pass"} if not row["must_pass"] else set()
        return self._fitted(name, {key: value for key, value in row.items() if key in columns or key not in spare})

    def _fitted(self, name: str, row: Row) -> Row:
        """What goes without saying is no reason to leave a CSV. In JSONL, values keep their column's type."""
        if format_of(name).module != "jsonl":
            columns = self.tables[name].headers
            usual = {"labelled_by": ("person",), ORIGIN: ("failure",)}
            return {key: value for key, value in row.items() if key in columns or value not in usual.get(key, ())}
        return {key: as_value(value) if key in self.typed and key != "id" else value for key, value in row.items()}

    def list_new_files(self) -> None:
        """Makes each new file, empty, and lists it in the suite: both are harmless if the rest is cut short."""
        if not self.new:
            return
        given = self.suite.spec.cases
        for name, split in self.new.items():
            if self.before[name] is None:
                storage.replace_if_unchanged(self.suite.root / name, None, b"")
            patterns = list(listed(given[split or ""] if isinstance(given, dict) else given))
            if not any(name in TrackedFiles(self.suite.root).matching(pattern) for pattern in patterns):
                more = (*patterns, name)
                given = {**given, split or "": more} if isinstance(given, dict) else more
        if isinstance(given, dict) and isinstance(old := self.suite.spec.cases, dict):
            changes = {
                ("cases", column_key(split)): list(files) for split, files in given.items() if files != old[split]
            }
        else:
            changes = {("cases",): list(given)} if given != self.suite.spec.cases else {}  # type: ignore[dict-item]
        if changes:
            save_suite(self.suite, changes)  # type: ignore[arg-type]
