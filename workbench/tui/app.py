"""The app: it takes snapshots from the feed, hands them to the main screen, and lends its services to panes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen

from workbench.live.session import Session
from workbench.live.snapshot import Snapshot
from workbench.tui.actions import Action
from workbench.tui.background import Background
from workbench.tui.feed import Feed
from workbench.tui.main import Main
from workbench.tui.toasts import Toasting

if TYPE_CHECKING:
    from workbench.result.case_table import CaseTable, CaseView
    from workbench.result.result import Result
    from workbench.tui.panes.behind import Pick

T = TypeVar("T")

FEW_CASES = 20_000
"""Up to here a pane's work takes less than a frame, and is done on the spot."""
_READ_ONLY = "This is a saved run, and so read-only. Open the suite in a checkout to do that."


class Workbench(Toasting):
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
        self._sheet: CaseTable | None = None
        self.animation_level = "none"

    def get_default_screen(self) -> Main:
        return self.main

    def get_css_variables(self) -> dict[str, str]:
        variables = super().get_css_variables()
        # As a grey, red is dark, and failures would be the faintest thing on the screen.
        return variables | dict.fromkeys(
            ("text-error", "text-warning") if self.no_color else (), variables["foreground"]
        )

    def on_ready(self) -> None:
        self.feed.listener = lambda: self.post_message(self.Published())
        self.post_message(self.Published())
        if self._greeting:
            self.notify(self._greeting, timeout=30)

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
    def sheet(self) -> CaseTable:
        from workbench.result.case_table import CaseTable

        assert self.result
        if self._sheet is None or self._sheet.result is not self.result:
            self._sheet = CaseTable(self.result)
        return self._sheet

    @property
    def current_case(self) -> CaseView | None:
        return self.main.pane.current_case if self.main.pane else None

    def refresh_tabs(self) -> None:
        self.main.refresh_tabs()

    def show_cases(self, title: str, pick: Pick) -> None:
        """List some cases in place of the pane, until Esc."""
        self.main.call_next(self.main.drill, title, pick)

    async def ask(self, dialog: Screen[T]) -> T:
        """Show a dialog and wait for its answer. For use within `attempt`, where every app-wide key runs."""
        return await self.push_screen_wait(dialog)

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
                self.main.call_later(self.main.draw_if_ready)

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

    def computing(self, kind: Hashable) -> bool:
        return kind in self._newest

    def obstacle(self, action: Action) -> str | None:
        """Why a key can do nothing just now."""
        case = self.current_case if {"case", "veiled case"} & set(action.needs) else None
        lacking = {
            "session": self.session is None and _READ_ONLY,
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
