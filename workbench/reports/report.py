"""A `Report` is what `gate` has to say about one suite. Every format is written from a list of reports."""

from typing import Any

from msgspec import Struct, field

from workbench.base.errors import InputError
from workbench.base.words import some
from workbench.gate.rows import LineResult
from workbench.release.sealed_totals import Totals
from workbench.reports import headline
from workbench.reports.causes import analysed_cause, merged_problems, plain_cause
from workbench.reports.data import error_data, gate_data, run_data, verdict_data
from workbench.reports.review import review_data
from workbench.result.result import Provenance, Result, fingerprints
from workbench.result.review import Review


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
    """None for an error, a sealed run or a removed suite, whose reports list no cases."""
    data: dict[str, Any] = field(default_factory=dict)
    """The JSON report, if there is no `result` to make it from."""

    @property
    def fingerprints(self) -> dict[str, str]:
        return fingerprints(self.provenance) if self.provenance else {}

    def causes(self, most: int) -> list[str]:
        """The reasons for the verdict. The first is the likeliest cause of the others."""
        causes = merged_problems(self.problems, self.rows)
        plain = plain_cause(self.result, self.review) if self.result else None
        if plain:
            causes.insert(self._unexplained_changes, plain)
        if not causes:
            return [headline.meaning(self.provenance)] if self.provenance else []
        if len(causes) <= most:
            return causes
        return [*causes[:most], f"and {len(causes) - most:,} more"]

    @property
    def _unexplained_changes(self) -> int:
        """How many causes are changes to the gate. They come first, since they fail any candidate."""
        return len(self.review.problems) if self.review else 0

    @property
    def analysed_cause(self) -> str | None:
        """What the analysis adds to `causes`, once it has run."""
        return analysed_cause(self.result) if self.result else None

    def all_causes(self, most: int) -> list[str]:
        """`causes` with the analysed one in its place, for a report that is written after the analysis."""
        causes = self.causes(most)
        analysed = self.analysed_cause
        if self.result is None or analysed is None:
            return causes
        ahead = self._unexplained_changes
        if plain_cause(self.result, self.review):
            ahead += 1
        return [*causes[:ahead], analysed, *causes[ahead:]]

    def as_data(self) -> dict[str, Any]:
        if self.result is None:
            return self.data
        return gate_data(self.result) | {"causes": self.all_causes(10)}


def result_report(result: Result) -> Report:
    summary = []
    if result.sometimes:
        summary.append(f"Pass only sometimes: {some(result.sometimes)}.")
    gated = result.counts["gated"]
    others = result.counts["planned"] - gated
    which = f" ({gated:,} {result.split} and {others:,} of other splits)" if others else ""
    summary.append(f"For the verdict{which}: {headline.counts(result)}. {headline.evidence(result)}")
    return Report(
        suite=result.suite.name,
        verdict=result.verdict,
        problems=result.problems,
        facts=headline.facts(result),
        notes=result.notes,
        split=result.split,
        rows=result.gate.worst_first,
        summary=summary,
        warnings=result.warnings,
        provenance=result.provenance,
        review=result.review,
        result=result,
    )


def error_report(error: InputError, suite: str | None) -> Report:
    return Report(
        suite=suite,
        verdict=error.verdict,
        problems=[str(error)],
        facts=[suite or "workbench gate"],
        data=error_data(error, suite),
    )


def removal_report(review: Review) -> Report:
    """For a suite that the merge-base has and this branch does not."""
    verdict = "fail" if review.problems else "pass"
    notes = ["suite removed"]
    data = verdict_data(review.suite, verdict, review.problems)
    data |= {"notes": notes, "lines": [], "against": review_data(review)}
    return Report(
        suite=review.suite,
        verdict=verdict,
        problems=review.problems,
        facts=[review.suite],
        notes=notes,
        review=review,
        data=data,
    )


def sealed_report(totals: Totals) -> Report:
    provenance = totals.provenance
    sealed = {"split": "sealed", "evidence": totals.evidence, "custodian": totals.custodian}
    return Report(
        suite=totals.suite,
        verdict=totals.verdict,
        problems=totals.problems,
        facts=[totals.suite, headline.systems(provenance), f"{totals.counts['gated']:,} sealed"],
        notes=totals.notes,
        rows=totals.rows,
        summary=[
            f"For the verdict: {headline.counts(totals)}. {headline.EVIDENCE[totals.evidence]}",
            f"Sealed set {provenance.cases[:7]} is held by {totals.custodian}. This use is in the ledger: commit it.",
        ],
        warnings=totals.warnings,
        provenance=provenance,
        data=run_data(totals.suite, totals, totals.rows) | sealed,
    )
