"""The row and the details of a save or a commit in the History pane."""

from collections.abc import Sequence

from textual.content import Content

from workbench.analysis.history.timeline import Step
from workbench.base.words import one_line, printable, some
from workbench.reports.tables.history import Version
from workbench.tui.answers import word_diff
from workbench.tui.history.analyses import MOST_HUNKS, StepChanges
from workbench.tui.text import toned
from workbench.tui.timeline import short_time

_MOST_CHARACTERS, _CONTEXT = 4000, 16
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
    point, lines = changes.point, []
    if point and point.commit:
        lines.append(toned(one_line(point.subject, 200), "strong"))
    if point and point.error:
        lines.append(toned(one_line(point.error, 400), "warn"))
    if changes.is_first:
        return [*lines, toned("The history starts here, so there is nothing before this to compare with.", "muted")]
    if changes.broken:
        lines.append(toned(one_line(f"✗ It broke {some(changes.broken[:8], total=len(changes.broken))}", 200), "bad"))
    if changes.scores:
        lines.append(toned(" · ".join(f"{score.split}: {score.flips}" for score in changes.scores)))
    if changes.hunks is None:
        return lines

    for hunk in changes.hunks[:MOST_HUNKS]:
        lines.append(toned(one_line(hunk.heading), "accent"))
        if hunk.old or hunk.new:
            lines.append(_change(hunk.old, hunk.new))
    if len(changes.hunks) > MOST_HUNKS:
        lines.append(toned(f"Only the first {MOST_HUNKS} changes are shown.", "muted"))
    return lines if changes.hunks else [*lines, toned("The source files are the same.", "muted")]


def _change(old: str, new: str) -> Content:
    """Rules often stand in long lines, so most of the unchanged text at each end is left out."""
    from rapidfuzz import distance

    start = max(0, distance.Prefix.similarity(old, new) - _CONTEXT)
    end = max(0, distance.Postfix.similarity(old[start + _CONTEXT :], new[start + _CONTEXT :]) - _CONTEXT)
    cut = [printable(text[start : len(text) - end][:_MOST_CHARACTERS].expandtabs(4)) for text in (old, new)]
    more = end or max(len(old), len(new)) - start > _MOST_CHARACTERS
    return Content.assemble("…" if start else "", word_diff(*cut), "…" if more else "")
