"""One row for each commit of a range, for `workbench compare SUITE git:main..HEAD`."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from msgspec import Struct

from workbench.base.commits import Commit
from workbench.base.errors import InputError
from workbench.base.words import count, one_line
from workbench.reports.data import error_data, gate_data
from workbench.reports.layout import paint
from workbench.reports.tables.history import Version, versions_table
from workbench.reports.tables.table import report_table
from workbench.result.result import Result
from workbench.result.splits import SplitScore, passes, scores


class CommitRow(Struct, frozen=True):
    commit: Commit
    verdict: str
    """The gate's verdict, or `error` if the commit's candidate does not run."""
    problems: list[str]
    scores: list[SplitScore]
    """Flips are counted since the last earlier commit that ran."""
    data: dict[str, Any]


def commit_rows(runs: Iterator[tuple[Commit, Result | InputError]]) -> list[CommitRow]:
    """Takes one run at a time, so that only one result is in memory."""
    rows = []
    before = pl.Series(dtype=pl.Boolean)
    for commit, result in runs:
        if isinstance(result, InputError):
            rows.append(CommitRow(commit, "error", [result.message], [], error_data(result)))
            continue
        passed = passes(result)
        comparable = before if len(before) == len(passed) else None
        found = scores(result, passed, comparable)
        rows.append(CommitRow(commit, result.verdict, result.problems, found, gate_data(result)))
        before = passed
    return rows


def _first_failing(rows: Sequence[CommitRow]) -> CommitRow | None:
    return next((row for row in rows if row.verdict in ("fail", "error")), None)


def commits_data(rows: Sequence[CommitRow]) -> list[dict[str, Any]]:
    first = _first_failing(rows)
    found = []
    for row in rows:
        about_commit = {
            "target": f"git:{row.commit.id}",
            "subject": row.commit.subject,
            "first_failing": row is first,
            "splits": {score.split: score for score in row.scores},
        }
        found.append(row.data | about_commit)
    return found


def commits_text(heading: str, commits: Sequence[CommitRow], before: Sequence[CommitRow]) -> str:
    """`before` holds the commit that the range builds on, if there is one."""
    first = _first_failing(commits)
    splits = list(dict.fromkeys(score.split for row in commits for score in row.scores))
    versions = []
    tones = []
    for row in commits:
        remark = "← first to fail" if row is first else ""
        tone = "fail" if row is first else None
        versions.append(Version(row.commit.id[:7], row.verdict, row.scores, row.commit.subject, remark=remark))
        tones.append(tone)
    table = versions_table(splits, lambda score: f"{score.share:.3f}")
    title = f"{heading} · {count(len(commits), 'commit')}, oldest first, on today's cases and lines"
    lines = [one_line(title), "", *report_table(table, versions, tones).lines()]
    if splits:
        words = f"Figures are the share of cases that pass. Broke and fixed count {splits[0]}, since the commit before."
        lines += ["", paint(one_line(words), "dim")]
    if first is None:
        return "\n".join([*lines, "No commit fails."])
    lines.append(one_line(f"{first.commit.id[:7]} is the first to fail: {first.problems[0]}", 400))
    start = _first_failing(before)
    if first is commits[0] and start:
        lines.append(f"The commit before the range, {start.commit.id[:7]}, already fails.")
    return "\n".join(lines)
