"""Lets git merge two branches that each added cases, and repairs the ids that such a merge can repeat."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars import col

from workbench.base.changeset import Write, project_lock
from workbench.base.errors import InputError
from workbench.base.merge_rules import MergeRules
from workbench.base.repo import git, top_of
from workbench.base.storage import read_bytes
from workbench.base.words import some
from workbench.cases import edit
from workbench.cases.load import RepeatedId, load_cases
from workbench.cases.model import Cases
from workbench.cases.read import format_of, is_editable
from workbench.cases.table import Table
from workbench.editing.label_log import LabelLog
from workbench.editing.queue import free_id
from workbench.ledger.case_entries import Opinion, Taint
from workbench.ledger.case_hashes import row_hashes
from workbench.ledger.case_history import ids_leaked_by_ledger, unsettled_opinions
from workbench.ledger.file import Entry, read_ledger, write_with_entries
from workbench.suite.model import Suite

_COMMITS_SEARCHED = 200


def has_rows_that_span_lines(table: Table) -> bool:
    """Git merges line by line, so it could join the halves of two such rows."""
    return format_of(table.name).has_header and any(
        cells.str.contains("\n", literal=True).any() for cells in table.frame
    )


def allow_merges(rules: MergeRules, suite: Suite, cases: Cases, written: list[str]) -> None:
    """Tells git to keep the rows of both branches in the files that were `written`, where that is safe."""
    if top_of(suite.root) is None:
        return
    for table in (table for table in cases.tables if table.name in written):
        # Every character but the plainest is matched by `?`, which spares us git's rules for quoting.
        pattern = "/" + re.sub(rb"[^\w.-]", b"?", Path(table.name).name.encode()).decode()
        if has_rows_that_span_lines(table):
            rules.stop_keeping_both_sides(table.name, pattern)
        else:
            rules.keep_both_sides(table.name, [pattern])


def repair_ids(suite: Suite, *, dry_run: bool = False) -> str:
    """Where rows share an id, drops the outdated copies and renames the others, from `T7` to `T7-2`. Says what it did.

    The cases do not load while an id repeats, so this cannot be a `Proposal`.
    """
    with project_lock(suite.root):
        try:
            load_cases(suite)
        except RepeatedId as error:
            cases = error.cases
        else:
            raise InputError("No id is used twice.")
        before = {
            table.name: read_bytes(suite.root / table.name, table.name) for table in cases.tables if is_editable(table)
        }
        rows = _with_outdated(suite, cases, cases.meta.with_row_index("case").filter(cases.ids.is_duplicated()), before)
        later = rows.filter(~col("outdated")).filter(~col("id").is_first_distinct())
        taken = set(cases.ids)
        later = later.with_columns(new=pl.Series([free_id(id, taken) for id in later["id"]], dtype=pl.String))
        writes = []
        for file in rows["file"].unique(maintain_order=True):
            name, reading = cases.tables[file].name, suite.spec.reading
            ids = {row: {"id": new} for row, new in later.filter(file=file).select("row", "new").rows()}
            data = edit.replaced_rows(before[name], name, ids, reading)
            dropped = rows.filter(file=file, outdated=True)["row"].to_list()
            writes.append(Write(name, before[name], edit.removed(data, name, dropped, reading)))
        if not dry_run:
            entries = list(_doubts_passed_on(read_ledger(suite), dict(later.select("new", "id").rows())))
            write_with_entries(suite, "repaired repeated ids", writes, entries)
    done = {"Outdated or identical copies dropped": rows.filter("outdated")["id"], "New ids": later["new"]}
    return " ".join(f"{what}: {some(ids.to_list())}." for what, ids in done.items() if len(ids))


def _with_outdated(suite: Suite, cases: Cases, rows: pl.DataFrame, files: dict[str, bytes]) -> pl.DataFrame:
    """Marks the copies that only a merge has kept. If two branches edit neighbouring rows, git keeps every version."""
    lines, old = list[bytes | None](), list[bool]()
    for (file,), own in rows.group_by("file", maintain_order=True):
        table = cases.tables[file]
        if not is_editable(table):
            raise InputError("this file cannot be edited here, so give its rows different ids yourself.", table.name)
        # A row that spans lines is never taken for a copy.
        text = [] if has_rows_that_span_lines(table) else files[table.name].split(b"\n")
        found = [text[table.line_of(row) - 1].rstrip() if len(text) > 1 else None for row in own["row"]]
        replaced = _replaced_lines(suite, table.name)
        lines, old = lines + found, old + [line in replaced for line in found]
    versions = zip(rows["id"], row_hashes(cases, rows["case"].to_list()), strict=True)
    replaced_here = LabelLog(suite).replaced
    logged = pl.Series([version in replaced_here for version in versions], dtype=pl.Boolean)
    rows = rows.with_columns(line=pl.Series(lines, dtype=pl.Binary), by_git=pl.Series(old), logged=logged)
    # The label log also knows of changes that were never committed, so git counts only where the log is silent.
    rows = rows.with_columns(old=pl.when(col("logged").any().over("id")).then("logged").otherwise("by_git"))
    repeated = col("line").is_not_null() & ~col("line").is_first_distinct().over("id", "split")
    return rows.with_columns(outdated=repeated | (col("old") & ~col("old").all().over("id")))


def _replaced_lines(suite: Suite, name: str) -> set[bytes]:
    """The lines that a recent commit removed from a file, and that neither it nor a later one put back."""
    log = git(
        suite.root, "log", f"-{_COMMITS_SEARCHED}", "--topo-order", "-U0", "--format=%x00", "--no-color", "--", name
    )
    replaced, added = set[bytes](), set[bytes]()
    for commit in os.fsencode(log or "").split(b"\0"):
        added |= {line[1:].rstrip() for line in commit.split(b"\n") if line[:1] == b"+"}
        replaced |= {line[1:].rstrip() for line in commit.split(b"\n") if line[:1] == b"-"} - added
    return replaced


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
