"""The gate under other thresholds and bounds. The first new threshold is slow to work out, and later ones quick."""

from collections.abc import Sequence
from functools import cached_property
from math import inf
from threading import Lock

import polars as pl
from msgspec import Struct, structs
from polars import col

from workbench.gate import bounds
from workbench.gate.curves import Curves, Steps, stepped_tally
from workbench.gate.decide import threshold_of
from workbench.gate.evidence import Evidence
from workbench.gate.fitting import suspect_gain
from workbench.gate.judge import Judgement, line_doubts
from workbench.gate.measure import Measures
from workbench.gate.metrics import metric_named
from workbench.gate.ranges import PassingRanges, Range
from workbench.gate.scopes import bound_range
from workbench.gate.tradeoff import Tradeoff
from workbench.gate.verdict import VerdictSummary, stricter_evidence
from workbench.suite.line import Line

_REACH = bounds.REACH | {"max_gap": col("value")}
_WORST = [pl.when(~col(key).has_nulls()).then(col(key).min() if key == "min" else col(key).max()) for key in _REACH]


class BoundRange(Struct, frozen=True):
    low: float
    high: float
    """A bound holds anywhere from `low` to `high`."""
    enough: bool
    """Whether moving this bound alone into that range makes the whole gate pass."""


class WhatIf:
    """To explore dev, or to leave out a slice, pass `evidence.on(…)` or `evidence.without(…)`."""

    def __init__(self, evidence: Evidence, measures: Measures | None = None) -> None:
        """If the caller already has this evidence's `measures`, passing them saves time."""
        self.scored = evidence.candidate.threshold is not None
        self.saved = threshold_of(evidence.candidate)
        self.evidence = evidence = evidence.at(self.saved) if self.scored else evidence
        self._among = evidence.needed
        outcomes = evidence.candidate.outcomes
        usable = self._among.gather(outcomes["case"]) & ~outcomes["unrun"] & self.scored
        turns = [pl.Series(churn.scores, dtype=pl.Float64) for churn in evidence.churn.values()]
        self.scores = pl.concat([outcomes["score"].filter(usable), *turns]).drop_nulls().unique().sort().rechunk()
        first = measures if measures and measures.evidence.candidate.threshold == evidence.candidate.threshold else None
        others = [(words, Measures(version)) for words, version in stricter_evidence(evidence)]
        self._versions = [("", first or Measures(evidence)), *others]
        self._gain = suspect_gain(self._versions[0][1])
        """It is tested at the saved threshold only."""
        self._doubts = [line_doubts(measures) for _, measures in self._versions]
        self.tradeoff = Tradeoff(evidence) if self.scored else None
        """Misses against false alarms on the gated cases. None where the suite has no scores."""
        self._curves: list[Curves] = []
        self._lock = Lock()

    def curves(self) -> list[Curves]:
        """The curves of the evidence and of each stricter version. They are slow, so they are built on first use."""
        with self._lock:
            for _, measures in self._versions[len(self._curves) :]:
                tally = stepped_tally(measures, self.scores, self._among) if self.scored else None
                self._curves.append(Curves(measures, self.scores, tally))
        return self._curves

    def step(self, threshold: float | None) -> int:
        return self.scores.search_sorted(float(self.saved if threshold is None else threshold), "left")

    def _judged(self, version: int, threshold: float | None, lines: Sequence[Line]) -> Judgement:
        measures, step = self._versions[version][1], self.step(threshold)
        table = measures.table if step == self.step(None) else self.curves()[version].table_at(step)
        return Judgement(measures, table, lines, self._doubts[version])

    def summary(self, threshold: float | None = None, lines: Sequence[Line] | None = None) -> VerdictSummary:
        """The verdict and rows. `lines` are `evidence.lines` with other bounds."""
        lines = lines or self.evidence.lines
        others = ((words, self._judged(at, threshold, lines)) for at, (words, _) in enumerate(self._versions) if at)
        return VerdictSummary(self._judged(0, threshold, lines), others, self._gain)

    def bound_ranges(self, summary: VerdictSummary, threshold: float | None) -> dict[tuple[int, str], BoundRange]:
        """The values at which each bound would hold, all else being as in `summary`. A bound with none is left out."""
        lines = summary.judgement.lines
        judgements = [summary.judgement, *(self._judged(at, threshold, lines) for at in range(1, len(self._versions)))]
        rows = pl.concat(each.frame.lazy().select("line", "together", "status", **_REACH) for each in judgements)
        worst = rows.filter(col("status") != "skipped").group_by("line", "together").agg(_WORST)
        found = {}
        for row in worst.collect(engine="in-memory").iter_rows(named=True):
            index = row["line"]
            for key in lines[index].bounds:
                if (key == "max_gap") != row["together"] or row[key] is None:
                    continue
                low, high = bound_range(metric_named(lines[index].metric), key)
                enough = summary.verdict == "pass"
                if not enough and summary.judgement.blocking <= {index}:
                    eased = structs.replace(lines[index], **{key: low if key == "min" else high})
                    enough = self.summary(threshold, [*lines[:index], eased, *lines[index + 1 :]]).verdict == "pass"
                low, high = (low, row[key]) if key == "min" else (max(low, row[key]), high)
                found[index, key] = BoundRange(low, high, enough)
        return found

    def passing(self, lines: Sequence[Line] | None = None) -> PassingRanges:
        """The thresholds at which the gate passes, exactly. Only lines that changed since the last call cost time."""
        lines = lines or self.evidence.lines
        blocked, doubts = self._blocked(lines), self.summary(None, lines).doubts
        free = self._free([steps for runs in blocked.values() for steps in runs])
        if free or doubts:
            return PassingRanges([] if doubts else self._ranges(free), {}, doubts)
        # No threshold passes. Drop each line without which that is still so, to name only the lines that conflict.
        for index in sorted(blocked, key=lambda index: sum(end - start for start, end in blocked[index])):
            if not self._free([steps for other, runs in blocked.items() if other != index for steps in runs]):
                del blocked[index]
        titles = [line.title for line in lines]
        names = [title if titles.count(title) == 1 else f"{title} (no. {at})" for at, title in enumerate(titles, 1)]
        return PassingRanges([], {names[index]: self._ranges(self._free(runs)) for index, runs in blocked.items()}, [])

    def _blocked(self, lines: Sequence[Line]) -> dict[int, Steps]:
        return {
            index: [steps for curves in self.curves() for steps in curves.blocked(lines, index)]
            for index in range(len(lines))
        }

    def _free(self, blocked: Steps) -> Steps:
        free, at = [], 0
        for start, end in sorted([*blocked, (len(self.scores) + 1, 0)]):
            if start > at:
                free.append((at, start))
            at = max(at, end)
        return free

    def _ranges(self, runs: Steps) -> list[Range]:
        def edge(step: int) -> float:
            return -inf if step == 0 else inf if step > len(self.scores) else self.scores[step - 1]

        return [Range(edge(start), edge(end)) for start, end in runs]

    @cached_property
    def span(self) -> tuple[float, float]:
        """The thresholds worth offering: 0 to 1, unless the scores reach beyond."""
        low, high = (self.scores[0], self.scores[-1]) if len(self.scores) else (0.0, 1.0)
        return (0.0, 1.0) if low >= 0 and high <= 1 else (min(low, self.saved), max(high, self.saved))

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
        runs = [(self.scores.search_sorted(it.above, "right"), self.step(it.up_to) + 1) for it in passing.ranges]
        step = self.tradeoff.cheapest(self.scores, runs, miss_cost or 0, false_alarm_cost or 0)
        return self._ranges([(step, step + 1)])[0].middle(low, high)
