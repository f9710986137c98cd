"""The History pane's background work. It has pipelines of its own, so that no save waits for it."""

from collections.abc import Callable
from contextlib import ExitStack
from itertools import islice

import polars as pl
from msgspec import Struct, structs

from workbench.analysis.history.record import gate_fingerprint, record_commit
from workbench.analysis.history.source import Hunk, source_diff, source_files
from workbench.analysis.history.store import History, Point
from workbench.base.errors import InputError
from workbench.ledger.entry import BaseEntry
from workbench.live.session import Session
from workbench.release.against import Against, ReviewedRun
from workbench.release.merge_base import MergeBase, main_or_error, merge_base
from workbench.result.result import Result
from workbench.run.pipeline import Pipeline
from workbench.run.steps import CurrentRun
from workbench.systems.source import Job
from workbench.tui.history.state import branch_commits


class MainComparison(Struct, frozen=True):
    """How a result's gate differs from the main branch's, or the `obstacle` to finding that out."""

    result: Result
    found: ReviewedRun | None = None
    obstacle: str = ""


class Reviewer(ExitStack):
    """Keeps the main branch's files and systems from one comparison to the next, until it is closed."""

    _main: tuple[Against, Pipeline] | None = None

    def compare(self, session: Session, run: CurrentRun, job: Job) -> MainComparison:
        result, root = run.result, run.result.suite.root
        try:
            ref = main_or_error(root)
            if self._main is None or self._main[0].base.commit != merge_base(root, ref):
                self.close()
                self._main = None
                base = self.enter_context(MergeBase(root, ref))
                self._main = Against(base), self.enter_context(session.pipeline.sibling())
            against, pipeline = self._main
            pipeline.drop_stale()
            return MainComparison(result, against.review(run, pipeline, job))
        except InputError as error:
            return MainComparison(result, obstacle=str(error))


def veiled_ledger(run: CurrentRun, job: Job) -> list[BaseEntry]:
    """The ledger's entries without holdout text, since a reason may quote the case that it is about."""
    return [
        structs.replace(entry, reason=run.holdout.redacted_lines(why))
        if (why := getattr(entry, "reason", ""))
        else entry
        for entry in run.ledger
    ]


def run_commits(session: Session, run: CurrentRun, job: Job, recorded: Callable[[], object]) -> None:
    """Run the branch's commits on the current cases, newest first, unless the history has their verdict already."""
    commits, gate = branch_commits(run.result), gate_fingerprint(run.result)
    recorded()
    known = {point.commit for point in History(run.result.suite).points() if point.verdict and point.gate == gate}
    due = [commit for commit in reversed(commits) if commit.id not in known]
    # The progress bar counts commits, so the systems' own progress is ignored.
    report, job.progress = job.progress, lambda what, done, total: None
    with session.pipeline.sibling() as pipeline:
        pipeline.every_split = "unless paid"
        for done, commit in enumerate(due):
            report("commits", done, len(due))
            record_commit(commit, run, pipeline, job)
            recorded()


def source_changes(run: CurrentRun, old: Point, new: Point | None, most: int) -> list[Hunk]:
    """The first changes to the source between two points. Without `new`, those from `old` until now."""
    result, candidate = run.result, run.result.provenance.candidate
    if new is None:
        files = source_files(run, candidate)
        new = Point(at=result.provenance.at, files=files, threshold=candidate.threshold, verdict=result.verdict)
    hunks = list(islice(source_diff(History(result.suite), old, new), most))
    # A file that the candidate reads may quote holdout cases, as a table of examples does.
    texts = run.holdout.redacted(pl.Series([text for hunk in hunks for text in (hunk.old, hunk.new)], dtype=pl.String))
    return [Hunk(hunk.heading, was, now) for hunk, was, now in zip(hunks, texts[::2], texts[1::2], strict=True)]
