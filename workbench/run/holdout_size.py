"""Is the holdout large enough? This counts each line's cases, and needs no system."""

from math import ceil

import polars as pl
from msgspec import Struct
from polars import col

from workbench.cases.model import Cases
from workbench.gate.metrics import Metric, OneClassMetric, metric_named
from workbench.gate.power import cases_to_detect, smallest_drop
from workbench.gate.rows import MISSING
from workbench.gate.slices import JOINT
from workbench.gate.verdict import Gate
from workbench.run.plan import Plan
from workbench.suite.line import Line
from workbench.suite.model import Suite

_LIKE_SHARES = ("f1", "macro_f1", "micro_f1", "weighted_f1")
"""One broken case lowers these by about as much as it lowers recall or accuracy."""


class PartSize(Struct, frozen=True):
    """The cases of one label or slice that a line counts, or all of them."""

    label: str | None
    slice: str | None
    cases: int
    groups: float
    """How many independent cases these are worth."""
    drop: float | None
    """The smallest drop that they can detect. None if they can detect none."""
    more: int
    """How many more such cases would bring that to the line's bound."""


class LineSize(Struct, frozen=True):
    line: str
    metric: str
    bound: str | None
    """`max_drop`, or `max_rise` where lower is better. None if the line has no such bound."""
    allowed: float | None
    drop: float | None
    """The smallest drop that the line can detect in its weakest part."""
    parts: list[PartSize]
    """The weakest comes first. There are none for a metric that is no share of cases."""


class HoldoutSize(Struct, frozen=True):
    split: str | None
    swapped: float
    """The share of cases that a change is taken to fix while breaking as many others."""
    lines: list[LineSize]


def holdout_size(plan: Plan, gate: Gate | None = None) -> HoldoutSize:
    """With a `gate` that compares two systems, a change is taken to flip as many cases both ways as that one did."""
    flips = gate.flips_among(gate.gated) if gate and not gate.evidence.incomparable else None
    swapped = min(flips.fixed, flips.broken) / flips.cases if flips else 0.0
    spec = plan.suite.spec
    split = (plan.suite.split or spec.split).strip().lower() if plan.cases.has_splits else None
    return HoldoutSize(split, swapped, [_line_size(plan, index, swapped) for index in range(len(spec.line))])


def _bound(line: Line, metric: Metric) -> tuple[str | None, float | None]:
    key = "max_drop" if metric.higher_is_better else "max_rise"
    allowed = line.bounds.get(key)
    return (key, allowed) if isinstance(allowed, int | float) else (None, None)


def _is_share(line: Line, metric: Metric) -> bool:
    return not metric.unlabelled and (metric.share or bool(metric.attempts) or line.metric in _LIKE_SHARES)


def _line_size(plan: Plan, index: int, swapped: float) -> LineSize:
    line = plan.suite.spec.line[index]
    metric, (key, allowed) = metric_named(line.metric), _bound(line, metric_named(line.metric))
    if not _is_share(line, metric):
        return LineSize(line.title, line.metric, key, allowed, None, [])
    counted = _counted(plan, index)
    wanted = cases_to_detect(allowed, swapped) if allowed else 0
    # The mean over labels varies as if each had only its share of the cases that a single figure needs.
    averaged = line.metric == "macro_f1" and not line.per
    if averaged:
        wanted = ceil(wanted / counted.height)
    parts = []
    for label, cut, cases, groups in counted.iter_rows():
        more = ceil(max(0, wanted - groups) * (cases / groups if groups else 1) - 1e-9)
        name = None if cut is None else "/".join(part or MISSING for part in cut.split(JOINT))
        parts.append(PartSize(label, name, cases, groups, smallest_drop(groups, swapped), more))
    drop = parts[0].drop
    if averaged:
        present = [part.groups for part in parts if part.groups]
        drop = smallest_drop(len(present) ** 2 / sum(1 / groups for groups in present), swapped) if present else None
        if drop is not None and allowed and drop <= allowed:
            parts = [PartSize(it.label, it.slice, it.cases, it.groups, it.drop, 0) for it in parts]
    return LineSize(line.title, line.metric, key, allowed, drop, parts)


def _counted(plan: Plan, index: int) -> pl.DataFrame:
    """`label`, `slice`, `cases` and `groups` for each part of a line, with the fewest groups first."""
    line, scope, groups = plan.suite.spec.line[index], plan.scopes[index], plan.facts.groups
    metric, field = metric_named(line.metric), plan.classes.also_named(line.field)
    truth, nothing = plan.cases.truth(field), pl.lit(None, pl.String)
    inside = (plan.gated if scope.split is None else scope.split) & scope.matches
    if metric.over == "labels":
        inside &= truth.is_not_null()
    rows = pl.DataFrame({"row": pl.int_range(len(inside), dtype=pl.UInt32, eager=True)})
    rows = rows.with_columns(group=col("row") if groups is None else groups, slice=scope.slices).filter(inside)
    rows = rows.with_columns(col("slice").cast(pl.String))
    labels = scope.labels
    if labels is None and (isinstance(metric, OneClassMetric) or (line.metric == "macro_f1" and not line.per)):
        kind = plan.classes.kind(field)
        labels = [scope.of or ""] if isinstance(metric, OneClassMetric) else kind.labels(truth.filter(inside)).to_list()
    if labels:
        having = plan.classes.kind(field).items(truth).select("row", "label").unique()
        if metric.negatives:
            rows = rows.join(pl.DataFrame({"label": labels}), how="cross").join(having, on=["row", "label"], how="anti")
        else:
            rows = rows.join(having.filter(col("label").is_in(labels)), on="row")
    else:
        rows = rows.with_columns(label=nothing)
    sizes = rows.group_by("label", "slice", "group").agg(size=pl.len().cast(pl.Float64))
    found = sizes.group_by("label", "slice").agg(
        cases=col("size").sum().cast(pl.Int64), groups=col("size").sum() ** 2 / (col("size") ** 2).sum()
    )
    seen = set(found["label"])
    expected: list[str | None] = [*labels] if labels else [None]
    empty = [(label, None, 0, 0.0) for label in expected if label not in seen]
    return pl.concat([found, pl.DataFrame(empty, found.schema, orient="row")]).sort("groups", "label", "slice")


class CasesWanted(Struct, frozen=True):
    total: int
    by_label: dict[str, int]


def cases_wanted(suite: Suite, cases: Cases | None = None) -> CasesWanted:
    """How many holdout cases the lines need to detect their `max_drop`, for a set that is still being labelled.

    It reads only the suite and the labels so far. Lines about a slice, another split or another field are left out.
    """
    labels = list(dict.fromkeys([*suite.spec.labels, *(cases.labels() if cases is not None else ())]))
    total, by_label = 0, dict[str, int]()
    for line in suite.spec.line:
        metric = metric_named(line.metric)
        allowed = _bound(line, metric)[1]
        if not allowed or not _is_share(line, metric) or line.where or line.split or line.field:
            continue
        wanted = cases_to_detect(allowed)
        total = max(total, wanted)
        if metric.negatives:
            continue
        if any(name.strip().lower() in ("label", (suite.spec.label or "").lower()) for name in line.slices):
            each = dict.fromkeys(labels, wanted)
        elif line.metric == "macro_f1":
            each = dict.fromkeys(labels, ceil(wanted / max(1, len(labels))))
        else:
            of = line.of or (suite.spec.score and suite.spec.score.positive) or ""
            each = {
                label: wanted
                for label in labels
                if isinstance(metric, OneClassMetric) and label.lower() == of.strip().lower()
            }
        by_label |= {label: max(number, by_label.get(label, 0)) for label, number in each.items()}
    return CasesWanted(max(total, sum(by_label.values())), by_label)
