"""The suite that is taking shape, and its commented text."""

import tomlkit
from msgspec import Struct, field

from workbench.base.words import one_line
from workbench.onboarding.schema import FILE as SCHEMA
from workbench.suite.base import NEEDS_OWNER

Keys = dict[str, object]

_NOTES = {
    "split": "the holdout: the verdict rests on it, and its text is veiled",
    "input": "all that a system is given",
    "label": "the right answer",
    "also": "further fields that a case needs right to pass",
    "positive": "predicted when score >= threshold",
    "fallback": "an answer scored under the threshold becomes this",
    "columns": "where the answers are",
    "interpreter": "the Python that runs it",
    "paid": "the screen reruns it on a key, not on each save",
    "git": "the candidate as it was at this ref",
}
_PURPOSES = {
    "accuracy": "The share of cases with the right label.",
    "recall per label": "Each label's share of its own cases: a good average can hide a neglected one.",
    "recall": "Of the positive cases, the share that it catches.",
    "precision": "Of the cases that it calls positive, the share that are.",
    "pass_rate": "The share of cases with the label and every `also` field right.",
}


class SuiteDraft(Struct):
    name: str = "new"
    top: Keys = field(default_factory=dict)
    score: Keys = field(default_factory=dict)
    candidate: Keys = field(default_factory=dict)
    baseline: Keys = field(default_factory=dict)
    lines: list[Keys] = field(default_factory=list)
    today: dict[tuple[int, str], str] = field(default_factory=dict)
    """What was measured, by the line's index and the bound."""
    measured: str = ""
    """When, and on what."""

    def open_bounds(self) -> list[tuple[int, str]]:
        return [(at, key) for at, line in enumerate(self.lines) for key in line if line[key] == NEEDS_OWNER]

    def text(self) -> str:
        top: Keys = {key: self.top[key] for key in ("cases", "split", "input", "label", "also") if key in self.top}
        blocks = [
            [f"#:schema ./{SCHEMA}"],
            ["# Paths are from the folder that holds thresholds/.", *_keys(top, _NOTES)],
        ]
        if self.score:
            blocks.append(["[score]", *_keys(self.score, _NOTES)])
        blocks.append(["[candidate]  # the system under change", *_keys(self.candidate, _NOTES)])
        if self.baseline:
            blocks.append(["[baseline]  # the system that users have today", *_keys(self.baseline, _NOTES)])
        else:
            blocks.append(["# To see what a change breaks, name the system that users have today:", "# [baseline]"])
            blocks[-1].append('# git = "v1.0"')
        preface = []
        if self.open_bounds():
            preface.append(f'# "{NEEDS_OWNER}" is a bound that nobody has chosen, and the gate cannot pass with one.')
            preface.append("# Put a number in its place, or delete it. `report = true` shows a line and gates nothing.")
        if self.today:
            preface.append(f'# "today" is {one_line(self.measured)}: a fact, not a recommendation.')
        blocks += [preface] * bool(preface)
        for at, line in enumerate(self.lines):
            notes = {key: f"today {value}" for (index, key), value in self.today.items() if index == at}
            purpose = _PURPOSES.get(title(line))
            blocks.append([*[f"# {purpose}"] * bool(purpose), "[[line]]", *_keys(line, notes)])
        blocks.append(
            ["# Built in, unless replaced above: every case gets an answer, and every must-pass case passes."]
        )
        return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def title(line: Keys) -> str:
    return f"{line['metric']} per {line['per']}" if "per" in line else str(line["metric"])


def _keys(keys: Keys, notes: dict[str, str]) -> list[str]:
    written = {key: f"{key} = {toml(value)}" for key, value in keys.items()}
    return [f"{text}  # {one_line(notes[key])}" if key in notes else text for key, text in written.items()]


def toml(value: object) -> str:
    """A value on one line."""
    line = tomlkit.array()
    line.append(value)  # Inside an array, tomlkit writes a table inline.
    return line.as_string()[1:-1]
