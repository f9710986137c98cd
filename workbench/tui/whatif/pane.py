"""What-if: slide the threshold or a bound, and see what follows. Nothing is written until it is saved."""

from collections.abc import Hashable, Iterator
from functools import partial

from msgspec import structs
from textual.app import ComposeResult

from workbench.result.case_table import CaseView
from workbench.result.result import Result
from workbench.tui import editor
from workbench.tui.cases.selection import show_cases
from workbench.tui.keys import Action, Key
from workbench.tui.view import View
from workbench.tui.whatif import dialogs
from workbench.tui.whatif.flipped_answers import FlippedAnswers
from workbench.tui.whatif.knobs import bound_knobs, knobs_at_draft, threshold_knobs
from workbench.tui.whatif.lines import WhatIfLines
from workbench.tui.whatif.plots import ThresholdPlots
from workbench.tui.whatif.state import WhatIfState
from workbench.tui.whatif.summary import summary_lines
from workbench.tui.widgets.columns import Cell
from workbench.tui.widgets.knob import Knob
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.slider import Sliders

_EffectPart = WhatIfLines | FlippedAnswers | ThresholdPlots


def what_if_views() -> list[View]:
    state = WhatIfState()
    plots = ThresholdPlots()
    answers = FlippedAnswers()
    plots.spare = answers.spare = True
    return [
        WhatIfLinesView(state, WhatIfLines(), plots, answers),
        ChangedAnswersView(state, FlippedAnswers()),
        PlotsView(state, ThresholdPlots()),
    ]


class SlidersView(View):
    """The views share one state. Each has the what-if's verdict and the sliders, above some of their effects."""

    def __init__(self, state: WhatIfState, *effects: _EffectPart) -> None:
        super().__init__()
        self.state = state
        self.effects = effects
        self.summary = Page()
        self.summary.can_focus = False
        self.summary.weight = 5
        self.summary.styles.border_top = ("none", "transparent")
        self.sliders = Sliders(self._slider_moved)
        self.sliders.weight = 2
        self.sliders.set_heading("← → slide")
        self.sliders.set_note("━ gate passes  ─ only this is met  ╌ not met  ┃ saved")
        self._thresholds: list[Knob] = []
        self._bounds: list[Knob] = []
        self._has_badge = False

    def compose(self) -> ComposeResult:
        yield from (self.summary, self.sliders, *self.effects)

    def applies(self, result: Result) -> bool:
        return result.suite.spec.score is not None

    def show(self, result: Result) -> None:
        self._bounds = bound_knobs(result)
        if not self._scored:
            self._thresholds = []
        self.state.follow(self, result, self._draw)

    def on_hide(self) -> None:
        if not self.display:
            self.shown = None  # Another view may move the sliders meanwhile.

    @property
    def _scored(self) -> bool:
        return self.shown is not None and self.shown.suite.spec.score is not None

    @property
    def current_case(self) -> CaseView | None:
        focused = self.screen.focused
        return focused.current if isinstance(focused, FlippedAnswers) else None

    def _slider_moved(self, key: Hashable, value: float) -> None:
        draft = self.state.draft
        if isinstance(key, tuple):
            self.state.change(structs.replace(draft, bounds=draft.bounds | {key: value}))
        else:
            self.state.change(structs.replace(draft, threshold=value))

    def _draw(self) -> None:
        state = self.state
        if not self.display:
            return
        if state.exploration:
            self._thresholds = threshold_knobs(state.exploration)
        if self._scored and not self._thresholds:
            self.sliders.show_knobs([], "")  # The threshold's track is not known yet.
        else:
            knobs = knobs_at_draft(self._thresholds, self._bounds, state)
            self.sliders.show_knobs(knobs, "The suite states no bound.")
        can_save = self.shell.suite.session is not None
        self.summary.show(partial(summary_lines, state, can_save), keep_place=True)
        for part in self.effects:
            part.display = self._scored or isinstance(part, WhatIfLines)
            if isinstance(part, ThresholdPlots):
                part.follow(state.charts, state.view)
            else:
                part.follow(state.view)
        if self._has_badge != state.is_changed:
            self._has_badge = state.is_changed
            self.shell.navigation.refresh_bars()

    def actions(self) -> Iterator[Action]:
        shell = self.shell
        state = self.state
        if state.is_changed:
            save = partial(dialogs.save, shell, state)
            yield Action("Save these settings, with a reason", save, Key.SAVE, obstacle=shell.suite.read_only)
            yield Action("Put every setting back", state.reset, Key.TAKE_BACK, "put back")
        yield from self._actions_at_cursor()
        if self._scored:
            yield Action("Move to the recommended threshold", state.take_advice)
            yield Action("Set what a miss and a false alarm cost", partial(dialogs.set_costs, shell, state))
        narrow = partial(dialogs.narrow, shell, state)
        yield Action("Leave out a slice, or put it back", narrow, Key.FILTER, "filter out a slice")

    def _actions_at_cursor(self) -> Iterator[Action]:
        shell = self.shell
        focused = self.screen.focused
        wrong_cases = focused.wrong_cases() if isinstance(focused, WhatIfLines) else None
        knob = self.sliders.current
        if wrong_cases:
            list_cases = partial(show_cases, shell, *wrong_cases)
            yield Action("List the cases that count against it", list_cases, Key.OPEN, "cases")
        elif isinstance(focused, FlippedAnswers) and focused.count:
            yield Action("Read all of this case", lambda: shell.ask(focused.case_dialog()), Key.OPEN)
        elif knob:
            yield Action("Type a value", self.sliders.action_type, Key.EDIT, "type a value")
            yield Action("Type a value", self.sliders.action_type, Key.OPEN, "type a value")
            setting = ("line", *knob.key) if isinstance(knob.key, tuple) else ("score",)
            open_file = partial(editor.open_suite_file, shell, setting)
            yield Action("Open it in the suite file", open_file, Key.CODE, obstacle=shell.suite.read_only)


class WhatIfLinesView(SlidersView):
    title = "Requirements"
    about = "Slide a setting, and see what follows"

    def applies(self, result: Result) -> bool:
        return super().applies(result) or any(line.bounds for line in result.suite.spec.line)

    def badge(self, result: Result) -> Cell | None:
        return Cell("*", "accent") if self.state.has_draft_for(result) else None


class ChangedAnswersView(SlidersView):
    title = "Changed answers"
    about = "The answers that another threshold changes"


class PlotsView(SlidersView):
    title = "Plots"
    about = "Precision and recall, the scores, and their calibration"
