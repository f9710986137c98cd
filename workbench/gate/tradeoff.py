"""What a threshold trades on the gated cases: misses against false alarms.

With `positive`, a call is a prediction of that class. With `fallback`, it is an answer that is kept: so a miss is a
case with a real label that does not get it, and a false alarm is a wrong answer that is kept.
"""

import polars as pl
from msgspec import Struct

from workbench.gate.curves import Steps
from workbench.gate.decide import attempt_rows, decided
from workbench.gate.measure import Measures
from workbench.gate.metrics import Frame, score_bins, sums
from workbench.gate.tally import Tally

col = pl.col


class Counts(Struct, frozen=True):
    hits: int
    misses: int
    false_alarms: int
    passed_over: int
    """Rightly not called."""
    precision: float | None
    recall: float | None

    def cost(self, miss: float | None, false_alarm: float | None) -> float:
        return self.misses * (miss or 0) + self.false_alarms * (false_alarm or 0)


class Tradeoff:
    def __init__(self, measures: Measures, scores: pl.Series, tally: Tally) -> None:
        self.evidence, self.scores = evidence, scores = measures.evidence, scores
        classes, gated = (
            evidence.classes,
            evidence.cases["gated"] & evidence.cases["counted"] & evidence.cases["label"].is_not_null(),
        )

        def is_call(name: str) -> pl.Expr:
            return (
                col(name) == classes.positive if classes.positive else col(name) != classes.fallback_answer
            ).fill_null(False)

        actual, called = is_call("label"), is_call("predicted")
        hit = called & col("right")
        terms = {"hits": hit, "misses": actual & ~hit, "false_alarms": called & ~hit, "passed_over": ~actual & ~called}
        found = sums(tally.weighted(tally.attempts, gated), [], True, **terms)
        steps = pl.LazyFrame({"step": pl.int_range(len(scores) + 1, dtype=pl.UInt32, eager=True)})
        self._counts = (
            steps.join(found, on="step", how="left", maintain_order="left")
            .select(col(*terms).forward_fill().fill_null(0).cast(pl.Int64))
            .with_columns(
                precision=(col("hits") / (col("hits") + col("false_alarms"))).fill_nan(None),
                recall=(col("hits") / (col("hits") + col("misses"))).fill_nan(None),
            )
            .collect(engine="in-memory")
        )
        rows = attempt_rows(evidence, evidence.candidate)
        rows = rows.filter(gated.gather(rows["case"]), ~col("unrun"), col("score").is_not_null())
        above, below = (decided(rows, evidence, pl.lit(side)) for side in (True, False))
        self._scored = above.select("score", "hit", "w")
        self._movers = (
            above.select(
                "case",
                "score",
                "label",
                above="predicted",
                ok_above="ok",
                below=below["predicted"],
                ok_below=below["ok"],
            )
            .filter(col("above").ne_missing(col("below")))
            .sort("score", "case")
            .rechunk()
        )

    def at(self, *thresholds: float) -> list[Counts]:
        steps = self.scores.search_sorted(pl.Series(thresholds, dtype=pl.Float64), "left")
        return [Counts(*row) for row in self._counts[steps].iter_rows()]

    def cheapest(self, runs: Steps, miss: float, false_alarm: float) -> int:
        costs = self._counts["misses"] * float(miss) + self._counts["false_alarms"] * float(false_alarm)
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
        """For each of `ece`'s bins: the mean score, the share of hits and the size. Empty unless scores are chances."""
        if not self._scored["score"].is_between(0, 1).all():
            return []
        bins = score_bins(Frame(self._scored.lazy(), [], None, 1)).sort("bin")
        return bins.select(col("score") / col("n"), col("hits") / col("n"), col("n").cast(pl.Int64)).collect().rows()
