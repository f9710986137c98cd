"""From a suite's lines to their scopes, refusing a line that could not mean what it says."""

import polars as pl

from workbench.cases.model import Cases
from workbench.cases.spelling import respelled
from workbench.cases.where import Filter
from workbench.gate.evidence import Scope
from workbench.gate.metrics import Metric, metric_named
from workbench.grading.classes import Classes
from workbench.suite.line import Line
from workbench.suite.model import Spec, Suite

JOINT = "\x1f"
"""Between the values of a slice by several columns. Unlike the `/` that is shown, no value holds it."""


def scopes_of(suite: Suite, cases: Cases, classes: Classes, checks: dict[str, pl.Series]) -> tuple[Scope, ...]:
    """`checks` are the cases that each check applies to."""
    everything = pl.repeat(True, len(cases), eager=True)
    scopes = []
    for index, line in enumerate(suite.spec.lines):
        with suite.at("line", index, "metric"):
            metric = metric_named(line.metric)
        by_label = [cases.is_label(name) for name in line.slices]
        if fault := line_fault(line, metric, suite.spec, any(by_label)):
            raise suite.error(fault[1], "line", index, fault[0])
        matches, labels = everything, classes.labels
        if line.where is not None:
            with suite.at("line", index, "where"):
                where = Filter(line.where, cases)
                matches = where.mask()
            if any(map(cases.is_label, where.columns)):
                labels = cases.meta["label"].filter(matches).drop_nulls().unique().sort().to_list()
        if line.check:
            matches &= checks[line.check]
        with suite.at("line", index, "split"):
            split = None if line.split is None else cases.in_split(line.split)
        with suite.at("line", index, "per"):
            slices = slices_by(cases, [name for name in line.slices if not cases.is_label(name)])
        with suite.at("line", index, "of"):
            of = classes.positive if line.of is None else classes.named(line.of)
        at = by_label.index(True) if any(by_label) else 0
        scopes.append(Scope(matches, split, slices, labels if any(by_label) else None, at, of))
    return tuple(scopes)


def slices_by(cases: Cases, columns: list[str]) -> pl.Series | None:
    if not columns:
        return None
    values = [respelled(cases.column(name), cases.match_case).fill_null("") for name in columns]
    return values[0] if len(values) == 1 else pl.select(pl.concat_str(values, separator=JOINT)).to_series()


def bound_range(metric: Metric, key: str) -> tuple[float, float]:
    return (metric.low, metric.high) if key in ("min", "max") else (0, metric.high - metric.low)


def line_fault(line: Line, metric: Metric, spec: Spec, by_label: bool) -> tuple[str, str] | None:
    """The key that is wrong, and how."""
    name, bounds = line.metric, line.bounds
    for key, bound in bounds.items():
        low, high = bound_range(metric, key)
        if not isinstance(bound, str) and not low <= bound <= high:
            hint = f" Write {bound:g}% as {bound / 100:g}." if high == 1 and 1 < bound <= 100 else ""
            return key, f"{key} = {bound:g} is outside the range for {name}, {low:g} to {high:g}.{hint}"
    crossed = isinstance(line.min, float) and isinstance(line.max, float) and line.min > line.max
    needs_class = metric.one_class and not by_label and line.of is None and not (spec.score and spec.score.positive)
    worse = "max_drop" if metric.higher_is_better else "max_rise"
    faults = [
        ("metric", not bounds and not line.report, "This line has no bound. Give it one, or report = true."),
        ("report", bounds and line.report, "A line with report = true gates nothing, so it cannot have a bound."),
        ("min", crossed, "`min` is above `max`, so nothing could pass."),
        ("max_gap", "max_gap" in bounds and not line.slices, "`max_gap` compares groups, so it needs `per`."),
        ("metric", metric.over in ("labels", "scores") and not spec.label, f"{name} needs `label` in the suite."),
        ("metric", metric.over == "scores" and not spec.score, f"{name} needs a [score] table."),
        ("metric", needs_class, f'{name} is about one class. Add of = "…", or per = "label".'),
        ("of", line.of and not metric.one_class, f"`of` does not apply to {name}. Use `where` to pick cases."),
        ("of", line.of and by_label, '`of` names one class and per = "label" all of them. Keep one.'),
        ("check", line.check and metric.over != "cases", f"`check` counts cases that pass, which {name} does not."),
        ("confidence", line.confidence and not metric.share, f"`confidence` is for shares, and {name} is not one."),
        ("confidence", line.confidence and not bounds.keys() & {"min", "max"}, "`confidence` needs `min` or `max`."),
        ("metric", metric.attempts > spec.attempts, f"{name} needs more than attempts = {spec.attempts}."),
        ("metric", metric.compares and bounds.keys() & {"max_drop", "max_rise"}, f"Bound {name} with `max`."),
        (
            "max_drop",
            bounds.keys() == {"max_drop"} != {worse},
            f"Lower is better for {name}, so `max_drop` would let it get worse. Did you mean `max_rise`?",
        ),
    ]
    return next(((key, message) for key, found, message in faults if found), None)


def check_probabilities(suite: Suite, role: str, scores: pl.Series, ids: pl.Series) -> None:
    for index, line in enumerate(suite.spec.line):
        if metric_named(line.metric).probabilities and (outside := ~scores.is_between(0, 1)).any():
            row = outside.arg_true()[0]
            message = f"{line.metric} needs scores from 0 to 1, but the {role} gives case {ids[row]} {scores[row]:g}."
            raise suite.error(message, "line", index, "metric")
