"""The verdict that the gate would give on a variant, found with as few calls as possible."""

from collections.abc import Iterator, Sequence

import polars as pl
from msgspec import structs

from workbench.analysis.variant_grading import VariantResult
from workbench.analysis.variant_runner import ChangedFiles, Unusable
from workbench.analysis.variants import Variant, Variants
from workbench.gate.evidence import Evidence, Side
from workbench.gate.rows import LineResult
from workbench.gate.status import Verdict
from workbench.gate.verdict import Gate
from workbench.systems.job import Job


def variant_verdicts(variants: Variants, changes: Sequence[ChangedFiles], job: Job) -> Iterator[tuple[int, Verdict]]:
    """Yields the index and the verdict of each of the `changes`, in any order."""
    evidence = variants.original.evidence
    remaining = list(range(len(changes)))
    for index in _sure_to_fail(variants, changes, job):
        remaining.remove(index)
        yield index, "fail"

    needed = variants.original.plan.needed.arg_true()
    results = variants.run([Variant(changes[index], needed) for index in remaining], job)
    not_failing: dict[int, Gate] = {}
    for index, result in zip(remaining, results, strict=True):
        gate = _gate_with(structs.replace(evidence, churn={}), result)
        if gate is None or gate.verdict == "fail":
            yield index, "fail"
        else:
            not_failing[index] = gate

    # A gain on the holdout is compared with the gain on dev, so dev must have the variant's answers too.
    dev = _other_dev_cases(variants)
    if not dev.is_empty():
        indexes = list(not_failing)
        results = variants.run([Variant(changes[index], dev) for index in indexes], job)
        for index, result in zip(indexes, results, strict=True):
            gate = _gate_with(not_failing.pop(index).evidence, result)
            if gate is None:
                yield index, "fail"
            else:
                not_failing[index] = gate

    unlabelled = sum(churn.inputs for churn in evidence.churn.values())
    if not unlabelled:
        for index, gate in not_failing.items():
            yield index, gate.verdict
        return
    # Churn takes the most calls, so it is measured last, and only where it can change the verdict.
    variants.check_allowed(unlabelled * len(not_failing), job)
    for index, gate in not_failing.items():
        try:
            churn = variants.churn(changes[index], job)
        except Unusable:
            yield index, "fail"
        else:
            yield index, Gate(structs.replace(gate.evidence, churn=churn)).verdict


def _sure_to_fail(variants: Variants, changes: Sequence[ChangedFiles], job: Job) -> Iterator[int]:
    """Runs only the failing cases. If a line fails even with all other cases still passing, those need not run."""
    gate = variants.original.result.gate
    failing_lines = _with_only_failing_lines(gate)
    if failing_lines is None:
        return
    failing = (variants.original.plan.needed & ~gate.cases["all_ok"]).arg_true()
    results = variants.run([Variant(files, failing) for files in changes], job)
    for index, result in enumerate(results):
        at_best = _gate_with(failing_lines, result)
        if at_best is None or any(_fails_at_best(row) for row in at_best.rows):
            yield index


def _other_dev_cases(variants: Variants) -> pl.Series:
    """The rows that no line counts, but that the gate compared with the holdout."""
    run = variants.original
    if run.evidence.baseline is None or "dev" not in run.evidence.cases:
        return pl.Series(dtype=pl.UInt32)
    answered_dev = run.evidence.cases["dev"] & run.result.gate.cases["present"]
    return (answered_dev & ~run.plan.needed).arg_true()


def _gate_with(evidence: Evidence, result: VariantResult) -> Gate | None:
    """The cases that the variant did not run keep their outcomes. None if the variant gave no answers."""
    if result.failure:
        return None
    was_run = pl.col("case").is_in(result.outcomes["case"].implode())
    others = evidence.candidate.outcomes.filter(~was_run)
    merged = pl.concat([others, result.outcomes], how="diagonal_relaxed").sort("case", maintain_order=True)
    return Gate(structs.replace(evidence, candidate=Side(merged, evidence.candidate.threshold)))


def _with_only_failing_lines(gate: Gate) -> Evidence | None:
    """The gate's evidence, cut down to the lines for which `_fails_at_best` is true. None if there are none."""
    evidence = gate.evidence
    failing = {row.index for row in gate.rows if _fails_at_best(row)}
    if not failing:
        return None
    # A line with a split of its own also decides which cases some other lines count.
    kept = [at for at, scope in enumerate(evidence.scopes) if at in failing or scope.split is not None]
    lines = tuple(evidence.lines[at] for at in kept)
    scopes = tuple(evidence.scopes[at] for at in kept)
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
