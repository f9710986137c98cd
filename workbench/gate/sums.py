"""The sums that metrics are made of.

Each row has a weight `w`. For a what-if, a row also has a `step` (a threshold), and is a change that applies from that
step on. Sums are then cumulative, so one formula gives a metric's value at a single threshold or at all of them.
"""

from collections.abc import Callable
from math import comb

import polars as pl
from msgspec import Struct, structs
from polars import col


class MetricInput(Struct, frozen=True):
    rows: pl.LazyFrame
    keys: list[str]
    """The columns that name a group: `slice`, `label`, both or neither."""
    of: str | None
    attempts: int
    stepped: bool = False
    marks: pl.LazyFrame | None = None
    """Where a case can have several labels: one row for each, with `tp`, `actual`, `called` and `lost`."""

    @property
    def steps(self) -> list[str]:
        return ["step"] if self.stepped else []

    def changed(self, change: Callable[[pl.LazyFrame], pl.LazyFrame]) -> "MetricInput":
        """The same, with one change made to the rows and to the marks."""
        return structs.replace(self, rows=change(self.rows), marks=None if self.marks is None else change(self.marks))


Formula = Callable[[MetricInput], pl.LazyFrame]


def sums(rows: pl.LazyFrame, keys: list[str], stepped: bool, **terms: pl.Expr) -> pl.LazyFrame:
    totals = [(term.cast(pl.Float64) * col("w")).sum().alias(name) for name, term in terms.items()]
    if not stepped:
        return rows.group_by(keys).agg(totals) if keys else rows.select(totals)
    running = col(*terms).cum_sum()
    return rows.group_by(*keys, "step").agg(totals).sort("step").with_columns(running.over(keys) if keys else running)


def _result(frame: MetricInput, totals: pl.LazyFrame, value: pl.Expr, n: pl.Expr) -> pl.LazyFrame:
    return totals.select(*frame.keys, *frame.steps, value=pl.when(value.is_finite()).then(value), n=n)


def total_of(term: pl.Expr) -> Formula:
    def measure(frame: MetricInput) -> pl.LazyFrame:
        totals = sums(frame.rows, frame.keys, frame.stepped, hits=term, n=pl.lit(1))
        return _result(frame, totals, col("hits"), col("n"))

    return measure


def mean_of(term: pl.Expr | Callable[[MetricInput], pl.Expr]) -> Formula:
    def measure(frame: MetricInput) -> pl.LazyFrame:
        each = term if isinstance(term, pl.Expr) else term(frame)
        totals = sums(frame.rows, frame.keys, frame.stepped, hits=each, n=pl.lit(1))
        return _result(frame, totals, col("hits") / col("n"), col("n"))

    return measure


def by_class(frame: MetricInput, only: str | None = None) -> pl.LazyFrame:
    """Counts by class and slice: `actual` cases, those `called` that class, both (`tp`), and unanswered (`lost`)."""
    keys, steps = [key for key in frame.keys if key != "label"], frame.steps
    terms = {name: col(name) for name in ("tp", "actual", "called", "lost")}
    if frame.marks is not None:
        marks = frame.marks if only is None else frame.marks.filter(col("label") == only)
        return sums(marks, [*keys, "label"], frame.stepped, **terms)
    tally = frame.rows if frame.stepped else frame.rows.group_by(*keys, "label", "predicted").agg(col("w").sum())
    hit = col("label").eq_missing(col("predicted"))
    truths = tally.select(*keys, *steps, "w", "label", tp=hit, actual=True, lost=col("predicted").is_null())
    calls = tally.select(*keys, *steps, "w", label="predicted", tp=False, actual=False, lost=False)
    both = pl.concat([truths, calls]).filter(col("label").is_not_null() if only is None else col("label") == only)
    return sums(both.with_columns(called=~col("actual")), [*keys, "label"], frame.stepped, **terms)


def of_one_class(top: pl.Expr, bottom: pl.Expr) -> Formula:
    def measure(frame: MetricInput) -> pl.LazyFrame:
        totals = by_class(frame, None if "label" in frame.keys else frame.of)
        if "everyone" in bottom.meta.root_names():
            keys = [key for key in frame.keys if key != "label"]
            sizes = sums(frame.rows, keys, False, everyone=pl.lit(1), all_lost=col("predicted").is_null())
            totals = totals.join(sizes, on=keys) if keys else totals.join(sizes, how="cross")
        return _result(frame, totals, top / bottom, bottom)

    return measure


def of_all_classes(value: pl.Expr, **terms: pl.Expr) -> Formula:
    """A metric of terms that are worked out for each class and then added up."""
    terms |= {"n": col("actual"), "correct": col("tp"), "labelled": col("called")}

    def measure(frame: MetricInput) -> pl.LazyFrame:
        # Here `per = "label"` is a slice by true label, so it must not be confused with the class.
        names = [f"{key}:" for key in frame.keys]
        copies = [col(key).alias(f"{key}:") for key in frame.keys]
        renamed = structs.replace(frame.changed(lambda rows: rows.with_columns(copies)), keys=names)
        each = by_class(renamed).with_columns(w=1, **terms)
        if frame.stepped:
            each = each.with_columns(
                (col(name) - col(name).shift(fill_value=0)).over(*names, "label") for name in terms
            )
        totals = sums(each, names, frame.stepped, **{name: col(name) for name in terms})
        return _result(frame, totals.rename(dict(zip(names, frame.keys, strict=True))), value, col("n"))

    return measure


def aggregated(value: pl.Expr, n: pl.Expr, prepare: Callable[[MetricInput], pl.LazyFrame] | None = None) -> Formula:
    def measure(frame: MetricInput) -> pl.LazyFrame:
        rows, named = prepare(frame) if prepare else frame.rows, (value.alias("value"), n.cast(pl.Float64).alias("n"))
        totals = rows.group_by(frame.keys).agg(named) if frame.keys else rows.select(named)
        return _result(frame, totals, col("value"), col("n"))

    return measure


def score_bins(frame: MetricInput) -> pl.LazyFrame:
    """Ten bins of equal width, closed on the left: each one's size `n`, and its sums of scores and of hits."""
    edges = pl.sum_horizontal(col("score") >= tenth / 10 for tenth in range(1, 10))
    terms = {"n": pl.lit(1), "score": col("score"), "hits": col("hit")}
    return sums(frame.rows.with_columns(bin=edges), [*frame.keys, "bin"], False, **terms)


def chance_of(k: int, every: bool) -> Callable[[MetricInput], pl.Expr]:
    def term(frame: MetricInput) -> pl.Expr:
        n = frame.attempts
        chances = [comb(c, k) / comb(n, k) if every else 1 - comb(n - c, k) / comb(n, k) for c in range(n + 1)]
        return pl.lit(pl.Series(chances)).gather(col("passes"))

    return term
