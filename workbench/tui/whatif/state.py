"""The state of a what-if, and the work that keeps up with it."""

from collections.abc import Callable, Sequence
from functools import partial

from workbench.release.what_if import WhatIfSettings
from workbench.result.explore import Exploration, ThresholdAdvice
from workbench.result.result import Result
from workbench.result.slices import Slice
from workbench.systems.source import Job
from workbench.tui.panes.base import Pane
from workbench.tui.whatif.view import Charts, View, charts_of, view_of

GRACE_SECONDS = 0.25
"""Figures that are being replaced stay up this long, so that quick work causes no flicker."""


class WhatIfState:
    """Work runs on other threads, the newest of each kind only. The state changes on the screen's thread alone."""

    def __init__(self, pane: Pane, result: Result, changed: Callable[[], object]) -> None:
        self._pane, self._changed = pane, changed
        self.result, self.draft = result, WhatIfSettings()
        self.without: tuple[Slice, ...] = ()
        self.exploration: Exploration | None = None
        self.charts: Charts | None = None
        self.view: View | None = None
        self.advice: ThresholdAdvice | None = None
        self.progress = ""
        self._build = object()
        self._asked: object = None
        self._advised: object = None
        self._follow_advice = False

    @property
    def _question(self) -> object:
        """All that the advice depends on."""
        return self._build, self.draft.bounds, self.draft.costs

    @property
    def settled(self) -> bool:
        view = self.view
        current = view is not None and view.exploration is self.exploration and view.draft == self.draft
        return current and self._advised == self._question

    def follow(self, result: Result) -> None:
        self.draft, self.result = self.draft.carried(self.result, result), result
        self.narrow([cut for cut in self.without if cut[0] in result.slices])

    def narrow(self, without: Sequence[Slice]) -> None:
        self.without, self.exploration, self.progress = tuple(without), None, "Working out…"
        self._build = build = object()
        result = self.result

        def work(job: Job) -> tuple[Exploration, Charts | None]:
            def report(part: str) -> None:
                job.check()
                self._pane.call_later(self._note, build, f"Working out the lines on {part}…")

            exploration = Exploration(result, without, report)
            return exploration, charts_of(exploration)

        def built(found: tuple[Exploration, Charts | None]) -> None:
            self.exploration, self.charts = found
            self._ask()

        self._pane.start("build", work, built, self._fail)
        self._drop_soon()
        self._changed()

    def change(self, draft: WhatIfSettings) -> None:
        self.draft, self._follow_advice = draft.pruned(self.result), False
        self._ask()

    def take_advice(self) -> None:
        """Move to the recommended threshold, as soon as that is known."""
        self._follow_advice = True
        if self.advice and self._advised == self._question:
            self._advise(self._advised, self.advice)

    def _ask(self) -> None:
        exploration, draft, question = self.exploration, self.draft, self._question
        if exploration is None:
            return

        def step(job: Job) -> None:
            # While a key is held down, each step cancels the one before, so `then` would never be called.
            self._pane.call_later(self._show, view_of(exploration, draft))

        self._pane.start("step", step, lambda _: None, self._fail)
        if not exploration.scored:
            self.advice, self._advised = None, question
        elif question != self._advised and not (question == self._asked and self._pane.busy("advice")):
            self._asked = question
            lines, prices = draft.lines(self.result), draft.prices(self.result)
            advise = partial(self._advise, question)
            self._pane.start("advice", lambda job: exploration.advice(lines, prices), advise, self._fail)
            self._drop_soon()

    def _show(self, view: View) -> None:
        if view.exploration is self.exploration:
            self.view, self.progress = view, ""
            self._changed()

    def _advise(self, question: object, advice: ThresholdAdvice) -> None:
        if question != self._question:
            return
        self.advice, self._advised = advice, question
        if self._follow_advice:
            self._follow_advice = False
            if advice.threshold is not None:
                self.change(WhatIfSettings(advice.threshold, self.draft.bounds, self.draft.costs))
            if advice.threshold is None or advice.tuning:
                self._pane.shell.notify(advice.words, severity="warning")
        self._changed()

    def _note(self, build: object, progress: str) -> None:
        if build is self._build and self.progress:
            self.progress = progress
            self._changed()

    def _drop_soon(self) -> None:
        """Take down the figures that are up now, unless newer ones come in time."""
        view, advice = self.view, self.advice

        def drop() -> None:
            old_view = view and view is self.view and view.exploration is not self.exploration
            old_advice = advice and advice is self.advice and self._advised != self._question
            if old_view:
                self.view = None
            if old_advice:
                self.advice = self._advised = None
            if old_view or old_advice:
                self._changed()

        self._pane.set_timer(GRACE_SECONDS, drop)

    def _fail(self, error: BaseException) -> None:
        self.view, self.advice, self.progress = None, None, "This could not be worked out."
        self._pane.shell.complain(error)
        self._changed()
