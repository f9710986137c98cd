"""What the screen and `workbench label` share: dialogs, and short toasts that go on Esc or when a dialog opens."""

import inspect
import sys
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.notifications import SeverityLevel
from textual.screen import Screen

from workbench.base.errors import reportable
from workbench.base.words import printable
from workbench.tui.text import hanging, toned

T = TypeVar("T")

_MOST_LINES = 3
_MORE = "… the . menu has all of it"


class BaseApp(App[None]):
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False, priority=True)]
    cut_message = ""
    """The full text of the latest toast, if that was too long to show."""
    crash: BaseException | None = None
    unsaved_answers: Callable[[], list[str]] = list
    """While a card or page is open, this gives the cause for each answer that could not be written."""

    def on_load(self) -> None:
        self.animation_level = "none"

    def bell(self) -> None:
        """Textual rings the bell when an error ends the app, and has no other public way to report that error."""
        self.crash = self.crash or sys.exception()
        super().bell()

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """Replaces the previous toast. The text is never read as markup."""
        width = max(30, self.size.width - 3)
        lines = hanging(Content(), toned(message[:1000]), width)
        if len(lines) > _MOST_LINES:
            self.cut_message = message
            *first, last = lines[:_MOST_LINES]
            last = last.truncate(width - len(_MORE)) + _MORE
            shown = "\n".join(line.plain for line in [*first, last])
        else:
            self.cut_message = ""
            shown = printable(message[:1000])
        self.clear_notifications()
        super().notify(shown, title=printable(title), severity=severity, timeout=timeout, markup=False)

    async def ask(self, dialog: Screen[T]) -> T:
        return await self.push_screen_wait(dialog)

    def attempt(self, task: Callable[[], object]) -> None:
        async def guarded() -> None:
            try:
                outcome = task()
                if inspect.isawaitable(outcome):
                    await outcome
            except Exception as error:
                self.complain(error)

        self.run_worker(guarded)  # type: ignore[arg-type]

    def complain(self, error: BaseException) -> None:
        self.notify(str(reportable(error)), severity="error", timeout=10)

    def clear_notifications(self) -> None:
        super().clear_notifications()
        # Textual leaves each toast's container behind, as a blank row.
        for screen in self.screen_stack:
            for rack in screen.query_children("ToastRack"):
                if rack.children:
                    rack.remove_children()

    def push_screen(self, *args: Any, **options: Any) -> Any:
        self.clear_notifications()
        return super().push_screen(*args, **options)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and event.key == "escape" and not event.is_forwarded:
            self.clear_notifications()
        await super().on_event(event)
