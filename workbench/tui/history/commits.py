"""Runs the branch's commits on today's cases, for the History pane."""

from collections.abc import Callable

from workbench.analysis.history.record import gate_fingerprint, record_commit
from workbench.analysis.history.store import History
from workbench.base.commits import Commit
from workbench.live.session import Session
from workbench.run.steps import CurrentRun
from workbench.systems.source import Job
from workbench.tui.history.state import branch_commits


def run_commits(session: Session, run: CurrentRun, stored: Callable[[list[Commit]], object], job: Job) -> None:
    """Newest first, leaving out those whose verdict still stands. `stored` hears when the history has more."""
    commits, gate = branch_commits(run.result), gate_fingerprint(run.result)
    stored(commits)
    known = {point.commit for point in History(run.result.suite).points() if point.verdict and point.gate == gate}
    due = [commit for commit in reversed(commits) if commit.id not in known]
    # The bar counts commits, so the systems' own progress goes unheard.
    report, job.progress = job.progress, lambda what, done, total: None
    with session.pipeline.sibling() as pipeline:
        pipeline.every_split = "unless paid"
        for done, commit in enumerate(due):
            report("commits", done, len(due))
            record_commit(commit, run, pipeline, job)
            stored(commits)
