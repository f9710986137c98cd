"""The Hygiene pane's list: findings under the headings of their kinds, filtered, folded and selected."""

from itertools import chain

import polars as pl
from msgspec import Struct, structs

from workbench.cases.model import Cases
from workbench.editing.audit import Audit
from workbench.hygiene.finding import FINDING_KINDS, Finding, findings_heading
from workbench.hygiene.finding_filter import FindingFilter
from workbench.tui.text import Tone
from workbench.tui.widgets.columns import Cell, Row, Span

DISMISSED = "dismissed"
AGREEMENT = "agreement"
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
        audit = self.audit
        if audit is None:
            return
        groups = structs.replace(audit, findings=self.filter.kept(cases, audit.findings)).by_kind()
        if audit.dismissed and not self.filter:
            groups[DISMISSED] = [
                structs.replace(finding, message=f"{finding.message}: {reason}") for finding, reason in audit.dismissed
            ]
        for kind, findings in groups.items():
            listed = findings[: self._listed(kind, findings)]
            self.lines.append(OutlineLine(kind, findings, is_heading=True))
            self.lines += [OutlineLine(kind, [finding]) for finding in listed]
        if audit.agreement and not self.filter:
            self.lines.append(OutlineLine(AGREEMENT, [], is_heading=True))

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
            left = [finding for finding in self.audit.findings if id(finding) not in gone]
            self.audit = structs.replace(self.audit, findings=left)
        self.selected = {}

    def toggle(self, finding: Finding) -> None:
        if self.selected.pop(finding.id, None) is None:
            self.selected = {key: other for key, other in self.selected.items() if other.kind == finding.kind}
            self.selected[finding.id] = finding

    def row(self, line: OutlineLine) -> Row:
        if not line.is_heading:
            [finding] = line.findings
            if self.selected and finding.id in self.selected:
                return [Cell(f"● {finding.message}", "accent")]
            return [f"  {finding.message}"]
        if line.kind == AGREEMENT and self.audit and self.audit.agreement:
            return Span(f"– {self.audit.agreement.summary}")
        more = " · Enter lists all" if self.has_more(line) else ""
        if line.kind == DISMISSED:
            return Span(f"– Dismissed: {len(line.findings):,}{more}")
        tone: Tone = "bad" if FINDING_KINDS[line.kind].serious else "warn"
        return Span(findings_heading(line.findings) + more, tone)


def finding_cases(findings: list[Finding], cases: Cases) -> pl.Series:
    """The rows of the cases that the findings name, in that order. Else a mask of their labels, or of the holdout."""
    named = chain.from_iterable(finding.cases for finding in findings)
    ids = list(dict.fromkeys(named))
    if ids:
        places = cases.ids.replace_strict(ids, range(len(ids)), default=None)
        return places.arg_sort(nulls_last=True).head(places.count())
    labels = [finding.label for finding in findings if finding.label]
    if labels:
        return cases.kind().having(cases.meta["label"], labels)
    return cases.meta["holdout"]
