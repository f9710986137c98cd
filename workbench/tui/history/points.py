"""What the History pane says of a save or a commit."""

from collections.abc import Iterable, Sequence
from itertools import islice

import polars as pl
from textual.content import Content

from workbench.analysis.history.source import source_diff, source_files
from workbench.analysis.history.store import History, Point
from workbench.analysis.history.timeline import Step
from workbench.base.words import one_line, printable, some
from workbench.result.splits import passes, scores
from workbench.run.steps import CurrentRun
from workbench.tui.answers import word_diff
from workbench.tui.history.state import short_time
from workbench.tui.text import TONES, toned
from workbench.tui.widgets.columns import Cell, Column, Row

MOST_HUNKS, _MOST_CHARACTERS, _CONTEXT = 100, 4000, 16
TIME_WIDTH, TITLE_WIDTH = 6, 9


def point_columns(splits: Iterable[str]) -> list[Column]:
    return [
        Column("when", TIME_WIDTH, priority=3),
        Column("", TITLE_WIDTH, priority=9),
        Column("", 4, priority=8),
        *(Column(one_line(name, 10), max(4, min(10, len(name))), align="right", priority=7) for name in splits),
        Column("flips", 9, priority=5),
        Column("", 12, flex=1, priority=6),
    ]


def point_row(step: Step, splits: Iterable[str], marks: Sequence[str]) -> Row:
    """The flips are those of the first split, which is dev where there is one."""
    point, shares = step.point, {score.split: score.figure for score in step.scores}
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


def current_step(run: CurrentRun) -> Step:
    """The result on the screen as a step, whether or not it has reached the history."""
    result, candidate = run.result, run.result.provenance.candidate
    files = source_files(run, candidate)
    point = Point(at=result.provenance.at, files=files, threshold=candidate.threshold, verdict=result.verdict)
    return Step(point, None, passes(result), [])


def describe_step(run: CurrentRun, old: Step | None, new: Step) -> list[Content]:
    """The flips and the source diff from one step to another."""
    result = run.result
    lines = [toned(one_line(new.point.subject, 200), "strong")] if new.point.commit else []
    if new.point.error:
        lines.append(toned(one_line(new.point.error, 400), "warn"))
    if old is None:
        return [*lines, toned("The history starts here, so there is nothing before this to compare with.", "muted")]
    if new.passed is not None and old.passed is not None:
        broken = result.cases.ids.filter(old.passed & ~new.passed & ~result.veiled)
        lines += [toned(f"{score.split}: {score.flips}") for score in scores(result, new.passed, old.passed)]
        if len(broken):
            lines.append(toned(one_line(f"✗ {some(broken.head(8).to_list(), total=len(broken))}", 200), "bad"))
    if new.point.commit and new.point.verdict is None:
        return lines
    hunks = list(islice(source_diff(History(result.suite), old.point, new.point), MOST_HUNKS + 1))
    # A file that the candidate reads may quote holdout cases, as a table of examples does.
    texts = pl.Series([text for hunk in hunks for text in (hunk.old, hunk.new)], dtype=pl.String)
    texts = run.holdout.redacted(texts)
    for hunk, was, now in zip(hunks[:MOST_HUNKS], texts[::2], texts[1::2], strict=False):
        lines.append(toned(one_line(hunk.heading), "accent"))
        if was or now:
            lines.append(_change(was, now))
    if len(hunks) > MOST_HUNKS:
        lines.append(toned(f"Only the first {MOST_HUNKS} changes are shown.", "muted"))
    return lines if hunks else [*lines, toned("The source files are the same.", "muted")]


def _change(old: str, new: str) -> Content:
    """Rules often stand in long lines, so only a little of what is the same at each end is shown."""
    from rapidfuzz.distance import Postfix, Prefix

    start = max(0, Prefix.similarity(old, new) - _CONTEXT)
    end = max(0, Postfix.similarity(old[start + _CONTEXT :], new[start + _CONTEXT :]) - _CONTEXT)
    cut = [printable(text[start : len(text) - end][:_MOST_CHARACTERS].expandtabs(4)) for text in (old, new)]
    more = end or max(len(old), len(new)) - start > _MOST_CHARACTERS
    return Content.assemble("…" if start else "", word_diff(*cut), "…" if more else "")
