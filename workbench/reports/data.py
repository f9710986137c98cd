"""A result as JSON. docs/formats.md describes it."""

from typing import Any

import msgspec

from workbench.base.errors import InputError
from workbench.gate.diff import FLIP_KINDS
from workbench.gate.rows import LineResult
from workbench.release.sealed_totals import Totals
from workbench.reports.review import review_data
from workbench.reports.usage import usage_data
from workbench.result.result import Result, evidence_level

REPORT_FORMAT = 1


def verdict_data(suite: str | None, verdict: str, problems: list[str]) -> dict[str, Any]:
    """The keys that every JSON report has."""
    passed = verdict == "pass"
    return {"format": REPORT_FORMAT, "suite": suite, "verdict": verdict, "passed": passed, "problems": problems}


def error_data(error: InputError, suite: str | None = None) -> dict[str, Any]:
    return verdict_data(suite, error.verdict, [str(error)])


def run_data(suite: str, run: Result | Totals, rows: list[LineResult]) -> dict[str, Any]:
    """The keys that an ordinary run and a sealed run share."""
    candidate = run.provenance.candidate
    baseline = run.provenance.baseline
    return verdict_data(suite, run.verdict, run.problems) | {
        "notes": run.notes,
        "candidate": candidate.name,
        "baseline": baseline and baseline.name,
        "threshold": candidate.threshold,
        "cases": run.counts["gated"],
        "counts": run.counts,
        "warnings": run.warnings,
        "lines": [row_data(row) for row in rows],
        "provenance": msgspec.to_builtins(run.provenance),
    }


def gate_data(result: Result) -> dict[str, Any]:
    diff = {how: result.flipped(how) for how in FLIP_KINDS}
    flips = result.gate.flips_among(result.gate.gated)
    rows = result.gate.changes.with_intervals(result.lines)
    paired_p = flips.p if flips else None
    paired_interval = flips.interval if flips else None
    return run_data(result.suite.name, result, rows) | {
        "split": result.split,
        "evidence": evidence_level(result),
        "unrun": result.unrun,
        "must_pass_failures": result.must_pass_failures,
        "sometimes": result.sometimes,
        "against": review_data(result.review),
        "usage": usage_data(result),
        "diff": diff,
        "other_splits": _other_splits(result),
        "paired_p": paired_p,
        "paired_interval": paired_interval,
        "fitted": fitted_data(result),
        "change": msgspec.to_builtins(result.change),
    }


def fitted_data(result: Result) -> dict[str, Any]:
    """The signs that the candidate was fitted to the holdout."""
    gate = result.gate
    evidence = gate.evidence
    gain = gate.suspect_gain
    # The ids would tell whoever is fitting the holdout which guesses to replace.
    unsupported = {field: len(ids) for field, ids in evidence.unsupported.items()}
    found: dict[str, Any] = {"files": evidence.in_files, "gain": None, "unsupported": unsupported}
    if gain:
        found["gain"] = {
            "holdout": {"baseline": gain.holdout.share_before, "value": gain.holdout.share},
            "dev": {"baseline": gain.dev.share_before, "value": gain.dev.share},
            "p": gain.p,
            "stops": gate.gain_needs_reason,
            "reason": evidence.gain_reason,
        }
    return found


def _other_splits(result: Result) -> dict[str, Any]:
    """The flips outside the gated split. If `run` is less than `cases`, more may be broken than are listed."""
    gate = result.gate
    splits = result.cases.meta["split"]
    found = {}
    for name in splits.filter(~gate.gated).drop_nulls().unique().sort():
        among = splits.eq_missing(name)
        counts = {"cases": among.sum(), "run": (among & gate.cases["asked"]).sum()}
        flipped = {how: gate.ids(among & gate.flips.eq_missing(how)) for how in FLIP_KINDS}
        found[name] = counts | flipped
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
        "change_interval": row.change_interval,
    }
