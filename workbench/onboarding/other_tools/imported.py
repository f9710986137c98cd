"""What was imported from another tool: cases, checks and answers, and a list of what could not be converted."""

import re
from collections.abc import Sequence
from typing import Any

from workbench.base.secrets import masked
from workbench.base.words import column_key, count, one_line, some
from workbench.onboarding.draft import Keys

JsonRow = dict[str, Any]


class ImportedWork:
    def __init__(self, tool: str) -> None:
        self.tool = tool
        self.cases: list[JsonRow] = []
        self.inputs: list[str] = []
        self.settings: Keys = {}
        """Further keys of the suite."""
        self.answers: list[JsonRow] = []
        self.answered_by = ""
        self.chat: Keys = {}
        """The endpoint that the tool asked. `template` is the message that it sent."""
        self.template = ""
        self.remarks: list[str] = []
        self._checks: dict[str, Keys] = {}
        self._unsettled: dict[str, list[str]] = {}

    def require(
        self, case: JsonRow, name: str, kind: str, template: str, values: Sequence[str], negate: bool = False
    ) -> None:
        """Adds one check that all cases share. It reads each case's values from a column, which replaces `{}`."""
        column = f"check_{column_key(name)}"
        self._checks[column] = _check(name, kind, template.replace("{}", f"{{{column}}}"), negate)
        if kind == "equals" and not negate:
            case[column] = values[0]
        else:
            case[column] = [*case.get(column, []), *values]

    def require_fixed(self, case: JsonRow, name: str, kind: str, value: object, negate: bool = False) -> None:
        """Adds a separate check for a value that no column can hold, such as a pattern. A column marks its cases."""
        if isinstance(value, str):
            value = value.replace("{", "{{").replace("}", "}}")
        same = (key for key, it in self._checks.items() if (it.get(kind), "negate" in it) == (value, negate))
        name = f"{name} {len(self._checks) + 1}"
        column = next(same, f"check_{column_key(name)}")
        self._checks.setdefault(column, _check(name, kind, value, negate))
        case[column] = True

    def require_any(self, case: JsonRow, name: str, pattern: str, values: Sequence[str], negate: bool = False) -> None:
        """Adds a check that matches any one of the values. They replace `{}` in the pattern."""
        either = "(?:" + "|".join(map(re.escape, values)) + ")"
        self.require_fixed(case, name, "regex", pattern.replace("{}", either), negate)

    def leave_open(self, what: str, case: JsonRow | None = None) -> None:
        """Notes a requirement that could not be converted. The gate cannot pass while the suite lists one."""
        ids = self._unsettled.setdefault(one_line(masked(what), 200), [])
        if case and case["id"] not in ids:
            ids.append(case["id"])

    def unsettled(self) -> list[str]:
        return [
            f"{what} ({count(len(ids), 'case')}: {some(ids, 5)})" if ids else what
            for what, ids in self._unsettled.items()
        ]

    def checks(self) -> list[Keys]:
        """Every case needs a check, so a case with none gets one that requires a non-empty answer."""
        for case in self.cases:
            if not self._checks.keys() & case.keys():
                self.require_fixed(case, "not empty", "regex", r"\S")
        return [
            check if all(column in case for case in self.cases) else check | {"where": f"{column} is not null"}
            for column, check in self._checks.items()
        ]


def _check(name: str, kind: str, value: object, negate: bool) -> Keys:
    return {"name": name, kind: value} | ({"negate": True} if negate else {})
