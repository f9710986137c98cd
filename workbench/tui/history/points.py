"""The row and the details of a save or a commit in the History pane."""

from collections.abc import Sequence

from textual.content import Content

from workbench.analysis.history.source import Hunk
from workbench.analysis.history.timeline import Step
from workbench.base.words import one_line, printable, some
from workbench.reports.tables.history import Version
from workbench.tui.answers import word_diff
from workbench.tui.history.analyses import MOST_HUNKS, StepChanges
from workbench.tui.text import toned
from workbench.tui.timeline import short_time

_MOST_CHARACTERS = 4000
_CONTEXT = 16
TIME_WIDTH = 6


def version_of(step: Step, marks: Sequence[str] = ()) -> Version:
    point = step.point
    return Version(
        name=point.title,
        verdict=point.verdict,
        scores=step.scores,
        subject=one_line(" · ".join(filter(None, [*marks, point.subject])), 200),
        when=short_time(point.at).ljust(TIME_WIDTH),
        is_commit=point.commit is not None,
    )


def describe_step(changes: StepChanges) -> list[Content]:
    point = changes.point
    lines = []
    if point and point.commit:
        lines.append(toned(one_line(point.subject, 200), "strong"))
    if point and point.error:
        lines.append(toned(one_line(point.error, 400), "warn"))
    if changes.is_first:
        return [*lines, toned("The history starts here, so there is nothing before this to compare with.", "muted")]
    if changes.broken:
        broken = some(changes.broken[:8], total=len(changes.broken))
        lines.append(toned(one_line(f"✗ It broke {broken}", 200), "bad"))
    if changes.scores:
        lines.append(toned(" · ".join(f"{score.split}: {score.flips}" for score in changes.scores)))
    if changes.hunks is not None:
        lines += _source_changes(changes.hunks)
    return lines


def _source_changes(hunks: list[Hunk]) -> list[Content]:
    if not hunks:
        return [toned("The source files are the same.", "muted")]
    lines = []
    for hunk in hunks[:MOST_HUNKS]:
        lines.append(toned(one_line(hunk.heading), "accent"))
        if hunk.old or hunk.new:
            lines.append(_change(hunk.old, hunk.new))
    if len(hunks) > MOST_HUNKS:
        lines.append(toned(f"Only the first {MOST_HUNKS} changes are shown.", "muted"))
    return lines


def _change(old: str, new: str) -> Content:
    """Rules often stand in long lines, so most of the unchanged text at each end is left out."""
    from rapidfuzz import distance

    cut_at_start = max(0, distance.Prefix.similarity(old, new) - _CONTEXT)
    rest = cut_at_start + _CONTEXT
    cut_at_end = max(0, distance.Postfix.similarity(old[rest:], new[rest:]) - _CONTEXT)

    def middle(text: str) -> str:
        kept = text[cut_at_start : len(text) - cut_at_end]
        return printable(kept[:_MOST_CHARACTERS].expandtabs(4))

    is_too_long = max(len(old), len(new)) - cut_at_start > _MOST_CHARACTERS
    before = "…" if cut_at_start else ""
    after = "…" if cut_at_end or is_too_long else ""
    return Content.assemble(before, word_diff(middle(old), middle(new)), after)
