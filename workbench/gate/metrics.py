"""The kinds of metric, and the table of metrics."""

import re
from collections.abc import Callable
from math import inf
from typing import ClassVar, Literal

import polars as pl
from msgspec import Struct
from polars import col

from workbench.base.errors import InputError, suggest
from workbench.base.words import count
from workbench.gate.sums import (
    Formula,
    aggregated,
    chance_of,
    mean_of,
    of_all_classes,
    of_one_class,
    score_bins,
    total_of,
)

Over = Literal["labels", "scores", "cases", "calls", "traffic", "rewordings"]
Unit = Literal["share", "count", "number"]
Denominator = Literal["has", "given", "has or given", "lacks"]
"""The cases that a metric of one class counts: those that have its label, were given it, either, or lack it."""


class Metric(Struct, frozen=True):
    """What all metrics have. Each metric is of one of the kinds below, and its kind sets the class variables."""

    summary: str
    measure: Formula
    """Gives the keys, `step` if there is one, `value`, and `n`, the metric's denominator."""
    unit: Unit = "number"
    higher_is_better: bool = True
    topic: str = ""
    """What the metric guards, for advice about the lines that a suite lacks."""
    among: pl.Expr | None = None
    """Selects the cases that the value is measured on. None means all the line's cases."""
    against: pl.Expr | None = None
    """Selects, among those, the cases that make the value worse. None means those that fail."""
    reach: Literal["gated", "must_pass", "planned"] = "gated"
    """The cases to count: the gated ones, those and every must-pass case, or all that the verdict needs answered."""
    headline: Callable[[pl.DataFrame], str] | None = None
    """Describes the failing cases. A metric with a headline is listed first, as the likely cause of other failures."""
    hint: str = ""
    """What to do on the screen when the value is not zero."""
    attempts: int = 0
    """How many attempts at each case the metric needs."""

    over: ClassVar[Over]
    """What the metric is computed from."""
    low: ClassVar[float] = 0
    high: ClassVar[float] = 1
    moves: ClassVar[bool] = True
    """Whether the decision threshold can change the value."""
    compares: ClassVar[bool] = False
    """Whether the value is itself a comparison with the baseline."""

    @property
    def share(self) -> bool:
        return self.unit == "share"

    @property
    def count(self) -> bool:
        return self.unit == "count"

    @property
    def counts_faults(self) -> bool:
        return self.count and not self.higher_is_better

    @property
    def counts_size(self) -> bool:
        """Whether the metric counts cases however they are answered, so that no case counts against it."""
        return self.count and self.higher_is_better

    @property
    def unlabelled(self) -> bool:
        return isinstance(self, ChurnMetric)

    @property
    def of_answers(self) -> bool:
        """Whether the denominator counts the system's answers, so that it changes as cases are fixed."""
        return isinstance(self, OneClassMetric) and self.denominator == "given"

    @property
    def negatives(self) -> bool:
        """Whether the denominator counts the cases that lack a label."""
        return isinstance(self, OneClassMetric) and self.denominator == "lacks"


class LabelMetric(Metric, frozen=True):
    """Compares each attempt's answer with the case's label."""

    over = "labels"


class OneClassMetric(LabelMetric, frozen=True):
    """Is about one label, which a line names with `of`, or takes in turn with `per = "label"`."""

    denominator: Denominator = "has"


class AllClassesMetric(LabelMetric, frozen=True):
    """Adds up a figure from each label."""


class AgreementMetric(AllClassesMetric, frozen=True):
    """Measures agreement beyond chance. It assumes that each answer names one label."""

    low = -1


class ScoreMetric(Metric, frozen=True):
    """Judges the score of each answered attempt, before any threshold is applied."""

    over = "scores"
    moves = False


class ProbabilityMetric(ScoreMetric, frozen=True):
    """Reads each score as a probability, so the scores must be from 0 to 1."""


class CaseMetric(Metric, frozen=True):
    """Looks at whether each case passes, with all its attempts, fields and checks."""

    over = "cases"


class FailureCount(CaseMetric, frozen=True):
    """Counts the cases that fail in some way."""

    high = inf


class RegressionCount(FailureCount, frozen=True):
    """Counts the failures that the baseline does not have."""

    compares = True


class FixedCount(CaseMetric, frozen=True):
    """Counts cases by a fact that no threshold changes, such as having no answer."""

    high = inf
    moves = False


class UsageMetric(Metric, frozen=True):
    """Measures the time, the tokens or the money that each answered call took."""

    over = "calls"
    high = inf
    moves = False


class ChurnMetric(Metric, frozen=True):
    """Is about inputs that have no label. Its values come from `Evidence.churn`, and not from a formula."""

    compares = True


class TrafficChurn(ChurnMetric, frozen=True):
    over = "traffic"


class RewordingChurn(ChurnMetric, frozen=True):
    over = "rewordings"


# The counts for one class, as `sums.CLASS_COUNTS` describes them, and the number of all attempts.
_TP = col("tp")
_ACTUAL = col("actual")
_CALLED = col("called")
_N = col("n")

# Whether a case has a class's label, and whether the system gave it that label, as `Tally.of_class` says.
_HAS = col("has")
_GIVEN = col("given")

_F1 = (2 * _TP / (_ACTUAL + _CALLED)).fill_nan(0)
_POSITIVES = col("hit").sum().cast(pl.Float64)
_ANSWER_SPREAD = _N**2 - col("calls") - (_N - col("labelled")) ** 2
_LABEL_SPREAD = _N**2 - col("truths")


def _pairs_won() -> pl.Expr:
    """In how many pairs of a positive and a negative case the positive one scores higher. A tie counts half."""
    negatives = col("score").filter(~col("hit")).sort()
    positives = col("score").filter(col("hit")).sort()
    beaten = negatives.search_sorted(positives, "left").cast(pl.Float64).sum()
    beaten_or_tied = negatives.search_sorted(positives, "right").cast(pl.Float64).sum()
    return (beaten + beaten_or_tied) / 2


def _agreement(summary: str, scale: pl.Expr, **terms: pl.Expr) -> Metric:
    """Agreement beyond chance, divided by `scale`."""
    beyond_chance = col("correct") * _N - col("chance")
    measure = of_all_classes(beyond_chance / scale, chance=_ACTUAL * _CALLED, **terms)
    return AgreementMetric(summary, measure, topic="agreement")


def _fault_count(
    kind: type[CaseMetric],
    summary: str,
    is_fault: pl.Expr,
    topic: str = "",
    among: pl.Expr | None = None,
    reach: Literal["gated", "must_pass", "planned"] = "gated",
    headline: Callable[[pl.DataFrame], str] | None = None,
    hint: str = "",
) -> Metric:
    return kind(
        summary,
        total_of(is_fault),
        unit="count",
        higher_is_better=False,
        topic=topic,
        among=among,
        against=is_fault,
        reach=reach,
        headline=headline,
        hint=hint,
    )


def _usage(summary: str, column: str, value: pl.Expr) -> Metric:
    # If even one call does not report its usage, the value is unknown.
    all_reported = col(column).null_count() == 0
    measure = aggregated(pl.when(all_reported).then(value), pl.len())
    return UsageMetric(summary, measure, higher_is_better=False, topic=column)


def _churn(kind: type[ChurnMetric], summary: str, key: str) -> Metric:
    hint = f"Press {key} in Diff to see the inputs."
    return kind(summary, lambda frame: frame.rows, unit="share", higher_is_better=False, hint=hint)


def _unrun_headline(cases: pl.DataFrame) -> str:
    words = f"{count(cases.height, 'case')} unrun"
    errors = cases["error"].drop_nulls()
    if errors.is_empty():
        return words
    commonest = str(errors.mode().min())
    if errors.n_unique() > 1:
        return f"{words} ({commonest} and more)"
    return f"{words} ({commonest})"


METRICS: dict[str, Metric] = {
    "accuracy": LabelMetric("Share with the right label", mean_of(col("right")), unit="share", topic="pass rate"),
    "precision": OneClassMetric(
        "Of the cases given a label, the share that have it",
        of_one_class(_TP, _CALLED),
        unit="share",
        topic="precision",
        denominator="given",
        among=_GIVEN,
    ),
    "recall": OneClassMetric(
        "Of the cases that have a label, the share given it",
        of_one_class(_TP, _ACTUAL),
        unit="share",
        topic="recall",
        denominator="has",
        among=_HAS,
    ),
    "f1": OneClassMetric(
        "Harmonic mean of precision and recall",
        of_one_class(2 * _TP, _ACTUAL + _CALLED),
        denominator="has or given",
        among=_HAS | _GIVEN,
    ),
    "false_positive_rate": OneClassMetric(
        "Of the cases without a label, the share given it",
        # A case without the label that got no answer counts as a false positive.
        of_one_class(_CALLED - _TP + col("all_lost") - col("lost"), col("everyone") - _ACTUAL),
        unit="share",
        higher_is_better=False,
        topic="precision",
        denominator="lacks",
        among=~_HAS,
        against=_GIVEN | col("predicted").is_null(),
    ),
    "false_negative_rate": OneClassMetric(
        "Of the cases that have a label, the share not given it",
        of_one_class(_ACTUAL - _TP, _ACTUAL),
        unit="share",
        higher_is_better=False,
        topic="recall",
        denominator="has",
        among=_HAS,
    ),
    "macro_f1": AllClassesMetric(
        "Mean F1 of the labels that occur or are given",
        of_all_classes(col("f1") / col("classes"), f1=_F1, classes=(_ACTUAL + _CALLED > 0).cast(pl.Float64)),
    ),
    "micro_f1": AllClassesMetric(
        "F1 of all labels or entities together",
        of_all_classes(2 * col("correct") / (_N + col("labelled"))),
    ),
    "weighted_f1": AllClassesMetric(
        "Mean F1, weighted by cases",
        of_all_classes(col("f1") / _N, f1=_F1 * _ACTUAL),
    ),
    "mcc": _agreement(
        "Matthews correlation",
        (_ANSWER_SPREAD * _LABEL_SPREAD).sqrt(),
        calls=_CALLED**2,
        truths=_ACTUAL**2,
    ),
    "kappa": _agreement("Cohen's kappa", _N**2 - col("chance")),
    "roc_auc": ScoreMetric(
        "Chance that a positive case outscores a negative one",
        aggregated(_pairs_won() / (_POSITIVES * (pl.len() - _POSITIVES)), pl.len()),
    ),
    "brier": ProbabilityMetric(
        "Mean squared error of the scores",
        mean_of((col("score") - col("hit")) ** 2),
        higher_is_better=False,
    ),
    "ece": ProbabilityMetric(
        "Expected calibration error, in ten bins",
        aggregated((col("score") - col("hits")).abs().sum() / _N.sum(), _N.sum(), score_bins),
        higher_is_better=False,
    ),
    "pass_rate": CaseMetric(
        "Share of cases that pass",
        mean_of(col("ok")),
        unit="share",
        topic="pass rate",
        against=~col("ok"),
    ),
    "failures": _fault_count(FailureCount, "Cases that fail on any attempt", ~col("all_ok"), topic="pass rate"),
    "regressions": _fault_count(
        RegressionCount,
        "Cases that the baseline passes and the candidate does not",
        col("baseline_ok") & ~col("ok"),
    ),
    "cases": FixedCount("Cases", total_of(pl.lit(1)), unit="count"),
    "unrun": _fault_count(
        FixedCount,
        "Cases with no usable answer",
        col("unrun"),
        reach="planned",
        headline=_unrun_headline,
        hint="Enter lists the cases, each with what went wrong.",
    ),
    "must_pass_failures": _fault_count(
        FailureCount,
        "Must-pass cases that fail on any attempt",
        col("must_pass") & ~col("all_ok"),
        among=col("must_pass"),
        reach="must_pass",
        headline=lambda _: "must-pass cases failed",
    ),
    "leaks": _fault_count(FixedCount, "Holdout cases whose input or group is also in dev", col("leaked")),
    "latency_median": _usage("Median seconds per call", "latency", col("latency").median()),
    "latency_p95": _usage("Seconds within which 95% of calls end", "latency", col("latency").quantile(0.95, "higher")),
    "tokens": _usage("Mean tokens per call", "tokens", col("tokens").mean()),
    "tokens_in": _usage("Mean tokens sent per call", "tokens_in", col("tokens_in").mean()),
    "tokens_out": _usage("Mean tokens written per call", "tokens_out", col("tokens_out").mean()),
    "cost": _usage("Mean cost per call, at each model's `[[price]]`", "cost", col("cost").mean()),
    "churn": _churn(TrafficChurn, "Share of the traffic whose answer differs from the baseline's", "T"),
    "rewording_churn": _churn(RewordingChurn, "Share of the rewordings of readable cases that change the answer", "W"),
}
CHANCES = {
    "pass^K": "Chance that K attempts at a case all pass",
    "pass@K": "Chance that at least one of K attempts at a case passes",
}


def find_metric(name: str) -> Metric | None:
    if name in METRICS:
        return METRICS[name]
    found = re.fullmatch(r"pass([@^])([1-9][0-9]{0,3})", name)
    if not found:
        return None
    sign = found[1]
    k = int(found[2])
    summary = CHANCES[f"pass{sign}K"].replace("K", str(k))
    if sign == "^":
        return CaseMetric(summary, mean_of(chance_of(k, every=True)), topic="consistency", attempts=k)
    return CaseMetric(summary, mean_of(chance_of(k, every=False)), topic="pass rate", attempts=k)


def metric_named(name: str) -> Metric:
    metric = find_metric(name)
    if metric is None:
        raise InputError(f"There is no metric {name!r}.{suggest(name, [*METRICS, 'pass^2', 'pass@2'])}")
    return metric
