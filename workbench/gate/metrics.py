"""The table of metrics.

Rows carry a weight `w`. When they also carry a `step`, they are changes, and every sum runs on from step to step:
so one definition gives both a value, and that value at every threshold at once.
"""

import re
from collections.abc import Callable
from math import comb, inf
from typing import Any, Literal

import polars as pl
from msgspec import Struct

from workbench.base.errors import InputError, suggest
from workbench.base.words import count

col = pl.col


class Frame(Struct, frozen=True):
    """What a metric is measured on."""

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


_HAS, _GIVEN = col("has"), col("given")
"""Whether a case has the label that a one-class metric is of, and whether the system gave it that label."""


class Metric(Struct, frozen=True):
    summary: str
    measure: Callable[[Frame], pl.LazyFrame]
    """Gives the keys, `step` if there is one, `value`, and `n`, the metric's denominator."""
    over: Literal["labels", "scores", "cases", "calls", "traffic", "rewordings"]
    """Label metrics see each attempt, score and call metrics each answered one, and case metrics each case.

    The others are about inputs that have no label, and their values come from `Evidence.churn`.
    """
    low: float = 0
    high: float = 1
    higher_is_better: bool = True
    share: bool = False
    count: bool = False
    one_class: bool = False
    all_classes: bool = False
    """It adds up counts for each class."""
    exclusive: bool = False
    """It assumes that each answer names one class."""
    negatives: bool = False
    """It counts the cases that rightly lack a label."""
    moves: bool = True
    """The decision threshold can change it."""
    probabilities: bool = False
    among: pl.Expr | None = None
    """Which of a line's cases stand behind its value, unless all do."""
    against: pl.Expr | None = None
    """Which of those make it worse, unless they are simply those that fail."""
    topic: str = ""
    """What it watches, for advice about the lines that a suite lacks."""
    reach: Literal["gated", "must_pass", "planned"] = "gated"
    """Its cases: the gated ones, those and every must-pass case, or all that the verdict needs answered."""
    headline: Callable[[pl.DataFrame], str] | None = None
    """Says what happened to the cases that count against it. Such a fault is the likeliest cause of other failures."""
    hint: str = ""
    """What to do on the screen when it is not zero."""
    of_answers: bool = False
    """Its denominator counts the system's answers, so it changes as cases are put right."""
    compares: bool = False
    """Its value is itself a comparison with the baseline."""
    summarised: bool = False
    """A baseline's summary file holds it."""
    priced: bool = False
    """It needs a `[[price]]`."""
    attempts: int = 0
    """The attempts at each case that it needs."""

    @property
    def unlabelled(self) -> bool:
        return self.over in ("traffic", "rewordings")

    @property
    def counts_faults(self) -> bool:
        return self.count and not self.higher_is_better

    @property
    def counts_size(self) -> bool:
        """It counts cases however they are answered, so no case counts against it."""
        return self.count and self.higher_is_better


def sums(rows: pl.LazyFrame, keys: list[str], stepped: bool, **terms: pl.Expr) -> pl.LazyFrame:
    totals = [(term.cast(pl.Float64) * col("w")).sum().alias(name) for name, term in terms.items()]
    if not stepped:
        return rows.group_by(keys).agg(totals) if keys else rows.select(totals)
    running = col(*terms).cum_sum()
    return rows.group_by(*keys, "step").agg(totals).sort("step").with_columns(running.over(keys) if keys else running)


def _result(frame: Frame, totals: pl.LazyFrame, value: pl.Expr, n: pl.Expr) -> pl.LazyFrame:
    return totals.select(*frame.keys, *frame.steps, value=pl.when(value.is_finite()).then(value), n=n)


def _mean(term: pl.Expr | Callable[[Frame], pl.Expr], total: bool = False) -> Callable[[Frame], pl.LazyFrame]:
    def measure(frame: Frame) -> pl.LazyFrame:
        each = term if isinstance(term, pl.Expr) else term(frame)
        totals = sums(frame.rows, frame.keys, frame.stepped, hits=each, n=pl.lit(1))
        return _result(frame, totals, col("hits") if total else col("hits") / col("n"), col("n"))

    return measure


def by_class(frame: Frame, only: str | None = None) -> pl.LazyFrame:
    """For each class in each slice: `tp`, `actual` and `called`, and `lost`, its cases that got no label."""
    keys, steps = [key for key in frame.keys if key != "label"], frame.steps
    if frame.marks is not None:
        marks = frame.marks if only is None else frame.marks.filter(col("label") == only)
        return sums(
            marks, [*keys, "label"], frame.stepped, **{name: col(name) for name in ("tp", "actual", "called", "lost")}
        )
    tally = frame.rows if frame.stepped else frame.rows.group_by(*keys, "label", "predicted").agg(col("w").sum())
    hit = col("label").eq_missing(col("predicted"))
    truths = tally.select(*keys, *steps, "w", "label", tp=hit, actual=True, lost=col("predicted").is_null())
    calls = tally.select(*keys, *steps, "w", label="predicted", tp=False, actual=False, lost=False)
    both = pl.concat([truths, calls]).filter(col("label").is_not_null() if only is None else col("label") == only)
    terms = {"tp": col("tp"), "actual": col("actual"), "called": ~col("actual"), "lost": col("lost")}
    return sums(both, [*keys, "label"], frame.stepped, **terms)


def _one_class(top: pl.Expr, bottom: pl.Expr) -> Callable[[Frame], pl.LazyFrame]:
    def measure(frame: Frame) -> pl.LazyFrame:
        totals = by_class(frame, None if "label" in frame.keys else frame.of)
        if "everyone" in bottom.meta.root_names():
            keys = [key for key in frame.keys if key != "label"]
            sizes = sums(frame.rows, keys, False, everyone=pl.lit(1), all_lost=col("predicted").is_null())
            totals = totals.join(sizes, on=keys) if keys else totals.join(sizes, how="cross")
        return _result(frame, totals, top / bottom, bottom)

    return measure


def _all_classes(value: pl.Expr, **terms: pl.Expr) -> Callable[[Frame], pl.LazyFrame]:
    """A metric of terms that are worked out for each class and then added up."""
    terms |= {"n": col("actual"), "correct": col("tp"), "labelled": col("called")}

    def measure(frame: Frame) -> pl.LazyFrame:
        # Here `per = "label"` is a slice by true label, so it must not be confused with the class.
        names = [f"{key}:" for key in frame.keys]
        rows = frame.rows.with_columns(col(key).alias(f"{key}:") for key in frame.keys)
        marks = (
            None if frame.marks is None else frame.marks.with_columns(col(key).alias(f"{key}:") for key in frame.keys)
        )
        each = by_class(Frame(rows, names, None, frame.attempts, frame.stepped, marks)).with_columns(w=1, **terms)
        if frame.stepped:
            each = each.with_columns(
                (col(name) - col(name).shift(fill_value=0)).over(*names, "label") for name in terms
            )
        totals = sums(each, names, frame.stepped, **{name: col(name) for name in terms})
        return _result(frame, totals.rename(dict(zip(names, frame.keys, strict=True))), value, col("n"))

    return measure


def _aggregate(
    value: pl.Expr, n: pl.Expr, prepare: Callable[[Frame], pl.LazyFrame] | None = None
) -> Callable[[Frame], pl.LazyFrame]:
    def measure(frame: Frame) -> pl.LazyFrame:
        rows, named = prepare(frame) if prepare else frame.rows, (value.alias("value"), n.cast(pl.Float64).alias("n"))
        return _result(
            frame, rows.group_by(frame.keys).agg(named) if frame.keys else rows.select(named), col("value"), col("n")
        )

    return measure


def score_bins(frame: Frame) -> pl.LazyFrame:
    """Ten bins of equal width, closed on the left: each one's size `n`, and its sums of scores and of hits."""
    edges = pl.sum_horizontal(col("score") >= tenth / 10 for tenth in range(1, 10))
    terms = {"n": pl.lit(1), "score": col("score"), "hits": col("hit")}
    return sums(frame.rows.with_columns(bin=edges), [*frame.keys, "bin"], False, **terms)


def _chance(k: int, every: bool) -> Callable[[Frame], pl.Expr]:
    def term(frame: Frame) -> pl.Expr:
        n = frame.attempts
        chances = [comb(c, k) / comb(n, k) if every else 1 - comb(n - c, k) / comb(n, k) for c in range(n + 1)]
        return pl.lit(pl.Series(chances)).gather(col("passes"))

    return term


def _count(summary: str, term: pl.Expr, **more: Any) -> Metric:
    keys: dict[str, Any] = {"higher_is_better": False, "against": term} | more
    return Metric(summary, _mean(term, True), "cases", high=inf, count=True, **keys)


def _rate(summary: str, top: pl.Expr, bottom: pl.Expr, among: pl.Expr, **more: Any) -> Metric:
    return Metric(summary, _one_class(top, bottom), "labels", share=True, one_class=True, among=among, **more)


def _churn(summary: str, over: Literal["traffic", "rewordings"], key: str) -> Metric:
    hint = f"Press {key} in Diff to see the inputs."
    return Metric(summary, lambda frame: frame.rows, over, higher_is_better=False, share=True, compares=True, hint=hint)


def _unrun_headline(cases: pl.DataFrame) -> str:
    words, errors = f"{count(cases.height, 'case')} unrun", cases["error"].drop_nulls()
    if errors.is_empty():
        return words
    return f"{words} ({errors.mode().min()!s}{' and more' if errors.n_unique() > 1 else ''})"


def _cost(summary: str, column: str, value: pl.Expr, priced: bool = False) -> Metric:
    # One call that does not say what it cost could hide anything.
    known = pl.when(col(column).null_count() == 0).then(value)
    return Metric(
        summary,
        _aggregate(known, pl.len()),
        "calls",
        high=inf,
        higher_is_better=False,
        moves=False,
        topic=column,
        priced=priced,
    )


_tp, _actual, _called, _n = col("tp"), col("actual"), col("called"), col("n")
_f1 = (2 * _tp / (_actual + _called)).fill_nan(0)
_agreement = col("correct") * _n - col("chance")
_spread = (_n**2 - col("calls") - (_n - col("labelled")) ** 2) * (_n**2 - col("truths"))
_positives = col("hit").sum().cast(pl.Float64)
_ranks = (col("score").rank("average") * col("hit")).sum()

METRICS: dict[str, Metric] = {
    "accuracy": Metric(
        "Share with the right label", _mean(col("right")), "labels", share=True, topic="pass rate", summarised=True
    ),
    "precision": _rate(
        "Of the cases given a label, the share that have it", _tp, _called, _GIVEN, topic="precision", of_answers=True
    ),
    "recall": _rate(
        "Of the cases that have a label, the share given it", _tp, _actual, _HAS, topic="recall", summarised=True
    ),
    "f1": Metric(
        "Harmonic mean of precision and recall",
        _one_class(2 * _tp, _actual + _called),
        "labels",
        one_class=True,
        among=_HAS | _GIVEN,
    ),
    "false_positive_rate": _rate(
        "Of the cases without a label, the share given it",
        _called - _tp + col("all_lost") - col("lost"),
        col("everyone") - _actual,
        ~_HAS,
        against=_GIVEN | col("predicted").is_null(),
        higher_is_better=False,
        topic="precision",
        negatives=True,
    ),
    "false_negative_rate": _rate(
        "Of the cases that have a label, the share not given it",
        _actual - _tp,
        _actual,
        _HAS,
        higher_is_better=False,
        topic="recall",
    ),
    "macro_f1": Metric(
        "Mean F1 of the labels that occur or are given",
        _all_classes(col("f1") / col("classes"), f1=_f1, classes=(_actual + _called > 0).cast(pl.Float64)),
        "labels",
        all_classes=True,
    ),
    "micro_f1": Metric(
        "F1 of all labels or entities together",
        _all_classes(2 * col("correct") / (_n + col("labelled"))),
        "labels",
        all_classes=True,
    ),
    "weighted_f1": Metric(
        "Mean F1, weighted by cases", _all_classes(col("f1") / _n, f1=_f1 * _actual), "labels", all_classes=True
    ),
    "mcc": Metric(
        "Matthews correlation",
        _all_classes(_agreement / _spread.sqrt(), chance=_actual * _called, calls=_called**2, truths=_actual**2),
        "labels",
        low=-1,
        topic="agreement",
        all_classes=True,
        exclusive=True,
    ),
    "kappa": Metric(
        "Cohen's kappa",
        _all_classes(_agreement / (_n**2 - col("chance")), chance=_actual * _called),
        "labels",
        low=-1,
        topic="agreement",
        all_classes=True,
        exclusive=True,
    ),
    "roc_auc": Metric(
        "Chance that a positive case outscores a negative one",
        _aggregate((_ranks - _positives * (_positives + 1) / 2) / (_positives * (pl.len() - _positives)), pl.len()),
        "scores",
        moves=False,
    ),
    "brier": Metric(
        "Mean squared error of the scores",
        _mean((col("score") - col("hit")) ** 2),
        "scores",
        higher_is_better=False,
        moves=False,
        probabilities=True,
    ),
    "ece": Metric(
        "Expected calibration error, in ten bins",
        _aggregate((col("score") - col("hits")).abs().sum() / _n.sum(), _n.sum(), score_bins),
        "scores",
        higher_is_better=False,
        moves=False,
        probabilities=True,
    ),
    "pass_rate": Metric(
        "Share of cases that pass", _mean(col("ok")), "cases", share=True, against=~col("ok"), topic="pass rate"
    ),
    "failures": _count("Cases that fail on any attempt", ~col("all_ok"), topic="pass rate"),
    "regressions": _count(
        "Cases that the baseline passes and the candidate does not", col("baseline_ok") & ~col("ok"), compares=True
    ),
    "cases": _count("Cases", pl.lit(1), moves=False, higher_is_better=True, against=None),
    "unrun": _count(
        "Cases with no usable answer",
        col("unrun"),
        moves=False,
        reach="planned",
        headline=_unrun_headline,
        hint="Press o to see what went wrong.",
    ),
    "must_pass_failures": _count(
        "Must-pass cases that fail on any attempt",
        col("must_pass") & ~col("all_ok"),
        among=col("must_pass"),
        reach="must_pass",
        headline=lambda _: "must-pass cases failed",
    ),
    "leaks": _count("Holdout cases whose input or group is also in dev", col("leaked"), moves=False),
    "latency_median": _cost("Median seconds per call", "latency", col("latency").median()),
    "latency_p95": _cost("Seconds within which 95% of calls end", "latency", col("latency").quantile(0.95, "higher")),
    "tokens": _cost("Mean tokens per call", "tokens", col("tokens").mean()),
    "tokens_in": _cost("Mean tokens sent per call", "tokens_in", col("tokens_in").mean()),
    "tokens_out": _cost("Mean tokens written per call", "tokens_out", col("tokens_out").mean()),
    "cost": _cost("Mean cost per call, at each model's `[[price]]`", "cost", col("cost").mean(), priced=True),
    "churn": _churn("Share of the traffic whose answer differs from the baseline's", "traffic", "T"),
    "rewording_churn": _churn("Share of the rewordings of readable cases that change the answer", "rewordings", "W"),
}
CHANCES = {
    "pass^K": "Chance that K attempts at a case all pass",
    "pass@K": "Chance that at least one of K attempts at a case passes",
}


def find_metric(name: str) -> Metric | None:
    if found := re.fullmatch(r"pass([@^])([1-9][0-9]{0,3})", name):
        k, every = int(found[2]), found[1] == "^"
        summary = CHANCES[f"pass{found[1]}K"].replace("K", str(k))
        return Metric(
            summary, _mean(_chance(k, every)), "cases", topic="consistency" if every else "pass rate", attempts=k
        )
    return METRICS.get(name)


def metric_named(name: str) -> Metric:
    if (metric := find_metric(name)) is None:
        raise InputError(f"There is no metric {name!r}.{suggest(name, [*METRICS, 'pass^2', 'pass@2'])}")
    return metric
