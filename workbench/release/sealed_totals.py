"""Reduces a sealed run's result to totals, so that no report can reveal a single case."""

from msgspec import Struct, structs

from workbench.base.words import column_key
from workbench.gate.rows import LineResult
from workbench.gate.status import RANK
from workbench.result.result import Provenance, Result
from workbench.suite.model import Spec
from workbench.suite.template import input_columns

SMALLEST_GROUP = 5
"""A smaller group's name or value could reveal single cases."""


class Totals(Struct, frozen=True):
    suite: str
    verdict: str
    problems: list[str]
    rows: list[LineResult]
    counts: dict[str, int]
    provenance: Provenance
    custodian: str
    evidence: str
    notes: list[str]
    warnings: list[str]


def totals_of(result: Result, custodian: str, warnings: list[str]) -> Totals:
    rows = []
    unnamed: dict[tuple[int, str], LineResult] = {}
    """One row for each line and status stands for all the groups that may not be named."""
    for row in result.gate.changes.with_intervals(result.gate.worst_first):
        # These two fields are sentences that may name cases.
        row = structs.replace(row, doubt=None, obstacle=None)
        if row.group is None or _may_name(row, result.suite.spec):
            rows.append(row)
        else:
            unnamed[row.index, row.status] = _without_group(row)
    rows += unnamed.values()
    rows.sort(key=lambda row: RANK[row.status])
    problems = [_problem(row) for row in rows if row.blocks]
    if not problems and not result.passed:
        problems = ["the run cannot be judged: the gate without --sealed may say why"]
    if unnamed:
        warnings.append(f"Groups of fewer than {SMALLEST_GROUP} cases, or by input, are judged but not named.")
    evidence = "sample data" if result.suite.spec.sample else "sealed"
    return Totals(
        suite=result.suite.name,
        verdict=result.verdict,
        problems=problems,
        rows=rows,
        counts=result.counts,
        provenance=_without_file_names(result.provenance),
        custodian=custodian,
        evidence=evidence,
        notes=result.notes,
        warnings=warnings,
    )


def _without_group(row: LineResult) -> LineResult:
    """The row's status, with nothing that tells which group it is about or how that group did."""
    return structs.replace(
        row,
        group="(unnamed)",
        n=0,
        slack={},
        slice=None,
        label=None,
        value=None,
        baseline=None,
        paired=None,
        margin=None,
        interval=None,
        change_interval=None,
    )


def _problem(row: LineResult) -> str:
    if row.status != "fail":
        return f"{row.title} cannot be judged"
    return f"{row.title} {row.why or 'does not hold'}"


def _without_file_names(provenance: Provenance) -> Provenance:
    candidate = structs.replace(provenance.candidate, files={})
    baseline = provenance.baseline
    if baseline:
        baseline = structs.replace(baseline, files={})
    return structs.replace(provenance, candidate=candidate, baseline=baseline)


def _may_name(row: LineResult, spec: Spec) -> bool:
    # Most metrics count every attempt.
    cases = row.n if row.metric.over == "cases" else row.n // spec.attempts
    if cases < SMALLEST_GROUP:
        return False
    if not isinstance(spec.input, str):
        return True
    # The name of a group that is sliced by an input column would quote the input.
    sliced_by = {column_key(name) for name in row.line.slices}
    return sliced_by.isdisjoint(input_columns(spec.input))
