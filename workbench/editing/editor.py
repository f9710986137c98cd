"""A suite's cases and ledger, open for writing. It starts no system. Every change goes through `commit`."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
from msgspec import Struct, field

from workbench.base import limits
from workbench.base.errors import InputError, suggest
from workbench.base.storage import ChangedMeanwhile, check_writable, locked
from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import column_key, one_line, some
from workbench.cases.load import Part, build_cases, read_parts
from workbench.cases.model import Cases
from workbench.cases.spelling import fold
from workbench.cases.transaction import Write, finish_pending, is_pending, write_together
from workbench.editing.files import Files
from workbench.editing.stand_ins import SUFFIX
from workbench.hygiene.guard import Caution, Guard
from workbench.hygiene.texts import leaked
from workbench.ledger.case_history import rows_of
from workbench.ledger.cases import Taint, Undo
from workbench.ledger.file import Entry, append, ledger_path, read_ledger
from workbench.result.veil import veiled_cases
from workbench.suite.load import NO_OVERRIDES, load_suite
from workbench.suite.model import Suite
from workbench.suite.overrides import Overrides

_UNDO_BYTES = 256 * limits.MB


class Refused(Exception):
    """Nothing was written, and it would take an override."""

    def __init__(self, cautions: list[Caution]) -> None:
        self.cautions = cautions


class Done(Struct, frozen=True):
    message: str
    ids: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """The weightiest first, and its point first of all, since a toast has room for one line of them."""


class CaseSnapshot(Struct, frozen=True):
    """The files at one moment. It never changes, so any thread may read it."""

    suite: Suite
    cases: Cases
    parts: list[Part]
    seen: TrackedFiles
    guard: Guard

    @property
    def splits(self) -> list[str]:
        """Those that a case may go to, dev first. None in a set that has cases and no splits."""
        cases, holdout = self.cases, self.suite.spec.split
        if len(cases) and not cases.has_splits:
            return []
        listed = [split for _, split in self.parts if split]
        sizes = cases.meta["split"].value_counts().sort("count", "split", descending=[True, False])
        names = {fold(name): name for name in [*sizes["split"], *listed]}
        held = names.pop(fold(holdout), holdout)
        return [*(sorted(names.values(), key=lambda name: fold(name) != "dev") or ["dev"]), held]

    def split_named(self, name: str) -> str | None:
        splits = self.splits
        if not splits:
            if self.guard.is_holdout(name):
                return None
            raise InputError("These cases have no `split` column, so every case is gated. Leave the split out.")
        known = {"dev": splits[0], "holdout": splits[-1]} | {fold(split): split for split in splits}
        if fold(name) not in known:
            raise InputError(f"There is no split {name!r}.{suggest(name, splits)}")
        return known[fold(name)]

    def rows(self, ids: Sequence[str]) -> list[int]:
        rows = rows_of(self.cases, ids)
        for id in ids:
            if id not in rows and id.endswith(SUFFIX):
                raise InputError(f"{id} only stands in for a spent case. A fresh holdout case replaces it.")
            if id not in rows:
                raise InputError(f"There is no case {one_line(id, 60)!r}.")
        return list(rows.values())


def new_id() -> str:
    """Random, so that two branches never take the same. The letter keeps a spreadsheet from reading a number."""
    return "c" + "".join(secrets.choice("23456789abcdefghjkmnpqrstvwxyz") for _ in range(8))


class _Step(Struct, frozen=True):
    what: str
    writes: list[Write]
    entries: list[str]
    stays: str


class CaseEditor:
    def __init__(self, path: Path, overrides: Overrides = NO_OVERRIDES) -> None:
        self.path, self.overrides = path, overrides
        self._shelf: CaseSnapshot | None = None
        self._steps: list[_Step] = []

    def shelf(self) -> CaseSnapshot:
        """The files as they are now, read again only if they have changed."""
        suite = load_suite(self.path, self.overrides)
        finish_pending(suite)
        old = self._shelf
        if old and old.suite == suite and not old.seen.changed():
            return old
        seen = TrackedFiles(suite.root)
        parts = read_parts(suite, seen)
        full = any(table.frame.height for table, _ in parts)
        cases = build_cases(suite, parts, seen.fingerprint()) if full else _no_cases(suite, parts)
        guard = Guard(suite, cases, veiled_cases(cases))
        self._shelf = shelf = CaseSnapshot(suite, cases, parts, seen, guard)
        return shelf

    @contextmanager
    def writing(self) -> Iterator[tuple[CaseSnapshot, list[Entry], Files]]:
        """One workbench at a time reads, decides and writes, so none acts on what another has just changed."""
        with locked(self.path):
            shelf = self.shelf()
            yield shelf, read_ledger(shelf.suite), Files(shelf.suite, shelf.cases, shelf.parts, shelf.seen)

    def commit(
        self,
        files: Files,
        what: str,
        entries: Sequence[Entry] = (),
        *,
        lasting: Sequence[Entry] = (),
        also: Sequence[Write] = (),
        stays: str = "",
    ) -> None:
        """The ledger goes first, so that a kill can leave a case spent but never gone unnoted.

        An undo takes back `entries` but not `lasting` ones, and then says what `stays`.
        """
        suite = files.suite
        writes = [*files.planned(), *also]
        entries = [*entries, *_taints(files)]
        noted = [*lasting, *entries]
        _check_writable(suite, writes, [ledger_path(suite)] * bool(noted) + [suite.path] * bool(files.new))
        if noted:
            append(suite, *noted)
        try:
            files.list_new_files()
            write_together(suite, writes)
        except InputError:
            with suppress(InputError):
                if noted and not is_pending(suite):
                    append(suite, Undo(entries=tuple(entry.id for entry in noted)))
            raise
        self._steps.append(_Step(what, writes, [entry.id for entry in entries], stays))
        while len(self._steps) > 1 and sum(2 * len(w.after) for step in self._steps for w in step.writes) > _UNDO_BYTES:
            del self._steps[0]

    @property
    def last(self) -> str:
        """What an undo would take back, in words."""
        return self._steps[-1].what if self._steps else ""

    def undo(self) -> Done:
        if not self._steps:
            raise InputError("There is nothing to undo.")
        step = self._steps[-1]
        with self.writing() as (shelf, _, _):
            back = [Write(write.name, write.after, write.before or b"") for write in reversed(step.writes)]
            _check_writable(shelf.suite, back, [ledger_path(shelf.suite)] * bool(step.entries))
            try:
                write_together(shelf.suite, back)
            except ChangedMeanwhile as error:
                raise InputError("it has been changed since, so nothing was undone.", error.file) from None
            self._steps.pop()
            if step.entries:
                append(shelf.suite, Undo(entries=tuple(step.entries)))
        return Done(f"Undone: {step.what}.", notes=[step.stays] if step.stays else [])


def _check_writable(suite: Suite, writes: Sequence[Write], others: list[Path]) -> None:
    """Refuses a change before its first write, rather than at the file that cannot take it."""
    for path in (*(suite.root / write.name for write in writes), *others):
        check_writable(path)


def _taints(files: Files) -> list[Entry]:
    suite, before, after = files.suite, files.cases, files.result
    if not files.alters or (was := before.ids.filter(leaked(suite, before))).is_empty():
        return []
    ids = after.ids.filter(after.meta["holdout"] & after.ids.is_in(was.implode()) & ~leaked(suite, after)).to_list()
    if ids:
        files.notes.insert(0, f"Counted as leaked until moved to dev. A twin was there for {some(ids, 4)}.")
    return [Taint(cases=tuple(ids))] if ids else []


def _no_cases(suite: Suite, parts: list[Part]) -> Cases:
    """A gate refuses an empty set, but somebody has to write its first case."""
    spec = suite.spec
    values = pl.DataFrame(schema={key: pl.String for table, _ in parts for key in table.headers})
    flags = dict.fromkeys(("holdout", "must_pass"), pl.Boolean) | dict.fromkeys(("file", "row"), pl.UInt32)
    meta = pl.DataFrame(schema=dict.fromkeys(("id", "split", "label"), pl.String) | flags)
    label, tables = column_key(spec.label) if spec.label else None, tuple(table for table, _ in parts)
    structured = isinstance(spec.input, tuple)
    return Cases(values, meta, pl.Series(dtype=pl.String), structured, tables, label, bool(spec.match_case), "")
