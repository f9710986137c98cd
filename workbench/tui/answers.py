"""The details of a free-text answer: its checks, its output against the baseline's, and both traces."""

import re
from itertools import zip_longest

from rich.cells import chop_cells
from textual.content import Content

from workbench.base.words import count, one_line, printable
from workbench.grading.traces import calls_in
from workbench.reports.usage import case_usage
from workbench.result.case_table import Answer, CaseView, GradedField
from workbench.systems.worker.adapters import VERDICTS
from workbench.tui.text import STYLES, fit

_MOST_CHARACTERS = 6000
_MOST_STEPS = 60
GOOD = STYLES["good"]
BAD = STYLES["bad"]
MUTED = STYLES["muted"]
HEADING = STYLES["strong"]
_CHECK_WORDS = {"✓": "passed", "✗": "failed", "–": "not checked:"}
_WORDS = re.compile(r'"?\w+"?|\s+|[^\w\s]')


def answer_details(view: CaseView, width: int) -> list[Content]:
    """One `Content` for each line, none wider than `width`. Empty for a plain classifier."""
    new = view.candidate
    old = view.baseline
    if new is None:
        return []
    width = max(width, 16)
    lines: list[Content] = []
    for section in (_checks, _outputs, _traces, _usage):
        section_lines = section(new, old, width)
        if lines and section_lines:
            lines.append(Content(""))
        lines += section_lines
    return lines


def _usage(new: Answer, old: Answer | None, width: int) -> list[Content]:
    old_usage = old.usage if old else {}
    lines = []
    for text in case_usage(new.usage, old_usage):
        lines += _wrapped(Content.styled(text, MUTED), width)
    return lines


def _wrapped(text: Content, width: int) -> list[Content]:
    return list(text.wrap(width))


def _checks(new: Answer, old: Answer | None, width: int) -> list[Content]:
    """Failed checks come first. The baseline's outcome is shown where it differs."""
    before = {}
    if old and not old.error:
        before = {check.name: check for check in old.fields if check.is_check and not check.skipped}
    checks = [field for field in new.fields if field.is_check]
    lines = []
    for check in sorted(checks, key=lambda check: (bool(check.right), check.skipped)):
        sign, style = _sign(check, new)
        words = f"{sign} {_CHECK_WORDS[sign]} “{one_line(check.name, 200)}”"
        note = ""
        was = before.get(check.name)
        if was and sign != "–" and was.right != check.right:
            note = "  baseline ✓" if was.right else "  baseline ✗"
        lines += _wrapped(Content.assemble((words, style), (note, MUTED)), width)
    return lines


def _sign(field: GradedField, answer: Answer) -> tuple[str, str]:
    if answer.error or field.skipped:
        return "–", MUTED
    return ("✓", GOOD) if field.right else ("✗", BAD)


def _outputs(new: Answer, old: Answer | None, width: int) -> list[Content]:
    now = _output(new)
    was = _output(old)
    if not now and not was:
        return []
    is_verdict = any((field.given or "").lower() in VERDICTS for field in new.fields)
    name = "reason" if is_verdict else "output"
    if not was:
        return _wrapped(Content.assemble((name, HEADING), "  ", now), width)
    if now and now != was:
        legend = Content.assemble((f"{name}  ", HEADING), ("[-baseline-]", BAD), " ", ("{+candidate+}", GOOD))
        return [*_wrapped(legend, width), *_wrapped(word_diff(was, now), width)]
    note = "  the same from both" if now else "  from the baseline alone"
    return _wrapped(Content.assemble((name, HEADING), (note, MUTED), "\n", was), width)


def _output(answer: Answer | None) -> str:
    if answer is None:
        return ""
    text = answer.output or ""
    labels = [field.given.lower() for field in answer.fields if field.given]
    if text[:200].strip().lower() in labels:
        return ""  # The output is only a label, which the table of fields shows already.
    shown = printable(text[:_MOST_CHARACTERS]).strip()
    if len(text) > _MOST_CHARACTERS:
        shown += f"… and {count(len(text) - _MOST_CHARACTERS, 'character')} more"
    return shown


def word_diff(old: str, new: str) -> Content:
    """Marks removed and added words as `git diff --word-diff` does, so that the result reads without colour."""
    from rapidfuzz import distance

    before = _WORDS.findall(old)
    after = _WORDS.findall(new)
    steps = distance.Indel.opcodes(before, after)
    parts: list[str | tuple[str, str]] = []
    removed = added = ""
    for number, step in enumerate(steps):
        old_part = "".join(before[step.src_start : step.src_end])
        new_part = "".join(after[step.dest_start : step.dest_end])
        # A shared space or comma between two changes joins them, so that a rewritten phrase stays in one piece.
        is_between_changes = 0 < number < len(steps) - 1
        if step.tag != "equal" or (is_between_changes and not re.search(r"\w", old_part)):
            removed += old_part
            added += new_part
        else:
            parts += [*_change(removed, added), old_part]
            removed = added = ""
    return Content.assemble(*parts, *_change(removed, added))


def _change(removed: str, added: str) -> list[tuple[str, str]]:
    parts = []
    if removed:
        parts.append((f"[-{removed}-]", BAD))
    if added:
        parts.append((f"{{+{added}+}}", GOOD))
    return parts


def _traces(new: Answer, old: Answer | None, width: int) -> list[Content]:
    now = _steps(new)
    was = _steps(old)
    if not now and not was:
        return []
    if old and now != was:
        return _traces_side_by_side(was, now, width)
    note = "  the same from both" if old else ""
    lines = _wrapped(Content.assemble(("trace", HEADING), (note, MUTED)), width)
    for number, step in enumerate(now, 1):
        lines += _wrapped(Content(f"{number}. {step}"), width)
    return lines


def _traces_side_by_side(was: list[str], now: list[str], width: int) -> list[Content]:
    from rapidfuzz import distance

    half = (width - 3) // 2
    divider = (" │ ", MUTED)
    lines = [Content.assemble((fit("baseline trace", half), HEADING), divider, (fit("candidate", half), HEADING))]
    for block in distance.Levenshtein.opcodes(was, now):
        old_sign, old_style = (" ", "") if block.tag == "equal" else ("-", BAD)
        new_sign, new_style = (" ", "") if block.tag == "equal" else ("+", GOOD)
        old_steps = was[block.src_start : block.src_end]
        new_steps = now[block.dest_start : block.dest_end]
        for old_step, new_step in zip_longest(old_steps, new_steps):
            old_cell = _cell(old_step, old_sign, half)
            new_cell = _cell(new_step, new_sign, half)
            for left, right in zip_longest(old_cell, new_cell, fillvalue=""):
                lines.append(Content.assemble((fit(left, half), old_style), divider, (right, new_style)))
    return lines


def _cell(step: str | None, sign: str, width: int) -> list[str]:
    """A step's lines, with the sign before the first."""
    if not step:
        return []
    parts = []
    for line in Content(step).wrap(width - 2):
        parts += chop_cells(line.plain, width - 2)
    return [f"{sign} {part}" for part in parts[:1]] + [f"  {part}" for part in parts[1:]]


def _steps(answer: Answer | None) -> list[str]:
    if answer is None or not answer.trace:
        return []
    calls = calls_in(answer.trace)
    steps = answer.trace.splitlines() if calls is None else calls
    shown = [one_line(str(step), 400) for step in steps[:_MOST_STEPS]]
    if len(steps) > _MOST_STEPS:
        shown.append(f"… and {count(len(steps) - _MOST_STEPS, 'step')} more")
    return shown
