"""The plot of the scores on dev and the holdout, over the saves and commits."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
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
        values = [value for value in chain(*curves.values()) if value is not None]
        # The ends are rounded outwards to two points, and are at least that far apart.
        low = min(0.98, floor(min(values, default=0) * 50) / 50)
        high = max(low + 0.02, ceil(max(values, default=1) * 50) / 50)
        self._span = (low, high)
        self._commits = commits
        self._entries = entries

        def scaled(value: float | None) -> float | None:
            return None if value is None else (value - low) / (high - low)

        length = max(map(len, curves.values()), default=0)
        self.show(range(length), {name: list(map(scaled, curve)) for name, curve in curves.items()})
        self.display = length > 1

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
