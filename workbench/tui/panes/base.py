"""What every pane is."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

from textual.widget import Widget

from workbench.live.snapshot import Snapshot
from workbench.tui.widgets.columns import Cell

if TYPE_CHECKING:
    from workbench.result.case_table import CaseView
    from workbench.result.result import Result
    from workbench.tui.app import Workbench

T = TypeVar("T")


class Pane(Widget):
    """One view of the latest result. To add one, subclass this and name it in `table.py`.

    Its keys are its `BINDINGS`. The footer shows the description of those with `show=True`, as `check_action`
    allows; help and the palette list every one that has a description, by its `tooltip` if there is one.
    """

    DEFAULT_CSS = "Pane { height: 1fr; }"

    shown: Result | None = None
    """The result that `show` was last given."""

    @property
    def shell(self) -> Workbench:
        return cast("Workbench", self.app)

    @classmethod
    def applies(cls, result: Result) -> bool:
        """Whether the suite has a use for this pane. If not, it has no tab."""
        return True

    def badge(self, result: Result) -> Cell | None:
        """A mark on the tab, such as `✗1`. Asked on each new result, also while hidden, so it must be quick.

        A pane that learns its badge later calls `shell.refresh_tabs()`, and is asked again.
        """
        return None

    def show(self, result: Result, snapshot: Snapshot) -> None:
        """Draw a new result. Called only while the pane is visible; a hidden one catches up when it is opened."""
        raise NotImplementedError

    @property
    def current_case(self) -> CaseView | None:
        """The case under the cursor, on which the app-wide keys act. By default that of a visible case list."""
        from workbench.tui.cases.listing import CaseList

        lists = (found for found in self.query(CaseList) if all(node.display for node in found.ancestors_with_self))
        return next((found.current for found in lists), None)

    @property
    def suite_key(self) -> tuple[str | int, ...]:
        """Where `e` opens the suite file when no case is under the cursor, such as `("line", 2)`."""
        return ()

    def compute(self, work: Callable[[], T], then: Callable[[T], object], key: str = "") -> None:
        """Do work that grows with the cases without holding up the keys. See `Workbench.compute`."""
        self.shell.compute((self, key), work, then)
