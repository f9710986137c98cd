"""Which edits flipped which cases, for every pane. It is worked out after each verdict, and arrives in parts."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from workbench.systems.source import Job

if TYPE_CHECKING:
    from workbench.analysis.blame.search import UndoableBlame
    from workbench.result.blame import Blame
    from workbench.result.case_table import CaseView
    from workbench.result.result import Result
    from workbench.run.steps import CurrentRun
    from workbench.tui.shell import Shell


class BlameState:
    def __init__(self, shell: Shell, changed: Callable[[], object]) -> None:
        self._shell, self._changed = shell, changed
        self._result: Result | None = None
        self._since: str | None = None
        """The name of the save or commit that `_result` is compared with. None stands for the baseline."""
        self._blame: UndoableBlame | None = None
        self.progress: tuple[str, int, int] | None = None
        self.error: BaseException | None = None

    def _wanted_since(self) -> str | None:
        point = self._shell.history.compared_point(self._shell.result) if self._shell.result else None
        return point.name if point else None

    def _is_current(self) -> bool:
        return self._result is self._shell.result and self._since == self._wanted_since()

    @property
    def undoable(self) -> UndoableBlame | None:
        return self._blame if self._is_current() else None

    @property
    def found(self) -> Blame | None:
        """The blame to show. A saved run may hold one, whose edits cannot be undone."""
        if self.undoable:
            return self.undoable.blame
        result = self._shell.result
        return result.change.blame if result and result.change else None

    def follow(self, *, always: bool = False, spend: bool = False) -> None:
        """Blame the result on screen, if it has a broken case or `always` is set. A second call does nothing."""
        shell, since = self._shell, self._wanted_since()
        if not (shell.result and shell.session) or shell.snapshot.stale or (self._is_current() and not spend):
            return
        if not (always or since or shell.result.gate.flips.eq_missing("broken").any()):
            return
        self._result, self._since = shell.result, since
        self._blame = self.progress = self.error = None
        forks = shell.session.pipeline.forks

        def work(run: CurrentRun, job: Job) -> UndoableBlame:
            from workbench.analysis.blame.search import find_blame

            return find_blame(run, forks, job, since, so_far=partial(shell.background.send, job, self._take))

        shell.analyse(self, work, self._take, failed=self._fail, progress=self._advance, spend=spend)

    def _take(self, blame: UndoableBlame) -> None:
        self._blame, self.progress = blame, None
        self._changed()

    def _advance(self, what: str, done: int, total: int) -> None:
        self.progress = what, done, total
        self._changed()

    def _fail(self, error: BaseException) -> None:
        self.error, self.progress = error, None
        self._changed()

    def edits_for(self, view: CaseView | None) -> list[int]:
        """The indexes of the edits that flipped a case."""
        return self.found.edits_for(view.id) if view and self.found else []
