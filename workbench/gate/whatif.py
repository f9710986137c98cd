"""The gate under other thresholds and bounds. The first new threshold is slow to work out, and later ones quick."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from math import inf
from threading import Lock

import polars as pl
from msgspec import Struct, structs
from polars import col

from workbench.gate import bounds
from workbench.gate.curves import Curves
from workbench.gate.decide import attempt_rows, decided, threshold_of
from workbench.gate.evidence import Evidence
from workbench.gate.fitting import SuspectGain, compared_cases, suspect_gain
from workbench.gate.judge import Judgement, line_doubts
from workbench.gate.measure import Measures
from workbench.gate.metrics import metric_named
from workbench.gate.ranges import PassingRanges, Range
from workbench.gate.scopes import bound_range
from workbench.gate.steps import Steps, in_score_order, stepped_tally
from workbench.gate.tally import Tally
from workbench.gate.tradeoff import Tradeoff
from workbench.gate.verdict import VerdictSummary, stricter_evidence
from workbench.suite.line import Line


class BoundRange(Struct, frozen=True):
    low: float
    high: float
    """A bound holds anywhere from `low` to `high`."""
    enough: bool
    """Whether moving this bound alone into that range makes the whole gate pass."""


class _Version:
    """The evidence, or one of the stricter versions on which a pass must also hold."""

    def __init__(self, words: str, measures: Measures, ordered: pl.DataFrame) -> None:
        self.words = words
        self.measures = measures
        self.ordered = ordered
        self.doubts = line_doubts(measures)
        self.curves: Curves | None = None


class _Gains:
    """The gate's test for a suspect gain on the holdout, at any threshold."""

    def __init__(self, measures: Measures) -> None:
        self._measures = measures
        self._saved = threshold_of(measures.evidence.candidate)
        self.at_saved = suspect_gain(measures)

    def at(self, threshold: float) -> SuspectGain | None:
        if threshold == self._saved or self._other_side is None:
            return self.at_saved
        # Deciding a million answers afresh is too slow for a slider, and the test needs only whether they are right.
        crosses = (col("score") >= threshold) != (col("score") >= self._saved)
        outcomes = [pl.when(crosses).then(other).otherwise(other.name) for other in self._other_side]
        attempts = self._measures.candidate.attempts.drop("predicted").with_columns(outcomes)
        evidence = self._measures.evidence.at(threshold)
        return suspect_gain(Measures(evidence, Tally(evidence, attempts, self._measures.baseline)))

    @cached_property
    def _other_side(self) -> pl.DataFrame | None:
        """`right` and `ok`, were each score on the other side of the saved threshold. None if there is no test."""
        measures = self._measures
        evidence = measures.evidence
        if measures.baseline is None or "dev" not in evidence.cases or not compared_cases(measures, "holdout").any():
            return None
        rows = attempt_rows(evidence, evidence.candidate)
        return decided(rows, evidence, col("score") < self._saved).select("right", "ok")


class WhatIf:
    """To explore dev, or to leave out a slice, pass `evidence.on(…)` or `evidence.without(…)`."""

    def __init__(self, evidence: Evidence, measures: Measures | None = None) -> None:
        """If the caller already has this evidence's `measures`, passing them saves time."""
        self.scored = evidence.candidate.threshold is not None
        self.saved = threshold_of(evidence.candidate)
        if self.scored:
            evidence = evidence.at(self.saved)
        self.evidence = evidence
        if measures is None or measures.evidence.candidate.threshold != evidence.candidate.threshold:
            measures = Measures(evidence)
        self._among = evidence.needed & self.scored
        """The cases that a threshold matters to."""
        self._own = _Version("", measures, in_score_order(evidence, self._among))
        self._stricter = list(self._stricter_versions())
        self._gains = _Gains(measures)

        churn_scores = [pl.Series(churn.scores, dtype=pl.Float64) for churn in evidence.churn.values()]
        self._own_scores = _merged(self._own.ordered["score"].unique().sort(), churn_scores)
        other_scores = [each.ordered["score"] for each in self._stricter if each.ordered is not self._own.ordered]
        self.scores = _merged(self._own_scores, other_scores)
        """Every score at which something changes, in order. They number the steps."""
        self.tradeoff = Tradeoff(evidence, self._own.ordered) if self.scored else None
        """Misses against false alarms on the gated cases. None where the suite has no scores."""
        self._lock = Lock()

    def _stricter_versions(self) -> Iterator[_Version]:
        for words, version in stricter_evidence(self.evidence):
            if version.candidate.outcomes is self.evidence.candidate.outcomes:
                ordered = self._own.ordered
            else:
                ordered = in_score_order(version, self._among)
            yield _Version(words, Measures(version), ordered)

    def _curves(self, version: _Version) -> Curves:
        """They are slow, so they are built on first use."""
        with self._lock:
            if version.curves is None:
                tally = None
                if self.scored:
                    tally = stepped_tally(version.measures, self._among, version.ordered, self.scores)
                version.curves = Curves(version.measures, self.scores, tally)
            return version.curves

    def step(self, threshold: float | None) -> int:
        """The number of scores that are under a threshold. None stands for the saved threshold."""
        if threshold is None:
            threshold = self.saved
        return self.scores.search_sorted(float(threshold), "left")

    def _judged(self, version: _Version, threshold: float | None, lines: Sequence[Line]) -> Judgement:
        step = self.step(threshold)
        is_saved = step == self._saved_step
        table = version.measures.table if is_saved else self._curves(version).table_at(step)
        return Judgement(version.measures, table, lines, version.doubts)

    @cached_property
    def _saved_step(self) -> int:
        return self.step(None)

    def summary(self, threshold: float | None = None, lines: Sequence[Line] | None = None) -> VerdictSummary:
        """The verdict and rows. `lines` are `evidence.lines` with other bounds."""
        lines = lines or self.evidence.lines
        others = ((version.words, self._judged(version, threshold, lines)) for version in self._stricter)
        judgement = self._judged(self._own, threshold, lines)
        gain = self._gains.at_saved
        if threshold is not None:
            # The test reads every case, and can only stop a pass, so it is left out where a line does that.
            gain = self._gains.at(threshold) if judgement.verdict == "pass" else None
        return VerdictSummary(judgement, others, gain)

    def bound_ranges(self, summary: VerdictSummary, threshold: float | None) -> dict[tuple[int, str], BoundRange]:
        """The values at which each bound would hold, all else being as in `summary`. A bound with none is left out."""
        lines = summary.judgement.lines
        stricter = [self._judged(version, threshold, lines) for version in self._stricter]
        found = {}
        for (index, key), worst in _worst_figures([summary.judgement, *stricter]).items():
            low, high = bound_range(metric_named(lines[index].metric), key)
            easiest = low if key == "min" else high
            enough = self._passes_with(summary, threshold, index, {key: easiest})
            if key == "min":
                found[index, key] = BoundRange(low, worst, enough)
            else:
                found[index, key] = BoundRange(max(low, worst), high, enough)
        return found

    def _passes_with(
        self, summary: VerdictSummary, threshold: float | None, index: int, eased: dict[str, float]
    ) -> bool:
        """Whether the gate would pass once one line's bounds are eased."""
        if summary.verdict == "pass":
            return True
        if summary.judgement.blocking - {index}:
            return False
        lines = list(summary.judgement.lines)
        lines[index] = structs.replace(lines[index], **eased)
        return self.summary(threshold, lines).verdict == "pass"

    def passing(self, lines: Sequence[Line] | None = None) -> PassingRanges:
        """The thresholds at which the lines hold, exactly. Only lines that changed since the last call cost time.

        There are none if a doubt stops a pass at the saved threshold. The test for a suspect gain is no formula over
        sums, so only `summary` makes it at another threshold.
        """
        lines = lines or self.evidence.lines
        blocked = {index: self._blocked(lines, index) for index in range(len(lines))}
        doubts = self.summary(None, lines).doubts
        if doubts:
            return PassingRanges([], {}, doubts)
        free = self._free(blocked.values())
        if free:
            return PassingRanges(self._ranges(free), {}, [])
        titles = _distinct_titles(lines)
        conflict = {titles[index]: self._ranges(self._free([blocked[index]])) for index in self._in_conflict(blocked)}
        return PassingRanges([], conflict, [])

    def _blocked(self, lines: Sequence[Line], index: int) -> Steps:
        steps = []
        for version in (self._own, *self._stricter):
            steps += self._curves(version).blocked(lines, index)
        return steps

    def _in_conflict(self, blocked: dict[int, Steps]) -> list[int]:
        """Where no threshold passes: some lines that rule out every threshold together, and are all needed for that."""

        def steps_blocked(index: int) -> int:
            return sum(end - start for start, end in blocked[index])

        kept = list(blocked)
        for index in sorted(blocked, key=steps_blocked):
            others = [other for other in kept if other != index]
            if not self._free(blocked[other] for other in others):
                kept = others
        return kept

    def _free(self, blocked: Iterable[Steps]) -> Steps:
        """The steps that none of some lines block."""
        past_the_last = len(self.scores) + 1
        runs = [(past_the_last, past_the_last)]
        for steps in blocked:
            runs += steps
        free = []
        reached = 0
        for start, end in sorted(runs):
            if start > reached:
                free.append((reached, start))
            reached = max(reached, end)
        return free

    def _ranges(self, runs: Steps) -> list[Range]:
        return [Range(self._score_before(start), self._score_before(end)) for start, end in runs]

    def _score_before(self, step: int) -> float:
        """A step's thresholds are those above this score, up to the next."""
        if step == 0:
            return -inf
        if step > len(self.scores):
            return inf
        return float(self.scores[step - 1])

    @cached_property
    def span(self) -> tuple[float, float]:
        """The thresholds worth offering: 0 to 1, unless the scores reach beyond."""
        if self._own_scores.is_empty():
            return 0.0, 1.0
        low = self._own_scores[0]
        high = self._own_scores[-1]
        if low >= 0 and high <= 1:
            return 0.0, 1.0
        return min(low, self.saved), max(high, self.saved)

    def recommended(
        self, passing: PassingRanges, miss_cost: float | None = None, false_alarm_cost: float | None = None
    ) -> float | None:
        """The cheapest passing threshold if there are costs, else the middle of the widest passing range."""
        if not passing.ranges or not self.tradeoff:
            return None
        low, high = self.span
        if miss_cost is None and false_alarm_cost is None:
            widest = max(passing.ranges, key=lambda found: min(found.up_to, high) - max(found.above, low))
            return widest.middle(low, high)
        runs = [self._steps_of(found) for found in passing.ranges]
        step = self.tradeoff.cheapest(self.scores, runs, miss_cost or 0, false_alarm_cost or 0)
        [cheapest] = self._ranges([(step, step + 1)])
        return cheapest.middle(low, high)

    def _steps_of(self, thresholds: Range) -> tuple[int, int]:
        return self.scores.search_sorted(thresholds.above, "right"), self.step(thresholds.up_to) + 1


def _merged(scores: pl.Series, more: list[pl.Series]) -> pl.Series:
    """Distinct scores in order, with some more."""
    if not more:
        return scores.rechunk()
    return pl.concat([scores, *more]).drop_nulls().unique().sort().rechunk()


def _worst_figures(judgements: list[Judgement]) -> dict[tuple[int, str], float]:
    """For each line and bound, the worst figure that is compared with it. It is left out if a figure is unknown."""
    lines = judgements[0].lines
    figures = bounds.comparison_for(lines).figures | {"max_gap": col("value")}
    worst = []
    for key in figures:
        extreme = col(key).min() if key == "min" else col(key).max()
        worst.append(pl.when(~col(key).has_nulls()).then(extreme))
    rows = pl.concat(each.frame.lazy().select("line", "together", "status", **figures) for each in judgements)
    each_line = rows.filter(col("status") != "skipped").group_by("line", "together").agg(worst)

    found = {}
    for row in each_line.collect(engine="in-memory").iter_rows(named=True):
        for key in lines[row["line"]].bounds:
            is_bound_of_row = (key == "max_gap") == row["together"]
            if is_bound_of_row and row[key] is not None:
                found[row["line"], key] = row[key]
    return found


def _distinct_titles(lines: Sequence[Line]) -> list[str]:
    titles = [line.title for line in lines]
    distinct = []
    for number, title in enumerate(titles, 1):
        if titles.count(title) == 1:
            distinct.append(title)
        else:
            distinct.append(f"{title} (no. {number})")
    return distinct
