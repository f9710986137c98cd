"""The `Shell` protocol: all that a pane, or the function that a key calls, may use of the app."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widget import Widget

from workbench.live.session import Session
from workbench.live.snapshot import Snapshot
from workbench.tui.background import Background
from workbench.tui.blame import BlameState
from workbench.tui.history.state import HistoryState
from workbench.tui.snapshot_source import SnapshotSource

if TYPE_CHECKING:
    from workbench.result.case_table import CaseTable, CaseView
    from workbench.result.result import Result
    from workbench.run.steps import CurrentRun
    from workbench.systems.source import Job
    from workbench.tui.cases.selection import CaseSelector

T = TypeVar("T")


class Shell(Protocol):
    source: SnapshotSource
    snapshot: Snapshot
    background: Background
    history: HistoryState
    blame: BlameState
    cut_message: str
    """The full text of the latest message, if that was too long to show."""

    @property
    def session(self) -> Session | None:
        """None for a saved run, which is read-only."""

    @property
    def result(self) -> Result | None:
        """The last good result. `snapshot.stale` says whether the files have changed since."""

    @property
    def case_table(self) -> CaseTable:
        """The same result, case by case."""

    @property
    def current_case(self) -> CaseView | None:
        """The case under the cursor."""

    @property
    def current_edits(self) -> list[int]:
        """The edit under the cursor, or those that flipped the case there, as indexes of `blame.found.edits`."""

    @property
    def suite_key(self) -> tuple[str | int, ...]:
        """The part of the suite file that the cursor is on, such as `("line", 2)`."""

    def notify(self, message: str, *, severity: SeverityLevel = "information", timeout: float | None = None) -> None:
        """Show a short message, which is never markup."""

    def complain(self, error: BaseException) -> None:
        """Show an error as a message."""

    def attempt(self, task: Callable[[], object]) -> None:
        """Run a plain or async function that may `ask`. An error that it raises is shown to the user."""

    async def ask(self, dialog: Screen[T]) -> T:
        """Show a dialog and wait for its answer. Use it within `attempt`, where every app-wide key runs."""

    def analyse(
        self, key: Hashable, work: Callable[[CurrentRun, Job], T], then: Callable[[T], object], **options: Any
    ) -> None:
        """Give the latest run to `work` on another thread. The `options` are those of `Background.start`.

        A run holds holdout text, so panes never read one, and `work` returns only what they may show.
        A save cancels the work. For a saved run, nothing happens.
        """

    def show_cases(self, title: str, select: CaseSelector) -> None:
        """List some cases in place of the pane, until Esc."""

    def show_in_place(self, pane: Widget) -> None:
        """Show a pane that has no tab, until it calls `open_pane`."""

    async def open_pane(self) -> None:
        """Go back to the current tab's own pane."""

    def refresh_tabs(self) -> None:
        """Ask each pane again whether it applies, and for its badge."""

    async def wait_for_run(self) -> None:
        """Wait for the run that is due, and show its result."""

    async def open_suite(self, path: Path) -> None: ...

    def suspend(self) -> AbstractContextManager[None]:
        """Hand the terminal to another program."""

    def copy_to_clipboard(self, text: str) -> None: ...

    def exit(self) -> None: ...


def shell_of(widget: Widget) -> Shell:
    return cast(Shell, widget.app)
