"""The state of a what-if, and the work that keeps up with it."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from workbench.release.what_if import WhatIfSettings
from workbench.result.explore import Exploration, ThresholdAdvice
from workbench.result.result import Result
from workbench.result.slices import Slice
from workbench.systems.job import Job
from workbench.tui.view import View
from workbench.tui.whatif.view import Charts, WhatIfView, charts_of, view_of

T = TypeVar("T")
GRACE_SECONDS = 0.25
"""Figures that are being replaced stay on the screen this long, so that quick work causes no flicker."""
_HELD_KEY_SECONDS = 0.1
"""While a key repeats faster than its steps can be drawn, one step is drawn at least this often."""


class WhatIfState:
    """The `draft` is the user's unsaved settings. All else is worked out from it, on other threads."""

    result: Result
    _shown_in: View
    _changed: Callable[[], object]

    def __init__(self) -> None:
        self.draft = WhatIfSettings()
        self._started = False
        self.without: tuple[Slice, ...] = ()
        self.exploration: Exploration | None = None
        self.charts: Charts | None = None
        self.view: WhatIfView | None = None
        self._view_shown_at = 0.0
        self.advice: ThresholdAdvice | None = None
        self.progress = ""
        self._asked: object = None
        """The `_question` for which advice was last asked."""
        self._advised: object = None
        """The `_question` that `advice` answers."""
        self._follow_advice = False

    @property
    def _question(self) -> object:
        """All that the advice depends on."""
        return self.exploration, self.draft.bounds, self.draft.costs

    @property
    def advice_is_current(self) -> bool:
        return self._advised == self._question

    @property
    def is_changed(self) -> bool:
        return bool(self.draft or self.without)

    def has_draft_for(self, result: Result) -> bool:
        return self._started and bool(self.without or self.draft.carried(self.result, result))

    def follow(self, view: View, result: Result, changed: Callable[[], object]) -> None:
        """Called by each view as it is shown."""
        self._shown_in = view
        self._changed = changed
        if self._started and result is self.result:
            changed()
            return
        if self._started:
            self.draft = self.draft.carried(self.result, result)
        self.result = result
        self._started = True
        self.narrow([cut for cut in self.without if cut[0] in result.slices])

    def reset(self) -> None:
        self.change(WhatIfSettings())
        if self.without:
            self.narrow(())
        self._changed()

    def _start(self, key: str, work: Callable[[Job], T], then: Callable[[T], object]) -> None:
        self._shown_in.shell.background.start((self, key), work, then, self._fail)

    def narrow(self, without: Sequence[Slice]) -> None:
        self.without = tuple(without)
        self.exploration = None
        self.progress = "Working out…"
        result = self.result
        background = self._shown_in.shell.background

        def work(job: Job) -> tuple[Exploration, Charts | None]:
            def report(part: str) -> None:
                job.check()
                background.send(job, self._show_progress, f"Working out the figures on {part}…")

            exploration = Exploration(result, without, report)
            return exploration, charts_of(exploration)

        def built(found: tuple[Exploration, Charts | None]) -> None:
            self.exploration, self.charts = found
            self._recompute()

        self._start("build", work, built)
        self._hide_outdated_soon()
        self._changed()

    def change(self, draft: WhatIfSettings) -> None:
        self.draft = draft.pruned(self.result)
        self._follow_advice = False
        self._recompute()

    def take_advice(self) -> None:
        """Move to the recommended threshold, as soon as that is known."""
        self._follow_advice = True
        if self.advice and self.advice_is_current:
            self._advise(self._advised, self.advice)

    def _recompute(self) -> None:
        exploration = self.exploration
        draft = self.draft
        if exploration is None:
            return

        def step(job: Job) -> None:
            view = view_of(exploration, draft)
            # Drawing a step that a newer one has cancelled delays the newer one. But a held key may cancel every step.
            is_overdue = time.monotonic() - self._view_shown_at > _HELD_KEY_SECONDS
            if is_overdue or not job.cancelled.is_set():
                self._shown_in.call_later(self._show, view)

        self._start("step", step, lambda _: None)
        if exploration.scored:
            self._ask_for_advice(exploration)
        else:
            self.advice = None
            self._advised = self._question

    def _ask_for_advice(self, exploration: Exploration) -> None:
        question = self._question
        is_on_its_way = question == self._asked and self._shown_in.shell.background.busy((self, "advice"))
        if self.advice_is_current or is_on_its_way:
            return
        self._asked = question
        lines = self.draft.lines(self.result)
        prices = self.draft.prices(self.result)
        self._start("advice", lambda job: exploration.advice(lines, prices), partial(self._advise, question))
        self._hide_outdated_soon()

    def _show(self, view: WhatIfView) -> None:
        if view.exploration is self.exploration:
            self.view = view
            self._view_shown_at = time.monotonic()
            self.progress = ""
            self._changed()

    def _advise(self, question: object, advice: ThresholdAdvice) -> None:
        if question != self._question:
            return
        self.advice = advice
        self._advised = question
        if self._follow_advice:
            self._follow_advice = False
            if advice.threshold is not None:
                self.change(WhatIfSettings(advice.threshold, self.draft.bounds, self.draft.costs))
            if advice.threshold is None or advice.tuning:
                self._shown_in.shell.notify(advice.words, severity="warning")
        self._changed()

    def _show_progress(self, progress: str) -> None:
        self.progress = progress
        self._changed()

    def _hide_outdated_soon(self) -> None:
        """Hide the figures that are on the screen now, unless newer ones replace them in time."""
        view = self.view
        advice = self.advice

        def drop() -> None:
            old_view = view and view is self.view and view.exploration is not self.exploration
            old_advice = advice and advice is self.advice and not self.advice_is_current
            if old_view:
                self.view = None
            if old_advice:
                self.advice = self._advised = None
            if old_view or old_advice:
                self._changed()

        self._shown_in.set_timer(GRACE_SECONDS, drop)

    def _fail(self, error: BaseException) -> None:
        self.view = None
        self.advice = None
        self.progress = "This could not be worked out."
        self._shown_in.shell.complain(error)
        self._changed()
