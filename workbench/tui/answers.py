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

_MOST_CHARACTERS, _MOST_STEPS = 6000, 60
GOOD, BAD, MUTED, HEADING = STYLES["good"], STYLES["bad"], STYLES["muted"], STYLES["strong"]
_CHECK_WORDS = {"✓": "passed", "✗": "failed", "–": "not checked:"}
_WORDS = re.compile(r'"?\w+"?|\s+|[^\w\s]')


def answer_details(view: CaseView, width: int) -> list[Content]:
    """One `Content` for each line, none wider than `width`. Empty for a plain classifier."""
    new, old, width = view.candidate, view.baseline, max(width, 16)
    if new is None:
        return []
    lines: list[Content] = []
    taken = case_usage(new.usage, old.usage if old else {})
    usage = [line for text in taken for line in _wrapped(Content.styled(text, MUTED), width)]
    for section in (_checks(new, old, width), _outputs(new, old, width), _traces(new, old, width), usage):
        lines += ([Content("")] if lines and section else []) + section
    return lines


def _wrapped(text: Content, width: int, indent: int = 0) -> list[Content]:
    return [Content(" " * indent) + line for line in text.wrap(width - indent)]


def _checks(new: Answer, old: Answer | None, width: int) -> list[Content]:
    before = {field.name: field for field in old.fields if field.is_check} if old and not old.error else {}
    checks = [field for field in new.fields if field.is_check]
    lines = []
    for field in sorted(checks, key=lambda field: (bool(field.right), field.skipped)):
        sign, style = _sign(field, new)
        was = before.get(field.name)
        flipped = was and not was.skipped and sign != "–" and was.right != field.right
        note = f"  baseline {'✓' if was.right else '✗'}" if was and flipped else ""
        lines += _wrapped(
            Content.assemble((f"{sign} {_CHECK_WORDS[sign]} “{one_line(field.name, 200)}”", style), (note, MUTED)),
            width,
        )
    return lines


def _sign(field: GradedField, answer: Answer) -> tuple[str, str]:
    if answer.error or field.skipped:
        return "–", MUTED
    return ("✓", GOOD) if field.right else ("✗", BAD)


def _outputs(new: Answer, old: Answer | None, width: int) -> list[Content]:
    now, was = (_output(answer) for answer in (new, old))
    name = "reason" if any((field.given or "").lower() in VERDICTS for field in new.fields) else "output"
    if now and was and now != was:
        legend = Content.assemble((f"{name}  ", HEADING), ("[-baseline-]", BAD), " ", ("{+candidate+}", GOOD))
        return [*_wrapped(legend, width), *_wrapped(word_diff(was, now), width)]
    if not now and not was:
        return []
    note = "  the same from both" if now == was else "" if now else "  from the baseline alone"
    return _wrapped(Content.assemble((name, HEADING), (note, MUTED), "\n" if note else "  ", now or was), width)


def _output(answer: Answer | None) -> str:
    text = (answer and answer.output) or ""
    if answer and any(field.given and field.given.lower() == text[:200].strip().lower() for field in answer.fields):
        return ""  # The output is only a label, which the table of fields shows already.
    more = f"… and {count(len(text) - _MOST_CHARACTERS, 'character')} more" if len(text) > _MOST_CHARACTERS else ""
    return printable(text[:_MOST_CHARACTERS]).strip() + more


def word_diff(old: str, new: str) -> Content:
    """Marks removed and added words as `git diff --word-diff` does, so that the result reads without colour."""
    from rapidfuzz import distance

    before, after = _WORDS.findall(old), _WORDS.findall(new)
    steps = distance.Indel.opcodes(before, after)
    parts: list[str | tuple[str, str]] = []
    removed = added = ""
    for number, step in enumerate(steps):
        left, right = "".join(before[step.src_start : step.src_end]), "".join(after[step.dest_start : step.dest_end])
        # A shared space or comma between two changes joins them, so that a rewritten phrase stays in one piece.
        if step.tag != "equal" or (0 < number < len(steps) - 1 and not re.search(r"\w", left)):
            removed, added = removed + left, added + right
        else:
            parts += [*_change(removed, added), left]
            removed = added = ""
    return Content.assemble(*parts, *_change(removed, added))


def _change(removed: str, added: str) -> list[tuple[str, str]]:
    return ([(f"[-{removed}-]", BAD)] if removed else []) + ([(f"{{+{added}+}}", GOOD)] if added else [])


def _traces(new: Answer, old: Answer | None, width: int) -> list[Content]:
    from rapidfuzz import distance

    now, was = _steps(new), _steps(old)
    if not now and not was:
        return []
    if old is None or now == was:
        title = Content.assemble(("trace", HEADING), ("  the same from both" if old else "", MUTED))
        steps = [_wrapped(Content(f"{number}. {step}"), width) for number, step in enumerate(now, 1)]
        return [*_wrapped(title, width), *(line for step in steps for line in step)]
    half = (width - 3) // 2
    lines = [
        Content.assemble((fit("baseline trace", half), HEADING), (" │ ", MUTED), (fit("candidate", half), HEADING))
    ]
    for step in distance.Levenshtein.opcodes(was, now):
        same = step.tag == "equal"
        for left, right in zip_longest(was[step.src_start : step.src_end], now[step.dest_start : step.dest_end]):
            cells = _cell(left, " " if same else "-", half), _cell(right, " " if same else "+", half)
            lines += [
                Content.assemble((fit(a, half), "" if same else BAD), (" │ ", MUTED), (b, "" if same else GOOD))
                for a, b in zip_longest(*cells, fillvalue="")
            ]
    return lines


def _cell(step: str | None, sign: str, width: int) -> list[str]:
    lines = (
        [part for line in Content(step).wrap(width - 2) for part in chop_cells(line.plain, width - 2)] if step else []
    )
    return [f"{' ' if number else sign} {line}" for number, line in enumerate(lines)]


def _steps(answer: Answer | None) -> list[str]:
    if answer is None or not answer.trace:
        return []
    calls = calls_in(answer.trace)
    steps = answer.trace.splitlines() if calls is None else calls
    more = [f"… and {count(len(steps) - _MOST_STEPS, 'step')} more"] if len(steps) > _MOST_STEPS else []
    return [one_line(str(step), 400) for step in steps[:_MOST_STEPS]] + more
