"""Works out why the case under the cursor got its answer, after the case itself is drawn."""

from collections.abc import Callable, Sequence

from textual.content import Content
from textual.style import Style

from workbench.analysis.rules.why import Reason, reasons
from workbench.reports.rules import deciding_words, reason_lines
from workbench.result.case_table import CaseView
from workbench.result.result import Result
from workbench.tui.rules.work import with_trials
from workbench.tui.shell import Shell
from workbench.tui.text import toned

REST_SECONDS = 0.03
"""A cursor that only passes over a case starts nothing."""


def reason_contents(found: Sequence[Reason] | None) -> list[Content]:
    return [] if found is None else [toned(line, "accent" if found else "muted") for line in reason_lines(found)]


def highlighted(text: Content, found: Sequence[Reason] | None) -> Content:
    """The words that the deciding rules match are underlined."""
    words = deciding_words(found or ())
    return text.highlight_regex(words, style=Style.parse("bold underline")) if words else text


class Why:
    def __init__(self, shell: Shell, redraw: Callable[[], object]) -> None:
        self.shell, self.redraw = shell, redraw
        self._result: Result | None = None
        self._known: dict[int, list[Reason] | None] = {}

    def known(self, result: Result, view: CaseView) -> list[Reason] | None:
        return self._known.get(view.case) if result is self._result else None

    def look_into(self, result: Result, view: CaseView) -> None:
        shell, run = self.shell, self.shell.snapshot.run
        if result is not self._result:
            self._result, self._known = result, {}
        if view.veiled or view.case in self._known or not (shell.session and run and run.result is result):
            return
        known = self._known

        def take(found: list[Reason] | None) -> None:
            known[view.case] = found
            if found is not None:
                self.redraw()

        # Nobody asked for this, so a system that is paid, slow or cannot be varied just has no reasons.
        work = with_trials(shell, lambda trials: reasons(trials, view.case))
        shell.background.start(self, work, take, lambda error: None, until_save=True, delay=REST_SECONDS)

    def close(self) -> None:
        self.shell.background.close(self)
