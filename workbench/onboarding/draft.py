"""The suite that `init` is filling in, and its text as commented TOML."""

from datetime import date

import tomlkit
from msgspec import Struct, field

from workbench.base.words import one_line
from workbench.onboarding.schema import SCHEMA_FILE
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.reading import PLAIN, ReadOptions
from workbench.suite.system import SOURCES

Keys = dict[str, object]
TODAY = "today"
"""A floor that is to be the value that the first run measures. Until then it is written as NEEDS-OWNER."""

_NOTES = {
    "split": "the holdout: the verdict rests on it, and its text is veiled",
    "holdout_share": "of the cases that are labelled from now on",
    "columns": "the file has no header",
    "unsettled": "the gate cannot pass until each of these has a check, or is deleted",
    "input": "all that a system is given",
    "label": "the right answer",
    "also": "further fields that a case needs right to pass",
    "positive": "predicted when score >= threshold",
    "fallback": "an answer scored under the threshold becomes this",
    "interpreter": "the Python that runs it",
    "paid": "the screen reruns a paid system on a key, not on each save",
    "git": "the candidate as it was at this ref",
}
_SYSTEM_NOTES = _NOTES | {"columns": "where the answers are"}
_TOP_ORDER = ("cases", "encoding", "sheet", "columns", "split", "holdout_share", "input", "label", "also")
_BUILT_IN = "# Built in, unless replaced above: every case behind the verdict gets an answer, and must-pass cases pass."
_PURPOSES = {
    "accuracy": "The share of cases with the right label.",
    "micro_f1": "F1 over all entities. One is right if its type and both of its ends are.",
    "failures": "How many cases fail.",
    "recall per label": "Each label's share of its own cases: a good average can hide a neglected one.",
    "recall": "Of the positive cases, the share that it catches.",
    "precision": "Of the cases that it calls positive, the share that are.",
    "pass_rate": "The share of cases with every graded field and every check right.",
}


class SuiteDraft(Struct):
    name: str = "new"
    top: Keys = field(default_factory=dict)
    reading: ReadOptions = PLAIN
    fields: dict[str, Keys] = field(default_factory=dict)
    """What each graded column holds. The entry is empty for one plain label."""
    labels: dict[str, str] = field(default_factory=dict)
    """What each label means."""
    checks: list[Keys] = field(default_factory=list)
    score: Keys = field(default_factory=dict)
    candidate: Keys = field(default_factory=dict)
    baseline: Keys = field(default_factory=dict)
    lines: list[Keys] = field(default_factory=list)
    values: dict[tuple[int, str], str] = field(default_factory=dict)
    """The values that the first run measured, by the line's index and the bound's name."""
    at_threshold: str = ""
    """Names the threshold at which the values were measured, if nobody has chosen one."""

    is_no_worse_than_today: bool = False
    """Whether the first line's bound is the one that `init` proposed."""

    def open_bounds(self) -> list[tuple[int, str]]:
        """The bounds that have no number yet, each as its line's index and its name."""
        found = []
        for at, line in enumerate(self.lines):
            for key, value in line.items():
                if value in (NEEDS_OWNER, TODAY):
                    found.append((at, key))
        return found

    @property
    def kind(self) -> str:
        """The kind of the label's field."""
        field = self.fields.get(str(self.top.get("label")), {})
        return str(field.get("kind", "label"))

    @property
    def has_candidate(self) -> bool:
        return self.candidate.get("python") != NEEDS_OWNER

    @property
    def is_asked(self) -> bool:
        """Whether the candidate is given inputs. Otherwise its answers are read from a file."""
        return any(key in self.candidate for key, kind in SOURCES.items() if kind.asked)

    def text(self) -> str:
        blocks = [
            [f"#:schema ./{SCHEMA_FILE}"],
            ["# Paths are from the folder that holds thresholds/.", *_keys(self._top_keys(), _NOTES)],
            self._fields_block(),
        ]
        for name, meaning in self.labels.items():
            blocks.append([f"[labels.{tomlkit.key(name).as_string()}]", f"means = {toml(meaning)}"])
        if self.score:
            blocks.append(["[score]", *_keys(self.score, _NOTES)])
        blocks += self._candidate_blocks()
        blocks.append(self._baseline_block())
        for check in self.checks:
            blocks.append(["[[check]]", *_keys(check, {})])
        blocks.append(self._preface())
        for at, line in enumerate(self.lines):
            blocks.append(self._line(at, line))
        blocks.append([_BUILT_IN])
        return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"

    def _top_keys(self) -> Keys:
        reading = {"encoding": self.reading.encoding, "sheet": self.reading.sheet, "columns": self.reading.columns}
        given = self.top | {key: value for key, value in reading.items() if value}
        first = {key: given[key] for key in _TOP_ORDER if key in given}
        return first | given

    def _fields_block(self) -> list[str]:
        fields: Keys = {}
        for name, table in self.fields.items():
            if list(table) == ["kind"]:
                fields[name] = table["kind"]
            elif table:
                fields[name] = table
        if not fields:
            return []
        return ["[fields]  # what each graded column holds, if not one label", *_keys(fields, {})]

    def _candidate_blocks(self) -> list[list[str]]:
        own = {key: value for key, value in self.candidate.items() if key != "chat"}
        notes = _SYSTEM_NOTES if self.has_candidate else {"python": 'such as "rules.py:predict"'}
        blocks = [["[candidate]  # the system under change", *_keys(own, notes)]]
        chat = self.candidate.get("chat")
        if isinstance(chat, dict):
            blocks.append(["[candidate.chat]", *_keys(chat, {})])
        return blocks

    def _baseline_block(self) -> list[str]:
        if self.baseline:
            return ["[baseline]  # the system that users have today", *_keys(self.baseline, _SYSTEM_NOTES)]
        return [
            "# To see what a change breaks, name the system that users have today:",
            "# [baseline]",
            '# git = "v1.0"',
        ]

    def _preface(self) -> list[str]:
        preface = []
        if self.open_bounds():
            preface.append(f'# "{NEEDS_OWNER}" is a bound that nobody has chosen, and the gate cannot pass with one.')
            preface.append("# Put a number in its place, or delete it. `report = true` shows a line and gates nothing.")
        if self.values:
            preface.append(f'# "today" is the value on {date.today()}{self.at_threshold}.')
        return preface

    def _line(self, at: int, line: Keys) -> list[str]:
        notes = {key: f"today {value}" for (index, key), value in self.values.items() if index == at}
        block = ["[[line]]", *_keys(as_written(line), notes)]
        purpose = _PURPOSES.get(line_title(line))
        if purpose:
            block.insert(0, f"# {purpose}")
        return block


def one_or_list(names: list[str]) -> str | list[str]:
    """A suite writes a single file or column without a list around it."""
    return names if len(names) > 1 else names[0]


def as_written(line: Keys) -> Keys:
    if line.get("min") == TODAY:
        return line | {"min": NEEDS_OWNER}
    return line


def line_title(line: Keys) -> str:
    return f"{line['metric']} per {line['per']}" if "per" in line else str(line["metric"])


def _keys(keys: Keys, notes: dict[str, str]) -> list[str]:
    """A line of TOML for each key, with its note as a comment."""
    lines = []
    for key, value in keys.items():
        line = f"{tomlkit.key(key).as_string()} = {toml(value, multiline=key == 'unsettled')}"
        if key in notes:
            line += f"  # {one_line(notes[key])}"
        lines.append(line)
    return lines


def toml(value: object, multiline: bool = False) -> str:
    """A value on one line, or a list with a line for each item."""
    holder = tomlkit.array()
    holder.append(value)  # Inside an array, tomlkit writes a table inline.
    item = holder[0].multiline(True) if multiline else holder.item(0)
    return str(item.as_string())
