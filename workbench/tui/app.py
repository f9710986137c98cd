"""The app. It passes each snapshot on to the main screen, and implements the `Shell` that views use."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from textual import events
from textual.color import Color
from textual.widget import Widget

from workbench.base.errors import InputError
from workbench.live.session import Session
from workbench.live.snapshot import Snapshot
from workbench.systems.source import NeedsApproval
from workbench.tui.analysis import READ_ONLY, Runs, Work
from workbench.tui.background import Background
from workbench.tui.base_app import BaseApp
from workbench.tui.blame import BlameState
from workbench.tui.dialogs import Confirm
from workbench.tui.keys import Key
from workbench.tui.main_screen import MainScreen
from workbench.tui.snapshot_source import SnapshotSource
from workbench.tui.timeline import HistoryState
from workbench.tui.view import View

if TYPE_CHECKING:
    from workbench.result.case_table import CaseTable
    from workbench.result.result import Result
    from workbench.tui.async_editor import AsyncCaseEditor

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
        self.runs = Runs(source, self.background, self.main.analysis_changed)
        self._start_suite()
        self._taken: Snapshot | None = None
        self._case_table: CaseTable | None = None

    def _start_suite(self) -> None:
        self._case_editor: AsyncCaseEditor | None = None
        self.history = HistoryState(self.source.recorder, self.background, self.main.history_changed)
        self.blame = BlameState(self.runs, self.history, self.main.blame_changed)

    def get_default_screen(self) -> MainScreen:
        return self.main

    def get_css_variables(self) -> dict[str, str]:
        variables = super().get_css_variables()
        if not self.current_theme.dark:
            # A light theme's own orange is hard to read on its background.
            variables["text-warning"] = Color.parse(variables["warning"]).darken(0.35).hex
        # Under NO_COLOR, red turns a dark grey, which would make failures the faintest text on the screen.
        return variables | dict.fromkeys(
            ("text-error", "text-warning") if self.no_color else (), variables["foreground"]
        )

    def on_ready(self) -> None:
        self.source.listener = self._published
        self._published()
        if self._greeting:
            self.notify(self._greeting, timeout=30)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded and self.main.kept:
            self.main.kept = None
            self.main.refresh_keys()
        await super().on_event(event)

    def _published(self) -> None:
        """Called on the session's thread, so that analysis frees the cores as soon as a run starts."""
        if self.source.snapshot.running:
            self.background.yield_to_run()
        self.call_later(self._take_snapshot)

    def _call_on_screen(self, call: Callable[[], None]) -> None:
        self.call_later(lambda: call() if self.main.alive else None)

    def _take_snapshot(self) -> None:
        if self.main.alive and self._taken is not self.source.snapshot:
            self._taken = self.source.snapshot
            self.snapshot = self.runs.follow()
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
        self._start_suite()
        self.snapshot = self.runs.follow()
        await self.main.start_over()

    @property
    def suite_path(self) -> Path:
        return self.source.path

    @property
    def saved_suites(self) -> list[Path]:
        return list(self.source.saved)

    @property
    def read_only(self) -> str:
        return "" if self.session else READ_ONLY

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
    def case_editor(self) -> AsyncCaseEditor:
        from workbench.tui.async_editor import editor_for

        if self.session is None:
            raise InputError(READ_ONLY)
        if self._case_editor is None:
            self._case_editor = editor_for(self.session)
        return self._case_editor

    async def study(self, work: Work[T]) -> T | None:
        async def approve(cost: NeedsApproval) -> bool | None:
            question = f"The {cost.cause}, and this makes {cost.cost.words}."
            return await self.ask(Confirm("Ask the systems?", question, "asks"))

        return await self.runs.once(work, approve)

    async def press(self, key: Key) -> None:
        await self.main.press(key)

    def refresh_bars(self) -> None:
        self.main.refresh_bars()

    async def show_in_place(self, view: Widget) -> None:
        assert isinstance(view, View)
        await self.main.show_in_place(view)

    async def close_in_place(self) -> None:
        await self.main.open_pane(self.main.pane)

    def attempt(self, task: Callable[[], object]) -> None:
        async def guarded() -> None:
            try:
                if inspect.isawaitable(outcome := task()):
                    await outcome
            except Exception as error:
                self.complain(error)

        self.run_worker(guarded)  # type: ignore[arg-type]
