"""Works out which cases each line is about, and refuses a line whose keys make no sense together."""

from collections.abc import Iterator

import polars as pl

from workbench.base.words import column_key
from workbench.cases.model import Cases
from workbench.cases.where import Filter
from workbench.gate.evidence import Scope
from workbench.gate.metrics import (
    AgreementMetric,
    AllClassesMetric,
    Metric,
    OneClassMetric,
    ProbabilityMetric,
    metric_named,
)
from workbench.gate.slices import slices_by
from workbench.grading.classes import Classes
from workbench.suite.line import Line
from workbench.suite.model import Spec, Suite

Fault = tuple[str, str]
"""The key of a line that is wrong, and a message."""


def scopes_of(suite: Suite, cases: Cases, classes: Classes, checks: dict[str, pl.Series]) -> tuple[Scope, ...]:
    """`checks` has, for each check, the cases that it applies to."""
    return tuple(_scope(suite, cases, classes, checks, index) for index in range(len(suite.spec.lines)))


def _scope(suite: Suite, cases: Cases, classes: Classes, checks: dict[str, pl.Series], index: int) -> Scope:
    line = suite.spec.lines[index]
    with suite.at("line", index, "metric"):
        metric = metric_named(line.metric)
    field = classes.also_named(line.field)
    kind = classes.kind(field)
    truth = cases.truth(field)
    if field is not None:
        field_labels = classes.also_labels.get(field) or kind.labels(truth).to_list()
        classes = Classes(field_labels, cases.match_case)
    fault = line_fault(line, metric, suite.spec, cases)
    if fault:
        key, message = fault
        raise suite.error(message, "line", index, key)

    matches = pl.repeat(True, len(cases), eager=True)
    labels = classes.labels
    if line.where is not None:
        with suite.at("line", index, "where"):
            where = Filter(line.where, cases)
            matches = where.mask()
        if any(_is_measured(name, line, cases) for name in where.columns):
            labels = kind.labels(truth.filter(matches)).to_list()
    if line.check:
        matches &= checks[line.check]
    if line.field:
        matches &= truth.is_not_null()

    with suite.at("line", index, "split"):
        split = None if line.split is None else cases.in_split(line.split)
    columns = [name for name in line.slices if not _is_measured(name, line, cases)]
    with suite.at("line", index, "per"):
        slices = slices_by(cases, columns, line.bands) if columns else None
    with suite.at("line", index, "of"):
        of = classes.positive if line.of is None else classes.named(line.of)
    label_at = _label_place(line, cases)
    if label_at is None:
        return Scope(matches, split, slices, of=of)
    return Scope(matches, split, slices, labels, label_at, of)


def _is_measured(name: str, line: Line, cases: Cases) -> bool:
    """Whether a column's name stands for the field that a line measures, as `label` always does."""
    field = column_key(line.field) if line.field else cases.label_column
    return field is not None and column_key(name) in ("label", field)


def _label_place(line: Line, cases: Cases) -> int | None:
    """Where `per` names the field that the line measures. None if the line has no row for each label."""
    for place, name in enumerate(line.slices):
        if _is_measured(name, line, cases):
            return place
    return None


def bound_range(metric: Metric, key: str) -> tuple[float, float]:
    """The lowest and the highest value that a bound may have."""
    if key in ("min", "max"):
        return metric.low, metric.high
    return 0, metric.high - metric.low


def line_fault(line: Line, metric: Metric, spec: Spec, cases: Cases) -> Fault | None:
    """The first key of the line that is wrong, with a message. None if the line is sound."""
    return next(_faults(line, metric, spec, cases), None)


def _faults(line: Line, metric: Metric, spec: Spec, cases: Cases) -> Iterator[Fault]:
    yield from _bound_faults(line, metric)
    yield from _class_faults(line, metric, spec, cases)
    yield from _metric_faults(line, metric, spec)
    yield from _field_faults(line, metric, cases)
    if line.bands and all(_is_measured(column, line, cases) for column in line.slices):
        yield "bands", "`bands` cut a column of numbers. Name it with `per`."
    if list(line.bands) != sorted(set(line.bands)):
        yield "bands", "`bands` must rise, as in [10, 100]."


def _bound_faults(line: Line, metric: Metric) -> Iterator[Fault]:
    bounds = line.bounds
    for key, bound in bounds.items():
        low, high = bound_range(metric, key)
        if isinstance(bound, str) or low <= bound <= high:
            continue
        message = f"{key} = {bound:g} is outside the range for {line.metric}, {low:g} to {high:g}."
        if high == 1 and 1 < bound <= 100:
            message += f" Write {bound:g}% as {bound / 100:g}."
        yield key, message
    if not bounds and not line.report:
        yield "metric", "This line has no bound. Give it one, or report = true."
    if bounds and line.report:
        yield "report", "A line with report = true gates nothing, so it cannot have a bound."
    if isinstance(line.min, float) and isinstance(line.max, float) and line.min > line.max:
        yield "min", "`min` is above `max`, so nothing could pass."
    if "max_gap" in bounds and not line.slices:
        yield "max_gap", "`max_gap` compares groups, so it needs `per`."


def _class_faults(line: Line, metric: Metric, spec: Spec, cases: Cases) -> Iterator[Fault]:
    """Whether the metric has the labels, the scores and the one class that it needs."""
    name = line.metric
    by_label = _label_place(line, cases) is not None
    on_also_field = line.field is not None and column_key(line.field) != cases.label_column
    if metric.over in ("labels", "scores") and not (spec.label or on_also_field):
        yield "metric", f"{name} needs `label` in the suite."
    if metric.over == "scores" and on_also_field:
        yield "field", f"Scores are about the label, so {name} takes no other field."
    if metric.over == "scores" and not spec.score:
        yield "metric", f"{name} needs a [score] table."

    is_of_one_class = isinstance(metric, OneClassMetric)
    has_positive_class = not on_also_field and spec.score and spec.score.positive
    if is_of_one_class and not by_label and line.of is None and not has_positive_class:
        yield "metric", f'{name} is about one class. Add of = "…", or per = "label".'
    if line.of and not is_of_one_class:
        yield "of", f"`of` does not apply to {name}. Use `where` to pick cases."
    if line.of and by_label:
        yield "of", '`of` names one class and per = "label" all of them. Keep one.'


def _metric_faults(line: Line, metric: Metric, spec: Spec) -> Iterator[Fault]:
    """Whether the line's other keys suit its metric, and the suite has what the metric needs."""
    name = line.metric
    bound_keys = line.bounds.keys()
    if line.check and metric.over != "cases":
        yield "check", f"`check` counts cases that pass, which {name} does not."
    if line.confidence and not metric.share:
        yield "confidence", f"`confidence` is for shares, and {name} is not one."
    if line.confidence and not bound_keys & {"min", "max"}:
        yield "confidence", "`confidence` needs `min` or `max`."
    if metric.attempts > spec.attempts:
        yield "metric", f"{name} needs more than attempts = {spec.attempts}."
    if name == "cost" and not spec.price:
        yield "metric", f"{name} needs a [[price]] with `model`, `input` and `output`."
    if "max_rise_percent" in bound_keys and metric.over != "calls":
        yield "max_rise_percent", "`max_rise_percent` is for tokens, latency and cost. Use `max_rise` or `max_drop`."
    if metric.over == "traffic" and not spec.traffic:
        yield "metric", f'{name} needs traffic = "FILE" in the suite.'
    if metric.unlabelled and not line.unfiltered:
        yield "metric", f"{name} is not about the cases, so it takes no `where`, `per`, `split`, `field` or `check`."
    if metric.compares and bound_keys & {"max_drop", "max_rise"}:
        yield "metric", f"Bound {name} with `max`."
    if bound_keys == {"max_drop"} and not metric.higher_is_better:
        yield "max_drop", f"Lower is better for {name}, so `max_drop` would let it get worse. Did you mean `max_rise`?"


def _field_faults(line: Line, metric: Metric, cases: Cases) -> Iterator[Fault]:
    """Whether the metric suits the kind of field that the line measures."""
    name = line.metric
    kind = cases.kind(line.field)
    by_label = _label_place(line, cases) is not None
    if line.field and line.check:
        yield "field", "`field` and `check` each say what is counted. Keep one."
    if isinstance(metric, AgreementMetric) and not kind.exclusive:
        yield "metric", f"{name} needs one label per case. Use micro_f1 or macro_f1."
    if metric.negatives and kind.quotes_input:
        yield "metric", f"Entities have no {name}. Use precision."
    if isinstance(metric, AllClassesMetric) and by_label and not kind.single:
        yield "per", f"{name} covers all labels. For each one, use f1."


def check_probabilities(suite: Suite, role: str, scores: pl.Series, ids: pl.Series) -> None:
    """Refuses a score outside 0 to 1, if a line reads the scores as probabilities."""
    for index, line in enumerate(suite.spec.line):
        if not isinstance(metric_named(line.metric), ProbabilityMetric):
            continue
        outside = ~scores.is_between(0, 1)
        if outside.any():
            row = outside.arg_true()[0]
            message = f"{line.metric} needs scores from 0 to 1, but the {role} gives case {ids[row]} {scores[row]:g}."
            raise suite.error(message, "line", index, "metric")
