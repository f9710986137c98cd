"""Lets git merge two branches that each added cases, and repairs the ids that such a merge can repeat."""

import re
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from workbench.base.errors import InputError
from workbench.base.merge_rules import keep_both_sides, stop_keeping_both_sides
from workbench.base.repo import top_of
from workbench.base.storage import locked, read_bytes
from workbench.base.tracked_files import TrackedFiles
from workbench.cases import edit
from workbench.cases.load import read_parts
from workbench.cases.model import Cases
from workbench.cases.read import format_of
from workbench.cases.spelling import tidied
from workbench.cases.table import Table
from workbench.cases.transaction import Write, write_together
from workbench.editing.queue import free_id
from workbench.ledger.case_entries import Opinion, Taint
from workbench.ledger.case_history import ids_leaked_by_ledger, unsettled_opinions
from workbench.ledger.file import Entry, append, read_ledger
from workbench.suite.model import Suite


def has_rows_that_span_lines(table: Table) -> bool:
    """Git merges line by line, so it could join the halves of two such rows."""
    return format_of(table.name).has_header and any(
        cells.str.contains("\n", literal=True).any() for cells in table.frame
    )


def allow_merges(suite: Suite, cases: Cases, written: list[str]) -> None:
    """Tells git to keep the rows of both branches in the files that were `written`, where that is safe."""
    if top_of(suite.root) is None:
        return
    for table in (table for table in cases.tables if table.name in written):
        path = suite.root / table.name
        # Every character but the plainest is matched by `?`, which spares us git's rules for quoting.
        pattern = "/" + re.sub(rb"[^\w.-]", b"?", path.name.encode()).decode()
        if has_rows_that_span_lines(table):
            stop_keeping_both_sides(path.parent, pattern)
        else:
            keep_both_sides(path, [pattern])


def separate_ids(suite: Suite, *, dry_run: bool = False) -> list[str]:
    """Renames each later use of an id, from `T7` to `T7-2`, and gives the new ids. No row is dropped.

    The cases do not load while an id repeats, so this cannot be a `Proposal`.
    """
    with locked(suite.path):
        tables = [table for table, _ in read_parts(suite, TrackedFiles(suite.root)) if "id" in table.frame]
        rows = pl.concat(
            [pl.DataFrame(schema={"row": pl.UInt32, "id": pl.String, "file": pl.String})]
            + [pl.select(id=tidied(it.frame["id"]), file=pl.lit(it.name)).with_row_index("row") for it in tables]
        ).drop_nulls("id")
        taken, changes = set(rows["id"]), defaultdict[str, dict[int, dict[str, str]]](dict)
        renamed: dict[str, str] = {}
        for row, id, file in rows.filter(~pl.col("id").is_first_distinct()).rows():
            new = free_id(id, taken)
            changes[file][row], renamed[new] = {"id": new}, id
        if not changes:
            raise InputError("No id is used twice.")
        writes = []
        for file, changed in changes.items():
            before = read_bytes(suite.root / file, file)
            writes.append(Write(file, before, edit.replaced_rows(before, file, changed, suite.spec.reading)))
        if not dry_run:
            if entries := list(_doubts_passed_on(read_ledger(suite), renamed)):
                append(suite, *entries)
            write_together(suite, writes)
    return list(renamed)


def _doubts_passed_on(ledger: list[Entry], renamed: dict[str, str]) -> Iterator[Entry]:
    """The ledger names cases by id, and cannot tell which row it meant. So both rows are disputed, or leaked."""
    disputed, leaked = unsettled_opinions(ledger), ids_leaked_by_ledger(ledger)
    for new, old in renamed.items():
        if opinion := disputed.get(old):
            yield Opinion(
                case=new, first=opinion.first, label=opinion.label, labelled_by=opinion.labelled_by, blind=False
            )
        if old in leaked:
            yield Taint(cases=(new,))
