"""The page under a list, which shows the case under the cursor and why it got its answer."""

from functools import partial

from textual.content import Content

from workbench.analysis.rules.why import Reason, reasons
from workbench.reports.blame import edit_words
from workbench.reports.tables.edits import commit_words
from workbench.result.case_table import CaseTable, CaseView
from workbench.tui.analysis import Analysis
from workbench.tui.cases.detail import PREVIEW_CHARACTERS, case_details, case_title
from workbench.tui.dialogs import TextDialog
from workbench.tui.shell import Shell, shell_of
from workbench.tui.text import TONES, toned, verdict_word
from workbench.tui.timeline import short_time
from workbench.tui.trials import with_trials
from workbench.tui.widgets.page import Page

_MOST_EDITS = 3
_REST_SECONDS = 0.03
"""The deciding rules are looked for once the cursor has rested on a case for this long."""


class CasePage(Page):
    def __init__(self) -> None:
        super().__init__()
        self.notes: dict[str, str] = {}
        """A line to show above a case's details, by the case's id."""
        self.view: CaseView | None = None
        self._reasons: Analysis[list[Reason] | None] = Analysis(shell_of(self).latest, self.rewrap, delay=_REST_SECONDS)
        """Nobody asked for these, so a system that is paid, slow or cannot be varied just has none."""
        self._has_reasons = False

    def show_case(self, table: CaseTable, view: CaseView) -> None:
        shell, result = shell_of(self), table.result
        self.view = view
        # The rules of the latest run do not explain the answers of an earlier save, which History lists.
        self._has_reasons = bool(
            shell.latest.result and table.new is shell.latest.result.gate.cases and not view.veiled
        )
        if self._has_reasons:
            self._reasons.ask(with_trials(lambda trials: reasons(trials, view.case)), view.case)

        self.describe(case_title(view, result.cases), partial(self._details, table, view, PREVIEW_CHARACTERS))
        if not result.gate.cases["ok"][view.case] and (point := shell.history.last_passed(result, view.case)):
            self.set_note(f"last passed at {point.title}, {short_time(point.at)}")

    def _details(self, table: CaseTable, view: CaseView, most: int | None, width: int) -> list[Content]:
        shell = shell_of(self)
        above = _blame_lines(shell, view, 0 if most is None else width) + (
            [toned(self.notes[view.id], "accent")] if view.id in self.notes else []
        )
        found = self._reasons.value if self._has_reasons and view is self.view else None
        return case_details(table, view, width, above, most, saved=shell.suite.session is None, reasons=found)

    async def open_in_full(self, table: CaseTable, view: CaseView) -> None:
        title = case_title(view, table.result.cases).plain
        await shell_of(self).ask(TextDialog(title, partial(self._details, table, view, None)))

    def on_unmount(self) -> None:
        self._reasons.close()


def _blame_lines(shell: Shell, view: CaseView, room_for_keys: int) -> list[Content]:
    """Names the edits that flipped a case. The keys that act on them follow, if they fit on the line."""
    if not (shell.latest.result and (blame := shell.blame.found)):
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
            keys = "F finds a fix · u undoes it" if shell.latest.result.verdict == "fail" else "u undoes it"
            with_keys = line + toned(f" · {keys}", "muted")
            line = with_keys if with_keys.cell_length <= room_for_keys else line
        lines += [line, toned(f"  in {commit_words(edit)}", "muted")] if edit.commit else [line]
    if len(edits) > _MOST_EDITS:
        lines.append(toned(f"and {len(edits) - _MOST_EDITS:,} more edits", "muted"))
    if lines and (point := shell.history.compared_point(shell.latest.result)):
        lines[-1] += toned(f" · since {point.title}", "muted")
    return lines
