"""Small plots from plain lists. Each fills its widget, and is legible from about 26 by 7 cells."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import cycle, groupby
from operator import itemgetter

from rich.cells import cell_len
from rich.segment import Segment, SegmentLines
from textual.geometry import clamp

from workbench.tui.text import Tone, TonedText, fit, palette
from workbench.tui.widgets.canvas import Canvas
from workbench.tui.widgets.part import Part

_SERIES: tuple[Tone, ...] = ("accent", "warn", "good", "bad")
_BARS = " ▁▂▃▄▅▆▇█"


class Plot(Part):
    """What the plots share: axes, a cursor, and the drawing of coloured lines."""

    DEFAULT_CSS = "Plot { width: 1fr; height: 1fr; }"

    stretches = False
    least_height = 7
    low = 0.0
    high = 1.0
    cursor: float | None = None

    def move(self, cursor: float | None) -> None:
        """Move the vertical cursor, and keep the data."""
        if cursor != self.cursor:
            self.cursor = cursor
            self.refresh()

    def needed_height(self, width: int) -> int:
        return max(10, width // 10)

    def draw(self, width: int, height: int) -> list[list[TonedText]]:
        """The plot's lines, or none where it has no data."""
        raise NotImplementedError

    def render(self) -> SegmentLines:
        width, height = self.size
        fits = width >= 12 and height >= 5
        note = "nothing to plot" if fits else "no room to plot"
        lines = self.draw(width, height) if fits else []
        lines = lines or [*([] for _ in range((height - 1) // 2)), [(fit(note, width, "center"), "muted")]]
        tones = palette(self)
        runs = (groupby(line, itemgetter(1)) for line in lines)
        segments = [[Segment("".join(text for text, _ in run), tones[tone]) for tone, run in line] for line in runs]
        return SegmentLines(segments, new_lines=True)

    def _along(self, x: float) -> float:
        return (x - self.low) / (self.high - self.low or 1)

    def _with_cursor(self, canvas: Canvas) -> list[list[TonedText]]:
        if self.cursor is not None:
            canvas.rule(self._along(self.cursor))
        return canvas.cells

    def _axis(self, canvas: Canvas) -> list[TonedText]:
        """The horizontal axis, with its ends' values where the cursor leaves room for them."""
        low, high = f"{self.low:.3g}", f"{self.high:.3g}"
        line = low + "─" * (canvas.width - len(low) - len(high)) + high
        if self.cursor is None:
            return [(line, "muted")]
        at = canvas.dot_at(self._along(self.cursor), 0)[0] // 2
        figure = f"{self.cursor:.3g}"
        mark, start = (f"▲{figure} ", at) if at < canvas.width / 2 else (f" {figure}▲", max(0, at - len(figure) - 1))
        before, after = line[:start], line[start + len(mark) :]
        before = before if len(before) >= len(low) else "─" * len(before)
        after = after if len(after) >= len(high) else "─" * len(after)
        return [(before, "muted"), (mark, "strong"), (after, "muted")]

    def _scale(self) -> tuple[str, str]:
        """The figures at the bottom and the top of the vertical axis."""
        return "0", "1"

    def _canvas(self, width: int, height: int) -> Canvas:
        """A canvas that leaves room for the legend and both axes."""
        return Canvas(width - len(self._scale()[1]) - 1, height - 2)

    def _framed(self, legend: list[TonedText], canvas: Canvas) -> list[list[TonedText]]:
        """The canvas under its legend, with both axes."""
        bottom, top = self._scale()
        margin = " " * len(top)
        ticks = [f"{top}┤", *[f"{margin}│"] * (canvas.height - 2), f"{bottom}┤"]
        rows: list[list[TonedText]] = [
            [(tick, "muted"), *row] for tick, row in zip(ticks, self._with_cursor(canvas), strict=True)
        ]
        return [[(f"{margin} ", "plain"), *legend], *rows, [(f"{margin}└", "muted"), *self._axis(canvas)]]


class CurvePlot(Plot):
    """Curves of values between 0 and 1. Each is marked with its initial, so colour is not needed."""

    _xs: Sequence[float] = ()
    _curves: Mapping[str, Sequence[float | None]] = {}

    def show(self, xs: Sequence[float], curves: Mapping[str, Sequence[float | None]]) -> None:
        """`xs` is finite and ascends. None or NaN leaves a gap in a curve."""
        self._xs, self._curves = xs, curves
        if xs:
            self.low, self.high = xs[0], xs[-1]
        self.refresh()

    def _at(self, ys: Sequence[float | None], along: float) -> float | None:
        x = self.low + along * (self.high - self.low)
        after = min(bisect_left(self._xs, x), len(self._xs) - 1)
        before = max(0, after - 1)
        start, end = ys[before], ys[after]
        if start is None or end is None or math.isnan(start + end):
            return None
        return start + (end - start) * (x - self._xs[before]) / (self._xs[after] - self._xs[before] or 1)

    def draw(self, width: int, height: int) -> list[list[TonedText]]:
        if not self._xs or not self._curves:
            return []
        canvas = self._canvas(width, height)
        dots = canvas.width * 2
        series = [
            (name, tone, [self._at(ys, x / (dots - 1)) for x in range(dots)])
            for (name, ys), tone in zip(self._curves.items(), cycle(_SERIES))
        ]
        for _, tone, heights in series:
            last = None
            for x, y in enumerate(heights):
                down = None if y is None else canvas.dot_at(0, y)[1]
                if down is not None:
                    start = down if last is None else last + (down > last) - (down < last)
                    for between in range(min(start, down), max(start, down) + 1):
                        canvas.dot(x, between, tone)
                last = down
        legend: list[TonedText] = []
        roomy = sum(cell_len(name) + 4 for name in self._curves) - 2 <= canvas.width
        for number, (name, tone, heights) in enumerate(series):
            initial = name[:1].upper()
            if not (initial.isascii() and initial.isalpha()) or any(text == initial for text, _ in legend):
                initial = str(number + 1)
            drawn = [(x / (dots - 1), y) for x, y in enumerate(heights) if y is not None]
            if drawn:
                # The initials are spread along the axis, away from the middle where two curves tend to cross.
                canvas.put(*drawn[int(len(drawn) * (0.1 + 0.8 * number / max(1, len(series) - 1)))], (initial, tone))
            room = cell_len(name) if roomy else min(cell_len(name), (canvas.width + 2) // len(series) - 4)
            legend += [(initial, tone), (f" {fit(name, room)}  ", "muted")]
        return self._framed(legend, canvas)


class Histograms(Plot):
    """Histograms above one another on one axis, each on its own scale so that a rare class shows too."""

    _counts: Mapping[str, Sequence[int]] = {}

    def show(self, counts: Mapping[str, Sequence[int]], *, low: float = 0.0, high: float = 1.0) -> None:
        """Each list counts equally wide bins from `low` to `high`."""
        self._counts, self.low, self.high = counts, low, high
        self.refresh()

    def draw(self, width: int, height: int) -> list[list[TonedText]]:
        if not any(map(any, self._counts.values())):
            return []
        tall = max(1, (height - 1) // len(self._counts) - 1)
        lines: list[list[TonedText]] = []
        for (name, counts), tone in zip(self._counts.items(), cycle(_SERIES)):
            canvas = Canvas(width, tall)
            bars = _resampled(counts, width)
            top = max(bars) or 1
            for x, bar in enumerate(bars):
                eighths = math.ceil(bar / top * tall * 8)  # Round up, so that a lone case still shows.
                for level, row in enumerate(reversed(canvas.cells)):
                    row[x] = (_BARS[clamp(eighths - level * 8, 0, 8)], tone)
            total = f" {sum(counts):,}"
            lines.append([(fit(name, min(cell_len(name), width - len(total))), tone), (total, "muted")])
            lines += self._with_cursor(canvas)
        return [*([] for _ in range(height - 1 - len(lines))), *lines, self._axis(canvas)]


def _resampled(counts: Sequence[int], width: int) -> list[int]:
    """The tallest of the bins that each column overlaps."""
    bins = len(counts)
    return [max(counts[x * bins // width : math.ceil((x + 1) * bins / width)], default=0) for x in range(width)]


class Reliability(Plot):
    """A reliability diagram. Well calibrated scores lie on the diagonal."""

    _points: Sequence[tuple[float, float]] = ()

    def show(self, points: Sequence[tuple[float, float]]) -> None:
        """Each point is a bin's mean score, and the share observed in it."""
        self._points = [(x, y) for x, y in points if math.isfinite(x + y)]
        self.refresh()

    def draw(self, width: int, height: int) -> list[list[TonedText]]:
        if not self._points:
            return []
        canvas = self._canvas(width, height)
        last = canvas.width * 2 - 1
        for x in range(last + 1):
            canvas.dot(*canvas.dot_at(x / last, x / last), "muted")
        for score, observed in self._points:
            canvas.put(score, observed, ("●", "accent"))
        return self._framed([("●", "accent"), (" observed  ⠔⠁ideal", "muted")], canvas)
