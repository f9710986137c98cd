"""The header of the screen: the verdict, its cause, and what the session is doing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size
from textual.content import Content
from textual.timer import Timer
from textual.widget import Widget

from workbench.base.words import count, one_line
from workbench.live.snapshot import Snapshot
from workbench.tui.history.state import HistoryState
from workbench.tui.shell import Shell
from workbench.tui.text import TONES, Tone, hanging, justified, progress_bar, toned

if TYPE_CHECKING:
    from workbench.result.result import Result
    from workbench.result.splits import SplitScore

LONG_RUN_SECONDS = 0.25
"""A shorter run is over before anyone could read that it is running."""
_ERROR_LINES, _NOTE_LINES, _NARROW = 4, 6, 100


class VerdictHeader(Widget):
    DEFAULT_CSS = "VerdictHeader { height: 2; padding: 0 1 0 0; text-wrap: nowrap; text-overflow: clip; }"

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.shell = shell
        self.lines: list[Content] = []
        self._is_slow, self._drawn_width = False, 0
        self._timer: Timer | None = None

    def on_mount(self) -> None:
        self.set_interval(60, self._draw)  # The age of stored answers changes by itself.

    def follow(self) -> None:
        if not self.shell.snapshot.running:
            if self._timer:
                self._timer.stop()
            self._timer, self._is_slow = None, False
        elif self._timer is None:
            self._timer = self.set_timer(LONG_RUN_SECONDS, self._show_running)
        self._draw()

    def _show_running(self) -> None:
        self._is_slow = self.shell.snapshot.running
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        snapshot = self.shell.snapshot
        # During a quick run, the previous verdict stays as it is, so that the header does not flicker.
        quick_run = snapshot.running and not self._is_slow and (snapshot.result or snapshot.stale)
        if quick_run and self.size.width == self._drawn_width:
            return
        self._drawn_width = width = self.size.width
        shell = self.shell
        self.lines = header_lines(
            snapshot, shell.source.path.stem, shell.history, max(20, width), shell.session is None
        )
        self.styles.height = max(2, len(self.lines))
        self.refresh()

    def render(self) -> Content:
        return Content("\n").join(self.lines)


def header_lines(
    snapshot: Snapshot, name: str, history: HistoryState, width: int, saved: bool = False
) -> list[Content]:
    result, lines = snapshot.result, []
    activity = toned("saved run, read-only", "warn") if saved else _activity(snapshot)
    if error := snapshot.error:
        tone = TONES.get(error.verdict, "bad")
        lines = _beside(_word(snapshot.word, tone), toned(one_line(str(error), 1000), tone), width, _ERROR_LINES)
    elif waiting := snapshot.waiting:
        calls = count(waiting.calls, "paid call" if waiting.paid else "call")
        further = f", plus any for {waiting.further}" if waiting.further else ""
        words = f"The {waiting.cause}, so it waits: r makes {calls}{further}."
        if waiting.changed:
            words = f"{waiting.changed} has changed, and may matter. {words}"
        lines = _beside(
            _word(snapshot.word if result else "WAITING", "warn"), toned(one_line(words), "warn"), width, _NOTE_LINES
        )
    if result is None or not snapshot.has_answers:
        return [*lines, justified(toned(f" {one_line(name)}", "muted"), activity, width)]
    return lines + _result_lines(result, snapshot, history, activity, width)


def _result_lines(
    result: Result, snapshot: Snapshot, history: HistoryState, activity: Content, width: int
) -> list[Content]:
    from workbench.reports import headline

    stale = snapshot.stale
    tone = "muted" if stale or snapshot.running else TONES[result.verdict]
    word = toned(f" stale: {result.verdict.upper()}", tone) if stale else _word(result.verdict.upper(), tone)
    notes = toned(one_line(", ".join(result.notes)), "muted" if stale else "warn")
    *lines, last = _beside(word, notes, width, _NOTE_LINES)
    if notes and width - last.cell_length < activity.cell_length + 16:
        lines, last = [*lines, last], Content()
    if notes:
        last += " · " if last else " "
    name, systems, cases, *caveats = map(one_line, headline.facts(result, snapshot.answered))
    scores, gap = _split_scores(result, history)
    room = width - last.cell_length - 2
    if scores and snapshot.cause and not (snapshot.running or stale):
        # On a narrow screen, the scores matter more than the name of the file that was saved.
        crowded = cell_len(" · ".join([name, scores, *caveats])) + activity.cell_length > room
        activity = toned(_took(snapshot), "muted") if crowded else activity
    facts = _fitted(name, systems, [*filter(None, [cases, scores, *caveats])], room - activity.cell_length)
    lines.append(justified(last + toned(facts, "muted" if stale else "plain"), activity, width))
    cause = one_line(result.problems[0], 400) if result.problems else headline.meaning(result.provenance)
    more = ""
    if others := len(result.problems[1:]):
        more = f"+{others:,} more  "
    short = "{run:,}/{planned:,} run · {unrun:,} unrun".format_map(result.counts)
    counts = toned(
        headline.counts(result) if width > _NARROW else short,
        "bad" if result.counts["unrun"] and not stale else "muted",
    )
    cause_tone = tone if result.problems else "muted"
    lines.append(_remark(cause, cause_tone, toned(more, cause_tone) + counts, width))
    if pinned := history.pinned:
        words = f"Comparing with {pinned.title}, which is pinned. The verdict ignores it."
        lines.append(_remark(words, "accent", Content(), width))
    if gap:
        lines.append(_remark(f"! {gap}", "muted" if stale else "warn", Content(), width))
    if warnings := result.warnings:
        rest = f"+{len(warnings) - 1} more · " if len(warnings) > 1 else ""
        hint = toned(f"{rest}i info", "muted")
        lines.append(_remark(f"! {one_line(warnings[0], 400)}", "muted" if stale else "warn", hint, width))
    return lines


def _word(word: str, tone: Tone) -> Content:
    return toned(f" {word} ", tone).stylize("bold reverse")


def _beside(word: Content, text: Content, width: int, most: int) -> list[Content]:
    """The text wraps rather than being cut, since it qualifies the word."""
    lines = hanging(word + " ", text, width)
    return lines if len(lines) <= most else [*lines[: most - 1], lines[most - 1].truncate(width - 2) + " …"]


def _fitted(name: str, systems: str, rest: list[str], room: int) -> str:
    """The systems' names are cut first, since they are long and rarely change. Other facts are whole or left out."""
    while rest and cell_len(" · ".join([name, *rest])) > room:
        rest.pop(0)
    room -= cell_len(" · ".join([name, "", *rest]))
    systems = _cut(systems, room).replace(" vs…", "…")
    return " · ".join(filter(None, [name, systems, *rest]))


def _cut(text: str, room: int) -> str:
    """Cuts between words, since part of a number reads as another number."""
    if cell_len(text) <= room:
        return text
    start = set_cell_size(text, max(0, room)).rpartition(" ")[0].rstrip()
    return f"{start}…" if start else ""


def _remark(text: str, tone: Tone, right: Content, width: int) -> Content:
    return justified(toned(f" {_cut(text, width - right.cell_length - 3) or text}", tone), right, width)


def _activity(snapshot: Snapshot) -> Content:
    if snapshot.running and snapshot.progress:
        return progress_bar(*snapshot.progress)
    cause = one_line(snapshot.cause, 32)
    if snapshot.running:
        return toned(f"{cause}, running…" if cause else "running…", "accent")
    return toned(cause if snapshot.stale else f"{cause}, {_took(snapshot)}" if cause else "watching", "muted")


def _took(snapshot: Snapshot) -> str:
    return f"{snapshot.seconds * 1000:.0f} ms" if snapshot.seconds < 1 else f"{snapshot.seconds:.1f} s"


def _split_scores(result: Result, history: HistoryState) -> tuple[str, str]:
    """The scores on dev and the holdout, and a warning if they drift apart.

    Changes are measured from the pinned point, or else the baseline, or else the start of the history.
    """
    from workbench.result.splits import baseline_passes, is_widening, passes, scores

    now, before, since = passes(result), baseline_passes(result), "the baseline"
    if history.pinned:
        pinned = history.pinned_step(result)
        before, since = pinned.passed if pinned else None, history.pinned.title
    found = drift = scores(result, now, before)
    if len(found) < 2:
        return "", ""
    if before is None and (first := next((step for step in history.steps(result) if step.scores), None)):
        drift, since = scores(result, now, first.passed), first.point.title
    moves = ", ".join(f"{score.split} {score.change:+.2f}" for score in drift)
    warning = f"The gap is widening: {moves} since {since}. The edits may fit {found[0].split} alone."
    return " · ".join(map(_score_text, found)), one_line(warning) if is_widening(drift) else ""


def _score_text(score: SplitScore) -> str:
    change = round(score.change, 2)
    moved = f" {'▲' if change > 0 else '▼'}{abs(change):.2f}" if change else ""
    return f"{one_line(score.split, 20)} {score.figure}{moved}"
