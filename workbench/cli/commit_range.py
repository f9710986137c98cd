"""Runs the gate on each commit of a range, for `workbench compare SUITE git:main..HEAD`."""

from collections.abc import Iterator

import polars as pl
from msgspec import structs

from workbench.base.commits import Commit, count_between, last_commits
from workbench.base.errors import InputError
from workbench.cli.output import say, say_json
from workbench.cli.spending import ask_before_paying
from workbench.reports.commits import commit_rows, commits_data, commits_text
from workbench.result.result import Result
from workbench.result.veil import holdout_texts
from workbench.run.pipeline import Pipeline
from workbench.systems.cost import Cost, NeedsApproval
from workbench.systems.job import Job

_MOST_COMMITS = 200


def compare_commits(pipeline: Pipeline, job: Job, span: str, spend: bool, as_json: bool) -> None:
    start, _, end = span.partition("..")
    start = start or "HEAD"
    end = end.removeprefix(".") or "HEAD"
    suite = pipeline.read_suite()
    number = count_between(suite.root, start, end)
    if not number:
        raise InputError(f"{end} has no commit that {start} lacks.")
    if number > _MOST_COMMITS:
        raise InputError(f"{start}..{end} has {number:,} commits, and the limit is {_MOST_COMMITS}.")
    # The commit before the range runs too, so that the first one has something to be compared with.
    commits = last_commits(suite.root, end, number + 1)
    # The cases are loaded before any commit runs, so that an error in them is not blamed on a commit.
    holdout = holdout_texts(suite, pipeline.files.plan(suite).cases)
    subjects = holdout.redacted(pl.Series([commit.subject for commit in commits]))
    for index, subject in enumerate(subjects):
        commits[index] = structs.replace(commits[index], subject=subject)
    ask_before_paying(job, spend)
    rows = commit_rows(_runs(pipeline, commits, job))
    if as_json:
        say_json(commits_data(rows[-number:]))
    else:
        say(commits_text(f"{suite.name} · {start}..{end}", rows[-number:], rows[:-number]))


def _runs(pipeline: Pipeline, commits: list[Commit], job: Job) -> Iterator[tuple[Commit, Result | InputError]]:
    """The first round spends nothing, so that the calls of all the commits are stated together."""
    found: dict[str, Result | InputError] = {}
    costs = []
    for commit in commits:
        job.progress("commits", len(found), len(commits))
        try:
            found[commit.id] = _run(pipeline, commit, job.without_spending())
        except NeedsApproval as needed:
            costs.append(needed.cost)
    job.approve(Cost.of_candidates(costs))
    for commit in commits:
        job.progress("commits", len(found), len(commits))
        if commit.id not in found:
            found[commit.id] = _run(pipeline, commit, job)
        yield commit, found[commit.id]


def _run(pipeline: Pipeline, commit: Commit, job: Job) -> Result | InputError:
    pipeline.overrides = structs.replace(pipeline.overrides, candidate=f"git:{commit.id}")
    try:
        return pipeline.run(job)
    except InputError as error:
        return error
