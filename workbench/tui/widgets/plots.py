"""Small plots from plain lists. Each fills its widget, and is legible from about 26 by 7 cells."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, groupby
from operator import itemgetter

from rich.cells import cell_len
from rich.segment import Segment, SegmentLines
from rich.style import Style
from textual.geometry import clamp

from workbench.tui.text import Tone, TonedText, fit, palette
from workbench.tui.widgets.canvas import Canvas
from workbench.tui.widgets.part import Part

_SERIES: tuple[Tone, ...] = ("accent", "warn", "good", "bad")
_BARS = " ▁▂▃▄▅▆▇█"


def _centred(note: str, width: int, height: int) -> list[list[TonedText]]:
    above: list[list[TonedText]] = [[]] * ((height - 1) // 2)
    return [*above, [(fit(note, width, "center"), "muted")]]


def _segments(line: list[TonedText], tones: dict[Tone, Style]) -> list[Segment]:
    """Neighbours of one tone are joined."""
    segments = []
    for tone, run in groupby(line, itemgetter(1)):
        joined = "".join(text for text, _ in run)
        segments.append(Segment(joined, tones[tone]))
    return segments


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
        if width < 12 or height < 5:
            lines = _centred("no room to plot", width, height)
        else:
            lines = self.draw(width, height) or _centred("nothing to plot", width, height)
        tones = palette(self)
        return SegmentLines([_segments(line, tones) for line in lines], new_lines=True)

    def _along(self, x: float) -> float:
        return (x - self.low) / (self.high - self.low or 1)

    def _with_cursor(self, canvas: Canvas) -> list[list[TonedText]]:
        if self.cursor is not None:
            canvas.rule(self._along(self.cursor))
        return canvas.cells

    def _axis(self, canvas: Canvas) -> list[TonedText]:
        """The horizontal axis, with its ends' values where the cursor leaves room for them."""
        low = f"{self.low:.3g}"
        high = f"{self.high:.3g}"
        line = low + "─" * (canvas.width - len(low) - len(high)) + high
        if self.cursor is None:
            return [(line, "muted")]

        column = canvas.dot_at(self._along(self.cursor), 0)[0] // 2
        figure = f"{self.cursor:.3g}"
        if column < canvas.width / 2:
            mark = f"▲{figure} "
            start = column
        else:
            mark = f" {figure}▲"
            start = max(0, column - len(figure) - 1)
        before = line[:start]
        after = line[start + len(mark) :]
        if len(before) < len(low):
            before = "─" * len(before)
        if len(after) < len(high):
            after = "─" * len(after)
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
        lines: list[list[TonedText]] = [[(f"{margin} ", "plain"), *legend]]
        for tick, row in zip(ticks, self._with_cursor(canvas), strict=True):
            lines.append([(tick, "muted"), *row])
        lines.append([(f"{margin}└", "muted"), *self._axis(canvas)])
        return lines


class CurvePlot(Plot):
    """Curves of values between 0 and 1. Each is marked with its initial, so colour is not needed."""

    _xs: Sequence[float] = ()
    _curves: Mapping[str, Sequence[float | None]] = {}

    def show(self, xs: Sequence[float], curves: Mapping[str, Sequence[float | None]]) -> None:
        """`xs` is finite and ascends. None or NaN leaves a gap in a curve."""
        self._xs = xs
        self._curves = curves
        if xs:
            self.low = xs[0]
            self.high = xs[-1]
        self.refresh()

    def _at(self, ys: Sequence[float | None], along: float) -> float | None:
        """A curve's value at a share of the horizontal axis, on the straight line between its two nearest points."""
        xs = self._xs
        x = self.low + along * (self.high - self.low)
        after = min(bisect_left(xs, x), len(xs) - 1)
        before = max(0, after - 1)
        start = ys[before]
        end = ys[after]
        if start is None or end is None or math.isnan(start + end):
            return None
        run = xs[after] - xs[before] or 1
        return start + (end - start) * (x - xs[before]) / run

    def draw(self, width: int, height: int) -> list[list[TonedText]]:
        if not self._xs or not self._curves:
            return []
        canvas = self._canvas(width, height)
        last_dot = canvas.width * 2 - 1
        tones = dict(zip(self._curves, cycle(_SERIES)))
        heights = {}
        for name, ys in self._curves.items():
            heights[name] = [self._at(ys, x / last_dot) for x in range(last_dot + 1)]
            _draw_curve(canvas, heights[name], tones[name])

        legend: list[TonedText] = []
        for number, (name, initial) in enumerate(_initials(self._curves).items()):
            # The initials are spread along the axis, away from the middle where two curves tend to cross.
            along = 0.1 + 0.8 * number / max(1, len(tones) - 1)
            _mark_curve(canvas, heights[name], along, (initial, tones[name]))
            shown_name = fit(name, self._legend_room(name, canvas.width))
            legend += [(initial, tones[name]), (f" {shown_name}  ", "muted")]
        return self._framed(legend, canvas)

    def _legend_room(self, name: str, width: int) -> int:
        """Where the whole legend does not fit, the names share the width equally."""
        needed = sum(cell_len(other) + 4 for other in self._curves) - 2
        if needed <= width:
            return cell_len(name)
        return min(cell_len(name), (width + 2) // len(self._curves) - 4)


def _draw_curve(canvas: Canvas, heights: list[float | None], tone: Tone) -> None:
    """Each column of dots reaches to its left neighbour's height, so that a steep curve has no gaps."""
    previous = None
    for x, height in enumerate(heights):
        if height is None:
            previous = None
            continue
        _, row = canvas.dot_at(0, height)
        if previous is None or previous == row:
            rows = range(row, row + 1)
        elif previous < row:
            rows = range(previous + 1, row + 1)
        else:
            rows = range(row, previous)
        for y in rows:
            canvas.dot(x, y, tone)
        previous = row


def _mark_curve(canvas: Canvas, heights: list[float | None], along: float, mark: TonedText) -> None:
    """`along` is a share of the points that the curve has."""
    points = [(x, y) for x, y in enumerate(heights) if y is not None]
    if points:
        x, y = points[int(len(points) * along)]
        canvas.put(x / (len(heights) - 1), y, mark)


def _initials(names: Iterable[str]) -> dict[str, str]:
    """A name gets its number instead, if its initial is taken or is no ASCII letter."""
    initials: dict[str, str] = {}
    for number, name in enumerate(names, 1):
        initial = name[:1].upper()
        is_usable = initial.isascii() and initial.isalpha() and initial not in initials.values()
        initials[name] = initial if is_usable else str(number)
    return initials


class Histograms(Plot):
    """Histograms above one another on one axis, each on its own scale so that a rare class shows too."""

    _counts: Mapping[str, Sequence[int]] = {}

    def show(self, counts: Mapping[str, Sequence[int]], *, low: float = 0.0, high: float = 1.0) -> None:
        """Each list counts equally wide bins from `low` to `high`."""
        self._counts = counts
        self.low = low
        self.high = high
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
            room = min(cell_len(name), width - len(total))
            lines.append([(fit(name, room), tone), (total, "muted")])
            lines += self._with_cursor(canvas)
        above: list[list[TonedText]] = [[]] * (height - 1 - len(lines))
        return [*above, *lines, self._axis(canvas)]


def _resampled(counts: Sequence[int], width: int) -> list[int]:
    """The tallest of the bins that each column overlaps."""
    bars = []
    for x in range(width):
        first = x * len(counts) // width
        stop = math.ceil((x + 1) * len(counts) / width)
        bars.append(max(counts[first:stop], default=0))
    return bars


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
