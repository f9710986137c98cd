"""Puts a report's sections in order: first what changed, and last what did not."""

from msgspec import Struct

from workbench.base.words import count
from workbench.reports.blame import blame_section
from workbench.reports.content.cases import case_sections, split_notes
from workbench.reports.content.gate_changes import gate_section
from workbench.reports.content.lines import line_sections
from workbench.reports.headline import short
from workbench.reports.layout import Note, Section, left_out
from workbench.reports.report import Report
from workbench.reports.review import review_heading
from workbench.reports.traffic import traffic_section
from workbench.reports.usage import usage_section
from workbench.run.publish import same_system_warnings


class Content(Struct, frozen=True):
    """Everything in a report that follows the verdict and its causes."""

    scores: list[Note]
    sections: list[Section]
    footer: list[str]


def content_of(report: Report, most: int = 10) -> Content:
    """`most` is the length of a list of cases. Other lists are in proportion to it."""
    result, review = report.result, report.review
    moved, unmoved = line_sections(report, most)
    changes = gate_section(review, most) if review else None
    sections, scores = [moved, changes], []
    if result:
        blamed, traffic = blame_section(result, most), traffic_section(result, most)
        sections = [blamed, moved, *case_sections(result, most), changes, traffic, usage_section(result)]
        scores = split_notes(result)
    if _changes_only_the_gate(report):  # Without this note, the change would seem to achieve nothing.
        scores.insert(0, Note("This changes the gate, and not the candidate."))
    if review and review.problems:
        sections = [changes, *(section for section in sections if section is not changes)]
    sections += [*_warnings(report, most), unmoved]
    shown = sorted((it for it in sections if it and it.blocks), key=lambda section: section.folded)
    return Content(scores, shown, _footer(report))


def _changes_only_the_gate(report: Report) -> bool:
    review, systems = report.review, report.provenance
    if not (review and review.differences and systems and systems.baseline):
        return False
    return systems.baseline.commit == review.commit and bool(same_system_warnings(systems.candidate, systems.baseline))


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
    if fingerprints := report.fingerprints:
        lines.append(" · ".join(f"{name} {short(mark)}" for name, mark in fingerprints.items()))
    return lines
