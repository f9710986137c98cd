"""The history of saves and commits, for every pane: its steps on the current cases, and the pinned point."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from workbench.base.errors import reportable
from workbench.systems.job import Job
from workbench.tui.background import Background
from workbench.tui.recorder import Recorder

if TYPE_CHECKING:
    from workbench.analysis.history.store import Point
    from workbench.analysis.history.timeline import Step, Timeline
    from workbench.base.commits import Commit
    from workbench.result.result import Result

_MOST_COMMITS = 30


def short_time(at: str) -> str:
    """The local time if it is today, and otherwise the date."""
    then = datetime.fromisoformat(at).astimezone()
    today = datetime.now(UTC).astimezone().date()
    return f"{then:%H:%M}" if then.date() == today else f"{then:%b %d}"


def branch_commits(result: Result) -> list[Commit]:
    """The commit at which this branch left the main one, and those since."""
    from workbench.base.commits import count_between, last_commits
    from workbench.base.repo import main_branch

    head = result.provenance.commit
    if head is None:
        return []
    root = result.suite.root
    on_branch = count_between(root, main_branch(root) or head, "HEAD")
    return last_commits(root, "HEAD", min(_MOST_COMMITS, on_branch) + 1)


class HistoryState:
    def __init__(self, recorder: Recorder, background: Background, changed: Callable[[], object]) -> None:
        self._recorder = recorder
        self._background = background
        self._changed = changed
        self._timeline: Timeline | None = None
        self._steps: list[Step] = []
        self._commits: tuple[str | None, list[Commit]] = None, []
        self._cases = ""
        """The fingerprint of the cases on which the steps were measured."""
        self._read_for: Result | None = None
        self.pinned: Point | None = None
        """It replaces the baseline in lists of cases and in the header. The verdict never depends on it."""
        self.since_save = False
        """Whether Diff and blame compare with the last save."""
        self.problem = ""
        """Why the history could not be written or read."""

    def follow(self) -> None:
        """Read the history again if the recorder has added to it."""
        if self._recorder.latest is not self._read_for:
            self._start()

    def _start(self) -> None:
        self._read_for = result = self._recorder.latest
        if result:
            self._background.start(self, partial(self._read, result), partial(self._take, result), self._fail)

    def _read(self, result: Result, job: Job) -> list[Step]:
        from workbench.analysis.history.store import History
        from workbench.analysis.history.timeline import Timeline

        self._timeline = self._timeline or Timeline(History(result.suite))
        if self._commits[0] != result.provenance.commit:
            self._commits = result.provenance.commit, branch_commits(result)
        return self._timeline.steps(result, [commit.id for commit in self._commits[1]], job)

    def reload(self) -> None:
        """Read the history and the branch's commits again."""
        self._commits = None, []
        self._start()

    def _take(self, result: Result, steps: list[Step]) -> None:
        self._steps = steps
        self._cases = result.provenance.cases
        self.problem = self._recorder.problem
        if self.pinned:
            points = {step.point.name: step.point for step in reversed(steps)}
            self.pinned = points.get(self.pinned.name)
        self._changed()

    def _fail(self, error: BaseException) -> None:
        self._steps = []
        self.pinned = None
        self.problem = str(reportable(error))
        self._changed()

    def pin(self, point: Point | None) -> None:
        self.pinned = point
        self._changed()

    def steps(self, result: Result) -> list[Step]:
        """Oldest first. Empty for a moment after the cases change, until the steps have been measured on them."""
        return self._steps if self._cases == result.provenance.cases else []

    def pinned_step(self, result: Result) -> Step | None:
        if self.pinned is None:
            return None
        return next((step for step in self.steps(result) if step.point == self.pinned), None)

    def last_save(self, result: Result) -> Step | None:
        """The latest save that ran, and that differs from the current candidate."""
        now = result.provenance.candidate
        for step in reversed(self.steps(result)):
            point = step.point
            is_current = point.candidate == now.fingerprint and point.threshold == now.threshold
            if point.number and point.verdict and not is_current:
                return step
        return None

    def compared_point(self, result: Result) -> Point | None:
        """The point that Diff and blame compare with. None stands for the baseline."""
        last = self.last_save(result) if self.since_save else None
        return last.point if last else self.pinned

    def last_passed(self, result: Result, case: int) -> Point | None:
        for step in reversed(self.steps(result)):
            if step.passed is not None and step.passed[case]:
                return step.point
        return None
