"""What a threshold trades on the gated cases: misses against false alarms.

With `positive`, a call is a prediction of that class. With `fallback`, it is an answer that is kept: so a miss is a
case with a real label that does not get it, and a false alarm is a wrong answer that is kept.
"""

from math import inf

import polars as pl
from msgspec import Struct
from polars import col

from workbench.gate.curves import Steps
from workbench.gate.decide import attempt_rows, decided
from workbench.gate.evidence import Evidence
from workbench.gate.sums import MetricInput, score_bins
from workbench.grading import columns


class Counts(Struct, frozen=True):
    hits: int
    misses: int
    false_alarms: int
    passed_over: int
    """The true negatives."""

    @property
    def precision(self) -> float | None:
        return self.hits / (self.hits + self.false_alarms) if self.hits + self.false_alarms else None

    @property
    def recall(self) -> float | None:
        return self.hits / (self.hits + self.misses) if self.hits + self.misses else None

    def cost(self, miss: float | None, false_alarm: float | None) -> float:
        return self.misses * (miss or 0) + self.false_alarms * (false_alarm or 0)


class Tradeoff:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, classes, cases = evidence, evidence.classes, evidence.cases

        def is_call(name: str) -> pl.Expr:
            called = col(name) == classes.positive if classes.positive else col(name) != classes.fallback_answer
            return called.fill_null(False)

        actual, called = is_call("label"), is_call("predicted")
        hit = called & col("right")
        terms = {"hits": hit, "misses": actual & ~hit, "false_alarms": called & ~hit, "passed_over": ~actual & ~called}
        rows = attempt_rows(evidence, evidence.candidate)
        gated = cases["gated"] & cases["counted"] & cases["label"].is_not_null()
        rows = rows.select("case", "score", "label", "answer", "unrun", "w", *columns.graded(rows.columns))
        rows = rows.filter(gated.gather(rows["case"]))
        # The answers that no threshold can change come last, so that a threshold is a place among the others.
        scored = rows["score"].is_not_null() & ~rows["unrun"]
        rows = pl.concat([rows.filter(scored).sort("score", maintain_order=True), rows.filter(~scored)], rechunk=True)
        above, below = (
            decided(rows, evidence, pl.when(col("score").is_not_null()).then(side)) for side in (True, False)
        )
        over, under = (side.select(**terms).cast(pl.Int32) for side in (above, below))
        above, below = (side.head(int(scored.sum())) for side in (above, below))
        self._counts = pl.concat([over.sum(), (under - over).head(above.height)]).select(pl.all().cum_sum())
        """At row k, the counts when the k lowest scores are under the threshold."""
        self._scored = above.select("score", "hit", "w")
        both = above.select("case", "score", "label", above="predicted", ok_above="ok")
        both = both.hstack(below.select(below="predicted", ok_below="ok"))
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
        return min((start + (costs[start:end].arg_min() or 0) for start, end in runs), key=costs.item)

    def moved(self, was: float, now: float) -> pl.DataFrame:
        """The answers that change between two thresholds, by score: `case`, `score`, `label`, `was`, `now`, `was_ok`
        and `now_ok`. It is a slice, so it costs nothing however many there are."""
        start, end = self._movers["score"].search_sorted(pl.Series(sorted([was, now]), dtype=pl.Float64), "left")
        old, new = ("above", "below") if now > was else ("below", "above")
        return self._movers[start:end].rename({old: "was", new: "now", f"ok_{old}": "was_ok", f"ok_{new}": "now_ok"})

    def histograms(self, low: float, high: float, bins: int) -> dict[str, list[int]]:
        """Scores by true class; or with `fallback`, by whether the answer is right."""
        classes = self.evidence.classes
        names = (classes.positive, classes.negative or "") if classes.positive else ("right", "wrong")
        place = ((col("score") - low) / (high - low or 1) * bins).floor().clip(0, bins - 1).cast(pl.Int64)
        found = {(hit, at): size for hit, at, size in self._scored.group_by("hit", place).len().iter_rows()}
        return {
            name: [found.get((hit, at), 0) for at in range(bins)]
            for name, hit in zip(names, (True, False), strict=True)
        }

    def reliability(self) -> list[tuple[float, float, int]]:
        """For each of `ece`'s bins: the mean score, the share of hits and the size. Empty for scores outside 0 to 1."""
        if not self._scored["score"].is_between(0, 1).all():
            return []
        bins = score_bins(MetricInput(self._scored.lazy(), [], None, 1)).sort("bin")
        return bins.select(col("score") / col("n"), col("hits") / col("n"), col("n").cast(pl.Int64)).collect().rows()
