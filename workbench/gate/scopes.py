"""Works out which cases each line is about, and refuses a line whose keys make no sense together."""

import polars as pl

from workbench.base.words import column_key
from workbench.cases.model import Cases
from workbench.cases.where import Filter
from workbench.gate.evidence import Scope
from workbench.gate.metrics import Metric, metric_named
from workbench.gate.slices import slices_by
from workbench.grading.classes import Classes
from workbench.suite.line import Line
from workbench.suite.model import Spec, Suite


def scopes_of(suite: Suite, cases: Cases, classes: Classes, checks: dict[str, pl.Series]) -> tuple[Scope, ...]:
    """`checks` has, for each check, the cases that it applies to."""
    return tuple(_scope(suite, cases, classes, checks, index) for index in range(len(suite.spec.lines)))


def _scope(suite: Suite, cases: Cases, classes: Classes, checks: dict[str, pl.Series], index: int) -> Scope:
    line = suite.spec.lines[index]
    with suite.at("line", index, "metric"):
        metric = metric_named(line.metric)
    field = classes.also_named(line.field)
    kind, truth = classes.kind(field), cases.truth(field)
    if field is not None:
        classes = Classes(classes.also_labels.get(field) or kind.labels(truth).to_list(), cases.match_case)
    by_label = [_is_measured(name, line, cases) for name in line.slices]
    columns = [name for name in line.slices if not _is_measured(name, line, cases)]
    if fault := line_fault(line, metric, suite.spec, cases):
        raise suite.error(fault[1], "line", index, fault[0])
    matches, labels = pl.repeat(True, len(cases), eager=True), classes.labels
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
    with suite.at("line", index, "per"):
        slices = slices_by(cases, columns, line.bands) if columns else None
    with suite.at("line", index, "of"):
        of = classes.positive if line.of is None else classes.named(line.of)
    at = by_label.index(True) if any(by_label) else 0
    return Scope(matches, split, slices, labels if any(by_label) else None, at, of)


def _is_measured(name: str, line: Line, cases: Cases) -> bool:
    """Whether a column's name stands for the field that a line measures, as `label` always does."""
    field = column_key(line.field) if line.field else cases.label_column
    return field is not None and column_key(name) in ("label", field)


def bound_range(metric: Metric, key: str) -> tuple[float, float]:
    return (metric.low, metric.high) if key in ("min", "max") else (0, metric.high - metric.low)


def line_fault(line: Line, metric: Metric, spec: Spec, cases: Cases) -> tuple[str, str] | None:
    """The first key of the line that is wrong, with a message. None if the line is sound."""
    name, bounds, kind = line.metric, line.bounds, cases.kind(line.field)
    own = [_is_measured(column, line, cases) for column in line.slices]
    by_label, on_also = any(own), line.field is not None and column_key(line.field) != cases.label_column
    for key, bound in bounds.items():
        low, high = bound_range(metric, key)
        if not isinstance(bound, str) and not low <= bound <= high:
            hint = f" Write {bound:g}% as {bound / 100:g}." if high == 1 and 1 < bound <= 100 else ""
            return key, f"{key} = {bound:g} is outside the range for {name}, {low:g} to {high:g}.{hint}"
    crossed = isinstance(line.min, float) and isinstance(line.max, float) and line.min > line.max
    needs_class = (
        metric.one_class and not by_label and line.of is None and (on_also or not (spec.score and spec.score.positive))
    )
    faults = [
        ("metric", not bounds and not line.report, "This line has no bound. Give it one, or report = true."),
        ("report", bounds and line.report, "A line with report = true gates nothing, so it cannot have a bound."),
        ("min", crossed, "`min` is above `max`, so nothing could pass."),
        ("max_gap", "max_gap" in bounds and not line.slices, "`max_gap` compares groups, so it needs `per`."),
        (
            "metric",
            metric.over in ("labels", "scores") and not (spec.label or on_also),
            f"{name} needs `label` in the suite.",
        ),
        ("field", metric.over == "scores" and on_also, f"Scores are about the label, so {name} takes no other field."),
        ("metric", metric.over == "scores" and not spec.score, f"{name} needs a [score] table."),
        ("metric", needs_class, f'{name} is about one class. Add of = "…", or per = "label".'),
        ("of", line.of and not metric.one_class, f"`of` does not apply to {name}. Use `where` to pick cases."),
        ("of", line.of and by_label, '`of` names one class and per = "label" all of them. Keep one.'),
        ("check", line.check and metric.over != "cases", f"`check` counts cases that pass, which {name} does not."),
        ("confidence", line.confidence and not metric.share, f"`confidence` is for shares, and {name} is not one."),
        ("confidence", line.confidence and not bounds.keys() & {"min", "max"}, "`confidence` needs `min` or `max`."),
        ("metric", metric.attempts > spec.attempts, f"{name} needs more than attempts = {spec.attempts}."),
        (
            "metric",
            metric.priced and not spec.price,
            f"{name} needs a [[price]] with `model`, `input` and `output`.",
        ),
        (
            "max_rise_percent",
            "max_rise_percent" in bounds and metric.over != "calls",
            "`max_rise_percent` is for tokens, latency and cost. Use `max_rise` or `max_drop`.",
        ),
        ("metric", metric.over == "traffic" and not spec.traffic, f'{name} needs traffic = "FILE" in the suite.'),
        (
            "metric",
            metric.unlabelled and (line.field or not line.unfiltered),
            f"{name} is not about the cases, so it takes no `where`, `per`, `split`, `field` or `check`.",
        ),
        ("metric", metric.compares and bounds.keys() & {"max_drop", "max_rise"}, f"Bound {name} with `max`."),
        (
            "max_drop",
            bounds.keys() == {"max_drop"} and not metric.higher_is_better,
            f"Lower is better for {name}, so `max_drop` would let it get worse. Did you mean `max_rise`?",
        ),
        ("field", line.field and line.check, "`field` and `check` each say what is counted. Keep one."),
        (
            "metric",
            metric.exclusive and not kind.exclusive,
            f"{name} needs one label per case. Use micro_f1 or macro_f1.",
        ),
        ("metric", metric.negatives and kind.quotes_input, f"Entities have no {name}. Use precision."),
        (
            "per",
            metric.all_classes and by_label and not kind.single,
            f"{name} covers all labels. For each one, use f1.",
        ),
        ("bands", line.bands and all(own), "`bands` cut a column of numbers. Name it with `per`."),
        ("bands", list(line.bands) != sorted(set(line.bands)), "`bands` must rise, as in [10, 100]."),
    ]
    return next(((key, message) for key, found, message in faults if found), None)


def check_probabilities(suite: Suite, role: str, scores: pl.Series, ids: pl.Series) -> None:
    for index, line in enumerate(suite.spec.line):
        if metric_named(line.metric).probabilities and (outside := ~scores.is_between(0, 1)).any():
            row = outside.arg_true()[0]
            message = f"{line.metric} needs scores from 0 to 1, but the {role} gives case {ids[row]} {scores[row]:g}."
            raise suite.error(message, "line", index, "metric")
