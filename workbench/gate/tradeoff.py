"""What a threshold trades on the gated cases: misses against false alarms.

With `positive`, a call is a prediction of that class. With `fallback`, it is an answer that is kept: so a miss is a
case with a real label that does not get it, and a false alarm is a wrong answer that is kept.
"""

from math import inf

import polars as pl
from msgspec import Struct
from polars import col

from workbench.gate.decide import attempt_rows, decided
from workbench.gate.evidence import Evidence
from workbench.gate.steps import Steps
from workbench.gate.sums import MetricInput, score_bins
from workbench.grading import columns
from workbench.grading.classes import Classes
from workbench.grading.outcomes import per_attempt


class Counts(Struct, frozen=True):
    hits: int
    misses: int
    false_alarms: int
    passed_over: int
    """The true negatives."""

    @property
    def precision(self) -> float | None:
        calls = self.hits + self.false_alarms
        return self.hits / calls if calls else None

    @property
    def recall(self) -> float | None:
        positives = self.hits + self.misses
        return self.hits / positives if positives else None

    def cost(self, miss: float | None, false_alarm: float | None) -> float:
        return self.misses * (miss or 0) + self.false_alarms * (false_alarm or 0)


def _counts_of(attempts: pl.DataFrame, classes: Classes) -> pl.DataFrame:
    """What each attempt adds to the `Counts`."""

    def is_call(name: str) -> pl.Expr:
        if classes.positive:
            return (col(name) == classes.positive).fill_null(False)
        return (col(name) != classes.fallback_answer).fill_null(False)

    facts = attempts.select("right", actual=is_call("label"), called=is_call("predicted"))
    actual = col("actual")
    called = col("called")
    hit = called & col("right")
    counts = facts.select(hits=hit, misses=actual & ~hit, false_alarms=called & ~hit, passed_over=~actual & ~called)
    return counts.cast(pl.Int32)


class Tradeoff:
    def __init__(self, evidence: Evidence, ordered: pl.DataFrame) -> None:
        """`ordered` is as `steps.in_score_order` gives it, for at least the gated cases."""
        self.evidence = evidence
        cases = evidence.cases
        rows = attempt_rows(evidence, evidence.candidate)
        rows = rows.select("case", "score", "label", "answer", "unrun", "w", *columns.graded(rows.columns))
        gated = per_attempt(cases["gated"] & cases["counted"] & cases["label"].is_not_null(), evidence.attempts)
        # The answers that no threshold can change come last, so that a threshold is a place among the others.
        scored = ordered["row"].filter(gated[ordered["row"]])
        unscored = (gated & (rows["score"].is_null() | rows["unrun"])).arg_true()
        rows = rows[pl.concat([scored, unscored], rechunk=True)]

        has_score = col("score").is_not_null()
        above = decided(rows, evidence, pl.when(has_score).then(True))
        below = decided(rows, evidence, pl.when(has_score).then(False))
        counts_above = _counts_of(above, evidence.classes)
        changes = (_counts_of(below, evidence.classes) - counts_above).head(len(scored))
        self._counts = pl.concat([counts_above.sum(), changes]).select(pl.all().cum_sum())
        """At row k, the counts when the k lowest scores are under the threshold."""

        self._scored = above.select("score", "hit", "w").head(len(scored))
        both = above.select("case", "score", "label", above="predicted", ok_above="ok")
        both = both.hstack(below.select(below="predicted", ok_below="ok")).head(len(scored))
        self._movers = both.filter(col("above").ne_missing(col("below"))).rechunk()
        """The answers that the threshold decides, in order of score."""

    def at(self, *thresholds: float) -> list[Counts]:
        places = self._scored["score"].search_sorted(pl.Series(thresholds, dtype=pl.Float64), "left")
        return [Counts(**row) for row in self._counts[places].iter_rows(named=True)]

    def cheapest(self, scores: pl.Series, runs: Steps, miss: float, false_alarm: float) -> int:
        """The step with the lowest cost among `runs`. At step j, the j lowest `scores` are under the threshold."""
        places = self._scored["score"].search_sorted(pl.concat([pl.Series([-inf]), scores]), "right")
        counts = self._counts.select("misses", "false_alarms")[places]
        costs = counts["misses"] * float(miss) + counts["false_alarms"] * float(false_alarm)
        best_of_each = [start + (costs[start:end].arg_min() or 0) for start, end in runs]
        return min(best_of_each, key=costs.item)

    def moved(self, was: float, now: float) -> pl.DataFrame:
        """The answers that change between two thresholds, by score: `case`, `score`, `label`, `was`, `now`, `was_ok`
        and `now_ok`. It is a slice, so it costs nothing however many there are."""
        ends = pl.Series(sorted([was, now]), dtype=pl.Float64)
        start, end = self._movers["score"].search_sorted(ends, "left")
        if now > was:
            names = {"above": "was", "ok_above": "was_ok", "below": "now", "ok_below": "now_ok"}
        else:
            names = {"below": "was", "ok_below": "was_ok", "above": "now", "ok_above": "now_ok"}
        return self._movers[start:end].rename(names)

    def histograms(self, low: float, high: float, bins: int) -> dict[str, list[int]]:
        """Scores by true class; or with `fallback`, by whether the answer is right."""
        share_of_width = (col("score") - low) / (high - low or 1)
        place = (share_of_width * bins).floor().clip(0, bins - 1).cast(pl.Int64)
        hits = [0] * bins
        others = [0] * bins
        for is_hit, number, size in self._scored.group_by("hit", place).len().iter_rows():
            heights = hits if is_hit else others
            heights[number] = size
        classes = self.evidence.classes
        if classes.positive:
            return {classes.positive: hits, classes.negative or "": others}
        return {"right": hits, "wrong": others}

    def reliability(self) -> list[tuple[float, float, int]]:
        """For each of `ece`'s bins: the mean score, the share of hits and the size. Empty for scores outside 0 to 1."""
        if not self._scored["score"].is_between(0, 1).all():
            return []
        bins = score_bins(MetricInput(self._scored.lazy(), keys=[])).sort("bin")
        n = col("n")
        points = bins.select(col("score") / n, col("hits") / n, n.cast(pl.Int64))
        return points.collect().rows()
