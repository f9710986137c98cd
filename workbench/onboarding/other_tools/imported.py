"""What was imported from another tool: cases, checks and answers, and a list of what could not be converted.

A converter carries over only what it knows to mean the same here. Everything else is listed as unsettled.
"""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from workbench.base.secrets import masked
from workbench.base.words import column_key, count, one_line, some
from workbench.onboarding.draft import Keys

JsonRow = dict[str, Any]
CheckNames = tuple[str, ...]


class Endpoint(Struct):
    """The model that the tool asked."""

    chat: Keys
    template: str
    """The message that it sent."""
    inputs: list[str]
    unsettled: list[str]
    """The ways in which our requests may differ from the tool's."""
    remarks: list[str]


class ImportedWork:
    def __init__(self, tool: str) -> None:
        self.tool = tool
        self.cases: list[JsonRow] = []
        self.inputs: list[str] = []
        self.settings: Keys = {}
        """Further keys of the suite."""
        self.fields: dict[str, Keys] = {}
        self.all_must_pass = False
        """Whether the tool fails a run in which one case fails."""
        self.answers: list[JsonRow] = []
        self.answered_by = ""
        self.verdicts: dict[tuple[int, CheckNames], bool] = {}
        """Whether the tool itself passed an answer, by the answer's index and the checks that stand for its test."""
        self.endpoint: Endpoint | None = None
        self.why_no_endpoint = ""
        self.remarks: list[str] = []
        self._checks: dict[str, Keys] = {}
        self._unsettled: dict[str, dict[str, None]] = {}

    def require(
        self, case: JsonRow, name: str, kind: str, template: str, values: Sequence[str], negate: bool = False
    ) -> CheckNames:
        """Requires each of the values, which replace `{}` in the template. Negated, it forbids each of them.

        All cases share one check, which reads their values from a column.
        """
        if kind == "regex" and not all(map(_fits_a_cell, values)):
            names: CheckNames = ()
            for value in values:
                names += self.require_fixed(case, name, kind, _pattern(template, [value]), negate)
            return names
        column = f"check_{column_key(name)}"
        self._checks[column] = _check(name, kind, template.replace("{}", f"{{{column}}}"), negate)
        case[column] = [*case.get(column, []), *values]
        return (name,)

    def require_any(self, case: JsonRow, name: str, kind: str, template: str, values: Sequence[str]) -> CheckNames:
        """Requires any one of the values."""
        column = f"check_{column_key(name)}"
        if kind == "regex" and (column in case or not all(map(_fits_a_cell, values))):
            return self.require_fixed(case, name, kind, _pattern(template, values))
        self.fields[column] = {"kind": "any"}
        return self.require(case, name, kind, template, values)

    def require_fixed(self, case: JsonRow, name: str, kind: str, value: object, negate: bool = False) -> CheckNames:
        """Adds a separate check for a value that no column can hold, such as a pattern. A column marks its cases."""
        if isinstance(value, str):
            value = value.replace("{", "{{").replace("}", "}}")
        name = f"{name} {len(self._checks) + 1}"
        column = self._column_of_check(kind, value, negate) or f"check_{column_key(name)}"
        self._checks.setdefault(column, _check(name, kind, value, negate))
        case[column] = True
        return (str(self._checks[column]["name"]),)

    def _column_of_check(self, kind: str, value: object, negate: bool) -> str | None:
        """The column of an earlier check that requires the same, if there is one."""
        for column, check in self._checks.items():
            is_negated = "negate" in check
            if check.get(kind) == value and is_negated == negate:
                return column
        return None

    def note_verdict(self, checks: CheckNames, passed: bool) -> None:
        """The tool's verdict on the latest answer. Several of its tests may have become one check."""
        key = len(self.answers) - 1, checks
        self.verdicts[key] = self.verdicts.get(key, True) and passed

    def leave_open(self, what: str, case: JsonRow | None = None) -> None:
        """Notes a requirement that could not be converted. The gate cannot pass while the suite lists one."""
        ids = self._unsettled.setdefault(one_line(masked(what), 200), {})
        if case:
            ids[case["id"]] = None

    def unsettled(self) -> list[str]:
        entries = []
        for what, ids in self._unsettled.items():
            if ids:
                entries.append(f"{what} ({count(len(ids), 'case')}: {some(list(ids), 5)})")
            else:
                entries.append(what)
        return entries

    def checks(self) -> list[Keys]:
        """Every case needs a check, so a case with none gets one that requires a non-empty answer."""
        for case in self.cases:
            if not self._checks.keys() & case.keys():
                self.require_fixed(case, "not empty", "regex", r"\S")
        checks = []
        for column, check in self._checks.items():
            if all(column in case for case in self.cases):
                checks.append(check)
            else:
                checks.append(check | {"where": f"{column} is not null"})
        return checks


def _check(name: str, kind: str, value: object, negate: bool) -> Keys:
    check: Keys = {"name": name, kind: value}
    if negate:
        check["negate"] = True
    return check


def _fits_a_cell(value: str) -> bool:
    """A check ignores the spaces around a cell's value, and the reader changes its line ends."""
    return value == value.strip() and "\r" not in value


def _pattern(template: str, values: Sequence[str]) -> str:
    return template.replace("{}", "(?:" + "|".join(map(re.escape, values)) + ")")
