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
_ERROR_LINES, _NOTE_LINES = 4, 6
_LEAST_CAUSE = 20


class VerdictHeader(Widget):
    """It is one line. Only an error, a wait or a note that qualifies the verdict adds to that."""

    DEFAULT_CSS = "VerdictHeader { height: 1; padding: 0 1 0 0; text-wrap: nowrap; text-overflow: clip; }"

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.shell = shell
        self.lines: list[Content] = []
        self._is_slow, self._drawn_width = False, 0
        self._timer: Timer | None = None

    def on_mount(self) -> None:
        self.set_interval(60, self._draw)  # The age of stored answers changes by itself.

    def follow(self) -> None:
        if not self.shell.latest.snapshot.running:
            if self._timer:
                self._timer.stop()
            self._timer, self._is_slow = None, False
        elif self._timer is None:
            self._timer = self.set_timer(LONG_RUN_SECONDS, self._show_running)
        self._draw()

    def _show_running(self) -> None:
        self._is_slow = self.shell.latest.snapshot.running
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        shell, snapshot = self.shell, self.shell.latest.snapshot
        # During a quick run, the previous verdict stays as it is, so that the header does not flicker.
        quick_run = snapshot.running and not self._is_slow and (snapshot.result or snapshot.stale)
        if quick_run and self.size.width == self._drawn_width:
            return
        self._drawn_width = self.size.width
        width, saved = max(20, self.size.width), shell.suite.session is None
        self.lines = header_lines(snapshot, shell.suite.path.stem, shell.history, width, saved)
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
        return _beside(
            _word(snapshot.word, tone), toned(one_line(str(snapshot.error), 1000), tone), width, _ERROR_LINES
        )
    waiting = snapshot.waiting
    if waiting is None:
        return []
    words = f"The {waiting.cause}, so it waits: r makes {waiting.cost.words}."
    if waiting.changed:
        words = f"{waiting.changed} has changed, and may matter. {words}"
    word = _word(snapshot.word if snapshot.result else "WAITING", "warn")
    return _beside(word, toned(one_line(words), "warn"), width, _NOTE_LINES)


def _result_lines(result: Result, snapshot: Snapshot, history: HistoryState, width: int, saved: bool) -> list[Content]:
    from workbench.reports import headline

    is_current = not (snapshot.stale or snapshot.running)
    tone = TONES[result.verdict] if is_current else "muted"
    word = toned(f" stale: {result.verdict.upper()}", tone) if snapshot.stale else _word(result.verdict.upper(), tone)
    scores, widening = _split_scores(result, history)
    rights = [_warning_count(result) + text for text in _score_texts(scores)]
    if snapshot.stale:
        rights = [toned(text.plain, "muted") for text in rights]
    if snapshot.running:
        rights = [_running(snapshot)]

    # Whatever qualifies the verdict is never cut.
    notes = [*result.notes, *(fact for fact in headline.facts(result, snapshot.answered)[3:] if "answers" in fact)]
    notes += ["saved run, read-only"] if saved else []
    qualified = toned(one_line(", ".join(map(plain_words, notes)), 1000), "muted" if snapshot.stale else "warn")
    left = word + " " + toned(one_line(result.suite.name, 24), "strong") + " · "
    lines = []
    if notes and left.cell_length + qualified.cell_length + _LEAST_CAUSE + rights[-1].cell_length <= width:
        left += qualified + " · "
    elif notes:
        lines = _beside(word, qualified, width, _NOTE_LINES)
        left = left[len(word) :]
    lines.append(_with_cause(left, result, tone, rights, width))

    if history.pinned:
        lines.append(
            toned(f" Comparing with {history.pinned.title}, which is pinned. The verdict ignores it.", "accent")
        )
    if widening:
        lines.append(toned(f" ! {_cut(widening, width - 4)}", "warn"))
    return lines


def _with_cause(left: Content, result: Result, tone: Tone, rights: list[Content], width: int) -> Content:
    """Takes the first of the `rights` that leaves room for the whole cause, or else the last that leaves some."""
    cause = plain_words(one_line(result.problems[0], 400)) if result.problems else "every requirement is met"
    more = f", and {count(len(result.problems) - 1, 'more problem')}" if len(result.problems) > 1 else ""
    rooms = [width - left.cell_length - right.cell_length - 2 for right in rights]
    at = next((at for at, room in enumerate(rooms) if room >= cell_len(cause)), len(rights) - 1)
    right, room = rights[at], rooms[at]
    if room < min(cell_len(cause), _LEAST_CAUSE):
        right, room = Content(), width - left.cell_length
    if room < cell_len(cause + more):
        more = ""
    return justified(left + toned(_cut(cause, room), tone) + toned(more, "muted"), right, width)


def _warning_count(result: Result) -> Content:
    """The Gate pane lists the warnings."""
    return toned(f"!{len(result.warnings)}  ", "warn") if result.warnings else Content()


def _word(word: str, tone: Tone) -> Content:
    return toned(f" {word} ", tone).stylize("bold reverse")


def _beside(word: Content, text: Content, width: int, most: int) -> list[Content]:
    """The text wraps rather than being cut, since it qualifies the word."""
    lines = hanging(word + " ", text, width)
    return lines if len(lines) <= most else [*lines[: most - 1], lines[most - 1].truncate(width - 2) + " …"]


def _cut(text: str, room: int) -> str:
    """Cuts between words, since part of a number reads as another number."""
    if cell_len(text) <= room:
        return text
    start = set_cell_size(text, max(0, room)).rpartition(" ")[0].rstrip()
    return f"{start}…" if start else ""


def _running(snapshot: Snapshot) -> Content:
    if not snapshot.running:
        return Content()
    return progress_bar(*snapshot.progress) if snapshot.progress else toned("running…", "accent")


def activity(snapshot: Snapshot) -> Content:
    """What set off the last run and how long it took, for the end of the row of panes."""
    if snapshot.cause and not (snapshot.stale or snapshot.running):
        took = f"{snapshot.seconds * 1000:.0f} ms" if snapshot.seconds < 1 else f"{snapshot.seconds:.1f} s"
        return toned(f"{one_line(snapshot.cause, 32)}, {took}", "muted")
    return toned("sample data" if snapshot.result and snapshot.result.suite.spec.sample else "", "muted")


def _split_scores(result: Result, history: HistoryState) -> tuple[list[SplitScore], str]:
    """The scores on dev and the holdout, and a warning if they drift apart.

    Changes are measured from the pinned point, or else the baseline, or else the start of the history.
    """
    from workbench.result.splits import baseline_passes, is_widening, passes, scores

    now, before, since = passes(result), baseline_passes(result), "the baseline"
    if history.pinned:
        pinned = history.pinned_step(result)
        before, since = pinned.passed if pinned else None, history.pinned.title
    found = drift = scores(result, now, before)
    if before is None and (first := next((step for step in history.steps(result) if step.scores), None)):
        drift, since = scores(result, now, first.passed), first.point.title
    if not is_widening(drift):
        return found, ""
    moves = ", ".join(f"{score.split} {score.change * 100:+.0f}" for score in drift)
    return found, one_line(
        f"The gap is widening: {moves} points since {since}. The edits may fit {found[0].split} alone."
    )


def _score_texts(scores: list[SplitScore]) -> list[Content]:
    """The scores in ever fewer cells. Each form says what they are, since a table's accuracy is another figure."""
    shares = [_share(score) for score in scores]
    whole = Content("  ").join(share + _points(score) for share, score in zip(shares, scores, strict=True))
    return [
        toned("cases that pass: ", "muted") + whole,
        toned("passing: ", "muted") + whole,
        toned("passing: ", "muted") + Content("  ").join(shares),
    ]


def _share(score: SplitScore) -> Content:
    name = "" if score.split == "cases" else f"{one_line(score.split, 20)} "
    return toned(name, "muted") + toned(f"{float(score.figure):.0%}", "strong")


def _points(score: SplitScore) -> Content:
    points = round(score.change * 100)
    if points > 0:
        return toned(f" ▲{points}", "good")
    return toned(f" ▼{-points}", "bad") if points else Content()
