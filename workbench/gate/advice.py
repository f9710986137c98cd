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
    wanting = {"min", "max_drop"} if metric.higher_is_better else {"max", "max_rise"}
    if row.status != "fail" or row.margin is None or row.value is None or metric.over not in ("labels", "cases"):
        return None
    if row.together:
        return _to_close_gap(gate, row)
    if not set(row.broken) <= wanting or metric.counts_size:
        return None
    if metric.count:
        return ceil(-row.margin - TOLERANCE)
    if metric.over == "cases" and not metric.share:
        return None
    if metric.share and not metric.of_answers and not row.line.confidence:
        return _cases_to_fix(gate, row, ceil((-row.margin - TOLERANCE) * row.n))
    return _by_trial(gate, row)


def _cases_to_fix(gate: Gate, row: LineResult, faults: int) -> int | None:
    """The fewest cases that together have this many faults. A case has a fault for each wrong attempt or entity."""
    against = gate.case_weights(row)[1]
    fixed = against.filter(against > 0).sort(descending=True).cum_sum()
    return int((fixed < faults).sum()) + 1 if faults <= against.sum() else None


def _to_close_gap(gate: Gate, row: LineResult) -> int | None:
    if not row.metric.share or row.metric.of_answers or not isinstance(row.line.max_gap, float):
        return None
    # A case with several labels is in several groups, and would be counted in each.
    if not gate.measures.candidate.for_line(row.index).kind.single:
        return None
    groups = [it for it in gate.rows if it.index == row.index and not it.together and it.status != "skipped"]
    good = [((other.value or 0) * (1 if row.metric.higher_is_better else -1), other) for other in groups]
    floor = max(value for value, _ in good) - row.line.max_gap
    lacking = [(other, ceil((floor - value - TOLERANCE) * other.n)) for value, other in good if value < floor]
    if gate.evidence.attempts == 1:
        return sum(faults for _, faults in lacking)
    if len(lacking) > _MOST_GROUPS:
        return None
    return sum(_cases_to_fix(gate, other, faults) or 0 for other, faults in lacking if faults)


def _by_trial(gate: Gate, row: LineResult) -> int | None:
    """Puts the row's failing cases right one by one, as steps, and finds the first step at which it holds."""
    against, tally = gate.case_weights(row)[1], gate.measures.candidate.for_line(row.index)
    attempts = tally.attempts
    turn = (against.rank("ordinal", descending=True).set(against == 0, 0)).gather(attempts["case"])
    before = attempts.with_columns(step=pl.lit(0, pl.UInt32), until=pl.when(turn > 0).then(turn))
    right = {name: pl.lit(True) for name in ("right", "ok", *columns.graded(attempts.columns))}
    after = before.filter(turn > 0)
    after = after.with_columns(
        step="until", until=pl.lit(None, pl.UInt32), predicted=tally.kind.ideal(after["label"]), unrun=False, **right
    )
    steps = Tally(gate.evidence, pl.concat([before, after]), field=gate.evidence.field_of(row.index))
    values = steps.measure(row.index, gate.measures.inside[row.index])
    for key in gate.evidence.scopes[row.index].keys:
        values = values.filter(col(key) == getattr(row, key))
    sign = 1 if row.metric.higher_is_better else -1
    reach = {key: col("value") for key in row.broken}
    if row.line.confidence:
        ends = wilson(col("value"), col("n") / row.per_group, z_of(row.line.confidence))
        reach |= {key: end for key, end in zip(("min", "max"), ends, strict=True) if key in reach}
    holds = pl.all_horizontal(
        sign * (figure - figure.first()) + (row.slack[key] or 0) >= -TOLERANCE for key, figure in reach.items()
    )
    found: int | None = values.sort("step").filter(holds).select(col("step").first()).collect(engine="in-memory").item()
    return found
