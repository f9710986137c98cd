"""Which edits flipped which cases, for every view. It is worked out after each verdict, and arrives in parts."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from workbench.tui.analysis import Analysis, LatestRun, Study
from workbench.tui.timeline import HistoryState

if TYPE_CHECKING:
    from workbench.analysis.blame.search import UndoableBlame
    from workbench.result.blame import Blame
    from workbench.result.case_table import CaseView


def _find(since: str | None, study: Study) -> UndoableBlame:
    from workbench.analysis.blame.search import find_blame

    return find_blame(study.run, study.forks, study.job, since, so_far=study.show)


class BlameState:
    def __init__(self, latest: LatestRun, history: HistoryState, changed: Callable[[], object]) -> None:
        self._latest = latest
        self._history = history
        self.analysis: Analysis[UndoableBlame] = Analysis(latest, changed)
        self._since: str | None = None
        """The name of the save or commit that was asked about. None stands for the baseline."""

    def _wanted_since(self) -> str | None:
        result = self._latest.result
        if result is None:
            return None
        point = self._history.compared_point(result)
        return point.name if point else None

    def follow(self, *, always: bool = False) -> None:
        """Blame the result on screen, if it has a broken case or `always` is set. A second call does nothing."""
        result = self._latest.result
        since = self._wanted_since()
        if result and (always or since or result.gate.has_broken_case):
            self._since = since
            self.analysis.ask(partial(_find, since), since)

    @property
    def undoable(self) -> UndoableBlame | None:
        return self.analysis.value if self._since == self._wanted_since() else None

    @property
    def found(self) -> Blame | None:
        """The blame to show. A saved run may hold one, whose edits cannot be undone."""
        if self.undoable:
            return self.undoable.blame
        result = self._latest.result
        return result.change.blame if result and result.change else None

    def edits_for(self, view: CaseView | None) -> list[int]:
        """The indexes of the edits that flipped a case."""
        return self.found.edits_for(view.id) if view and self.found else []
