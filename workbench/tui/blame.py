"""What the whole screen knows of blame. It is worked out after each verdict, and fills in step by step."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from textual.content import Content

from workbench.base.errors import reportable
from workbench.systems.source import Job, NeedsApproval
from workbench.tui.text import TONES, toned

if TYPE_CHECKING:
    from workbench.analysis.blame.search import UndoableBlame
    from workbench.analysis.history.store import Point
    from workbench.result.blame import Blame
    from workbench.result.case_table import CaseView
    from workbench.result.result import Result
    from workbench.tui.shell import Shell

MOST_NAMED = 3


class BlameState:
    def __init__(
        self, shell: Shell, hand_over: Callable[[Callable[[], None]], object], changed: Callable[[], object]
    ) -> None:
        """`hand_over` has a function called on the screen's thread."""
        self._shell, self._hand_over, self._changed = shell, hand_over, changed
        self._of: tuple[Result, str | None] | None = None
        """The result that is being blamed, and since when."""
        self._blamed: UndoableBlame | None = None
        self.progress: tuple[str, int, int] | None = None
        self.problem = ""
        self.since_save = False
        """Diff compares with the last save, and so blame does too."""
        self.cost: NeedsApproval | None = None
        """Set while a paid or slow system waits for the user's yes."""

    def _point(self) -> Point | None:
        """What the candidate is compared with, if not the baseline."""
        history, result = self._shell.history, self._shell.result
        last = history.last_save(result) if result and self.since_save else None
        return last.point if last else history.pinned

    def _wanted(self) -> tuple[Result | None, str | None]:
        return self._shell.result, point.name if (point := self._point()) else None

    def _is_current(self) -> bool:
        result, since = self._wanted()
        return self._of is not None and self._of[0] is result and self._of[1] == since

    @property
    def blamed(self) -> UndoableBlame | None:
        return self._blamed if self._is_current() else None

    @property
    def found(self) -> Blame | None:
        """A saved run brings its own, whose edits cannot be undone from here."""
        if self.blamed:
            return self.blamed.blame
        result = self._shell.result
        return result.change.blame if result and result.change else None

    def follow(self, *, always: bool = False, spend: bool = False) -> None:
        """Starts on the result that is shown, if it has a broken case or `always`. A second call costs nothing."""
        shell = self._shell
        (result, since), run, session = self._wanted(), shell.snapshot.run, shell.session
        if not (result and run and session) or (self._is_current() and not spend):
            return
        if shell.snapshot.stale or not (always or since or result.gate.flips.eq_missing("broken").any()):
            return
        self._of = of = result, since
        self._blamed, self.progress, self.problem, self.cost = None, None, "", None
        forks = session.pipeline.forks

        def work(job: Job) -> UndoableBlame:
            from workbench.analysis.blame.search import find_blame

            return find_blame(run, forks, job, since, so_far=lambda found: self._hand_over(partial(take, found)))

        def take(found: UndoableBlame) -> None:
            if self._of is of:
                self._blamed, self.progress = found, None
                self._changed()

        shell.background.start(self, work, take, self._fail, progress=self._advance, until_save=True, spend=spend)
        if session.snapshot.running:
            shell.background.cancel(self)

    def _advance(self, what: str, done: int, total: int) -> None:
        self.progress = what, done, total
        self._changed()

    def _fail(self, error: BaseException) -> None:
        self.progress = None
        if isinstance(error, NeedsApproval):
            self.cost = error
        else:
            self.problem = str(reportable(error))
        self._changed()

    def behind(self, view: CaseView | None) -> list[int]:
        """The edits that flipped a case."""
        return self.found.edits_for(view.id) if view and self.found else []

    def lines(self, view: CaseView) -> list[Content]:
        """What a case's details say of the edits that flipped it."""
        lines = _case_lines(self.found, view, can_undo=self.blamed is not None) if self.found else []
        if lines and (point := self._point()):
            lines[-1] += toned(f" · since {point.title}", "muted")
        return lines


def _case_lines(blame: Blame, view: CaseView, can_undo: bool) -> list[Content]:
    from workbench.reports.blame import commit_words, edit_words

    edits = [blame.edits[at] for at in blame.edits_for(view.id)]
    flip = "fixed" if view.candidate and view.candidate.ok else "broken"
    alone = any(view.id in (*edit.broke, *edit.fixed) for edit in edits)
    lines = []
    for number, edit in enumerate(edits[:MOST_NAMED]):
        lead = f"{flip.title()} by " if not number else "and by " if alone else "together with "
        line = toned(lead, TONES[flip]) + toned(edit_words(edit), "strong")
        if alone and flip == "broken" and (verdict := edit.verdict_if_undone):
            line += toned(" · if undone: ", "muted") + toned(verdict.upper(), TONES[verdict])
        if can_undo and flip == "broken" and len(edits) == 1 and edit.undoable:
            line += toned(" · u to undo", "muted")
        lines += [line, toned(f"  in {commit_words(edit)}", "muted")] if edit.commit else [line]
    if len(edits) > MOST_NAMED:
        lines.append(toned(f"and {len(edits) - MOST_NAMED:,} more edits", "muted"))
    return lines
