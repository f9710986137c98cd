"""The gate's report for a terminal or a CI log."""

from shutil import get_terminal_size
from textwrap import wrap

from msgspec import structs

from workbench.base.words import one_line
from workbench.reports.content.build import content_of
from workbench.reports.headline import verdict_line
from workbench.reports.layout import Section, paint, paragraphs
from workbench.reports.report import Report, result_report
from workbench.result.result import Result
from workbench.result.review import Review

_MOST_PROBLEMS = 10


def gate_text(result: Result, review: Review | None = None) -> str:
    """The whole report. `review` is shown in place of the result's own review, but does not change the verdict."""
    report = structs.replace(result_report(result), review=review or result.review)
    return f"{verdict_text(report)}\n{details_text(report)}"


def verdict_text(report: Report) -> str:
    """The verdict, and what keeps it from being a pass. These need no analysis, so they can be printed at once."""
    first = verdict_line(report.verdict, report.notes, report.facts)
    causes = [] if report.verdict == "pass" else report.causes(_MOST_PROBLEMS)
    return "\n".join([first, *(f"  {one_line(cause)}" for cause in causes)])


def details_text(report: Report) -> str:
    """The rest of the report, which starts on the line after `verdict_text`."""
    content = content_of(report, can_unfold=False)
    width = get_terminal_size((120, 0)).columns
    scores = "".join(paint(f"  {one_line(note.text)}", note.tone) + "\n" for note in content.scores)
    sections = [section.lines(width) for section in content.sections if not section.folded]
    folded = [_folded_line(section) for section in content.sections if section.folded]
    footer = [paint(f"  {one_line(line)}", "dim") for line in (*folded, *content.footer)]
    found = wrap(one_line(report.analysed_cause or ""), max(20, width - 2), break_on_hyphens=False)
    causes = [paint(f"  {line}", "bold") for line in found]
    if report.verdict == "pass":
        # The analysis may find that a pass tests nothing new, and that matters more than what the pass means.
        causes += [f"  {one_line(cause)}" for cause in report.causes(_MOST_PROBLEMS)]
    top = "".join(f"{line}\n" for line in causes)
    return top + f"{scores}\n{paragraphs(*sections, footer)}".rstrip()


def _folded_line(section: Section) -> str:
    if section.summary:
        return f"{section.title}: {section.summary}."
    return f"{section.title}."
