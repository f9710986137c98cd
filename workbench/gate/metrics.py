"""The table of metrics."""

import re
from collections.abc import Callable
from math import inf
from typing import Any, Literal

import polars as pl
from msgspec import Struct
from polars import col

from workbench.base.errors import InputError, suggest
from workbench.base.words import count
from workbench.gate.sums import MetricInput, aggregated, chance_of, mean_of, of_all_classes, of_one_class, score_bins

_HAS, _GIVEN = col("has"), col("given")
"""Whether a case has the label that a one-class metric is of, and whether the system gave it that label."""


class Metric(Struct, frozen=True):
    summary: str
    measure: Callable[[MetricInput], pl.LazyFrame]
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
    """The metric adds up counts for each class."""
    exclusive: bool = False
    """The metric assumes that each answer names one class."""
    negatives: bool = False
    """The metric counts the cases that rightly lack a label."""
    moves: bool = True
    """The decision threshold can change the metric."""
    probabilities: bool = False
    among: pl.Expr | None = None
    """Selects the cases that the value is measured on. None means all the line's cases."""
    against: pl.Expr | None = None
    """Selects, among those, the cases that make the value worse. None means those that fail."""
    topic: str = ""
    """What the metric guards, for advice about the lines that a suite lacks."""
    reach: Literal["gated", "must_pass", "planned"] = "gated"
    """The cases to count: the gated ones, those and every must-pass case, or all that the verdict needs answered."""
    headline: Callable[[pl.DataFrame], str] | None = None
    """Describes the failing cases. A metric with a headline is listed first, as the likely cause of other failures."""
    hint: str = ""
    """What to do on the screen when the value is not zero."""
    of_answers: bool = False
    """The denominator counts the system's answers, so it changes as cases are fixed."""
    compares: bool = False
    """The value is itself a comparison with the baseline."""
    summarised: bool = False
    """A baseline's summary file holds this metric."""
    priced: bool = False
    """The metric needs a `[[price]]`."""
    attempts: int = 0
    """How many attempts at each case the metric needs."""

    @property
    def unlabelled(self) -> bool:
        return self.over in ("traffic", "rewordings")

    @property
    def counts_faults(self) -> bool:
        return self.count and not self.higher_is_better

    @property
    def counts_size(self) -> bool:
        """Whether the metric counts cases however they are answered, so that no case counts against it."""
        return self.count and self.higher_is_better


def _count(summary: str, term: pl.Expr, **more: Any) -> Metric:
    keys: dict[str, Any] = {"higher_is_better": False, "against": term} | more
    return Metric(summary, mean_of(term, True), "cases", high=inf, count=True, **keys)


def _rate(summary: str, top: pl.Expr, bottom: pl.Expr, among: pl.Expr, **more: Any) -> Metric:
    return Metric(summary, of_one_class(top, bottom), "labels", share=True, one_class=True, among=among, **more)


def _agreement(summary: str, scale: pl.Expr, **terms: pl.Expr) -> Metric:
    """Agreement beyond chance, divided by `scale`."""
    measure = of_all_classes((col("correct") * _n - col("chance")) / scale, chance=_actual * _called, **terms)
    return Metric(summary, measure, "labels", low=-1, topic="agreement", all_classes=True, exclusive=True)


def _churn(summary: str, over: Literal["traffic", "rewordings"], key: str) -> Metric:
    hint = f"Press {key} in Diff to see the inputs."
    return Metric(summary, lambda frame: frame.rows, over, higher_is_better=False, share=True, compares=True, hint=hint)


def _unrun_headline(cases: pl.DataFrame) -> str:
    words, errors = f"{count(cases.height, 'case')} unrun", cases["error"].drop_nulls()
    if errors.is_empty():
        return words
    return f"{words} ({errors.mode().min()!s}{' and more' if errors.n_unique() > 1 else ''})"


def _cost(summary: str, column: str, value: pl.Expr, priced: bool = False) -> Metric:
    # If even one call does not report its usage, the value is unknown.
    measure = aggregated(pl.when(col(column).null_count() == 0).then(value), pl.len())
    return Metric(summary, measure, "calls", high=inf, higher_is_better=False, moves=False, topic=column, priced=priced)


_tp, _actual, _called, _n = col("tp"), col("actual"), col("called"), col("n")
_f1 = (2 * _tp / (_actual + _called)).fill_nan(0)
_spread = (_n**2 - col("calls") - (_n - col("labelled")) ** 2) * (_n**2 - col("truths"))
_positives = col("hit").sum().cast(pl.Float64)
_ranks = (col("score").rank("average") * col("hit")).sum()

METRICS: dict[str, Metric] = {
    "accuracy": Metric(
        "Share with the right label", mean_of(col("right")), "labels", share=True, topic="pass rate", summarised=True
    ),
    "precision": _rate(
        "Of the cases given a label, the share that have it", _tp, _called, _GIVEN, topic="precision", of_answers=True
    ),
    "recall": _rate(
        "Of the cases that have a label, the share given it", _tp, _actual, _HAS, topic="recall", summarised=True
    ),
    "f1": Metric(
        "Harmonic mean of precision and recall",
        of_one_class(2 * _tp, _actual + _called),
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
        of_all_classes(col("f1") / col("classes"), f1=_f1, classes=(_actual + _called > 0).cast(pl.Float64)),
        "labels",
        all_classes=True,
    ),
    "micro_f1": Metric(
        "F1 of all labels or entities together",
        of_all_classes(2 * col("correct") / (_n + col("labelled"))),
        "labels",
        all_classes=True,
    ),
    "weighted_f1": Metric(
        "Mean F1, weighted by cases", of_all_classes(col("f1") / _n, f1=_f1 * _actual), "labels", all_classes=True
    ),
    "mcc": _agreement("Matthews correlation", _spread.sqrt(), calls=_called**2, truths=_actual**2),
    "kappa": _agreement("Cohen's kappa", _n**2 - col("chance")),
    "roc_auc": Metric(
        "Chance that a positive case outscores a negative one",
        aggregated((_ranks - _positives * (_positives + 1) / 2) / (_positives * (pl.len() - _positives)), pl.len()),
        "scores",
        moves=False,
    ),
    "brier": Metric(
        "Mean squared error of the scores",
        mean_of((col("score") - col("hit")) ** 2),
        "scores",
        higher_is_better=False,
        moves=False,
        probabilities=True,
    ),
    "ece": Metric(
        "Expected calibration error, in ten bins",
        aggregated((col("score") - col("hits")).abs().sum() / _n.sum(), _n.sum(), score_bins),
        "scores",
        higher_is_better=False,
        moves=False,
        probabilities=True,
    ),
    "pass_rate": Metric(
        "Share of cases that pass", mean_of(col("ok")), "cases", share=True, against=~col("ok"), topic="pass rate"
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
        hint="Enter lists the cases, each with what went wrong.",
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
    if name in METRICS:
        return METRICS[name]
    if found := re.fullmatch(r"pass([@^])([1-9][0-9]{0,3})", name):
        k, every = int(found[2]), found[1] == "^"
        summary = CHANCES[f"pass{found[1]}K"].replace("K", str(k))
        return Metric(
            summary, mean_of(chance_of(k, every)), "cases", topic="consistency" if every else "pass rate", attempts=k
        )
    return None


def metric_named(name: str) -> Metric:
    if (metric := find_metric(name)) is None:
        raise InputError(f"There is no metric {name!r}.{suggest(name, [*METRICS, 'pass^2', 'pass@2'])}")
    return metric
