"""All that a pane, or the function behind a key, may know of the app."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar, cast

from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widget import Widget

from workbench.live.session import Session
from workbench.live.snapshot import Snapshot
from workbench.tui.background import Background
from workbench.tui.blame import BlameState
from workbench.tui.history.state import HistoryState

if TYPE_CHECKING:
    from workbench.result.case_table import CaseTable, CaseView
    from workbench.result.result import Result
    from workbench.tui.chosen import PickCases

T = TypeVar("T")


class Shell(Protocol):
    snapshot: Snapshot
    background: Background
    history: HistoryState
    blame: BlameState
    cut_message: str
    """The whole of the latest message, if it did not fit."""

    @property
    def session(self) -> Session | None:
        """None for a saved run, which is read-only."""

    @property
    def result(self) -> Result | None:
        """The last good result. `snapshot.stale` says whether the files have moved on."""

    @property
    def case_table(self) -> CaseTable:
        """That result, case by case."""

    @property
    def current_case(self) -> CaseView | None:
        """The case under the cursor."""

    @property
    def saved_paths(self) -> list[Path]:
        """The saved runs that `open_suite` can switch between. There are none in a live session."""

    @property
    def current_edits(self) -> list[int]:
        """The edit under the cursor, or those that flipped the case there, as places in `blame.blamed`."""

    @property
    def suite_path(self) -> Path: ...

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

    def show_dialog(self, dialog: Screen[T]) -> None:
        """Show a dialog that has no answer to wait for."""

    def show_cases(self, title: str, pick: PickCases) -> None:
        """List some cases in place of the pane, until Esc."""

    def show_in_place(self, pane: Widget) -> None:
        """Show a pane that has no tab, until it calls `open_pane`."""

    async def open_pane(self) -> None:
        """Go back to the current tab's own pane."""

    def refresh_tabs(self) -> None:
        """Ask each pane again whether it applies, and for its badge."""

    async def caught_up(self) -> None:
        """Wait for the run that is due, and show its result."""

    async def open_suite(self, path: Path) -> None: ...

    def suspend(self) -> AbstractContextManager[None]:
        """Hand the terminal to another program."""

    def copy_to_clipboard(self, text: str) -> None: ...

    def exit(self) -> None: ...


def shell_of(widget: Widget) -> Shell:
    return cast(Shell, widget.app)
