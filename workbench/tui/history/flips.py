"""The cases that flipped between two points of the history, shown in the pane's place until Esc."""

from workbench.analysis.history.store import Point
from workbench.result.case_table import CaseTable
from workbench.result.result import Result
from workbench.tui.panes.behind import InPlacePane
from workbench.tui.panes.flips import flips_listing
from workbench.tui.panes.searchable import Listing


class FlipsPane(InPlacePane):
    def __init__(self, old: Point, new: Point | None) -> None:
        """Without `new`, the flips are those from `old` until now."""
        super().__init__()
        self._old, self._new = old, new

    def points(self, result: Result) -> tuple[Point | None, Point | None]:
        return self._old, self._new

    def listing(self, table: CaseTable) -> Listing:
        heading = f"{self._old.title} → {self._new.title if self._new else 'now'}"
        return flips_listing(table, self.found(table), heading)
