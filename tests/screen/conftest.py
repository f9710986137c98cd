"""The app on a real session, driven by Textual's Pilot and read as its user would read it."""

import asyncio
import time
from contextlib import asynccontextmanager

import pytest
from textual import events
from textual._context import visible_screen_stack

from workbench.suite.find import find_suite
from workbench.suite.overrides import Overrides
from workbench.tui.app import Workbench
from workbench.tui.snapshot_source import SnapshotSource
from workbench.tui.widgets.rows import Rows


class Screen:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def lines(self):
        # Without this, what is behind a dialog would show only if the app happened to draw before this did.
        visible_screen_stack.set(self.app._background_screens)
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def shown_view(self):
        return self.app.main.navigator.view

    @property
    def actions(self):
        return self.app.main.dispatcher.actions()

    @property
    def toasts(self):
        return " ".join(toast.message for toast in self.app._notifications)

    async def until(self, holds):
        deadline = time.monotonic() + 20
        while not holds():
            assert time.monotonic() < deadline, f"{self.text}\n{self.toasts}"
            await asyncio.sleep(0.05)

    async def sees(self, *words):
        await self.until(lambda: all(map(self.text.__contains__, words)))

    async def says(self, word):
        await self.until(lambda: self.lines[0].split()[:1] == [word])

    async def press(self, *keys):
        await self.pilot.press(*keys)

    def types(self, *keys):
        """All at once, as a quick typist would."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))

    async def choose(self, words):
        """Does the action whose title starts with these words, from the `.` menu."""
        await self.until(lambda: any(it.title.startswith(words) and not it.obstacle for it in self.actions))
        await self.press("full_stop")
        await self.sees("Actions")
        rows = self.app.screen.query_one(Rows)
        while not rows.item.title.startswith(words):
            assert rows.cursor < rows.count - 1, self.text
            rows.move(rows.cursor + 1)
        await self.press("enter")

    async def view(self, digit, title):
        """Opens a pane, and steps to one of its views."""
        await self.press(digit)
        await self.until(lambda: title in self.lines[len(self.app.main.header.lines) + 1])
        while self.shown_view.title != title:
            await self.press("right_square_bracket")

    async def resize(self, size):
        """Textual passes a new size on to the screen by a timer, which Pilot does not wait for."""
        await self.pilot.resize_terminal(*size)
        await self.until(lambda: self.app.screen.outer_size == size == self.app.main.outer_size)

    async def settles(self):
        """Waits until no work is going on, and the screen has stopped changing."""
        before, deadline = None, time.monotonic() + 60
        while self.text != before or self.is_busy:
            assert time.monotonic() < deadline, self.text
            before = self.text
            await self.pilot.pause(0.05)

    @property
    def is_busy(self):
        app = self.app
        is_recorded = app.suite.session is None or app.source.recorder.latest is app.latest.result
        working = any(map(app.background.busy, list(app.background._latest)))
        return app.source.snapshot.running or working or not is_recorded


@pytest.fixture
def screen(project):
    """`async with screen("tickets") as seen:` waits for the first result or error."""

    @asynccontextmanager
    async def opened(suite=None, size=(160, 40), *, source=None, wait=True, **overrides):
        source = source or SnapshotSource(find_suite(suite), Overrides(**overrides))
        try:
            async with Workbench(source).run_test(size=size, notifications=True) as pilot:
                seen = Screen(pilot)
                if wait:
                    await seen.until(lambda: seen.app.main.views.ready or seen.app.latest.snapshot.stale)
                yield seen
        finally:
            source.close()

    return opened
