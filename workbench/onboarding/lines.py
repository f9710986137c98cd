"""The lines of a new suite. A bound is the user's, or else says: no worse than today."""

import math
import re
from functools import partial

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

_MOVES = {"max_drop": ("drop", "rise"), "max_rise": ("rise", "drop")}
_LOWEST_FLOOR = 0.01


def adopt_flat(interview: Interview) -> str | None:
    """Copies the lines and the baseline of a flat thresholds.json into the draft. Returns the name of its holdout."""
    project, given = interview.project, interview.options.adopt
    if given is None and (found := project.flat_thresholds()):
        if not interview.terminal.interactive:
            interview.remarks.append(
                f"The bounds in {found} were not used. --adopt {project.from_here(found)} takes them."
            )
        elif interview.terminal.confirm(f"Take the bounds from {found}?", True):
            given = project.from_here(found)
    if given in (None, DECLINED):
        return None
    # A flat file names no cases or candidate, and does not load without them.
    blanks = Overrides(cases="-", candidate="-")
    spec = load_suite(project.root / project.from_root(given), blanks, project.root).spec
    interview.draft.lines = list(msgspec.to_builtins(spec.line))
    interview.draft.baseline = msgspec.to_builtins(spec.baseline) or {}
    return spec.split


def proposed_lines(interview: Interview, adopted: list[Keys]) -> list[Keys]:
    draft = interview.draft
    usual: list[Keys] = [{"metric": "accuracy"}, {"metric": "recall", "per": "label"}]
    if draft.checks:
        usual = [{"metric": "pass_rate"}]
    elif draft.kind in ("tags", "entities"):
        usual.insert(0, {"metric": "micro_f1"})
    elif (
        interview.parts
        and draft.kind in ("label", "any")
        and not interview.columns.named(str(draft.top["label"])).repeats
    ):
        usual.pop()  # Labels that do not repeat are free text, so recall per label would mean nothing.
    if "positive" in draft.score:
        usual = [{"metric": "recall"}, {"metric": "precision"}]
    if draft.top.get("also"):
        usual.append({"metric": "pass_rate"})
    no_worse: Keys = {"max_drop": 0} if draft.baseline else {"min": TODAY}
    lines = [dict(line) for line in adopted] or [line | no_worse for line in usual]
    if interview.fixtures:
        lines = [{"metric": "failures", "max": 0}]
    for text in interview.options.bounds or ():
        found = re.fullmatch(rf"(.+)\.({'|'.join(BOUNDS)})\s*=(.+)", text.strip().lower())
        if not found:
            raise InputError(f"Write a bound as METRIC.KEY=VALUE, such as accuracy.min=0.8. Keys: {', '.join(BOUNDS)}.")
        line = next((line for line in lines if line["metric"] == found[1]), None)
        if line is None:
            by_label = isinstance(metric_named(found[1]), OneClassMetric) and "positive" not in draft.score
            line = {"metric": found[1]} | ({"per": "label"} if by_label else {})
            lines.append(line)
        _set(line, found[2], optional(partial(_in_range, found[1], found[2]))(found[3].strip()))
    return [line | {"where": interview.where} for line in lines] if interview.where else lines


def _in_range(name: str, key: str, text: str) -> float | str:
    if key == "min" and text.lower() == TODAY:
        return TODAY
    value, (low, high) = parse_bound(text), bound_range(metric_named(name), key)
    if not isinstance(value, str) and not low <= value <= high:
        raise InputError(f"`{key}` of {name} lies between {low:g} and {high:g}. For a percentage, add %.")
    return value


def _set(line: Keys, key: str, value: float | str | None) -> None:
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
        mine = [row for row in rows if row.index == at and not row.together]
        values = [(row.value, row) for row in mine if row.value is not None]
        drops = [
            (row.baseline - row.paired, row) for row in mine if row.baseline is not None and row.paired is not None
        ]
        measures = {
            "min": (min, values),
            "report": (min, values),
            "max": (max, values),
            "max_drop": (max, drops),
            "max_rise": (max, [(-drop, row) for drop, row in drops]),
        }
        for key, (worst, pairs) in measures.items():
            if key in line and pairs:
                value, row = worst(pairs, key=lambda pair: pair[0])
                figure = row.figure(value)
                if key in _MOVES:
                    figure = f"a {_MOVES[key][value < 0]} of {row.figure(abs(value))}" if value else "no change"
                named = row.group and (value > 0 or key not in _MOVES)
                found[at, key] = figure + (f" (worst: {one_line(row.group or '', 18)})" if named else "")
    return found


def ask_floor(interview: Interview) -> None:
    """No score is shown before this, since a floor chosen with the score in view tends to be one that it meets."""
    terminal, line = interview.terminal, interview.draft.lines[0]
    if not terminal.interactive or line.get("min") != TODAY or terminal.left <= 0:
        return
    terminal.say("")
    question = f"Lowest {line_title(line)} that may ship (such as 0.8, or as good as {TODAY})"
    read = optional(partial(_in_range, str(line["metric"]), "min"))
    _set(line, "min", answer_to(terminal, question, "--bound", None, TODAY, read))


def settle_bounds(interview: Interview, gate: Gate) -> None:
    """Makes the proposed lines hold for today's system, and fail for a worse one."""
    draft, evidence = interview.draft, gate.evidence
    rows, first = list(gate.rows), draft.lines[0]
    draft.is_no_worse_than_today = first.get("min", TODAY) == TODAY and "report" not in first
    for _, stricter in stricter_evidence(evidence):
        rows += Gate(stricter).rows  # A pass must also hold without leaked cases, and the like.
    for at, line in enumerate(draft.lines):
        values = [row.value for row in rows if row.index == at and not row.together]
        measured = [value for value in values if value is not None]
        if "per" in line and len(measured) < len(values):
            line["min_cases"] = 1
            interview.remarks.append(f"Some labels have no gated case, so {line_title(line)} skips them.")
        if line.get("min") == TODAY:
            # A floor of 0 could never fail, so such a line is only reported.
            _set(line, "min", math.floor(round(min(measured, default=0) * 1000, 6)) / 1000 or None)
        scores = [score for row in rows if row.index == at for score in (row.value, row.baseline) if score is not None]
        has_no_floor = "min" not in line and (line.get("max_drop") == 0 or "report" in line)
        if at == 0 and has_no_floor and scores and max(scores) == 0:
            _set(line, "min", _LOWEST_FLOOR)
            draft.is_no_worse_than_today = False
            interview.remarks.append(f"No system is worse than one that scores 0, so the floor is {_LOWEST_FLOOR}.")
