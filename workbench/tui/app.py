"""The app. It passes each snapshot on to the main screen, and implements the `Shell` that panes use."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from textual.app import SystemCommand
from textual.screen import Screen
from textual.widget import Widget

from workbench.live.session import Session
from workbench.live.snapshot import Snapshot
from workbench.tui.background import Background
from workbench.tui.base_app import BaseApp
from workbench.tui.blame import BlameState
from workbench.tui.history.state import HistoryState
from workbench.tui.main_screen import MainScreen
from workbench.tui.snapshot_source import SnapshotSource

if TYPE_CHECKING:
    from workbench.result.case_table import CaseTable, CaseView
    from workbench.result.result import Result
    from workbench.run.steps import CurrentRun
    from workbench.systems.source import Job
    from workbench.tui.cases.selection import CaseSelector

T = TypeVar("T")


class Workbench(BaseApp):
    TITLE = "workbench"
    CSS_PATH = "app.tcss"

    def __init__(self, source: SnapshotSource, greeting: str = "") -> None:
        super().__init__()
        self.source, self._greeting = source, greeting
        self.snapshot = Snapshot()
        self.main = MainScreen(self)
        self.background = Background(self._call_on_screen)
        self.history = HistoryState(source.recorder, self.background, self.main.history_changed)
        self.blame = BlameState(self, self.main.blame_changed)
        self._case_table: CaseTable | None = None

    def get_default_screen(self) -> MainScreen:
        return self.main

    def get_css_variables(self) -> dict[str, str]:
        variables = super().get_css_variables()
        # Under NO_COLOR, red turns a dark grey, which would make failures the faintest text on the screen.
        return variables | dict.fromkeys(
            ("text-error", "text-warning") if self.no_color else (), variables["foreground"]
        )

    def on_ready(self) -> None:
        self.source.listener = self._published
        self._published()
        if self._greeting:
            self.notify(self._greeting, timeout=30)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        from workbench.tui.keys.help import commands

        return commands(self.main) if screen is self.main else ()

    def _published(self) -> None:
        """Called on the session's thread, so that analysis frees the cores as soon as a run starts."""
        self._yield_to_run()
        self.call_later(self._take_snapshot)

    def _yield_to_run(self) -> None:
        if self.source.snapshot.running:
            self.background.yield_to_run()

    def _call_on_screen(self, call: Callable[[], None]) -> None:
        self.call_later(lambda: call() if self.main.alive else None)

    def _take_snapshot(self) -> None:
        if self.main.alive and self.snapshot is not self.source.snapshot:
            self.snapshot = self.source.snapshot
            self.main.follow()
        self.history.follow()

    async def wait_for_run(self) -> None:
        if self.session:
            # The session starts a task only after the run that is due.
            await asyncio.wrap_future(self.session.submit(lambda _: None))
        self._take_snapshot()

    async def open_suite(self, path: Path) -> None:
        self.background.yield_to_run()
        self.background.cancel(self.history)
        self.source.open(path)
        self.history = HistoryState(self.source.recorder, self.background, self.main.history_changed)
        self.snapshot = self.source.snapshot
        await self.main.start_over()

    @property
    def session(self) -> Session | None:
        return self.source.session

    @property
    def result(self) -> Result | None:
        return self.snapshot.result

    @property
    def case_table(self) -> CaseTable:
        from workbench.result.case_table import CaseTable

        assert self.result
        if self._case_table is None or self._case_table.result is not self.result:
            self._case_table = CaseTable(self.result)
        return self._case_table

    @property
    def current_case(self) -> CaseView | None:
        return self.main.pane.current_case if self.main.pane else None

    @property
    def current_edits(self) -> list[int]:
        return self.main.pane.current_edits if self.main.pane and self.blame.undoable else []

    @property
    def suite_key(self) -> tuple[str | int, ...]:
        return self.main.pane.suite_key if self.main.pane else ()

    def refresh_tabs(self) -> None:
        self.main.refresh_tabs()

    def analyse(
        self, key: Hashable, work: Callable[[CurrentRun, Job], T], then: Callable[[T], object], **options: Any
    ) -> None:
        if run := self.snapshot.run:
            defaults: dict[str, Any] = {"failed": self.complain, "until_save": True}
            self.background.start(key, partial(work, run), then, **defaults | options)
            self._yield_to_run()

    def show_cases(self, title: str, select: CaseSelector) -> None:
        from workbench.tui.cases.selection import SelectionPane

        self.show_in_place(SelectionPane(title, select))

    def show_in_place(self, pane: Widget) -> None:
        self.main.call_next(self.main.show_in_place, pane)

    async def open_pane(self) -> None:
        await self.main.action_open(self.main.tab)

    def attempt(self, task: Callable[[], object]) -> None:
        async def guarded() -> None:
            try:
                if inspect.isawaitable(outcome := task()):
                    await outcome
            except Exception as error:
                self.complain(error)

        self.run_worker(guarded)  # type: ignore[arg-type]
