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
        shell = shell_of(self)
        self.view = view
        # The rules of the latest run do not explain the answers of an earlier save, which History lists.
        latest = shell.latest.result
        has_latest_answers = latest is not None and table.new is latest.gate.cases
        self._has_reasons = has_latest_answers and not view.veiled
        if self._has_reasons:
            self._reasons.ask(with_trials(lambda trials: reasons(trials, view.case)), view.case)

        result = table.result
        details = partial(self._details, table, view, PREVIEW_CHARACTERS)
        self.describe(case_title(view, result.cases), details)
        if not result.gate.cases["ok"][view.case]:
            point = shell.history.last_passed(result, view.case)
            if point:
                self.set_note(f"last passed at {point.title}, {short_time(point.at)}")

    def _details(self, table: CaseTable, view: CaseView, most: int | None, width: int) -> list[Content]:
        """`most` is None in the dialog that shows all of a case, where the list's keys do not work."""
        shell = shell_of(self)
        room_for_keys = 0 if most is None else width
        above = _blame_lines(shell, view, room_for_keys)
        if view.id in self.notes:
            above.append(toned(self.notes[view.id], "accent"))
        found = self._reasons.value if self._has_reasons and view is self.view else None
        is_saved = shell.suite.session is None
        return case_details(table, view, width, above, most, saved=is_saved, reasons=found)

    async def open_in_full(self, table: CaseTable, view: CaseView) -> None:
        title = case_title(view, table.result.cases).plain
        await shell_of(self).ask(TextDialog(title, partial(self._details, table, view, None)))

    def on_unmount(self) -> None:
        self._reasons.close()


def _blame_lines(shell: Shell, view: CaseView, room_for_keys: int) -> list[Content]:
    """Names the edits that flipped a case. The keys that act on them follow, if they fit on the line."""
    result = shell.latest.result
    blame = shell.blame.found
    if not (result and blame):
        return []
    edits = [blame.edits[index] for index in blame.edits_for(view.id)]
    flip = "fixed" if view.candidate and view.candidate.ok else "broken"
    each_acts_alone = any(view.id in (*edit.broke, *edit.fixed) for edit in edits)
    lines = []
    opening = f"{flip.title()} by "
    for edit in edits[:_MOST_EDITS]:
        line = toned(opening, TONES[flip]) + toned(edit_words(edit), "strong")
        if flip == "broken" and each_acts_alone and edit.verdict_if_undone:
            line += toned(" · if undone: ", "muted") + verdict_word(edit.verdict_if_undone)
        if flip == "broken" and len(edits) == 1 and shell.blame.undoable and edit.undoable:
            line = _with_keys(line, result.verdict, room_for_keys)
        lines.append(line)
        if edit.commit:
            lines.append(toned(f"  in {commit_words(edit)}", "muted"))
        opening = "and by " if each_acts_alone else "together with "
    if len(edits) > _MOST_EDITS:
        lines.append(toned(f"and {len(edits) - _MOST_EDITS:,} more edits", "muted"))
    if lines:
        point = shell.history.compared_point(result)
        if point:
            lines[-1] += toned(f" · since {point.title}", "muted")
    return lines


def _with_keys(line: Content, verdict: str, room: int) -> Content:
    keys = "F finds a fix · u undoes it" if verdict == "fail" else "u undoes it"
    longer = line + toned(f" · {keys}", "muted")
    return longer if longer.cell_length <= room else line
