"""The `Shell` protocol: all that a view or an action may use of the app."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar, cast

from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widget import Widget

from workbench.live.snapshot import Snapshot
from workbench.tui.analysis import Runs, Work
from workbench.tui.background import Background
from workbench.tui.blame import BlameState
from workbench.tui.keys import Key
from workbench.tui.timeline import HistoryState

if TYPE_CHECKING:
    from workbench.result.case_table import CaseTable
    from workbench.result.result import Result
    from workbench.tui.async_editor import AsyncCaseEditor

T = TypeVar("T")


class SessionControls(Protocol):
    """What a view may ask of the live session. The session's run and pipeline hold holdout text, and are left out."""

    def look(self) -> None: ...

    def rerun(self) -> None: ...

    def confirm(self, result: Result) -> None: ...

    def reveal(self, ids: Collection[str], purpose: Literal["review", "tuning"]) -> None: ...


class Shell(Protocol):
    snapshot: Snapshot
    """It has no `run`. Only an `Analysis` and `study` read that."""
    runs: Runs
    background: Background
    history: HistoryState
    blame: BlameState
    cut_message: str
    """The full text of the latest message, if that was too long to show."""

    @property
    def suite_path(self) -> Path: ...

    @property
    def saved_suites(self) -> list[Path]:
        """The suites of a saved run. Empty for a live one."""

    @property
    def session(self) -> SessionControls | None:
        """None for a saved run."""

    @property
    def read_only(self) -> str:
        """For a saved run, the obstacle to any action that writes or asks a system. Otherwise empty."""

    @property
    def result(self) -> Result | None:
        """The last good result. `snapshot.stale` says whether the files have changed since."""

    @property
    def case_table(self) -> CaseTable:
        """The same result, case by case."""

    @property
    def case_editor(self) -> AsyncCaseEditor:
        """There is one for as long as a suite is open. For a saved run, this raises `InputError`."""

    def notify(self, message: str, *, severity: SeverityLevel = "information", timeout: float | None = None) -> None:
        """Show a short message, which is never markup."""

    def complain(self, error: BaseException) -> None:
        """Show an error as a message."""

    def attempt(self, task: Callable[[], object]) -> None:
        """Run a plain or async function that may `ask`. An error that it raises is shown to the user."""

    async def ask(self, dialog: Screen[T]) -> T:
        """Show a dialog and wait for its answer. Use it within an action, or within `attempt`."""

    async def study(self, work: Work[T]) -> T | None:
        """Do one action's work on the latest run, as an `Analysis` would. None if the user declines its cost."""

    async def press(self, key: Key) -> None:
        """Do what this key does now."""

    async def show_in_place(self, view: Widget) -> None:
        """Show a view that has no tab, until `close_in_place`."""

    async def close_in_place(self) -> None: ...

    def refresh_bars(self) -> None:
        """Ask each view again whether it applies and for its badge, and the visible one for its actions."""

    async def wait_for_run(self) -> None:
        """Wait for the run that is due, and show its result."""

    async def open_suite(self, path: Path) -> None: ...

    def suspend(self) -> AbstractContextManager[None]:
        """Hand the terminal to another program."""

    def copy_to_clipboard(self, text: str) -> None: ...

    def exit(self) -> None: ...


def shell_of(widget: Widget) -> Shell:
    return cast(Shell, widget.app)
