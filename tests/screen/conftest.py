"""The app on a real session, driven by Textual's Pilot and read as its user would read it."""

import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from workbench.suite.find import find_suite
from workbench.suite.overrides import Overrides
from workbench.tui.app import Workbench
from workbench.tui.snapshot_source import SnapshotSource


class Screen:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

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
                    await seen.until(lambda: seen.app.main.tabs or seen.app.snapshot.stale)
                yield seen
        finally:
            source.close()

    return opened
