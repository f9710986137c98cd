"""The row and the details of a save or a commit in the History pane."""

from collections.abc import Iterable, Sequence

from textual.content import Content

from workbench.analysis.history.timeline import Step
from workbench.base.words import one_line, printable, some
from workbench.tui.answers import word_diff
from workbench.tui.history.analyses import MOST_HUNKS, StepChanges
from workbench.tui.text import TONES, toned
from workbench.tui.timeline import short_time
from workbench.tui.widgets.columns import Cell, Column, Row

_MOST_CHARACTERS, _CONTEXT = 4000, 16
TIME_WIDTH, TITLE_WIDTH = 6, 9


def point_columns(splits: Iterable[str]) -> list[Column]:
    return [
        Column("when", TIME_WIDTH, priority=7),
        Column("version", TITLE_WIDTH, priority=9),
        Column("", 4, priority=8),
        *(Column(one_line(name, 10), max(4, min(10, len(name))), align="right", priority=7) for name in splits),
        Column("changed", 9, priority=7),
        Column("", 12, flex=True, priority=6),
    ]


def point_row(step: Step, splits: Iterable[str], marks: Sequence[str]) -> Row:
    """The flips are those of the first split, which is dev where there is one."""
    point, shares = step.point, {score.split: f"{float(score.figure):.0%}" for score in step.scores}
    verdict = Cell(
        "?" if point.verdict == "undecided" else (point.verdict or "–").upper(), TONES[point.verdict or "skipped"]
    )
    fixed, broken = (step.scores[0].fixed, step.scores[0].broken) if step.scores else (0, 0)
    flips = " ".join(f"{sign}{number:,}" for sign, number in (("✗", broken), ("✓", fixed)) if number)
    return [
        Cell(short_time(point.at), "muted"),
        Cell(point.title, "accent" if point.commit else "plain"),
        verdict,
        *(shares.get(name, "") for name in splits),
        Cell(flips, "bad" if broken else "good"),
        one_line(" · ".join(filter(None, [*marks, point.subject])), 200),
    ]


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
