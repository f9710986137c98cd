"""Is the holdout large enough? This counts each line's cases, and needs no system."""

from collections.abc import Sequence
from math import ceil

import polars as pl
from msgspec import Struct, structs
from polars import col

from workbench.cases.model import Cases
from workbench.gate.metrics import Metric, OneClassMetric, metric_named
from workbench.gate.power import cases_to_detect, smallest_drop
from workbench.gate.rows import MISSING
from workbench.gate.slices import JOINT
from workbench.gate.verdict import Gate
from workbench.run.plan import Plan
from workbench.suite.line import Line
from workbench.suite.model import Spec, Suite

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
    swapped = _swapped_share(gate) if gate else 0.0
    lines = [_line_size(plan, index, swapped) for index in range(len(plan.suite.spec.line))]
    return HoldoutSize(plan.split, swapped, lines)


def _swapped_share(gate: Gate) -> float:
    if gate.evidence.incomparable:
        return 0.0
    flips = gate.flips_among(gate.gated)
    if not flips:
        return 0.0
    return min(flips.fixed, flips.broken) / flips.cases


def _bound(line: Line, metric: Metric) -> tuple[str | None, float | None]:
    key = "max_drop" if metric.higher_is_better else "max_rise"
    allowed = line.bounds.get(key)
    if isinstance(allowed, int | float):
        return key, allowed
    return None, None


def _is_share(line: Line, metric: Metric) -> bool:
    if metric.unlabelled:
        return False
    return metric.share or bool(metric.attempts) or line.metric in _LIKE_SHARES


def _is_mean_over_labels(line: Line) -> bool:
    return line.metric == "macro_f1" and not line.per


def _line_size(plan: Plan, index: int, swapped: float) -> LineSize:
    line = plan.suite.spec.line[index]
    metric = metric_named(line.metric)
    key, allowed = _bound(line, metric)
    if not _is_share(line, metric):
        return LineSize(line.title, line.metric, key, allowed, None, [])
    counted = _counted(plan, index)
    wanted = cases_to_detect(allowed, swapped) if allowed else 0
    if _is_mean_over_labels(line):
        # The mean varies as if each label had only its share of the cases that a single figure needs.
        wanted = ceil(wanted / counted.height)
    parts = []
    for label, cut, cases, groups in counted.iter_rows():
        cases_per_group = cases / groups if groups else 1
        more = ceil(max(0, wanted - groups) * cases_per_group - 1e-9)
        drop = smallest_drop(groups, swapped)
        parts.append(PartSize(label, _slice_name(cut), cases, groups, drop, more))
    drop = parts[0].drop
    if _is_mean_over_labels(line):
        drop = _smallest_drop_of_mean(parts, swapped)
        if drop is not None and allowed and drop <= allowed:
            parts = [structs.replace(part, more=0) for part in parts]
    return LineSize(line.title, line.metric, key, allowed, drop, parts)


def _slice_name(cut: str | None) -> str | None:
    if cut is None:
        return None
    return "/".join(part or MISSING for part in cut.split(JOINT))


def _smallest_drop_of_mean(parts: list[PartSize], swapped: float) -> float | None:
    sizes = [part.groups for part in parts if part.groups]
    if not sizes:
        return None
    effective_size = len(sizes) ** 2 / sum(1 / size for size in sizes)
    return smallest_drop(effective_size, swapped)


def _counted(plan: Plan, index: int) -> pl.DataFrame:
    """`label`, `slice`, `cases` and `groups` for each part of a line, with the fewest groups first."""
    line = plan.suite.spec.line[index]
    scope = plan.scopes[index]
    metric = metric_named(line.metric)
    field = plan.classes.also_named(line.field)
    kind = plan.classes.kind(field)
    truth = plan.cases.truth(field)
    in_split = plan.gated if scope.split is None else scope.split
    inside = in_split & scope.matches
    if metric.over == "labels":
        inside &= truth.is_not_null()

    labels = scope.labels
    if labels is None and isinstance(metric, OneClassMetric):
        labels = [scope.of or ""]
    elif labels is None and _is_mean_over_labels(line):
        labels = kind.labels(truth.filter(inside)).to_list()

    group = col("row") if plan.facts.groups is None else plan.facts.groups
    rows = (
        pl.DataFrame({"row": pl.int_range(len(inside), dtype=pl.UInt32, eager=True)})
        .with_columns(group=group, slice=scope.slices)
        .filter(inside)
        .with_columns(col("slice").cast(pl.String))
    )
    if not labels:
        return _sizes(rows.with_columns(label=pl.lit(None, pl.String)), [None])
    having = kind.items(truth).select("row", "label").unique()
    if metric.negatives:
        every_pair = rows.join(pl.DataFrame({"label": labels}), how="cross")
        return _sizes(every_pair.join(having, on=["row", "label"], how="anti"), labels)
    return _sizes(rows.join(having.filter(col("label").is_in(labels)), on="row"), labels)


def _sizes(rows: pl.DataFrame, labels: Sequence[str | None]) -> pl.DataFrame:
    """Counts the cases of each label and slice. Each of `labels` gets a row, even if it has no case."""
    sizes = rows.group_by("label", "slice", "group").agg(size=pl.len().cast(pl.Float64))
    cases = col("size").sum()
    effective_groups = cases**2 / (col("size") ** 2).sum()
    found = sizes.group_by("label", "slice").agg(cases=cases.cast(pl.Int64), groups=effective_groups)
    seen = set(found["label"])
    empty = [(label, None, 0, 0.0) for label in labels if label not in seen]
    found = pl.concat([found, pl.DataFrame(empty, found.schema, orient="row")])
    return found.sort("groups", "label", "slice")


class CasesWanted(Struct, frozen=True):
    total: int
    by_label: dict[str, int]


def cases_wanted(suite: Suite, cases: Cases | None = None) -> CasesWanted:
    """How many holdout cases the lines need to detect their `max_drop`, for a set that is still being labelled.

    It reads only the suite and the labels so far. Lines about a slice, another split or another field are left out.
    """
    labels = list(suite.spec.labels)
    if cases is not None:
        labels = list(dict.fromkeys([*labels, *cases.labels()]))
    total = 0
    by_label: dict[str, int] = {}
    for line in suite.spec.line:
        metric = metric_named(line.metric)
        _, allowed = _bound(line, metric)
        if not allowed or not _is_share(line, metric) or line.where or line.split or line.field:
            continue
        wanted = cases_to_detect(allowed)
        total = max(total, wanted)
        for label, number in _wanted_by_label(suite.spec, line, labels, wanted).items():
            by_label[label] = max(number, by_label.get(label, 0))
    return CasesWanted(max(total, sum(by_label.values())), by_label)


def _wanted_by_label(spec: Spec, line: Line, labels: list[str], wanted: int) -> dict[str, int]:
    """How many cases of each label a line needs, if each of its figures needs `wanted`."""
    metric = metric_named(line.metric)
    if metric.negatives:
        return {}
    names_of_label = ("label", (spec.label or "").lower())
    if any(name.strip().lower() in names_of_label for name in line.slices):
        return dict.fromkeys(labels, wanted)
    if line.metric == "macro_f1":
        return dict.fromkeys(labels, ceil(wanted / max(1, len(labels))))
    if not isinstance(metric, OneClassMetric):
        return {}
    of = line.of or (spec.score and spec.score.positive) or ""
    return {label: wanted for label in labels if label.lower() == of.strip().lower()}
