"""The points of the history in order, each measured on today's cases."""

from heapq import merge

import polars as pl
from msgspec import Struct

from workbench.analysis.history.outcomes import passed_at
from workbench.analysis.history.store import History, Point
from workbench.result.result import Result
from workbench.result.splits import SplitScore, scores
from workbench.systems.job import Job


class Step(Struct, frozen=True):
    point: Point
    before: "Step | None"
    """The step to compare with: the previous commit, or the last save that changed an answer."""
    passed: pl.Series | None
    """Whether each of today's cases passed. None if the point did not run."""
    scores: list[SplitScore]
    """Each split's score, with its flips since `before`."""


class Timeline:
    """Builds the steps, and caches them so that after a new save only that save is read."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._cases = ""
        self._passed: dict[tuple[str, str], pl.Series] = {}
        self._scores: dict[tuple[str, ...], list[SplitScore]] = {}

    def steps(self, result: Result, commits: list[str], job: Job) -> list[Step]:
        """Oldest first: every save, and those of these commits, in their order, that have been run."""
        if self._cases != result.provenance.cases:
            self._cases = result.provenance.cases
            self._passed = {}
            self._scores = {}
        points = self.history.points()
        by_commit = {point.commit: point for point in points}
        committed = [by_commit[commit] for commit in commits if commit in by_commit]
        saves = [point for point in points if point.commit is None]

        steps: list[Step] = []
        last_commit: Step | None = None
        last_save: Step | None = None
        for point in merge(committed, saves, key=lambda point: point.at):
            job.check()
            is_save = point.commit is None
            last_of_kind = last_save if is_save else last_commit
            step = self._step(point, last_of_kind or last_commit, result)
            steps.append(step)
            # Later steps are not compared with one that did not run, or that changed no answer.
            changes_nothing = point.same_answers and last_of_kind is not None
            if not point.verdict or changes_nothing:
                continue
            if is_save:
                last_save = step
            else:
                last_commit = step
        return steps

    def _step(self, point: Point, before: Step | None, result: Result) -> Step:
        if point.verdict is None:
            return Step(point, before, None, [])
        key = (point.ids, point.outcomes)
        if key not in self._passed:
            self._passed[key] = passed_at(self.history, point, result)
        passed = self._passed[key]
        pair = (*key, before.point.ids, before.point.outcomes) if before else key
        if pair not in self._scores:
            passed_before = before.passed if before else None
            self._scores[pair] = scores(result, passed, passed_before)
        return Step(point, before, passed, self._scores[pair])
