"""The page beside a list, which shows the case under the cursor and why it got its answer."""

from functools import partial

from textual.content import Content

from workbench.analysis.rules.why import Reason, reasons
from workbench.reports.blame import commit_words, edit_words
from workbench.result.case_table import CaseTable, CaseView
from workbench.tui.cases.detail import PREVIEW_CHARACTERS, case_details, case_title
from workbench.tui.dialogs import TextDialog
from workbench.tui.history.state import short_time
from workbench.tui.rules.trial_runner import with_trials
from workbench.tui.shell import Shell, shell_of
from workbench.tui.text import TONES, toned, verdict_word
from workbench.tui.widgets.page import Page

_MOST_EDITS = 3
_REST_SECONDS = 0.03
"""The deciding rules are looked for once the cursor has rested on a case for this long."""


class CasePage(Page, can_focus=False):
    def __init__(self) -> None:
        super().__init__(classes="box")
        self.notes: dict[str, str] = {}
        """A line to show above a case's details, by the case's id."""
        self.view: CaseView | None = None
        self._table: CaseTable | None = None
        self._reasons: dict[int, list[Reason] | None] = {}

    def show_case(self, table: CaseTable, view: CaseView) -> None:
        if table is not self._table:
            self._reasons = {}
        self._table, self.view = table, view
        self.describe(case_title(view), partial(self._details, table, view, PREVIEW_CHARACTERS))
        shell, result = shell_of(self), table.result
        if not result.gate.cases["ok"][view.case] and (point := shell.history.last_passed(result, view.case)):
            self.border_subtitle = toned(f"last passed at {point.title}, {short_time(point.at)}")
        # The rules of the latest run do not explain the answers of an earlier save, which History lists.
        latest = shell.result and table.new is shell.result.gate.cases
        if shell.session and latest and not view.veiled and view.case not in self._reasons:
            self._find_reasons(view.case)

    def _find_reasons(self, case: int) -> None:
        shell, known = shell_of(self), self._reasons

        def take(found: list[Reason] | None) -> None:
            known[case] = found
            if found is not None:
                self.rewrap()

        # Nobody asked for this, so a system that is paid, slow or cannot be varied just has no reasons.
        work = with_trials(shell, lambda trials: reasons(trials, case))
        shell.analyse(self, work, take, failed=lambda error: None, delay=_REST_SECONDS)

    def _details(self, table: CaseTable, view: CaseView, most: int | None, width: int) -> list[Content]:
        shell = shell_of(self)
        above = _blame_lines(shell, view) + ([toned(self.notes[view.id], "accent")] if view.id in self.notes else [])
        found = self._reasons.get(view.case)
        return case_details(table, view, width, above, most, saved=shell.session is None, reasons=found)

    def open_in_full(self, table: CaseTable, view: CaseView) -> None:
        self.app.push_screen(TextDialog(case_title(view).plain, partial(self._details, table, view, None)))

    def on_unmount(self) -> None:
        shell_of(self).background.close(self)


def _blame_lines(shell: Shell, view: CaseView) -> list[Content]:
    """Names the edits that flipped a case."""
    if not (shell.result and (blame := shell.blame.found)):
        return []
    edits = [blame.edits[at] for at in blame.edits_for(view.id)]
    flip = "fixed" if view.candidate and view.candidate.ok else "broken"
    alone = any(view.id in (*edit.broke, *edit.fixed) for edit in edits)
    lines = []
    for number, edit in enumerate(edits[:_MOST_EDITS]):
        opening = f"{flip.title()} by " if not number else "and by " if alone else "together with "
        line = toned(opening, TONES[flip]) + toned(edit_words(edit), "strong")
        if alone and flip == "broken" and edit.verdict_if_undone:
            line += toned(" · if undone: ", "muted") + verdict_word(edit.verdict_if_undone)
        if shell.blame.undoable and flip == "broken" and len(edits) == 1 and edit.undoable:
            line += toned(" · u to undo", "muted")
        lines += [line, toned(f"  in {commit_words(edit)}", "muted")] if edit.commit else [line]
    if len(edits) > _MOST_EDITS:
        lines.append(toned(f"and {len(edits) - _MOST_EDITS:,} more edits", "muted"))
    if lines and (point := shell.history.compared_point(shell.result)):
        lines[-1] += toned(f" · since {point.title}", "muted")
    return lines
