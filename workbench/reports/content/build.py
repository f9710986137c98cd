"""Puts a report's sections in order: first what changed, and last what did not."""

from workbench.base.words import count
from workbench.reports.content.cases import case_sections, split_notes
from workbench.reports.content.changes import blame_section, gate_section, traffic_section
from workbench.reports.content.lines import line_sections
from workbench.reports.content.model import Block, Content, Note, ReportTable, Section, left_out
from workbench.reports.headline import short
from workbench.reports.report import Report
from workbench.reports.review import review_heading
from workbench.reports.usage import heaviest_cases, usage_rows
from workbench.result.result import Result
from workbench.run.publish import same_system_warnings


def content_of(report: Report, most: int = 10) -> Content:
    """`most` is the length of a list of cases. Other lists are in proportion to it."""
    result, review = report.result, report.review
    moved, unmoved = line_sections(report, most)
    changes = gate_section(review, most) if review else None
    sections = [moved, changes]
    if result:
        blamed, traffic = blame_section(result, most), traffic_section(result, most)
        sections = [blamed, moved, *case_sections(result, most), changes, traffic, _usage(result)]
    if review and review.problems:
        sections = [changes, *(section for section in sections if section is not changes)]
    sections += [*_warnings(report, most), unmoved]
    kept = sorted((it for it in sections if it and it.blocks), key=lambda section: section.folded)
    return Content([*_subject(report), *split_notes(result)] if result else [], kept, _footer(report))


def _subject(report: Report) -> list[Note]:
    """A change that leaves the candidate alone would otherwise look like one that achieves nothing."""
    review, made = report.review, report.provenance
    if not (review and review.differences and made and made.baseline and made.baseline.commit == review.commit):
        return []
    return (
        [Note("This changes the gate, and not the candidate.")]
        if same_system_warnings(made.candidate, made.baseline)
        else []
    )


def _usage(result: Result) -> Section | None:
    if not (rows := usage_rows(result)):
        return None
    blocks: list[Block] = [ReportTable(rows[0], [(None, row) for row in rows[1:]], numbers=range(1, len(rows[0])))]
    return Section("Usage", [*blocks, Note(heaviest)] if (heaviest := heaviest_cases(result)) else blocks)


def _warnings(report: Report, most: int) -> list[Section]:
    review = report.review
    old = review.old_warnings if review else ()
    new = [*(review.warnings if review else ()), *(text for text in report.warnings if text not in old)]
    notes = [Note(text, "warn") for text in new[: 2 * most]]
    sections = [Section("Warnings", notes + left_out(len(new) - len(notes), "warning"))]
    if old:
        title = f"{count(len(old), 'warning')} that the base branch has too"
        sections.append(Section(title, [Note(text) for text in old[:most]], folded=True))
    return sections


def _footer(report: Report) -> list[str]:
    review, change = report.review, report.result.change if report.result else None
    lines = [*report.summary, *(change.left_out if change else ())]
    if review and not review.differences:
        lines.append(review_heading(review))
    if change and change.subject:
        lines.append(f"Last commit on {change.branch}: {change.subject}" if change.branch else change.subject)
    if marks := report.marks:
        lines.append(" · ".join(f"{name} {short(mark)}" for name, mark in marks.items()))
    return lines
