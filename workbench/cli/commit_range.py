"""What `workbench compare SUITE git:main..HEAD` does."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from msgspec import structs

from workbench.base.commits import Commit, count_between, last_commits
from workbench.base.errors import InputError
from workbench.cli.output import say, say_json
from workbench.cli.running import running
from workbench.reports.commits import commit_rows, commits_data, commits_text
from workbench.result.result import Result
from workbench.run.pipeline import Pipeline
from workbench.run.publish import Veil
from workbench.suite.overrides import Overrides
from workbench.systems.source import Job

_MOST_COMMITS = 200


def compare_commits(path: Path, targets: list[str], overrides: Overrides, as_json: bool) -> None:
    if len(targets) > 1:
        raise InputError("A range of commits is compared on its own. Leave out the other candidates.")
    start, _, end = targets[0].removeprefix("git:").partition("..")
    start, end = start or "HEAD", end.removeprefix(".") or "HEAD"
    with running(path, overrides, every_split="unless paid") as (pipeline, job):
        suite = pipeline.read_suite()
        number = count_between(suite.root, start, end)
        if not number:
            raise InputError(f"{end} has no commit that {start} lacks.")
        if number > _MOST_COMMITS:
            raise InputError(f"{start}..{end} has {number:,} commits, and the limit is {_MOST_COMMITS}.")
        commits = last_commits(suite.root, end, number + 1)
        # A fault in the cases is no commit's fault.
        holdout = Veil(pipeline.files.plan(suite)).holdout
        subjects = holdout.redacted(pl.Series([commit.subject for commit in commits]))
        commits = [structs.replace(commit, subject=shown) for commit, shown in zip(commits, subjects, strict=True)]
        # The commit before the range runs too, for the first one's flips.
        rows = commit_rows(_runs(pipeline, commits, job))
    if as_json:
        say_json(commits_data(rows[-number:]))
    else:
        say(commits_text(f"{suite.name} · {start}..{end}", rows[-number:], rows[:-number]))


def _runs(pipeline: Pipeline, commits: list[Commit], job: Job) -> Iterator[tuple[Commit, Result | InputError]]:
    for done, commit in enumerate(commits):
        job.progress("commits", done, len(commits))
        pipeline.overrides = structs.replace(pipeline.overrides, candidate=f"git:{commit.id}")
        try:
            yield commit, pipeline.run(job)
        except InputError as error:
            yield commit, error
