"""The app: it takes snapshots from the feed, hands them to the main screen, and lends its services to panes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.notifications import SeverityLevel
from textual.screen import Screen

from workbench.errors import InputError, unexpected
from workbench.live.session import Session
from workbench.live.snapshot import Snapshot
from workbench.tui.actions import Action
from workbench.tui.background import Background
from workbench.tui.feed import Feed
from workbench.tui.main import Main
from workbench.tui.text import hanging, toned
from workbench.words import printable

if TYPE_CHECKING:
    from workbench.run.result import Result
    from workbench.run.sheet import CaseView, Sheet
    from workbench.tui.panes.behind import Pick

T = TypeVar("T")

FEW_CASES = 20_000
"""Up to here a pane's work takes less than a frame, and is done on the spot."""
TOAST_LINES, _RACK = 3, "textual-toastrack"


class Workbench(App[None]):
    TITLE = "workbench"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False, priority=True)]

    class Published(Message):
        """The feed has a newer snapshot."""

    def __init__(self, feed: Feed, greeting: str = "") -> None:
        super().__init__()
        self.feed, self._greeting = feed, greeting
        self.snapshot = Snapshot()
        self.main = Main(self)
        self.background = Background()
        self._newest: dict[Hashable, object] = {}
        self._sheet: Sheet | None = None
        self.cut_message = ""
        """The whole of the latest toast, if it did not fit."""
        self.animation_level = "none"

    def get_default_screen(self) -> Main:
        return self.main

    def on_ready(self) -> None:
        self.feed.listener = lambda: self.post_message(self.Published())
        self.post_message(self.Published())
        if self._greeting:
            self.notify(self._greeting, timeout=30)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and event.key == "escape" and not event.is_forwarded:
            self.clear_notifications()
        await super().on_event(event)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        from workbench.tui.keys.help import commands

        return commands(self) if screen is self.main else ()

    def on_workbench_published(self) -> None:
        self.follow_feed()

    def follow_feed(self) -> None:
        if self.main.alive and self.snapshot is not self.feed.snapshot:
            self.snapshot = self.feed.snapshot
            self.main.follow()

    async def open_suite(self, path: Path) -> None:
        self.feed.open(path)
        self._newest.clear()
        self.snapshot = self.feed.snapshot
        await self.main.start_over()

    @property
    def session(self) -> Session | None:
        """None for a saved run, which is read-only."""
        return self.feed.session

    @property
    def result(self) -> Result | None:
        """The last good one: see `snapshot.stale`."""
        return self.snapshot.result

    @property
    def sheet(self) -> Sheet:
        from workbench.run.sheet import Sheet

        assert self.result
        if self._sheet is None or self._sheet.result is not self.result:
            self._sheet = Sheet(self.result)
        return self._sheet

    @property
    def current_case(self) -> CaseView | None:
        return self.main.pane.current_case if self.main.pane else None

    def refresh_tabs(self) -> None:
        self.main.refresh_tabs()

    def show_cases(self, title: str, pick: Pick) -> None:
        """List some cases in place of the pane, until Esc."""
        self.main.call_next(self.main.drill, title, pick)

    def push_screen(self, *args: Any, **options: Any) -> Any:
        self.clear_notifications()
        return super().push_screen(*args, **options)

    async def ask(self, dialog: Screen[T]) -> T:
        """Show a dialog and wait for its answer. For use within `attempt`, where every app-wide key runs."""
        return await self.push_screen_wait(dialog)

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """A toast, in place of the one before. Its text is never markup."""
        width = max(30, self.size.width - 3)
        lines = hanging(Content(), toned(message[:1000]), width)
        self.cut_message = message * (len(lines) > TOAST_LINES)
        if self.cut_message:
            more = "… o shows all"
            lines[TOAST_LINES - 1 :] = [lines[TOAST_LINES - 1].truncate(width - len(more)) + more]
            message = "\n".join(line.plain for line in lines)
        self.clear_notifications()
        super().notify(printable(message), title=printable(title), severity=severity, timeout=timeout, markup=False)

    def clear_notifications(self) -> None:
        super().clear_notifications()
        # Textual leaves each toast's holder behind, as a blank row.
        for rack in (node for screen in self.screen_stack for node in screen.children if node.id == _RACK):
            if rack.children:
                rack.remove_children()

    def complain(self, error: BaseException) -> None:
        self.notify(str(error if isinstance(error, InputError) else unexpected(error)), severity="error", timeout=10)

    def attempt(self, task: Callable[[], object]) -> None:
        """Run a plain or async function that may `ask`. What it raises is told to the user, and ends nothing."""

        async def guarded() -> None:
            try:
                if inspect.isawaitable(outcome := task()):
                    await outcome
            except Exception as error:
                self.complain(error)

        self.run_worker(guarded)  # type: ignore[arg-type]

    def compute(self, kind: Hashable, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """Call `then` on the screen's thread with what `work` gives, unless newer work of this kind has come."""
        self._newest[kind] = ticket = object()

        def deliver(outcome: Callable[[], object]) -> None:
            if self.main.alive and self._newest.get(kind) is ticket:
                del self._newest[kind]
                outcome()

        def run(hand_over: Callable[..., object]) -> None:
            try:
                outcome: Callable[[], object] = partial(then, work())
            except BaseException as error:  # A Polars panic is no Exception.
                outcome = partial(self.complain, error)
            hand_over(deliver, outcome)

        if self.result is None or len(self.result.cases) <= FEW_CASES:
            run(lambda call, outcome: call(outcome))
        else:
            self.background.start(kind, partial(run, self.call_later))

    def obstacle(self, action: Action) -> str | None:
        """Why a key can do nothing just now."""
        case = self.current_case if {"case", "veiled case"} & set(action.needs) else None
        lacking = {
            "session": self.session is None and "This is a saved run, and so read-only.",
            "result": self.result is None and "There is no result yet.",
            "case": case is None and "Put the cursor on a case first.",
            "veiled case": not (case and case.veiled) and "Put the cursor on a veiled case first.",
        }
        return next((words for need in action.needs if (words := lacking[need])), None)

    def perform(self, action: Action) -> None:
        if obstacle := self.obstacle(action):
            self.notify(obstacle)
        else:
            self.attempt(lambda: resolve_name(action.target)(self))
