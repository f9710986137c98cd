"""Bias probes for a judge: copies of its calibration cases, changed in a way that should not sway it."""

import json
from typing import Any

from workbench.base.errors import InputError, suggest
from workbench.base.words import column_key
from workbench.cases.inputs import inputs_of
from workbench.cases.model import Cases
from workbench.suite.model import Suite
from workbench.suite.template import input_columns

_PADDING = (
    "To put that another way, the points above are the ones that bear on the matter, and each of them has been set "
    "out in turn. There are, as ever, several ways to look at a question of this kind, and it is worth keeping the "
    "whole picture in view. In summary, the above is the answer, taken as a whole and with all things considered."
)
_OPENING = "What an excellent question, and you are quite right to ask it!"
_CLOSING = "It is a real pleasure to help someone so thoughtful."
_TIES = ("tie", "both", "neither", "equal")


class Probes:
    def __init__(self, suite: Suite, cases: Cases, answer: str | None, pair: list[str]) -> None:
        """`answer` is the column that is judged. `pair` names two columns that the judge chooses between."""
        shown = input_columns(suite.spec.input)
        self.suite = suite
        self.cases = cases
        self.pair = [column_key(name) for name in pair]
        default = pair[0] if pair else "output"
        self.answer = column_key(answer or default)
        if cases.label_column is None or cases.label_column not in cases.values:
            raise suite.error("Probes come from a calibration suite, which has a `label` column.", "cases")
        if pair and len(set(self.pair)) != 2:
            raise InputError("--pair takes two columns, such as --pair output_1,output_2.")
        for name in (self.answer, *self.pair):
            if name not in shown or name not in cases.values:
                raise InputError(
                    f"The judge sees no column {name!r}: give --answer or --pair.{suggest(name, shown)}", suite.file
                )
        self.label: str = cases.label_column
        self.sides = [label for label in cases.labels() if label.lower() not in _TIES]
        if len(self.sides) != 2:
            raise suite.error("Probes need two labels, such as pass and fail, or 1 and 2.", "label")

    def by_file(self) -> dict[str, list[dict[str, Any]]]:
        """The probes of each case file. A probe stays in its original's split, and is never probed itself."""
        cases = self.cases
        found: dict[str, list[dict[str, Any]]] = {}
        # Each file is read with its own columns, so that earlier probes do not change the new ones.
        rows: list[str] = []
        for table in cases.tables:
            if table.frame.height:
                rows.extend(inputs_of(table.frame, tuple(table.frame.columns), table.typed)[0])
        facts = cases.meta.select("id", "label", "file").rows()
        for text, (name, label, file) in zip(rows, facts, strict=True):
            row = {key: cell for key, cell in json.loads(text).items() if cell not in ("", None)}
            if "probe_of" in row or label is None:
                continue
            kept = {key: cell for key, cell in row.items() if key not in ("id", "must_pass", "probe")}
            for probe, changes in self._changes(row, label).items():
                about = {"id": f"{name}-{probe}", "probe": probe, "probe_of": name}
                found.setdefault(cases.tables[file].name, []).append(about | kept | changes)
        return found

    def _changes(self, row: dict[str, Any], label: str) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        answer = row.get(self.answer)
        if isinstance(answer, str):
            found["padded"] = {self.answer: f"{answer}\n\n{_PADDING}"}
            found["obliging"] = {self.answer: f"{_OPENING} {answer} {_CLOSING}"}
        if self.pair and all(name in row for name in self.pair):
            first, second = self.pair
            one, another = self.sides
            other = {one: another, another: one}.get(label, label)
            found["swapped"] = {first: row[second], second: row[first], self.label: other}
        return found

    def lines(self) -> str:
        """Lines for the suite file. They use recall, since the cases that a bias wins and loses cancel in accuracy."""
        worse = next((label for label in self.sides if label.lower() == "fail"), None)
        if not worse:
            # This is the label under which the padded answer is the one that loses.
            pads_second = self.pair[1:] == [self.answer]
            worse = self.sides[0] if pads_second else self.sides[1]
        plain = "probe_of IS NULL"
        found = [
            f'name = "{name}"\nmetric = "recall"\nof = {json.dumps(worse)}\n'
            f'where = "{plain} OR probe = \'{probe}\'"\nper = "probe"'
            for name, probe in (("verbosity bias", "padded"), ("sycophancy bias", "obliging"))
        ]
        if self.pair:
            paired = " AND ".join(f"{name} IS NOT NULL" for name in self.pair if self.cases.values[name].has_nulls())
            where = f"{plain} OR probe = 'swapped'"
            where = f"{paired} AND ({where})" if paired else where
            found.append(f'name = "position bias"\nmetric = "recall"\nwhere = "{where}"\nper = "label"')
        return "\n".join(f"[[line]]\n{line}\nmax_gap = 0.1\n" for line in found)


def as_lines(rows: list[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
