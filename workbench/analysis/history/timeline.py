"""The points of the history in order, each measured on today's cases."""

from heapq import merge

import polars as pl
from msgspec import Struct

from workbench.analysis.history.outcomes import passed_at
from workbench.analysis.history.store import History, Point
from workbench.result.result import Result
from workbench.result.splits import SplitScore, scores
from workbench.systems.source import Job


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
            self._cases, self._passed, self._scores = result.provenance.cases, {}, {}
        points = self.history.points()
        by_commit = {point.commit: point for point in points}
        made = [by_commit[commit] for commit in commits if commit in by_commit]
        steps: list[Step] = []
        last: dict[bool, Step] = {}
        for point in merge(made, [point for point in points if point.commit is None], key=lambda point: point.at):
            job.check()
            is_save = point.commit is None
            before = last.get(is_save) or last.get(False)
            steps.append(self._step(point, before, result))
            if point.verdict and not (point.same_answers and is_save in last):
                last[is_save] = steps[-1]
        return steps

    def _step(self, point: Point, before: Step | None, result: Result) -> Step:
        if point.verdict is None:
            return Step(point, before, None, [])
        if (key := (point.ids, point.outcomes)) not in self._passed:
            self._passed[key] = passed_at(self.history, point, result)
        passed = self._passed[key]
        pair = (*key, before.point.ids, before.point.outcomes) if before else key
        if pair not in self._scores:
            self._scores[pair] = scores(result, passed, before.passed if before else None)
        return Step(point, before, passed, self._scores[pair])
