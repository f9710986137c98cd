"""The header of the screen: the verdict, its cause, and the share of cases that pass."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size
from textual.content import Content
from textual.timer import Timer
from textual.widget import Widget

from workbench.base.words import count, one_line
from workbench.live.snapshot import Snapshot
from workbench.tui.shell import Shell
from workbench.tui.text import TONES, Tone, hanging, justified, plain_words, progress_bar, toned
from workbench.tui.timeline import HistoryState

if TYPE_CHECKING:
    from workbench.result.result import Result
    from workbench.result.splits import SplitScore

LONG_RUN_SECONDS = 0.25
"""A shorter run is over before anyone could read that it is running."""
_ERROR_LINES = 4
_NOTE_LINES = 6
_LEAST_CAUSE = 20


class VerdictHeader(Widget):
    """It is one line. Only an error, a wait or a note that qualifies the verdict adds to that."""

    DEFAULT_CSS = "VerdictHeader { height: 1; padding: 0 1 0 0; text-wrap: nowrap; text-overflow: clip; }"

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.shell = shell
        self.lines: list[Content] = []
        self._is_slow = False
        self._drawn_width = 0
        self._timer: Timer | None = None

    def on_mount(self) -> None:
        self.set_interval(60, self._draw)  # The age of stored answers changes by itself.

    def follow(self) -> None:
        if not self.shell.latest.snapshot.running:
            if self._timer:
                self._timer.stop()
            self._timer = None
            self._is_slow = False
        elif self._timer is None:
            self._timer = self.set_timer(LONG_RUN_SECONDS, self._show_running)
        self._draw()

    def _show_running(self) -> None:
        self._is_slow = self.shell.latest.snapshot.running
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        snapshot = self.shell.latest.snapshot
        # During a quick run, the previous verdict stays as it is, so that the header does not flicker.
        has_verdict = snapshot.result or snapshot.stale
        is_quick_run = snapshot.running and not self._is_slow
        if has_verdict and is_quick_run and self.size.width == self._drawn_width:
            return
        self._drawn_width = self.size.width
        suite = self.shell.suite
        width = max(20, self.size.width)
        is_saved = suite.session is None
        self.lines = header_lines(snapshot, suite.path.stem, self.shell.history, width, is_saved)
        self.styles.height = len(self.lines)
        self.refresh()

    def render(self) -> Content:
        return Content("\n").join(self.lines)


def header_lines(
    snapshot: Snapshot, name: str, history: HistoryState, width: int, saved: bool = False
) -> list[Content]:
    lines = _obstacle_lines(snapshot, width)
    if snapshot.result and snapshot.has_answers:
        return lines + _result_lines(snapshot.result, snapshot, history, width, saved)
    return lines or [justified(toned(f" {one_line(name)}", "muted"), _running(snapshot), width)]


def _obstacle_lines(snapshot: Snapshot, width: int) -> list[Content]:
    if snapshot.error:
        tone = TONES.get(snapshot.error.verdict, "bad")
        message = toned(one_line(str(snapshot.error), 1000), tone)
        return _beside(_word(snapshot.word, tone), message, width, _ERROR_LINES)
    waiting = snapshot.waiting
    if waiting is None:
        return []
    words = f"The {waiting.cause}, so it waits: r makes {waiting.cost.words}."
    if waiting.changed:
        words = f"{waiting.changed} has changed, and may matter. {words}"
    state = snapshot.word if snapshot.result else "WAITING"
    return _beside(_word(state, "warn"), toned(one_line(words), "warn"), width, _NOTE_LINES)


def _result_lines(result: Result, snapshot: Snapshot, history: HistoryState, width: int, saved: bool) -> list[Content]:
    is_current = not (snapshot.stale or snapshot.running)
    tone = TONES[result.verdict] if is_current else "muted"
    if not is_current:
        word = toned(f" stale: {result.verdict.upper()}", tone)
    else:
        word = _word(result.verdict.upper(), tone)
    scores, widening = _split_scores(result, history)
    endings = _endings(result, snapshot, scores)
    left = word + " " + toned(one_line(result.suite.name, 24), "strong") + " · "

    # Whatever qualifies the verdict is never cut. It gets lines of its own if it does not fit.
    lines = []
    notes = _notes(result, snapshot, saved)
    if notes:
        needed = left.cell_length + notes.cell_length + _LEAST_CAUSE + endings[-1].cell_length
        if needed <= width:
            left += notes + " · "
        else:
            lines = _beside(word, notes, width, _NOTE_LINES)
            left = left[len(word) :]
    lines.append(_with_cause(left, result, tone, endings, width))

    if history.pinned:
        pinned = f" Comparing with {history.pinned.title}, which is pinned. The verdict ignores it."
        lines.append(toned(pinned, "accent"))
    if widening:
        lines.append(toned(f" ! {_cut(widening, width - 4)}", "warn"))
    return lines


def _endings(result: Result, snapshot: Snapshot, scores: list[SplitScore]) -> list[Content]:
    """What may stand at the right end of the verdict's line, longest first."""
    if snapshot.running:
        return [_running(snapshot)]
    endings = [_warning_count(result) + text for text in _score_texts(scores)]
    if snapshot.stale:
        return [toned(text.plain, "muted") for text in endings]
    return endings


def _notes(result: Result, snapshot: Snapshot, saved: bool) -> Content:
    """All that qualifies the verdict, such as the age of stored answers."""
    from workbench.reports import headline

    further_facts = headline.facts(result, snapshot.answered)[3:]
    notes = [*result.notes, *(fact for fact in further_facts if "answers" in fact)]
    if saved:
        notes.append("saved run, read-only")
    tone: Tone = "muted" if snapshot.stale else "warn"
    return toned(one_line(", ".join(map(plain_words, notes)), 1000), tone)


def _with_cause(left: Content, result: Result, tone: Tone, endings: list[Content], width: int) -> Content:
    """Takes the first of the `endings` that leaves room for the whole cause, or else the last if it leaves some."""
    cause = "every requirement is met"
    if result.problems:
        cause = plain_words(one_line(result.problems[0], 400))
    for ending in endings:
        room = width - left.cell_length - ending.cell_length - 2
        if room >= cell_len(cause):
            break
    if room < min(cell_len(cause), _LEAST_CAUSE):
        ending = Content()
        room = width - left.cell_length

    line = left + toned(_cut(cause, room), tone)
    if len(result.problems) > 1:
        more = f", and {count(len(result.problems) - 1, 'more problem')}"
        if room >= cell_len(cause + more):
            line += toned(more, "muted")
    return justified(line, ending, width)


def _warning_count(result: Result) -> Content:
    """The Gate pane lists the warnings."""
    return toned(f"!{len(result.warnings)}  ", "warn") if result.warnings else Content()


def _word(word: str, tone: Tone) -> Content:
    return toned(f" {word} ", tone).stylize("bold reverse")


def _beside(word: Content, text: Content, width: int, most: int) -> list[Content]:
    """The text wraps rather than being cut, since it qualifies the word."""
    lines = hanging(word + " ", text, width)
    if len(lines) <= most:
        return lines
    *first, last = lines[:most]
    return [*first, last.truncate(width - 2) + " …"]


def _cut(text: str, room: int) -> str:
    """Cuts between words, since part of a number reads as another number."""
    if cell_len(text) <= room:
        return text
    start = set_cell_size(text, max(0, room)).rpartition(" ")[0].rstrip()
    return f"{start}…" if start else ""


def _running(snapshot: Snapshot) -> Content:
    if not snapshot.running:
        return Content()
    if snapshot.progress:
        return progress_bar(*snapshot.progress)
    return toned("running…", "accent")


def activity(snapshot: Snapshot) -> Content:
    """What set off the last run and how long it took, for the end of the row of panes."""
    if snapshot.cause and not (snapshot.stale or snapshot.running):
        return toned(f"{one_line(snapshot.cause, 32)}, {_duration(snapshot.seconds)}", "muted")
    if snapshot.result and snapshot.result.suite.spec.sample:
        return toned("sample data", "muted")
    return Content()


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def _split_scores(result: Result, history: HistoryState) -> tuple[list[SplitScore], str]:
    """The scores on dev and the holdout, and a warning if they drift apart.

    Changes are measured from the pinned point, or else the baseline, or else the start of the history.
    """
    from workbench.result.splits import baseline_passes, is_widening, passes, scores

    now = passes(result)
    before = baseline_passes(result)
    since = "the baseline"
    if history.pinned:
        pinned = history.pinned_step(result)
        before = pinned.passed if pinned else None
        since = history.pinned.title
    shown = scores(result, now, before)

    drift = shown
    if before is None:
        first = next((step for step in history.steps(result) if step.scores), None)
        if first:
            drift = scores(result, now, first.passed)
            since = first.point.title
    if not is_widening(drift):
        return shown, ""
    moves = ", ".join(f"{score.split} {score.change * 100:+.0f}" for score in drift)
    warning = f"The gap is widening: {moves} points since {since}. The edits may fit {shown[0].split} alone."
    return shown, one_line(warning)


def _score_texts(scores: list[SplitScore]) -> list[Content]:
    """The scores in ever fewer cells. Each form says what they are, since a table's accuracy is another figure."""
    gap = Content("  ")
    shares = gap.join(_share(score) for score in scores)
    with_points = gap.join(_share(score) + _points(score) for score in scores)
    return [
        toned("cases that pass: ", "muted") + with_points,
        toned("passing: ", "muted") + with_points,
        toned("passing: ", "muted") + shares,
    ]


def _share(score: SplitScore) -> Content:
    name = "" if score.split == "cases" else f"{one_line(score.split, 20)} "
    return toned(name, "muted") + toned(f"{float(score.figure):.0%}", "strong")


def _points(score: SplitScore) -> Content:
    points = round(score.change * 100)
    if points > 0:
        return toned(f" ▲{points}", "good")
    if points < 0:
        return toned(f" ▼{-points}", "bad")
    return Content()
