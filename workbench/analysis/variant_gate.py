"""The verdict that the gate would give on a variant, found with as few calls as possible."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import polars as pl
from msgspec import structs

from workbench.analysis.variant_runner import ChangedFiles, Unusable
from workbench.analysis.variants import Variant, VariantResult, Variants
from workbench.gate.evidence import Evidence, Side
from workbench.gate.rows import LineResult
from workbench.gate.status import Verdict
from workbench.gate.verdict import Gate
from workbench.systems.source import Job


def variant_verdicts(variants: Variants, changes: Sequence[ChangedFiles], job: Job) -> Iterator[tuple[int, Verdict]]:
    """Yields the index and the verdict of each of the `changes`, in any order."""
    needed, gate, evidence = variants.original.plan.needed, variants.original.result.gate, variants.original.evidence
    remaining = list(range(len(changes)))
    # The failing cases run first. If a line fails even with all other cases still passing, those need not run.
    if failing_lines := _with_only_failing_lines(gate):
        failing = (needed & ~gate.cases["all_ok"]).arg_true()
        for index, result in enumerate(variants.run([Variant(files, failing) for files in changes], job)):
            if result.failure or any(map(_fails_at_best, _gate_with(failing_lines, result).rows)):
                remaining.remove(index)
                yield index, "fail"
    unlabelled = sum(churn.inputs for churn in evidence.churn.values())
    awaiting_churn = {}
    results = variants.run([Variant(changes[index], needed.arg_true()) for index in remaining], job)
    for index, result in zip(remaining, results, strict=True):
        verdict = "fail" if result.failure else _gate_with(structs.replace(evidence, churn={}), result).verdict
        if unlabelled and verdict != "fail":
            awaiting_churn[index] = result
        else:
            yield index, verdict
    # Churn takes the most calls, so it is measured last, and only where it can change the verdict.
    variants.check_allowed(unlabelled * len(awaiting_churn), job)
    for index, result in awaiting_churn.items():
        verdict = "fail"
        with suppress(Unusable):
            verdict = _gate_with(structs.replace(evidence, churn=variants.churn(changes[index], job)), result).verdict
        yield index, verdict


def _gate_with(evidence: Evidence, result: VariantResult) -> Gate:
    """The cases that the variant did not run keep the candidate's outcomes."""
    others = evidence.candidate.outcomes.filter(~pl.col("case").is_in(result.outcomes["case"].implode()))
    merged = pl.concat([others, result.outcomes], how="diagonal_relaxed").sort("case", maintain_order=True)
    return Gate(structs.replace(evidence, candidate=Side(merged, evidence.candidate.threshold)))


def _with_only_failing_lines(gate: Gate) -> Evidence | None:
    """The gate's evidence, cut down to the lines for which `_fails_at_best` is true. None if there are none."""
    evidence, failing = gate.evidence, {row.index for row in gate.rows if _fails_at_best(row)}
    if not failing:
        return None
    # A line with a split of its own also decides which cases some other lines count.
    kept = [at for at, scope in enumerate(evidence.scopes) if at in failing or scope.split is not None]
    lines, scopes = tuple(evidence.lines[at] for at in kept), tuple(evidence.scopes[at] for at in kept)
    return structs.replace(evidence, lines=lines, scopes=scopes, churn={})


def _fails_at_best(row: LineResult) -> bool:
    """Whether the row fails a bound that no change to a passing case's answer could mend."""
    metric = row.metric
    if row.status != "fail" or metric.over not in ("labels", "cases"):
        return False
    if metric.counts_faults:
        return "max" in row.broken
    is_floor = not {"min", "max_drop"}.isdisjoint(row.broken)
    return is_floor and metric.share and metric.higher_is_better and not metric.of_answers
