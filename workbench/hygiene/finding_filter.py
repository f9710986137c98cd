"""Filters findings by label, or by how alike their cases are."""

import re
from collections.abc import Sequence

from msgspec import Struct

from workbench.base.errors import InputError, suggest
from workbench.cases.model import Cases
from workbench.cases.spelling import fold
from workbench.hygiene.finding import Finding


class FindingFilter(Struct, frozen=True):
    label: str = ""
    alike: str = ""
    """A minimum percentage, such as `90`, or a range, such as `80-90`."""

    def __bool__(self) -> bool:
        return bool(self.label or self.alike)

    @property
    def words(self) -> str:
        low, high = self._range()
        alike = f"{low}–{high}% alike" if self.alike else ""
        return " · ".join(filter(None, (self.label, alike)))

    def _range(self) -> tuple[int, int]:
        typed = self.alike.replace(" ", "") or "0"
        found = re.fullmatch(r"(\d{1,3})%?(?:[-–](\d{1,3})%?)?", typed)
        if found:
            low = int(found[1])
            high = int(found[2] or 100)
            if low <= high <= 100:
                return low, high
        raise InputError("Give the likeness as a minimum percentage, such as 90, or as a range, such as 80-90.")

    def kept(self, cases: Cases, findings: Sequence[Finding]) -> list[Finding]:
        if self.alike:
            findings = self._as_alike(findings)
        if self.label:
            findings = self._about_label(cases, findings)
        return list(findings)

    def _as_alike(self, findings: Sequence[Finding]) -> list[Finding]:
        low, high = self._range()
        kept = []
        for finding in findings:
            if finding.likeness is not None and low <= round(100 * finding.likeness) <= high:
                kept.append(finding)
        return kept

    def _about_label(self, cases: Cases, findings: Sequence[Finding]) -> list[Finding]:
        labels = [label for label in cases.labels() if fold(label) == fold(self.label)]
        if not labels:
            raise InputError(f"No case has the label {self.label!r}.{suggest(self.label, cases.labels())}")
        has_label = cases.kind().having(cases.meta["label"], labels)
        ids = set(cases.ids.filter(has_label))
        return [finding for finding in findings if finding.label in labels or not ids.isdisjoint(finding.cases)]
