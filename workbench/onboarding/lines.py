"""The lines of a new suite. A bound is the user's, or else says: no worse than today."""

import math
import re
from functools import partial
from operator import itemgetter

import msgspec

from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.gate.metrics import OneClassMetric, metric_named
from workbench.gate.rows import LineResult
from workbench.gate.scopes import bound_range
from workbench.gate.verdict import Gate, stricter_evidence
from workbench.onboarding.draft import TODAY, Keys, line_title
from workbench.onboarding.interview import Interview
from workbench.onboarding.prompts import DECLINED, answer_to, optional
from workbench.onboarding.scores import parse_bound
from workbench.suite.line import BOUNDS
from workbench.suite.load import load_suite
from workbench.suite.overrides import Overrides

_LOWEST_FLOOR = 0.01


def adopt_flat(interview: Interview) -> str | None:
    """Copies the lines and the baseline of a flat thresholds.json into the draft. Returns the name of its holdout."""
    project = interview.project
    given = interview.options.adopt
    if given is None:
        given = _offer_flat_thresholds(interview)
    if given in (None, DECLINED):
        return None
    # A flat file names no cases or candidate, and does not load without them.
    blanks = Overrides(cases="-", candidate="-")
    spec = load_suite(project.root / project.from_root(given), blanks, project.root).spec
    interview.draft.lines = list(msgspec.to_builtins(spec.line))
    interview.draft.baseline = msgspec.to_builtins(spec.baseline) or {}
    return spec.split


def _offer_flat_thresholds(interview: Interview) -> str | None:
    """The path of the project's thresholds.json, if there is one and the user wants its bounds."""
    found = interview.project.flat_thresholds()
    if not found:
        return None
    path = interview.project.from_here(found)
    if not interview.terminal.interactive:
        interview.remarks.append(f"The bounds in {found} were not used. --adopt {path} takes them.")
        return None
    if interview.terminal.confirm(f"Take the bounds from {found}?", True):
        return path
    return None


def proposed_lines(interview: Interview, adopted: list[Keys]) -> list[Keys]:
    usual = _usual_lines(interview)
    lines: list[Keys]
    if interview.fixtures:
        lines = [{"metric": "failures", "max": 0}]
    elif adopted:
        lines = [dict(line) for line in adopted]
    elif interview.draft.baseline:
        lines = [line | {"max_drop": 0} for line in usual]
    else:
        lines = [line | {"min": TODAY} for line in usual]
    for text in interview.options.bounds or ():
        _add_bound(interview, lines, text)
    if interview.where:
        return [line | {"where": interview.where} for line in lines]
    return lines


def _usual_lines(interview: Interview) -> list[Keys]:
    """The metrics that suit this kind of task, with no bounds yet."""
    draft = interview.draft
    accuracy: Keys = {"metric": "accuracy"}
    recall_per_label: Keys = {"metric": "recall", "per": "label"}
    lines: list[Keys]
    if "positive" in draft.score:
        lines = [{"metric": "recall"}, {"metric": "precision"}]
    elif draft.checks:
        lines = [{"metric": "pass_rate"}]
    elif draft.kind in ("tags", "entities"):
        lines = [{"metric": "micro_f1"}, accuracy, recall_per_label]
    elif _labels_are_free_text(interview):
        lines = [accuracy]
    else:
        lines = [accuracy, recall_per_label]
    if draft.top.get("also"):
        lines.append({"metric": "pass_rate"})
    return lines


def _labels_are_free_text(interview: Interview) -> bool:
    """Labels that do not repeat are free text, so recall per label would mean nothing."""
    draft = interview.draft
    if not interview.parts or draft.kind not in ("label", "any"):
        return False
    return not interview.columns.named(str(draft.top["label"])).repeats


def _add_bound(interview: Interview, lines: list[Keys], text: str) -> None:
    """Puts a `--bound` in the first line of its metric, or in a new line."""
    found = re.fullmatch(rf"(.+)\.({'|'.join(BOUNDS)})\s*=(.+)", text.strip().lower())
    if not found:
        raise InputError(f"Write a bound as METRIC.KEY=VALUE, such as accuracy.min=0.8. Keys: {', '.join(BOUNDS)}.")
    metric, key, value = found.groups()
    line = next((line for line in lines if line["metric"] == metric), None)
    if line is None:
        line = {"metric": metric}
        if isinstance(metric_named(metric), OneClassMetric) and "positive" not in interview.draft.score:
            line["per"] = "label"
        lines.append(line)
    read = optional(partial(_in_range, metric, key))
    _set(line, key, read(value.strip()))


def _in_range(name: str, key: str, text: str) -> float | str:
    if key == "min" and text.lower() == TODAY:
        return TODAY
    value = parse_bound(text)
    low, high = bound_range(metric_named(name), key)
    if not isinstance(value, str) and not low <= value <= high:
        raise InputError(f"`{key}` of {name} lies between {low:g} and {high:g}. For a percentage, add %.")
    return value


def _set(line: Keys, key: str, value: float | str | None) -> None:
    """Sets or removes a bound. A line that is left with none is only reported."""
    line.pop("report", None)
    if value is None:
        line.pop(key, None)
    else:
        line[key] = value
    if not line.keys() & BOUNDS:
        line["report"] = True


def current_values(lines: list[Keys], rows: list[LineResult]) -> dict[tuple[int, str], str]:
    """For each bound, the value that it would be compared with. For a line with groups, that is the worst group's."""
    found = {}
    for at, line in enumerate(lines):
        values = []
        drops = []
        for row in rows:
            if row.index != at or row.together:
                continue
            if row.value is not None:
                values.append((row.value, row))
            if row.baseline is not None and row.paired is not None:
                drops.append((row.baseline - row.paired, row))
        today = {}
        if values:
            today["min"] = _value_words(*min(values, key=itemgetter(0)))
            today["report"] = today["min"]
            today["max"] = _value_words(*max(values, key=itemgetter(0)))
        if drops:
            drop, row = max(drops, key=itemgetter(0))
            today["max_drop"] = _move_words(drop, row, "drop", "rise")
            drop, row = min(drops, key=itemgetter(0))
            today["max_rise"] = _move_words(-drop, row, "rise", "drop")
        for key, words in today.items():
            if key in line:
                found[at, key] = words
    return found


def _value_words(value: float, row: LineResult) -> str:
    return row.figure(value) + _worst_group(row)


def _move_words(size: float, row: LineResult, move: str, opposite: str) -> str:
    """`size` is how far the value has made the `move` that the bound limits."""
    if size == 0:
        return "no change"
    if size < 0:
        return f"a {opposite} of {row.figure(-size)}"
    return f"a {move} of {row.figure(size)}{_worst_group(row)}"


def _worst_group(row: LineResult) -> str:
    return f" (worst: {one_line(row.group, 18)})" if row.group else ""


def ask_floor(interview: Interview) -> None:
    """No score is shown before this, since a floor chosen with the score in view tends to be one that it meets."""
    terminal = interview.terminal
    line = interview.draft.lines[0]
    if not terminal.interactive or line.get("min") != TODAY or terminal.left <= 0:
        return
    terminal.say("")
    question = f"Lowest {line_title(line)} that may ship (such as 0.8, or as good as {TODAY})"
    read = optional(partial(_in_range, str(line["metric"]), "min"))
    _set(line, "min", answer_to(terminal, question, "--bound", None, TODAY, read))


def settle_bounds(interview: Interview, gate: Gate) -> None:
    """Makes the proposed lines hold for today's system, and fail for a worse one."""
    draft = interview.draft
    first = draft.lines[0]
    draft.is_no_worse_than_today = first.get("min", TODAY) == TODAY and "report" not in first
    rows = list(gate.rows)
    for _, stricter in stricter_evidence(gate.evidence):
        rows += Gate(stricter).rows  # A pass must also hold without leaked cases, and the like.
    for at, line in enumerate(draft.lines):
        own_rows = [row for row in rows if row.index == at]
        _settle_line(interview, line, own_rows)
        if at == 0 and _cannot_fail(line, own_rows):
            _set(line, "min", _LOWEST_FLOOR)
            draft.is_no_worse_than_today = False
            interview.remarks.append(f"No system is worse than one that scores 0, so the floor is {_LOWEST_FLOOR}.")


def _settle_line(interview: Interview, line: Keys, rows: list[LineResult]) -> None:
    values = [row.value for row in rows if not row.together]
    measured = [value for value in values if value is not None]
    if "per" in line and len(measured) < len(values):
        line["min_cases"] = 1
        interview.remarks.append(f"Some labels have no gated case, so {line_title(line)} skips them.")
    if line.get("min") == TODAY:
        thousandths = round(min(measured, default=0) * 1000, 6)
        floor = math.floor(thousandths) / 1000
        # A floor of 0 could never fail, so such a line is only reported.
        _set(line, "min", floor or None)


def _cannot_fail(line: Keys, rows: list[LineResult]) -> bool:
    """Whether the line has no floor, and every system scores 0 on it."""
    has_no_floor = "min" not in line and (line.get("max_drop") == 0 or "report" in line)
    scores = [row.value for row in rows] + [row.baseline for row in rows]
    best = max((score for score in scores if score is not None), default=None)
    return has_no_floor and best == 0
