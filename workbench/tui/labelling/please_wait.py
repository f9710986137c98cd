"""A dialog that takes the keys while slow work prepares the next one, so that none reaches the screen below."""

from collections.abc import Callable
from typing import TypeVar

from workbench.tui.background import Background
from workbench.tui.dialogs import Dialog
from workbench.tui.shell import Prompter

T = TypeVar("T")


class _PleaseWait(Dialog[Callable[[], T]]):
    """It gives a function that returns the work's outcome, or raises its error."""

    def __init__(self, title: str, work: Callable[[], T]) -> None:
        super().__init__(title, "One moment…")
        self._work = work
        self._background = Background(self.call_later)

    def on_mount(self) -> None:
        def succeeded(outcome: T) -> None:
            self.dismiss(lambda: outcome)

        def failed(error: BaseException) -> None:
            def raising() -> T:
                raise error

            self.dismiss(raising)

        self._background.start(self, lambda job: self._work(), succeeded, failed)

    def on_unmount(self) -> None:
        self._background.cancel(self)


async def while_waiting(app: Prompter, title: str, work: Callable[[], T]) -> T | None:
    """The work's outcome, or None if the user presses Esc."""
    outcome = await app.ask(_PleaseWait(title, work))
    return outcome() if outcome else None
