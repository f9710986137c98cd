"""A result as JSON. docs/formats.md describes it."""

from typing import Any

import msgspec

from workbench.base.errors import InputError
from workbench.gate.diff import FLIP_KINDS, paired_p
from workbench.gate.rows import LineResult
from workbench.release.write_ledger import evidence_level
from workbench.reports.review import review_data
from workbench.reports.usage import usage_data
from workbench.result.result import Result

REPORT_FORMAT = 1


def gate_data(result: Result) -> dict[str, Any]:
    diff = {how: result.flipped(how) for how in FLIP_KINDS}
    compared = result.gate.baseline_cases is not None
    return {
        "format": REPORT_FORMAT,
        "suite": result.suite.name,
        "verdict": result.verdict,
        "passed": result.passed,
        "notes": result.notes,
        "candidate": result.candidate,
        "baseline": result.baseline,
        "split": result.split,
        "evidence": evidence_level(result),
        "threshold": result.provenance.candidate.threshold,
        "cases": result.counts["gated"],
        "counts": result.counts,
        "unrun": result.unrun,
        "must_pass_failures": result.must_pass_failures,
        "sometimes": result.sometimes,
        "against": review_data(result.review),
        "problems": result.problems,
        "warnings": result.warnings,
        "lines": [row_data(row) for row in result.lines],
        "usage": usage_data(result),
        "diff": diff,
        "other_splits": _other_splits(result),
        "paired_p": paired_p(len(diff["fixed"]), len(diff["broken"])) if compared else None,
        "change": msgspec.to_builtins(result.change),
        "provenance": msgspec.to_builtins(result.provenance),
    }


def _other_splits(result: Result) -> dict[str, Any]:
    """Where `run` is less than `cases`, more may be broken than are listed."""
    gate, splits, found = result.gate, result.cases.meta["split"], {}
    for name in splits.filter(~gate.gated).drop_nulls().unique().sort():
        among = splits.eq_missing(name)
        counts = {"cases": among.sum(), "run": (among & gate.cases["asked"]).sum()}
        found[name] = counts | {how: gate.ids(among & gate.flips.eq_missing(how)) for how in FLIP_KINDS}
    return found


def row_data(row: LineResult) -> dict[str, Any]:
    def figure(value: float | None) -> float | None:
        return int(value) if value is not None and row.metric.count else value

    return {
        "name": row.line.name or row.line.metric,
        "metric": row.line.metric,
        "group": row.group,
        "value": figure(row.value),
        "baseline": figure(row.baseline),
        "status": row.status,
        "title": row.title,
        "bounds": row.bounds,
        "margin": row.margin,
        "n": row.n,
        "interval": row.interval,
    }


def error_data(error: InputError, suite: str | None = None) -> dict[str, Any]:
    return {
        "format": REPORT_FORMAT,
        "suite": suite,
        "verdict": error.verdict,
        "passed": False,
        "problems": [str(error)],
    }
