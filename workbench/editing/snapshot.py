"""A suite's cases as their files hold them at one moment."""

from collections.abc import Sequence

import polars as pl
from msgspec import Struct

from workbench.base.errors import InputError, suggest
from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import column_key, one_line
from workbench.cases.load import CaseFile, build_cases, read_parts
from workbench.cases.model import Cases
from workbench.cases.read import TableCache
from workbench.cases.spelling import fold
from workbench.editing.files import CaseFiles
from workbench.hygiene.draft_check import Cells, DraftChecker
from workbench.ledger.case_history import rows_of
from workbench.result.veil import veiled_cases
from workbench.suite.model import Suite


class CaseSnapshot(Struct, frozen=True):
    """A snapshot never changes, so any thread may read it."""

    suite: Suite
    cases: Cases
    parts: list[CaseFile]
    tracked: TrackedFiles
    checker: DraftChecker
    cache: TableCache

    @property
    def splits(self) -> list[str]:
        """The splits that a case may go to, dev first and the holdout last. Empty if the cases have no splits."""
        cases = self.cases
        if len(cases) and not cases.has_splits:
            return []
        listed = [split for _, split in self.parts if split]
        sizes = cases.meta["split"].value_counts()
        largest_first = sizes.sort("count", "split", descending=[True, False])["split"]
        names = {fold(name): name for name in [*largest_first, *listed]}
        gated = self.suite.spec.split
        holdout = names.pop(fold(gated), gated)
        others = sorted(names.values(), key=lambda name: fold(name) != "dev")
        if not others:
            return ["dev", holdout]
        return [*others, holdout]

    def split_named(self, name: str) -> str | None:
        splits = self.splits
        if not splits:
            if self.checker.is_holdout(name):
                return None
            raise InputError("These cases have no `split` column, so every case is gated. Leave the split out.")
        known = {"dev": splits[0], "holdout": splits[-1]}
        known |= {fold(split): split for split in splits}
        if fold(name) not in known:
            raise InputError(f"There is no split {name!r}.{suggest(name, splits)}")
        return known[fold(name)]

    def rows(self, ids: Sequence[str]) -> list[int]:
        rows = rows_of(self.cases, ids)
        for id in ids:
            if id not in rows:
                raise InputError(f"There is no case {one_line(id, 60)!r}.")
        return list(rows.values())

    def keys(self, rows: Sequence[Cells]) -> pl.Series:
        """A key for each row. Rows with the same input have the same key."""
        names = (name for row in rows for name in row)
        schema = dict.fromkeys(names, pl.String)
        if not schema:
            return pl.Series(dtype=pl.String).clear(len(rows))
        return self.checker.texts.keys(pl.DataFrame(rows, schema=schema))

    def files(self) -> CaseFiles:
        """A change to these cases, with nothing in it yet."""
        return CaseFiles(self.suite, self.cases, self.parts, self.tracked, self.cache)


def read_snapshot(suite: Suite, earlier: CaseSnapshot | None = None) -> CaseSnapshot:
    """Reads the case files. Whatever has not changed since the `earlier` snapshot is reused."""
    tracked = TrackedFiles(suite.root)
    cache = earlier.cache if earlier else TableCache()
    parts = read_parts(suite, tracked, cache)
    has_rows = any(table.frame.height for table, _ in parts)
    cases = build_cases(suite, parts, tracked.fingerprint()) if has_rows else _no_cases(suite, parts)
    earlier_checker = earlier.checker if earlier else None
    checker = DraftChecker(suite, cases, veiled_cases(cases), earlier_checker)
    return CaseSnapshot(suite, cases, parts, tracked, checker, cache)


def _no_cases(suite: Suite, parts: list[CaseFile]) -> Cases:
    """A gate refuses an empty set, but somebody has to write its first case."""
    spec = suite.spec
    tables = tuple(table for table, _ in parts)
    values = pl.DataFrame(schema={key: pl.String for table in tables for key in table.headers})
    meta = pl.DataFrame(
        schema={
            "id": pl.String,
            "split": pl.String,
            "label": pl.String,
            "holdout": pl.Boolean,
            "must_pass": pl.Boolean,
            "file": pl.UInt32,
            "row": pl.UInt32,
        }
    )
    label = column_key(spec.label) if spec.label else None
    structured = isinstance(spec.input, tuple)
    inputs = pl.Series(dtype=pl.String)
    return Cases(values, meta, inputs, structured, tables, label, bool(spec.match_case), "", spec.kinds)
