"""Works out why the case under the cursor got its answer, after the case itself is drawn."""

from collections.abc import Callable, Sequence

import polars as pl
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from workbench.analysis.rules.why import Reason, reasons
from workbench.reports.rules import deciding_words, reason_lines
from workbench.result.case_table import CaseTable, CaseView
from workbench.tui.rules.trial_runner import with_trials
from workbench.tui.shell import shell_of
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
    """The reasons for the cases of one list."""

    def __init__(self, owner: Widget, redraw: Callable[[], object]) -> None:
        self.owner, self.redraw = owner, redraw
        self._outcomes: pl.DataFrame | None = None
        self._known: dict[int, list[Reason] | None] = {}

    def known(self, view: CaseView) -> list[Reason] | None:
        return self._known.get(view.case)

    def look_into(self, table: CaseTable, view: CaseView) -> None:
        if table.new is not self._outcomes:
            self._outcomes, self._known = table.new, {}
        shell, known = shell_of(self.owner), self._known
        run = shell.snapshot.run
        # The History pane lists the answers of earlier saves, whose rules were others.
        if view.veiled or view.case in known or not (shell.session and run and table.new is run.result.gate.cases):
            return

        def take(found: list[Reason] | None) -> None:
            known[view.case] = found
            if found is not None:
                self.redraw()

        # Nobody asked for this, so a system that is paid, slow or cannot be varied just has no reasons.
        work = with_trials(shell, lambda trials: reasons(trials, view.case))
        shell.background.start(self, work, take, lambda error: None, until_save=True, delay=REST_SECONDS)

    def close(self) -> None:
        shell_of(self.owner).background.close(self)
