"""The app as a view or an action knows it: a `Shell`, which is made of a few parts with one job each."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol, TypeVar, cast

from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widget import Widget

from workbench.tui.analysis import LatestRun
from workbench.tui.background import Background
from workbench.tui.blame import BlameState
from workbench.tui.keys import Key
from workbench.tui.open_suite import OpenSuite
from workbench.tui.timeline import HistoryState

T = TypeVar("T")


class Prompter(Protocol):
    """Tells the user things, and asks them. The app of `workbench label` is one too."""

    cut_message: str
    """The full text of the latest message, if that was too long to show."""

    def notify(self, message: str, *, severity: SeverityLevel = "information", timeout: float | None = None) -> None:
        """Show a short message, which is never markup."""

    def complain(self, error: BaseException) -> None:
        """Show an error as a message."""

    def attempt(self, task: Callable[[], object]) -> None:
        """Run a plain or async function that may `ask`. An error that it raises is shown to the user."""

    async def ask(self, dialog: Screen[T]) -> T:
        """Show a dialog and wait for its answer. Use it within an action, or within `attempt`."""


class Navigation(Protocol):
    """What a view may ask of the screen around it."""

    async def press(self, key: Key) -> None:
        """Do what this key does now."""

    async def show_in_place(self, view: Widget) -> None:
        """Show a view that has no tab, until `close_in_place`."""

    async def close_in_place(self) -> None: ...

    def refresh_bars(self) -> None:
        """Ask each view again whether it applies and for its badge, and the visible one for its actions."""


class Terminal(Protocol):
    def suspend(self) -> AbstractContextManager[None]:
        """Hand the terminal to another program."""

    def copy_to_clipboard(self, text: str) -> None: ...


class Shell(Prompter, Protocol):
    suite: OpenSuite
    latest: LatestRun
    history: HistoryState
    blame: BlameState
    background: Background

    @property
    def navigation(self) -> Navigation: ...

    @property
    def terminal(self) -> Terminal: ...

    async def open_suite(self, path: Path) -> None:
        """Show another suite. It gets its own `suite`, `history` and `blame`."""


def shell_of(widget: Widget) -> Shell:
    return cast(Shell, widget.app)
