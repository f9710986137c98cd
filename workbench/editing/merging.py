"""Lets git merge two branches that each added cases, and repairs the ids that such a merge can repeat."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import polars as pl
from polars import col

from workbench.base.changeset import ChangeSet, Write, project_lock
from workbench.base.errors import InputError
from workbench.base.json_log import log_writes
from workbench.base.merge_rules import MergeRules
from workbench.base.repo import git, top_of
from workbench.base.storage import changed_meanwhile, read_bytes
from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import some
from workbench.cases import edit
from workbench.cases.load import RepeatedId, load_cases
from workbench.cases.model import Cases
from workbench.cases.read import format_of, is_editable
from workbench.cases.table import Table
from workbench.editing.label_log import LABEL_LOG_FORMAT, LabelLog, LabelRecord, label_log_name
from workbench.editing.queue import free_id
from workbench.ledger.case_entries import Opinion, Taint
from workbench.ledger.case_hashes import row_hashes
from workbench.ledger.case_history import ids_leaked_by_ledger, unsettled_opinions
from workbench.ledger.file import Entry, ledger_name, read_ledger
from workbench.suite.model import Suite

_COMMITS_SEARCHED = 200


def has_rows_that_span_lines(table: Table) -> bool:
    """Git merges line by line, so it could join the halves of two such rows."""
    if not format_of(table.name).has_header:
        return False
    return any(cells.str.contains("\n", literal=True).any() for cells in table.frame)


def allow_merges(rules: MergeRules, suite: Suite, tables: list[Table]) -> None:
    """Tells git to keep the rows of both branches in these files, where that is safe."""
    if top_of(suite.root) is None:
        return
    for table in tables:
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
        tracked = TrackedFiles(suite.root)
        try:
            load_cases(suite, tracked)
        except RepeatedId as error:
            cases = error.cases
        else:
            raise InputError(
                "No id is used twice. If a merge has repeated rows that have no id, use `--fix duplicate`."
            )
        repeated = cases.meta.with_row_index("case").filter(cases.ids.is_duplicated())
        tables = [cases.tables[file] for file in repeated["file"].unique(maintain_order=True)]
        before = {table.name: _bytes_to_repair(tracked, table) for table in tables}
        rows = _with_outdated(suite, cases, repeated, before)
        outdated = rows.filter("outdated")
        renamed = rows.filter(~col("outdated")).filter(~col("id").is_first_distinct())
        taken = set(cases.ids)
        new_ids = [free_id(id, taken) for id in renamed["id"]]
        renamed = renamed.with_columns(new=pl.Series(new_ids, dtype=pl.String))
        writes = []
        for file in rows["file"].unique(maintain_order=True):
            name = cases.tables[file].name
            after = _repaired(suite, name, before[name], renamed.filter(file=file), outdated.filter(file=file))
            writes.append(Write(name, before[name], after))
        if not dry_run:
            old_ids = dict(renamed.select("new", "id").rows())
            entries = list(_doubts_passed_on(read_ledger(suite), old_ids))
            records = _labellers_noted(rows, renamed)
            logged = log_writes(suite.root, {ledger_name(suite): entries, label_log_name(suite): records})
            ChangeSet(suite.root, "repaired repeated ids", [*logged, *writes]).apply()
    sentences = []
    if outdated.height:
        sentences.append(f"Outdated or identical copies dropped: {some(outdated['id'].to_list())}.")
    if new_ids:
        sentences.append(f"New ids: {some(new_ids)}.")
    return " ".join(sentences)


def _labellers_noted(rows: pl.DataFrame, renamed: pl.DataFrame) -> list[LabelRecord]:
    """The label log knows a case by its id. So where two rows had one id, it must learn who labelled which."""
    first_rows = rows.filter(~col("outdated")).filter(col("id").is_first_distinct(), col("id").is_duplicated())
    found = first_rows.select("id", "labeller").rows() + renamed.select("new", "labeller").rows()
    labellers = {id: labeller for id, labeller in found if labeller}
    return [LabelRecord(LABEL_LOG_FORMAT, labellers=labellers)] if labellers else []


def _bytes_to_repair(tracked: TrackedFiles, table: Table) -> bytes:
    if not is_editable(table):
        raise InputError("this file cannot be edited here, so give its rows different ids yourself.", table.name)
    data = read_bytes(tracked.root / table.name, table.name)
    # Rows are dropped by position, so the file must not have changed since the cases were read.
    if sha256(data).hexdigest() not in tracked.digests().values():
        raise changed_meanwhile(table.name)
    return data


def _repaired(suite: Suite, name: str, data: bytes, renamed: pl.DataFrame, outdated: pl.DataFrame) -> bytes:
    changes = {row: {"id": new} for row, new in renamed.select("row", "new").rows()}
    data = edit.replaced_rows(data, name, changes, suite.spec.reading)
    return edit.removed(data, name, outdated["row"].to_list(), suite.spec.reading)


def _with_outdated(suite: Suite, cases: Cases, rows: pl.DataFrame, files: dict[str, bytes]) -> pl.DataFrame:
    """Marks the copies that only a merge has kept. If two branches edit neighbouring rows, git keeps every version."""
    lines: list[bytes | None] = []
    replaced_in_git: list[bool] = []
    for (file,), own in rows.group_by("file", maintain_order=True):
        table = cases.tables[file]
        own_lines = _lines_of(table, files[table.name], own["row"])
        replaced = _replaced_lines(suite, table.name)
        lines += own_lines
        replaced_in_git += [line in replaced for line in own_lines]
    versions = list(zip(rows["id"], row_hashes(cases, rows["case"].to_list()), strict=True))
    log = LabelLog(suite)
    rows = rows.with_columns(
        line=pl.Series(lines, dtype=pl.Binary),
        by_git=pl.Series(replaced_in_git),
        by_log=pl.Series([version in log.replaced for version in versions], dtype=pl.Boolean),
        labeller=pl.Series([log.version_labellers.get(version) for version in versions], dtype=pl.String),
        stands=pl.Series([log.made[version] > 0 for version in versions], dtype=pl.Boolean),
    )
    # The label log also knows of changes that were never committed, so git counts only where the log is silent.
    log_knows = col("by_log").any().over("id") | col("stands").all().over("id")
    rows = rows.with_columns(replaced=pl.when(log_knows).then("by_log").otherwise("by_git"))
    is_copy = col("line").is_not_null() & ~col("line").is_first_distinct().over("id", "split")
    has_newer_version = col("replaced") & ~col("replaced").all().over("id")
    return rows.with_columns(outdated=is_copy | has_newer_version)


def _lines_of(table: Table, data: bytes, rows: pl.Series) -> list[bytes | None]:
    """Each row's line of the file. It is None where rows and lines differ, so that no such row is taken for a copy."""
    if has_rows_that_span_lines(table) or b"\n" not in data:
        return [None] * len(rows)
    lines = data.split(b"\n")
    return [lines[table.line_of(row) - 1].rstrip() for row in rows]


def _replaced_lines(suite: Suite, name: str) -> set[bytes]:
    """The lines that a recent commit removed from a file, and that neither it nor a later one put back."""
    log = git(
        suite.root, "log", f"-{_COMMITS_SEARCHED}", "--topo-order", "-U0", "--format=%x00", "--no-color", "--", name
    )
    replaced: set[bytes] = set()
    added: set[bytes] = set()
    for commit in os.fsencode(log or "").split(b"\0"):  # The latest comes first.
        lines = commit.split(b"\n")
        added |= {line[1:].rstrip() for line in lines if line.startswith(b"+")}
        removed = {line[1:].rstrip() for line in lines if line.startswith(b"-")}
        replaced |= removed - added
    return replaced


def _doubts_passed_on(ledger: list[Entry], renamed: dict[str, str]) -> Iterator[Entry]:
    """The ledger names cases by id, and cannot tell which row it meant. So both rows are disputed, or leaked."""
    disputed = unsettled_opinions(ledger)
    leaked = ids_leaked_by_ledger(ledger)
    for new, old in renamed.items():
        opinion = disputed.get(old)
        if opinion:
            yield Opinion(
                case=new, first=opinion.first, label=opinion.label, labelled_by=opinion.labelled_by, blind=False
            )
        if old in leaked:
            yield Taint(cases=(new,))
