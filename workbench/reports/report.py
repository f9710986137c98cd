"""What there is to report of one suite, whether it gave a result, sealed totals or an error, or is gone."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct, field

from workbench.base.errors import InputError
from workbench.base.words import some
from workbench.gate.rows import LineResult
from workbench.release.write_ledger import fingerprints
from workbench.reports import headline
from workbench.reports.data import REPORT_FORMAT, error_data, gate_data, row_data
from workbench.reports.review import review_data
from workbench.result.result import Provenance, Result
from workbench.result.review import Review

if TYPE_CHECKING:
    from workbench.release.sealed_totals import Totals


class Report(Struct, frozen=True, kw_only=True):
    suite: str | None
    verdict: str
    problems: list[str]
    facts: list[str]
    """What follows the verdict: the suite, the systems and the cases."""
    notes: list[str] = field(default_factory=list)
    split: str | None = None
    rows: list[LineResult] = field(default_factory=list)
    """Worst first."""
    summary: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    provenance: Provenance | None = None
    review: Review | None = None
    result: Result | None = None
    """Only this has cases."""
    data: dict[str, Any] = field(default_factory=dict)
    """The JSON report, where there is no result."""

    @property
    def marks(self) -> dict[str, str]:
        return fingerprints(self.provenance) if self.provenance else {}

    def causes(self, most: int) -> list[str]:
        """Why it has its verdict. The first is the likeliest cause of the others."""
        if not self.problems:
            return [headline.meaning(self.provenance)] if self.provenance else []
        more = len(self.problems) - most
        return [*self.problems[:most], f"and {more:,} more"] if more > 0 else self.problems

    def as_data(self) -> dict[str, Any]:
        return gate_data(self.result) if self.result else self.data


def of_result(result: Result) -> Report:
    sometimes = [f"Pass only sometimes: {some(result.sometimes)}."] if result.sometimes else []
    beside = result.counts["planned"] - result.counts["gated"]
    which = f" ({result.counts['gated']:,} {result.split} and {beside:,} of other splits)" if beside else ""
    return Report(
        suite=result.suite.name,
        verdict=result.verdict,
        problems=result.problems,
        facts=headline.facts(result),
        notes=result.notes,
        split=result.split,
        rows=result.gate.worst_first,
        summary=[*sometimes, f"For the verdict{which}: {headline.counts(result)}. {headline.evidence(result)}"],
        warnings=result.warnings,
        provenance=result.provenance,
        review=result.review,
        result=result,
    )


def of_error(error: InputError, suite: str | None) -> Report:
    facts, data = [suite or "workbench gate"], error_data(error, suite)
    return Report(suite=suite, verdict=error.verdict, problems=[str(error)], facts=facts, data=data)


def of_removal(review: Review) -> Report:
    name, problems = review.suite, review.problems
    verdict, notes = "fail" if problems else "pass", ["suite removed"]
    data = {"format": REPORT_FORMAT, "suite": name, "verdict": verdict, "passed": not problems}
    data |= {"notes": notes, "problems": problems, "lines": [], "against": review_data(review)}
    return Report(suite=name, verdict=verdict, problems=problems, facts=[name], notes=notes, review=review, data=data)


def of_totals(totals: Totals) -> Report:
    made, counts = totals.provenance, totals.counts
    data = {
        "format": REPORT_FORMAT,
        "suite": totals.suite,
        "verdict": totals.verdict,
        "passed": totals.verdict == "pass",
    }
    data |= {
        name: getattr(totals, name) for name in ("notes", "evidence", "custodian", "counts", "problems", "warnings")
    }
    data |= {
        "candidate": made.candidate.name,
        "baseline": made.baseline and made.baseline.name,
        "split": "sealed",
        "threshold": made.candidate.threshold,
        "cases": counts["gated"],
        "lines": [row_data(row) for row in totals.rows],
        "provenance": msgspec.to_builtins(made),
    }
    return Report(
        suite=totals.suite,
        verdict=totals.verdict,
        problems=totals.problems,
        facts=[totals.suite, headline.systems(made), f"{counts['gated']:,} sealed"],
        notes=totals.notes,
        rows=totals.rows,
        summary=[
            f"For the verdict: {headline.tally(counts)}. {headline.EVIDENCE[totals.evidence]}",
            f"Sealed set {made.cases[:7]} is held by {totals.custodian}. This use is in the ledger: commit it.",
        ],
        warnings=totals.warnings,
        provenance=made,
        data=data,
    )
