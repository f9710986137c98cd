"""The gate of a variant that ran on only some cases. The other cases keep the candidate's outcomes."""

import polars as pl
from msgspec import structs

from workbench.gate.evidence import Evidence, Side
from workbench.gate.rows import LineResult
from workbench.gate.verdict import Gate


def gate_with(evidence: Evidence, outcomes: pl.DataFrame) -> Gate:
    others = evidence.candidate.outcomes.filter(~pl.col("case").is_in(outcomes["case"].implode()))
    merged = pl.concat([others, outcomes], how="diagonal_relaxed").sort("case", maintain_order=True)
    return Gate(structs.replace(evidence, candidate=Side(merged, evidence.candidate.threshold)))


def lines_to_mend(gate: Gate) -> Evidence | None:
    """The gate's evidence, cut down to the lines that only the failing cases can mend. None if no such line fails."""
    evidence, failing = gate.evidence, {row.index for row in gate.rows if fails_at_best(row)}
    if not failing:
        return None
    # A line with a split of its own also decides which cases some other lines count.
    kept = [at for at, scope in enumerate(evidence.scopes) if at in failing or scope.split is not None]
    lines, scopes = tuple(evidence.lines[at] for at in kept), tuple(evidence.scopes[at] for at in kept)
    return structs.replace(evidence, lines=lines, scopes=scopes, churn={})


def fails_at_best(row: LineResult) -> bool:
    """The row fails a bound that no change to a passing case's answer could mend."""
    metric = row.metric
    if row.status != "fail" or metric.over not in ("labels", "cases"):
        return False
    if metric.counts_faults:
        return "max" in row.broken
    is_floor = not {"min", "max_drop"}.isdisjoint(row.broken)
    return is_floor and metric.share and metric.higher_is_better and not metric.of_answers
