"""Markdown for a pull request comment or a step summary: enough to understand a failed gate without the project."""

from collections.abc import Iterator, Sequence

from workbench.base.words import count
from workbench.gate.rows import LineResult
from workbench.gate.status import RANK
from workbench.reports.brief import Brief
from workbench.reports.culprits import behind, case_words
from workbench.reports.headline import ROW_HEADER, row_cells, row_note, short
from workbench.reports.markup import code, grid, prose
from workbench.reports.review import ordered, remedy, review_heading, standing
from workbench.reports.usage import usage_markdown
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.result import Result
from workbench.result.review import Review

MOST_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters, and a step summary of more than 1 MiB."""
MARKER = "<!-- workbench gate -->"
_SIGNS = {"pass": "✅", "fail": "❌", "undecided": "❓", "error": "⚠️"}
_ROWS_WITH_CASES = 5


def markdown(briefs: Sequence[Brief]) -> bytes:
    briefs = sorted(briefs, key=lambda brief: RANK[brief.verdict])
    top = [MARKER]
    if len(briefs) > 1:
        verdicts = [brief.verdict for brief in briefs]
        tally = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in dict.fromkeys(verdicts))
        top.append(f"**{count(len(briefs), 'suite')}: {tally}.**")
    for most in (10, 3, 1):
        sections = [_joined(_section(brief, most)) for brief in briefs]
        if sum(map(len, sections)) < MOST_BYTES:
            break
    kept, size = [], 0
    for section in sections:
        if (size := size + len(section)) < MOST_BYTES:
            kept.append(section)
    rest = len(sections) - len(kept)
    end = [f"Left out for size: {count(rest, 'suite')}. The JSON report has them."] if rest else []
    return b"".join([_joined(top), *kept, _joined(end)]).rstrip() + b"\n"


def _joined(blocks: Iterator[str] | list[str]) -> bytes:
    return "".join(f"{block}\n\n" for block in blocks if block).encode()


def _bullets(sign: str, texts: Sequence[str], most: int) -> str:
    lines = [f"- {sign} {prose(text)}" for text in texts[:most]]
    return "\n".join(lines + ([f"- and {len(texts) - most:,} more"] if len(texts) > most else []))


def _section(brief: Brief, most: int) -> Iterator[str]:
    word = ", ".join([brief.verdict.upper(), *(prose(note, 120) for note in brief.notes)])
    yield f"## {_SIGNS[brief.verdict]} {word}: {prose(brief.facts[0], 100)}"
    yield " · ".join(code(fact, 100) if at == 0 else prose(fact, 100) for at, fact in enumerate(brief.facts[1:]))
    if brief.review:
        yield from _review(brief.review, most)
    if brief.problems:
        yield "### Why it does not pass"
        yield _bullets("✗" if brief.verdict != "undecided" else "?", brief.problems, most)
    if brief.rows:
        yield from _lines(brief, most * 4)
    if brief.result:
        yield from usage_markdown(brief.result)
        yield from _cases(brief.result, most)
    yield "\n".join(filter(None, [_bullets("ℹ️", brief.summary, 10), _bullets("⚠️", brief.warnings, most)]))
    marks = [f"{name} {code(short(mark))}" for name, mark in brief.marks.items()]
    yield f"<sub>{' · '.join(marks)}</sub>" if marks else ""


def _review(review: Review, most: int) -> Iterator[str]:
    differences = ordered(review)
    yield "### Changes to the gate" if differences else ""
    yield prose(review_heading(review))
    if differences:
        yield _bullets("Under the old gate:", review.old_problems, min(most, 3))
    rows = [
        [
            f"{standing(found)[0]} {prose(found.edit.what, 120)}",
            code(found.edit.how, 300),
            prose(standing(found)[2], 600),
        ]
        for found in differences[: most * 3]
    ]
    yield grid(("what", "change", "ledger"), rows)
    yield _left_out(len(differences) - len(rows), "difference")
    yield _bullets("⚠️", review.warnings, most)
    if review.unexplained:
        yield f"Undo each ✗, or record why with {code(remedy(review), 400)} and commit the ledger."


def _left_out(number: int, noun: str) -> str:
    return f"Left out: {count(number, f'more {noun}')}. The JSON report has them all." if number > 0 else ""


def _lines(brief: Brief, most: int) -> Iterator[str]:
    def cells(at: int, row: LineResult) -> list[str]:
        note = row_note(row, brief.result.gate if brief.result and at < _ROWS_WITH_CASES else None)
        return [*(prose(cell, 120) for cell in row_cells(row)), note]

    yield "### Lines"
    yield grid((*ROW_HEADER, "note"), [cells(at, row) for at, row in enumerate(brief.rows[:most])], right=(1, 4, 5))
    yield _left_out(len(brief.rows) - most, "row")
    unmet = {row.line.metric: row.metric.summary for row in brief.rows[:most] if row.blocks}
    yield "\n".join(f"- {code(metric)}: {prose(summary)}." for metric, summary in unmet.items())


def _cases(result: Result, most: int) -> Iterator[str]:
    failing = [row for row in result.gate.worst_first if row.status == "fail"]
    shown: set[int] = set()
    lists = [
        (f"Against {prose(row.title, 120)}", *behind(result, row, most))
        for row in failing[: min(most, _ROWS_WITH_CASES)]
    ]
    table = CaseTable(result)
    broken = table.readable_first(table.flips.eq_missing("broken") & result.gate.planned)
    lists.append(("Broken since the baseline", table.views(broken.head(most)), len(broken)))
    veiled = False
    for title, views, total in lists:
        if not views or (total == len(views) and shown >= {view.case for view in views}):
            continue
        yield "### Cases" if not shown else ""
        shown |= {view.case for view in views}
        veiled |= any(view.veiled for view in views)
        first = f", of which the first {len(views)}" if total > len(views) else ""
        yield f"**{title}**: {count(total, 'case')}{first}"
        yield grid(("case", "split", "what is wrong", "baseline", "input", "output"), list(map(_case, views)))
    yield "Holdout text is veiled, so that nobody tunes on it. Ids, labels and outcomes are shown." if veiled else ""


def _case(view: CaseView) -> list[str]:
    wrong, was, text = case_words(view)
    split = " ".join(filter(None, [view.split, "must-pass" if view.must_pass else ""]))
    output = view.candidate.output if view.candidate else None
    return [
        *(code(view.id, 60), prose(split, 60), code(wrong, 240), was.removeprefix("the baseline ")),
        *("*veiled*" if view.veiled else code(text, 240), code(output or "", 240)),
    ]
