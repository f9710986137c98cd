"""Puts a report's sections in order: first what changed, and last what did not."""

from msgspec import Struct

from workbench.base.words import and_more, count
from workbench.gate.cautions import UNKNOWN_ANSWER
from workbench.reports.causes import is_explained_by_an_edit, replies_that_are_no_labels
from workbench.reports.content.cases import case_sections, split_notes
from workbench.reports.content.gate_changes import gate_section
from workbench.reports.content.lines import line_sections
from workbench.reports.headline import short
from workbench.reports.layout import Note, Section, left_out
from workbench.reports.report import Report
from workbench.reports.review import review_heading
from workbench.reports.themes import theme_section
from workbench.reports.usage import usage_section
from workbench.result.change import ChangeSummary
from workbench.result.result import Result
from workbench.run.publish import same_system_warnings


class Content(Struct, frozen=True):
    """Everything in a report that follows the verdict and its causes."""

    scores: list[Note]
    sections: list[Section]
    footer: list[str]


def content_of(report: Report, most: int = 10, can_unfold: bool = True) -> Content:
    """`most` is the length of a list of cases. Other lists are in proportion to it.

    A terminal cannot unfold a section, which spares working out the tables of folded lines.
    """
    result = report.result
    review = report.review
    moved, *folded_lines = line_sections(report, most, can_unfold)
    changes = gate_section(review, most) if review else None
    sections = [moved, changes]
    scores = []
    if result:
        blamed, fix, traffic = _analysis_sections(result, most)
        change = result.change or ChangeSummary()
        losses = [theme_section(change.themes, "broken"), theme_section(change.themes, "failing")]
        edits = [blamed, fix, _other_changes(change, most)]
        causes = [*edits, *losses] if is_explained_by_an_edit(change) else [*losses, *edits]
        cases = [*case_sections(result, most), theme_section(change.themes, "fixed")]
        sections = [*causes, moved, *cases, changes, traffic, usage_section(result)]
        scores = split_notes(result)
    if _changes_only_the_gate(report):  # Without this note, the change would seem to achieve nothing.
        scores.insert(0, Note("This changes the gate, and not the candidate."))
    if review and (review.problems or review.turned):
        sections = [changes, *(section for section in sections if section is not changes)]
    sections += [*_warnings(report, most), *folded_lines]
    shown = [section for section in sections if section and section.blocks]
    shown.sort(key=lambda section: section.folded)
    return Content(scores, shown, _footer(report))


def _analysis_sections(result: Result, most: int) -> tuple[Section | None, Section | None, Section | None]:
    """The sections on blame, the fix and the traffic. A plain gate has none, and does not import them."""
    if result.change is None:
        return None, None, None
    from workbench.reports.blame import blame_section
    from workbench.reports.fix import fix_section
    from workbench.reports.traffic import traffic_section

    fix = fix_section(result.change.fix, result.suite.name, most)
    return blame_section(result, most), fix, traffic_section(result, most)


def _other_changes(change: ChangeSummary, most: int) -> Section:
    notes = []
    for other in change.other_changes[: max(1, most // 2)]:
        details = list(other.lines)
        if other.total > len(other.lines):
            details.append(and_more(other.total - len(other.lines), "line"))
        place = f"{other.file}:{other.line}"
        notes.append(Note(place, details=details, quoted=place, details_are_code=True))
    rest = left_out(len(change.other_changes) - len(notes), "file", "")
    return Section("Other source changes, which the candidate does not read", [*notes, *rest])


def _changes_only_the_gate(report: Report) -> bool:
    review = report.review
    systems = report.provenance
    if not (review and review.differences and systems and systems.baseline):
        return False
    if systems.baseline.commit != review.commit:
        return False
    return bool(same_system_warnings(systems.candidate, systems.baseline))


def _warnings(report: Report, most: int) -> list[Section]:
    review = report.review
    old = review.old_warnings if review else ()
    inherited = [text for text in old if not _is_said_above(text, report)]
    new = list(review.warnings) if review else []
    new += [text for text in report.warnings if text not in old]
    new = [text for text in new if not _is_said_above(text, report)]
    notes = [Note(text, "warn") for text in new[: 2 * most]]
    sections = [Section("Warnings", notes + left_out(len(new) - len(notes), "warning"))]
    if inherited:
        title = f"{count(len(inherited), 'warning')} that the base branch has too"
        sections.append(Section(title, [Note(text) for text in inherited[:most]], folded=True))
    return sections


def _is_said_above(warning: str, report: Report) -> bool:
    result = report.result
    if result is None:
        return False
    if warning in same_system_warnings(result.provenance.candidate, result.provenance.baseline):
        return bool(result.change and result.change.other_changes)
    reason = result.gate.evidence.incomparable
    if reason and reason in warning:
        return any(reason in problem for problem in report.problems)
    if not warning.startswith(UNKNOWN_ANSWER) or result.passed:
        return False
    return bool(replies_that_are_no_labels(result))


def _footer(report: Report) -> list[str]:
    review = report.review
    change = report.result.change if report.result else None
    lines = list(report.summary)
    if change:
        lines += change.left_out
    if review and not review.differences:
        lines.append(review_heading(review))
    if change and change.subject:
        lead = f"Last commit on {change.branch}: " if change.branch else ""
        lines.append(lead + change.subject)
    fingerprints = report.fingerprints
    if fingerprints:
        lines.append(" · ".join(f"{name} {short(mark)}" for name, mark in fingerprints.items()))
    return lines
