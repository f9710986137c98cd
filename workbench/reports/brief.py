"""What a report says of one suite, whether it gave a result, sealed totals or an error, or is gone."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct, field

from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.gate.rows import LineResult
from workbench.release.entries import fingerprints
from workbench.reports import headline
from workbench.reports.data import FORMAT, error_data, gate_data, row_data
from workbench.reports.layout import paint, table
from workbench.reports.review import review_data, review_lines
from workbench.reports.text import gate_text
from workbench.reports.trial import trial_text
from workbench.result.result import Provenance, Result
from workbench.result.review import Review

if TYPE_CHECKING:
    from workbench.release.totals import Totals


class Brief(Struct, frozen=True):
    suite: str | None
    verdict: str
    problems: list[str]
    facts: list[str]
    notes: list[str] = field(default_factory=list)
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

    def as_data(self) -> dict[str, Any]:
        return gate_data(self.result) if self.result else self.data

    def as_text(self) -> str:
        if self.result:
            return trial_text(self.result) if self.result.trial_of else gate_text(self.result)
        heading = headline.verdict_line(self.verdict, self.notes, self.facts)
        rows = [(row.status if row.status != "pass" else None, headline.row_cells(row)) for row in self.rows]
        blocks = [
            [heading, *(f"  {one_line(text)}" for text in self.problems[:10])],
            review_lines(self.review),
            table(headline.ROW_HEADER, rows, right=(1, 4, 5)) if rows else [],
            [f"  {one_line(text)}" for text in self.summary]
            + [paint(f"  ! {one_line(text)}", "warn") for text in self.warnings],
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block)


def of_result(result: Result) -> Brief:
    meaning = headline.meaning(result.provenance) * result.passed
    summary = [meaning, headline.counts(result), headline.comparison(result)]
    return Brief(
        *(result.suite.name, result.verdict, result.problems, headline.facts(result), result.notes),
        *(result.gate.worst_first, [*filter(None, summary), headline.evidence(result)], result.warnings),
        *(result.provenance, result.review, result),
    )


def of_error(error: InputError, suite: str | None) -> Brief:
    return Brief(suite, error.verdict, [str(error)], [suite or "workbench gate"], data=error_data(error, suite))


def of_removal(review: Review) -> Brief:
    verdict, notes = "fail" if review.problems else "pass", ["suite removed"]
    data = {"format": FORMAT, "suite": review.suite, "verdict": verdict, "passed": not review.problems}
    data |= {"notes": notes, "problems": review.problems, "lines": [], "against": review_data(review)}
    return Brief(review.suite, verdict, review.problems, [review.suite], notes, review=review, data=data)


def of_totals(totals: Totals) -> Brief:
    made, counts = totals.provenance, totals.counts
    data = {"format": FORMAT, "suite": totals.suite, "verdict": totals.verdict, "passed": totals.verdict == "pass"}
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
    summary = [
        *([headline.meaning(made)] if totals.verdict == "pass" else []),
        headline.tally(counts),
        headline.EVIDENCE[totals.evidence],
        f"Sealed set {made.cases[:7]} is held by {totals.custodian}. This use is in the ledger: commit it.",
    ]
    facts = [totals.suite, headline.systems(made), f"{counts['gated']:,} sealed"]
    return Brief(
        *(totals.suite, totals.verdict, totals.problems, facts, totals.notes, totals.rows, summary, totals.warnings),
        provenance=made,
        data=data,
    )
