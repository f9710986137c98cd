"""The Hygiene pane's list: findings under the headings of their kinds, filtered, folded and selected."""

import polars as pl
from msgspec import Struct, structs

from workbench.cases.model import Cases
from workbench.editing.audit import Audit
from workbench.hygiene.finding import FINDING_KINDS, Finding, findings_heading
from workbench.hygiene.finding_filter import FindingFilter
from workbench.tui.widgets.columns import Cell, Row, Span

DISMISSED, AGREEMENT = "dismissed", "agreement"
"""Headings that are no kind of finding."""
_FOLDED = 4


class OutlineLine(Struct, frozen=True):
    kind: str
    findings: list[Finding]
    is_heading: bool = False


class Outline:
    def __init__(self) -> None:
        self.audit: Audit | None = None
        self.filter = FindingFilter()
        self.lines: list[OutlineLine] = []
        self.unfolded: set[str] = set()
        self.selected: dict[str, Finding] = {}
        """By id. They are of one kind, since each kind has its own fix."""

    def arrange(self, cases: Cases) -> None:
        self.lines = []
        if (audit := self.audit) is None:
            return
        groups = structs.replace(audit, findings=self.filter.kept(cases, audit.findings)).by_kind()
        if audit.dismissed and not self.filter:
            groups[DISMISSED] = [structs.replace(it, message=f"{it.message}: {why}") for it, why in audit.dismissed]
        for kind, found in groups.items():
            self.lines += [
                OutlineLine(kind, found, True),
                *(OutlineLine(kind, [it]) for it in found[: self._listed(kind, found)]),
            ]
        if audit.agreement and not self.filter:
            self.lines.append(OutlineLine(AGREEMENT, [], True))

    def _listed(self, kind: str, found: list[Finding]) -> int:
        if kind in self.unfolded or self.filter:
            return len(found)
        return 0 if kind == DISMISSED else _FOLDED

    def has_more(self, heading: OutlineLine) -> bool:
        return self._listed(heading.kind, heading.findings) < len(heading.findings)

    def remove(self, findings: list[Finding]) -> None:
        """Removes findings that were just dealt with, so that no key acts on them before the next audit."""
        if self.audit:
            gone = set(map(id, findings))
            self.audit = structs.replace(self.audit, findings=[it for it in self.audit.findings if id(it) not in gone])
        self.selected = {}

    def toggle(self, finding: Finding) -> None:
        if self.selected.pop(finding.id, None) is None:
            self.selected = {key: it for key, it in self.selected.items() if it.kind == finding.kind}
            self.selected[finding.id] = finding

    def row(self, line: OutlineLine) -> Row:
        if not line.is_heading:
            [finding] = line.findings
            chosen = self.selected and finding.id in self.selected
            return [Cell(f"● {finding.message}", "accent") if chosen else f"  {finding.message}"]
        if line.kind == AGREEMENT and self.audit and self.audit.agreement:
            return Span(f"– {self.audit.agreement.summary}")
        more = " · Enter lists all" if self.has_more(line) else ""
        if line.kind == DISMISSED:
            return Span(f"– Dismissed: {len(line.findings):,}{more}")
        return Span(findings_heading(line.findings) + more, "bad" if FINDING_KINDS[line.kind].serious else "warn")


def finding_cases(findings: list[Finding], cases: Cases) -> pl.Series:
    """The rows of the cases that the findings name, in that order. Else a mask of their labels, or of the holdout."""
    if ids := list(dict.fromkeys(id for finding in findings for id in finding.cases)):
        places = cases.ids.replace_strict(ids, range(len(ids)), default=None)
        return places.arg_sort(nulls_last=True).head(places.count())
    labels = [finding.label for finding in findings if finding.label]
    return cases.kind().having(cases.meta["label"], labels) if labels else cases.meta["holdout"]
