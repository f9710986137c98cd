"""What-if: slide the threshold or a bound, and see what follows. Nothing is written until it is saved."""

from collections.abc import Hashable
from functools import partial
from typing import ClassVar

from msgspec import structs
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal

from workbench.release.what_if import WhatIfSettings
from workbench.result.case_table import CaseView
from workbench.result.result import Result
from workbench.tui.panes.base import Pane
from workbench.tui.text import toned
from workbench.tui.whatif import dialogs
from workbench.tui.whatif.flipped_answers import FlippedAnswers
from workbench.tui.whatif.knobs import bound_knobs, knobs_at_draft, threshold_knobs
from workbench.tui.whatif.lines import WhatIfLines
from workbench.tui.whatif.state import WhatIfState
from workbench.tui.whatif.summary import summary_lines
from workbench.tui.whatif.view import Charts
from workbench.tui.widgets.columns import Cell
from workbench.tui.widgets.knob import Knob
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.plots import CurvePlot, Histograms, Reliability
from workbench.tui.widgets.rows import Rows
from workbench.tui.widgets.slider import Sliders


class WhatIfPane(Pane):
    WIDE, TALL = 130, 36
    DEFAULT_CSS = """
    WhatIfPane {
        & > Page { height: 1; }
        Sliders, WhatIfLines { width: 1fr; }
        &.-wide Sliders { width: 44%; }
        #plots { height: 1fr; }
        &.-wide #settings { layout: horizontal; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("b", "best", "best", tooltip="Move to the recommended threshold"),
        Binding("ctrl+s", "ask('save')", "save", tooltip="Save the what-if to the suite file, with a reason"),
        Binding("z", "reset", "reset", tooltip="Put every setting back as it is in the file"),
        Binding("f", "below('flips')", "flips", tooltip="Show the answers that flip, or the lines again"),
        Binding("p", "below('plots')", "plots", tooltip="Show the plots, or the lines again"),
        Binding("n", "ask('narrow')", "narrow", tooltip="Leave out a slice, or put it back"),
        Binding(
            "dollar_sign",
            "ask('set_costs')",
            "costs",
            key_display="$",
            tooltip="Set what a miss and a false alarm cost",
        ),
    ]

    def applies(self, result: Result) -> bool:
        spec = result.suite.spec
        return spec.score is not None or any(line.bounds for line in spec.line)

    def __init__(self) -> None:
        super().__init__()
        self.state: WhatIfState | None = None
        self.summary, self.sliders = Page(), Sliders(self._slider_moved, classes="box")
        self.lines, self.flips = WhatIfLines(classes="box"), FlippedAnswers(classes="box")
        self.plots = CurvePlot(classes="box"), Histograms(classes="box"), Reliability(classes="box")
        self._settings = Container(self.sliders, self.lines, id="settings")
        self._plots = Horizontal(*self.plots, id="plots")
        self.summary.can_focus = False
        self.sliders.border_title = "settings"
        self.sliders.border_subtitle = "━ gate passes  ─ line holds  ┃ saved · ←→ slide · Enter type"
        self._below = ""
        self._thresholds: list[Knob] = []
        self._bounds: list[Knob] = []
        self._charts: Charts | None = None
        self._has_badge = False
        self._arranged: object = None

    def compose(self) -> ComposeResult:
        yield from (self.summary, self._settings, self._plots, self.flips)

    def show(self, result: Result) -> None:
        self.state = self.state or WhatIfState(self, result, self._draw)
        self._bounds = bound_knobs(result)
        self._thresholds = self._thresholds if self._scored else []
        self.state.follow(result)
        self.refresh_bindings()

    def badge(self, result: Result) -> Cell | None:
        state = self.state
        return Cell("*", "accent") if state and state.draft.carried(state.result, result) else None

    @property
    def current_case(self) -> CaseView | None:
        return self.flips.current if self.flips.has_focus else None

    @property
    def suite_key(self) -> tuple[str | int, ...]:
        knob = self.sliders.current
        return () if knob is None else ("line", *knob.key) if isinstance(knob.key, tuple) else ("score",)

    @property
    def _scored(self) -> bool:
        return self.shown is not None and self.shown.suite.spec.score is not None

    @property
    def _roomy(self) -> bool:
        return self.size.width >= self.WIDE and self.size.height >= self.TALL

    def _slider_moved(self, key: Hashable, value: float) -> None:
        assert self.state
        draft = self.state.draft
        change = {"bounds": draft.bounds | {key: value}} if isinstance(key, tuple) else {"threshold": value}
        self.state.change(structs.replace(draft, **change))

    def _draw(self) -> None:
        if (state := self.state) is None:
            return
        view = state.view
        if state.exploration:
            self._thresholds = threshold_knobs(state.exploration)
        ready = bool(self._thresholds) or not self._scored
        knobs = knobs_at_draft(self._thresholds, self._bounds, state) if ready else []
        self.sliders.show_knobs(knobs, "The suite states no bound" if ready else "")
        self.summary.show(partial(summary_lines, state, self.shell.session is not None), keep_place=True)
        self.lines.follow(view)
        self.flips.follow(view)
        self._plot(state.charts if view else None, view.threshold if view else None)
        self._arrange()
        if self._has_badge != bool(state.draft):
            self._has_badge = not self._has_badge
            self.shell.refresh_tabs()

    def _plot(self, charts: Charts | None, threshold: float | None) -> None:
        curves, histograms, reliability = self.plots
        if charts is not self._charts:
            self._charts = charts
            shown = charts or Charts("", [0, 1], {}, {}, [])
            curves.show(shown.thresholds, shown.curves)
            histograms.show(shown.histograms, low=shown.thresholds[0], high=shown.thresholds[-1])
            reliability.show(shown.reliability)
            for plot, title in zip(self.plots, ("trade-off", "scores", "reliability"), strict=True):
                plot.border_title = toned(f"{title} · {shown.source}" if charts else title)
        curves.move(threshold)
        histograms.move(threshold)

    def _arrange(self) -> None:
        """A large terminal shows every part. A small one shows the sliders, above the lines, the flips or the plots."""
        width, height = self.size
        wide, scored = width >= self.WIDE, self._scored
        below = self._below if scored else ""
        everything = scored and self._roomy
        knobs, rows = len(self.sliders.knobs), len(self.lines.listed)
        # Setting a style lays out the whole screen again, which would double the time of a step.
        if self._arranged == (shape := (self.size, below, scored, len(self.summary.lines), knobs, rows)):
            return
        self._arranged = shape
        self._plots.display = everything or below == "plots"
        self.flips.display = everything or below == "flips" or (scored and wide and not below)
        self.lines.display = wide or not below
        text = min(max(1, len(self.summary.lines)), max(1, height // 3))
        self.summary.styles.height = text
        self.summary.can_focus = len(self.summary.lines) > text
        rows = max(knobs, rows + 1 if wide else 1)
        share = min(rows + 2, max(3, (height - text) * (35 if everything else 47) // 100))
        shared = self.flips.display or self._plots.display
        self._settings.styles.height = share if shared else "1fr"
        self.sliders.styles.height = "1fr" if wide or shared else share

    def on_resize(self, event: events.Resize) -> None:
        self.call_after_refresh(self._draw)
        self.refresh_bindings()

    def on_rows_selected(self, event: Rows.Selected) -> None:
        if found := self.lines.wrong_cases():
            self.shell.show_cases(*found)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if parameters == ("save",):
            return self.shell.session is not None
        if action == "below":
            return self._scored and not self._roomy
        return self._scored or (action != "best" and parameters != ("set_costs",))

    def action_below(self, what: str) -> None:
        self._below = "" if what == self._below else what
        self.sliders.focus()
        self._arrange()

    def action_best(self) -> None:
        if self.state:
            self.state.take_advice()

    def action_reset(self) -> None:
        if self.state:
            self.state.change(WhatIfSettings())
            if self.state.without:
                self.state.narrow(())
            self._draw()

    def action_ask(self, dialog: str) -> None:
        if self.state:
            self.shell.attempt(partial(getattr(dialogs, dialog), self.shell, self.state))
