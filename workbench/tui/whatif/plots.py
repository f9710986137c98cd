"""The three plots that help to choose a threshold."""

from textual.app import ComposeResult

from workbench.tui.whatif.view import Charts, WhatIfView
from workbench.tui.widgets.part import Part
from workbench.tui.widgets.plots import CurvePlot, Histograms, Reliability

_TITLES = ("trade-off", "scores", "reliability")


class ThresholdPlots(Part):
    DEFAULT_CSS = "ThresholdPlots { layout: horizontal; & > Plot { padding: 0 1; } }"
    weight = 4
    least_height = 9

    def __init__(self) -> None:
        super().__init__()
        self._plots = CurvePlot(), Histograms(), Reliability()
        self._charts: Charts | None = None

    def compose(self) -> ComposeResult:
        yield from self._plots

    def needed_height(self, width: int) -> int:
        return max(10, width // 8)

    def follow(self, charts: Charts | None, view: WhatIfView | None) -> None:
        curves, histograms, reliability = self._plots
        if view is None:
            charts = None
        if charts is not self._charts:
            self._charts = charts
            shown = charts or Charts("", [0, 1], {}, {}, [])
            curves.show(shown.thresholds, shown.curves)
            histograms.show(shown.histograms, low=shown.thresholds[0], high=shown.thresholds[-1])
            reliability.show(shown.reliability)
            for plot, title in zip(self._plots, _TITLES, strict=True):
                heading = f"{title} on {shown.source}" if charts else title
                plot.set_heading(heading)
        threshold = view.threshold if view else None
        curves.move(threshold)
        histograms.move(threshold)
