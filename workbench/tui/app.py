"""The app. It puts together the `Shell` that views use, and passes each snapshot on to the main screen."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from textual import events, on
from textual.await_complete import AwaitComplete
from textual.color import Color

from workbench.live.snapshot import Snapshot
from workbench.systems.cost import NeedsApproval
from workbench.tui.analysis import LatestRun
from workbench.tui.background import Background
from workbench.tui.base_app import BaseApp
from workbench.tui.blame import BlameState
from workbench.tui.dialogs import Confirm
from workbench.tui.dispatcher import FollowsKey, MayBeReady
from workbench.tui.main_screen import MainScreen
from workbench.tui.open_suite import OpenSuite
from workbench.tui.shell import Navigation, Terminal
from workbench.tui.snapshot_source import SnapshotSource
from workbench.tui.timeline import HistoryState
from workbench.tui.typed_ahead import Typed
from workbench.tui.view_set import is_alive


class Workbench(BaseApp):
    TITLE = "workbench"
    CSS_PATH = "app.tcss"

    def __init__(self, source: SnapshotSource, greeting: str = "") -> None:
        super().__init__()
        self.source = source
        self._greeting = greeting
        self._taken: Snapshot | None = None
        self.main: MainScreen = MainScreen(self, self)
        self.background = Background(self._call_on_screen)
        self.latest = LatestRun(source, self.background, self.main.analysis_changed, self._approve)
        self._start_suite()

    def _start_suite(self) -> None:
        self.suite = OpenSuite(self.source, self._take_snapshot)
        self.history = HistoryState(self.source.recorder, self.background, self.main.history_changed)
        self.blame = BlameState(self.latest, self.history, self.main.blame_changed)

    @property
    def navigation(self) -> Navigation:
        return self.main

    @property
    def terminal(self) -> Terminal:
        return self

    def get_default_screen(self) -> MainScreen:
        return self.main

    def get_css_variables(self) -> dict[str, str]:
        variables = super().get_css_variables()
        if not self.current_theme.dark:
            # A light theme's own orange is hard to read on its background.
            variables["text-warning"] = Color.parse(variables["warning"]).darken(0.35).hex
        if self.no_color:
            # Red would turn a dark grey, which would make failures the faintest text on the screen.
            variables["text-error"] = variables["text-warning"] = variables["foreground"]
        return variables

    def on_ready(self) -> None:
        self.source.listener = self._published
        self.source.screen_is_up.set()
        self._published()
        if self._greeting:
            self.notify(self._greeting, timeout=30)

    def push_screen(self, *args: Any, **options: Any) -> Any:
        pushed = super().push_screen(*args, **options)
        self.main.dispatcher.dialog_opened(self.screen)
        return pushed

    def pop_screen(self) -> AwaitComplete:
        popped = super().pop_screen()
        self.main.dispatcher.offer_keys()
        return popped

    async def on_event(self, event: events.Event) -> None:
        is_quit = isinstance(event, events.Key) and event.key == "ctrl+c"
        if isinstance(event, Typed) and not (event.is_forwarded or is_quit):
            self.main.dispatcher.receive(event)
            await self._read_keys()
            if self.main.dispatcher.typed_ahead:
                self.main.refresh_keys()
        else:
            await super().on_event(event)

    async def _read_keys(self) -> None:
        """Handle the keys that have been typed, up to the first that must wait."""
        while typed := self.main.dispatcher.typed_ahead.take():
            screen = self.screen
            await super().on_event(typed)
            if screen is not self.main:
                self.main.dispatcher.key_went_to(screen)

    @on(FollowsKey)
    def _key_is_handled(self, message: FollowsKey) -> None:
        message.then()

    @on(MayBeReady)
    async def _read_waiting_keys(self) -> None:
        typed_ahead = self.main.dispatcher.typed_ahead
        if is_alive(self.main) and typed_ahead.can_go_on():
            await self._read_keys()
            self.main.refresh_keys()

    def _published(self) -> None:
        """Called on the session's thread, so that analysis frees the cores as soon as a run starts."""
        if self.source.snapshot.running:
            self.background.yield_to_run()
        self.call_later(self._take_snapshot)

    def _call_on_screen(self, call: Callable[[], None]) -> None:
        def unless_quitting() -> None:
            if is_alive(self.main):
                call()
                self.main.dispatcher.offer_keys()

        self.call_later(unless_quitting)

    def _take_snapshot(self) -> None:
        if is_alive(self.main) and self._taken is not self.source.snapshot:
            self._taken = self.source.snapshot
            self.latest.follow()
            self.main.follow()
        self.history.follow()

    async def _approve(self, cost: NeedsApproval) -> bool | None:
        question = f"The {cost.cause}, and this makes {cost.cost.words}."
        return await self.ask(Confirm("Ask the systems?", question, "asks"))

    async def open_suite(self, path: Path) -> None:
        self.background.yield_to_run()
        self.background.cancel(self.history)
        self.source.open(path)
        self._start_suite()
        self.latest.follow()
        await self.main.start_over()
