"""Lays a report out for a terminal or a CI log."""

from shutil import get_terminal_size

from msgspec import structs

from workbench.base.words import one_line
from workbench.reports import headline
from workbench.reports.content.build import content_of
from workbench.reports.content.model import Block, Note, ReportTable, Section
from workbench.reports.layout import SIGNS, paint, table
from workbench.reports.report import Report, of_result
from workbench.result.result import Result
from workbench.result.review import Review

_MOST_PROBLEMS = 10


def heading(result: Result) -> str:
    return headline.verdict_line(result.verdict, result.notes, headline.facts(result))


def gate_text(result: Result, review: Review | None = None) -> str:
    """`review` is shown in place of the result's own, and has no say in the verdict."""
    report = structs.replace(of_result(result), review=review or result.review)
    return f"{verdict_text(report)}\n{details_text(report)}"


def verdict_text(report: Report) -> str:
    """It needs no analysis, so it can be printed at once."""
    first = headline.verdict_line(report.verdict, report.notes, report.facts)
    return "\n".join([first, *(f"  {one_line(cause)}" for cause in report.causes(_MOST_PROBLEMS))])


def details_text(report: Report) -> str:
    """What follows `verdict_text`, on the next line."""
    content = content_of(report)
    scores = [paint(f"  {one_line(note.text)}", note.tone) for note in content.scores]
    parts = [_section(section) for section in content.sections if not section.folded]
    folded = [f"{it.title}: {it.gist}." if it.gist else f"{it.title}." for it in content.sections if it.folded]
    if footer := [*folded, *content.footer]:
        parts.append("\n".join(paint(f"  {one_line(line)}", "dim") for line in footer))
    return "\n".join([*scores, *(f"\n{part}" for part in parts)])


def _section(section: Section) -> str:
    lines = [line for block in section.blocks for line in _block(block)]
    return "\n".join([paint(one_line(section.title), "bold"), *lines])


def _block(block: Block) -> list[str]:
    return _note(block) if isinstance(block, Note) else _table(block)


def _note(note: Note) -> list[str]:
    sign = f"{SIGNS[note.tone]} " if note.tone in SIGNS else ""
    details = [paint(f"      {one_line(text, 200)}", "dim") for text in note.details]
    return [paint(f"  {sign}{one_line(note.text, 800)}", note.tone), *details]


def _table(found: ReportTable) -> list[str]:
    rows = [(tone, ["" if at in found.long else cell for at, cell in enumerate(cells)]) for tone, cells in found.rows]
    header, *laid_out = table(found.header, rows, right=found.numbers, width=get_terminal_size((120, 0)).columns)
    lines = [header]
    for line, (_, cells) in zip(laid_out, found.rows, strict=True):
        below = [f"      {found.header[at]}: {one_line(cells[at], 200)}" for at in found.long if cells[at]]
        lines += [line, *(paint(text, "dim") for text in below)]
    return lines
