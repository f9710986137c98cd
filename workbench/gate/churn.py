"""Churn: the share of unlabelled inputs on which two answers differ, at any decision threshold."""

from math import inf

import polars as pl
from msgspec import Struct
from polars import col


class Churn(Struct, frozen=True):
    """A measurement of churn. It holds no text, so it needs no veil."""

    inputs: int = 0
    changed: int = 0
    """How many answers differ while the threshold is below every score."""
    scores: tuple[float, ...] = ()
    turns: tuple[int, ...] = ()
    """How that number moves as the threshold rises over each of the `scores`, which are in order."""
    doubt: str | None = None
    """Why the share is unknown, or cannot be trusted."""

    def shares(self) -> pl.DataFrame:
        """The `value` and `n` for thresholds that are `above` each score, starting from minus infinity."""
        changed = pl.Series([self.changed, *self.turns], dtype=pl.Float64).cum_sum()
        if self.inputs:
            value = changed / self.inputs
        else:
            value = changed.clear(len(changed))
        return pl.DataFrame({"above": [-inf, *self.scores], "value": value, "n": float(self.inputs)})

    def at(self, threshold: float) -> pl.LazyFrame:
        return self.shares().filter(col("above") < threshold).tail(1).drop("above").lazy()


NOT_MEASURED = Churn(doubt="this run did not measure it")


def churn_of(old: pl.DataFrame, new: pl.DataFrame, differs: pl.Series, doubt: str | None = None) -> Churn:
    """Each frame has a `score`, and the label that is given `over` a lower threshold and `under` a higher one.

    `differs` marks the inputs whose answers differ in something other than that label.
    """

    def label_at(answers: pl.DataFrame, threshold: pl.Expr) -> pl.Expr:
        return pl.when(answers["score"] <= threshold).then(answers["under"]).otherwise(answers["over"])

    def changed(threshold: pl.Expr) -> pl.Expr:
        return (label_at(old, threshold).ne_missing(label_at(new, threshold)) | differs).cast(pl.Int64)

    # An input's two answers can start or cease to differ only as the threshold passes one of its two scores.
    lower = pl.min_horizontal(old["score"], new["score"])
    higher = pl.max_horizontal(old["score"], new["score"])
    at_start = changed(pl.lit(-inf))
    first_turns = pl.select(score=lower, turn=changed(lower) - at_start)
    second_turns = pl.select(score=higher, turn=changed(higher) - changed(lower))
    turns = pl.concat([first_turns, second_turns]).filter(col("turn") != 0)
    turns = turns.group_by("score").agg(col("turn").sum()).sort("score")
    return Churn(new.height, pl.select(at_start.sum()).item(), tuple(turns["score"]), tuple(turns["turn"]), doubt)
