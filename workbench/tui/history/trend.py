"""The plot of the scores on dev and the holdout, over the saves and commits."""

from collections.abc import Collection, Mapping, Sequence
from math import ceil, floor

from workbench.tui.text import TonedText
from workbench.tui.widgets.canvas import Canvas
from workbench.tui.widgets.plots import CurvePlot


class Trend(CurvePlot):
    """Its vertical axis spans just the values, and its horizontal one marks commits and ledger entries."""

    spare = True
    _span = 0.0, 1.0
    _commits: Collection[float] = ()
    _entries: Collection[float] = ()

    def on_mount(self) -> None:
        self.set_heading("share of cases that pass")
        self.set_note("● commit  ◆ ledger")

    def plot(
        self, curves: Mapping[str, Sequence[float | None]], commits: Collection[float], entries: Collection[float]
    ) -> None:
        """The points are evenly spaced. `commits` and `entries` are positions among them."""
        values = [value for curve in curves.values() for value in curve if value is not None]
        low = min(0.98, floor(min(values, default=0) * 50) / 50)
        high = max(low + 0.02, ceil(max(values, default=1) * 50) / 50)
        self._span, self._commits, self._entries = (low, high), commits, entries
        scaled = {
            name: [None if value is None else (value - low) / (high - low) for value in curve]
            for name, curve in curves.items()
        }
        self.show(range(max(map(len, curves.values()), default=0)), scaled)
        self.display = len(self._xs) > 1

    def _scale(self) -> tuple[str, str]:
        return f"{self._span[0]:>4.0%}", f"{self._span[1]:>4.0%}"

    def _axis(self, canvas: Canvas) -> list[TonedText]:
        axis = Canvas(canvas.width, 1)
        axis.cells = [[("─", "muted")] * canvas.width]
        for place in self._commits:
            axis.put(self._along(place), 0, ("●", "accent"))
        for place in self._entries:
            axis.put(self._along(place), 0, ("◆", "warn"))
        return axis.cells[0]
