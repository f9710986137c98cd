"""What a reviewer asks next: how far a line is from holding."""

from math import ceil

import polars as pl
from polars import col

from workbench.gate.bounds import TOLERANCE, wilson, z_of
from workbench.gate.rows import LineResult
from workbench.gate.tally import Tally
from workbench.gate.verdict import Gate
from workbench.grading import columns

_MOST_GROUPS = 50


def flips_needed(gate: Gate, row: LineResult) -> int | None:
    """How many failing cases must be put right for a failing row to hold. None where that would not do it."""
    metric = row.metric
    if row.status != "fail" or row.margin is None or row.value is None:
        return None
    if metric.over not in ("labels", "cases"):
        return None
    if row.together:
        return _to_close_gap(gate, row)
    helped_by_fixes = {"min", "max_drop"} if metric.higher_is_better else {"max", "max_rise"}
    if not set(row.broken) <= helped_by_fixes or metric.counts_size:
        return None
    shortfall = -row.margin - TOLERANCE
    if metric.count:
        return ceil(shortfall)
    if metric.over == "cases" and not metric.share:
        return None
    if metric.share and not metric.of_answers and not row.line.confidence:
        return _cases_to_fix(gate, row, ceil(shortfall * row.n))
    return _by_trial(gate, row)


def _cases_to_fix(gate: Gate, row: LineResult, faults: int) -> int | None:
    """The fewest cases that together have this many faults. A case has a fault for each wrong attempt or entity."""
    _, faults_by_case = gate.case_weights(row)
    if faults > faults_by_case.sum():
        return None
    worst_first = faults_by_case.filter(faults_by_case > 0).sort(descending=True)
    too_few = int((worst_first.cum_sum() < faults).sum())
    return too_few + 1


def _to_close_gap(gate: Gate, row: LineResult) -> int | None:
    """The fixes that bring every group near enough to the best one."""
    max_gap = row.line.max_gap
    if not row.metric.share or row.metric.of_answers or not isinstance(max_gap, float):
        return None
    # A case with several labels is in several groups, and would be counted in each.
    if not gate.measures.candidate.for_line(row.index).kind.single:
        return None
    sign = 1 if row.metric.higher_is_better else -1

    def merit(group: LineResult) -> float:
        return (group.value or 0) * sign

    of_line = [other for other in gate.rows if other.index == row.index]
    groups = [other for other in of_line if not other.together and other.status != "skipped"]
    floor = max(map(merit, groups)) - max_gap
    behind = [group for group in groups if merit(group) < floor]
    faults = [ceil((floor - merit(group) - TOLERANCE) * group.n) for group in behind]
    if gate.evidence.attempts == 1:
        return sum(faults)
    if len(behind) > _MOST_GROUPS:
        return None
    total = 0
    for group, its_faults in zip(behind, faults, strict=True):
        if its_faults:
            total += _cases_to_fix(gate, group, its_faults) or 0
    return total


def _by_trial(gate: Gate, row: LineResult) -> int | None:
    """Puts the row's failing cases right one by one, as steps, and finds the first step at which it holds."""
    values = _fixed_one_by_one(gate, row).measure(row.index, gate.measures.inside[row.index])
    keys = gate.evidence.scopes[row.index].keys
    if "slice" in keys:
        values = values.filter(col("slice") == row.slice)
    if "label" in keys:
        values = values.filter(col("label") == row.label)

    sign = 1 if row.metric.higher_is_better else -1
    bounds_hold = []
    for key in row.broken:
        figure = _figure_for(row, key)
        gained = sign * (figure - figure.first())
        bounds_hold.append(gained + (row.slack[key] or 0) >= -TOLERANCE)
    holding = values.sort("step").filter(pl.all_horizontal(bounds_hold))
    first_step: int | None = holding.select(col("step").first()).collect(engine="in-memory").item()
    return first_step


def _figure_for(row: LineResult, key: str) -> pl.Expr:
    """The figure that must move for a bound to hold."""
    if not row.line.confidence or key not in ("min", "max"):
        return col("value")
    low, high = wilson(col("value"), col("n") / row.per_group, z_of(row.line.confidence))
    return low if key == "min" else high


def _fixed_one_by_one(gate: Gate, row: LineResult) -> Tally:
    """The candidate's attempts, where each step puts one more of the row's failing cases right, the worst first."""
    _, faults_by_case = gate.case_weights(row)
    tally = gate.measures.candidate.for_line(row.index)
    attempts = tally.attempts
    # A case with no fault is never fixed, and has the turn 0.
    turn_by_case = faults_by_case.rank("ordinal", descending=True).set(faults_by_case == 0, 0)
    turn = turn_by_case.gather(attempts["case"])
    before = attempts.with_columns(step=pl.lit(0, pl.UInt32), until=pl.when(turn > 0).then(turn))
    failing = before.filter(turn > 0)
    all_right = {name: pl.lit(True) for name in ("right", "ok", *columns.graded(attempts.columns))}
    after = failing.with_columns(
        step="until",
        until=pl.lit(None, pl.UInt32),
        predicted=tally.kind.ideal(failing["label"]),
        unrun=False,
        **all_right,
    )
    return Tally(gate.evidence, pl.concat([before, after]), field=gate.evidence.field_of(row.index))
