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
        found = re.fullmatch(r"(\d{1,3})%?(?:[-–](\d{1,3})%?)?", self.alike.replace(" ", "") or "0")
        if not found or not int(found[1]) <= int(found[2] or 100) <= 100:
            raise InputError("Give the likeness as a minimum percentage, such as 90, or as a range, such as 80-90.")
        return int(found[1]), int(found[2] or 100)

    def kept(self, cases: Cases, findings: Sequence[Finding]) -> list[Finding]:
        low, high = self._range()
        if self.alike:
            findings = [it for it in findings if it.likeness is not None and low <= round(100 * it.likeness) <= high]
        if self.label:
            if not (labels := [label for label in cases.labels() if fold(label) == fold(self.label)]):
                raise InputError(f"No case has the label {self.label!r}.{suggest(self.label, cases.labels())}")
            ids = set(cases.ids.filter(cases.kind().having(cases.meta["label"], labels)))
            findings = [it for it in findings if it.label in labels or not ids.isdisjoint(it.cases)]
        return list(findings)
