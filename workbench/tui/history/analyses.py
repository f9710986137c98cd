"""The History pane's background work."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import islice

from msgspec import Struct

from workbench.analysis.history.record import gate_fingerprint, record_commit
from workbench.analysis.history.source import Hunk, source_diff, source_files
from workbench.analysis.history.store import History, Point
from workbench.analysis.history.timeline import Step
from workbench.base.errors import InputError
from workbench.ledger.gate_entries import Edit
from workbench.release.against import Against, ReviewedRun, main_review
from workbench.release.merge_base import MergeBase, main_or_error, merge_base
from workbench.release.write_ledger import record_edits
from workbench.result.review import Review
from workbench.result.splits import SplitScore, passes, scores
from workbench.suite.model import Suite
from workbench.tui.analysis import Study
from workbench.tui.timeline import branch_commits

MOST_HUNKS = 100


class MainComparison(Struct, frozen=True):
    """How the gate differs from the main branch's, or the `obstacle` to finding that out."""

    review: Review | None = None
    to_explain: list[Edit] = []
    record: Callable[[Suite, str, str], object] | None = None
    """Writes a reason and a role for the edits `to_explain` to the suite's ledger."""
    obstacle: str = ""


class _MainBranch(ExitStack):
    """Keeps the main branch's files and systems from one comparison to the next."""

    against: Against | None = None


def compare_with_main(study: Study) -> MainComparison:
    root = study.run.result.suite.root
    main = study.kept(_MainBranch)
    try:
        ref = main_or_error(root)
        if main.against is None or main.against.base.commit != merge_base(root, ref):
            main.close()
            main.against = None
            main.against = Against(main.enter_context(MergeBase(root, ref)))
        found: ReviewedRun = main.against.review(study.run, study.pipeline, study.job)
    except InputError as error:
        return MainComparison(obstacle=str(error))
    return MainComparison(found.review, found.to_explain, partial(_record, found))


def _record(found: ReviewedRun, suite: Suite, reason: str, role: str) -> None:
    record_edits(suite, found.to_explain, reason, role, found.old)


def review_for_decision(study: Study) -> tuple[list[str], Callable[[], Review | None]]:
    """The review's problems, to show, and the review itself, for the ledger."""
    review = main_review(study.run, study.pipeline, study.job)
    problems = list(review.problems) if review else []
    return problems, lambda: review


def run_commits(study: Study) -> int:
    """Runs the branch's commits that the history lacks, newest first. It shows, and gives, how many it has run."""
    run = study.run
    job = study.job
    commits = branch_commits(run.result)
    gate = gate_fingerprint(run.result)
    study.show(0)
    points = History(run.result.suite).points()
    known = {point.commit for point in points if point.verdict and point.gate == gate}
    due = [commit for commit in reversed(commits) if commit.id not in known]
    # The progress bar counts commits, so the systems' own progress is ignored.
    report = job.progress
    job.progress = lambda what, done, total: None
    for done, commit in enumerate(due):
        report("commits", done, len(due))
        pipeline = study.pipeline
        pipeline.every_split = "unless paid"
        record_commit(commit, run, pipeline, job)
        study.show(done + 1)
    return len(due)


class StepChanges(Struct, frozen=True):
    """What changed from one version to another."""

    point: Point | None
    """The newer version. None stands for now."""
    is_first: bool = False
    scores: list[SplitScore] = []
    broken: list[str] = []
    """The ids of the readable cases that broke."""
    hunks: list[Hunk] | None = None
    """None for a commit that has not run."""


def step_changes(old: Step | None, new: Step | None, study: Study) -> StepChanges:
    """Without `new`, the changes are those up to now."""
    result = study.run.result
    point = new.point if new else None
    if old is None:
        return StepChanges(point, is_first=True)

    passed = new.passed if new else passes(result)
    split_scores = []
    broken = []
    if passed is not None and old.passed is not None:
        split_scores = scores(result, passed, old.passed)
        broken = result.cases.ids.filter(old.passed & ~passed & ~result.veiled).to_list()
    if point and point.commit and point.verdict is None:
        return StepChanges(point, scores=split_scores, broken=broken)

    diff = source_diff(History(result.suite), old.point, point or _point_for_now(study))
    hunks = list(islice(diff, MOST_HUNKS + 1))
    return StepChanges(point, scores=split_scores, broken=broken, hunks=hunks)


def _point_for_now(study: Study) -> Point:
    result = study.run.result
    candidate = result.provenance.candidate
    files = source_files(study.run, candidate)
    return Point(at=result.provenance.at, files=files, threshold=candidate.threshold, verdict=result.verdict)
