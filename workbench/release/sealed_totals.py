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
    rows, unnamed = [], dict[tuple[int, str], LineResult]()
    for row in result.gate.changes.with_intervals(result.gate.worst_first):
        # These two fields are sentences that may name cases.
        row = structs.replace(row, doubt=None, obstacle=None)
        if row.group is None or _may_name(row, result.suite.spec):
            rows.append(row)
        else:
            blank = dict.fromkeys(("slice", "label", "value", "baseline", "paired", "margin", "interval"))
            blank["change_interval"] = None
            unnamed[row.index, row.status] = structs.replace(row, group="(unnamed)", n=0, slack={}, **blank)
    rows = sorted([*rows, *unnamed.values()], key=lambda row: RANK[row.status])
    problems = [
        f"{row.title} {row.why or 'does not hold' if row.status == 'fail' else 'cannot be judged'}"
        for row in rows
        if row.blocks
    ]
    if not problems and not result.passed:
        problems = ["the run cannot be judged: the gate without --sealed may say why"]
    provenance = result.provenance
    systems = {
        role: structs.replace(system, files={})
        for role, system in (("candidate", provenance.candidate), ("baseline", provenance.baseline))
        if system
    }
    if unnamed:
        warnings.append(f"Groups of fewer than {SMALLEST_GROUP} cases, or by input, are judged but not named.")
    evidence = "sample data" if result.suite.spec.sample else "sealed"
    return Totals(
        suite=result.suite.name,
        verdict=result.verdict,
        problems=problems,
        rows=rows,
        counts=result.counts,
        provenance=structs.replace(provenance, **systems),
        custodian=custodian,
        evidence=evidence,
        notes=result.notes,
        warnings=warnings,
    )


def _may_name(row: LineResult, spec: Spec) -> bool:
    # Most metrics count every attempt.
    cases = row.n if row.metric.over == "cases" else row.n // spec.attempts
    quotes_input = isinstance(spec.input, str) and set(map(column_key, row.line.slices)) & set(
        input_columns(spec.input)
    )
    return cases >= SMALLEST_GROUP and not quotes_input
