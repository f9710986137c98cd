"""What the History pane says of a save or a commit."""

from collections.abc import Iterable, Sequence
from itertools import islice

import polars as pl
from textual.content import Content

from workbench.analysis.history.source import source_diff, source_files
from workbench.analysis.history.store import History, Point
from workbench.analysis.history.timeline import Step
from workbench.base.words import count, one_line, some
from workbench.result.splits import passes, scores
from workbench.result.veil import holdout_texts
from workbench.run.current import CurrentRun
from workbench.tui.history.state import short_time
from workbench.tui.text import TONES, toned
from workbench.tui.widgets.columns import Cell, Column, Row
from workbench.tui.widgets.tones import Tone

MOST_LINES, MOST_CHARACTERS, TIME_WIDTH, TITLE_WIDTH = 400, 400, 6, 9
_DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "bad", " ": "muted", "@": "accent"}


def columns(splits: Iterable[str]) -> list[Column]:
    return [
        Column("when", TIME_WIDTH, priority=3),
        Column("", TITLE_WIDTH, priority=9),
        Column("", 4, priority=8),
        *(Column(one_line(name, 10), max(4, min(10, len(name))), align="right", priority=7) for name in splits),
        Column("flips", 9, priority=5),
        Column("", 12, flex=1, priority=6),
    ]


def row(step: Step, splits: Iterable[str], marks: Sequence[str]) -> Row:
    """The flips are those of the first split, which is dev where there is one."""
    point, shares = step.point, {score.split: f"{score.share:.2f}" for score in step.scores}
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


def today(run: CurrentRun) -> Step:
    """The result on the screen as a step, whether or not it has reached the history."""
    result, candidate = run.result, run.result.provenance.candidate
    files = source_files(run, candidate)
    point = Point(at=result.provenance.at, files=files, threshold=candidate.threshold, verdict=result.verdict)
    return Step(point, None, passes(result), [])


def describe(run: CurrentRun, old: Step | None, new: Step) -> list[Content]:
    """The flips and the source diff from one step to another."""
    result = run.result
    lines = [toned(one_line(new.point.subject, 200), "strong")] if new.point.commit else []
    if new.point.error:
        lines.append(toned(one_line(new.point.error, 400), "warn"))
    if old is None:
        return [*lines, toned("The history starts here, so there is nothing before this to compare with.", "muted")]
    if new.passed is not None and old.passed is not None:
        lines += [toned(f"{score.split}: {score.flips}") for score in scores(result, new.passed, old.passed)]
        broken = result.cases.ids.filter(old.passed & ~new.passed & ~result.veiled)
        if len(broken):
            lines.append(toned(one_line(f"✗ {some(broken.head(8).to_list(), total=len(broken))}", 200), "bad"))
    if new.point.commit and new.point.verdict is None:
        return lines
    diff = list(islice(source_diff(History(result.suite), old.point, new.point), MOST_LINES + 1))
    texts = _without_holdout_text([text for _, text in diff], run)
    for (sign, _), text in zip(diff[:MOST_LINES], texts, strict=False):
        shown = text.expandtabs(4)[:MOST_CHARACTERS]
        lines.append(toned(shown if sign == "@" else f"{sign} {shown}", _DIFF_TONES[sign]))
    if len(diff) > MOST_LINES:
        lines.append(toned(f"Only the first {count(MOST_LINES, 'line')} are shown.", "muted"))
    return lines if diff else [*lines, toned("The source files are the same.", "muted")]


def _without_holdout_text(lines: list[str], run: CurrentRun) -> list[str]:
    """A file that the candidate reads may quote holdout cases, as a table of examples does."""
    holdout = holdout_texts(run.plan.suite, run.cases, run.result.veiled)
    return holdout.redacted(pl.Series(lines, dtype=pl.String)).to_list()
