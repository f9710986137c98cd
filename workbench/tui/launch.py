"""Runs the app in a terminal, and sees that it ends cleanly however it is ended."""

import asyncio
import gc
import signal
import sys
from functools import partial

from rich.console import Console
from textual.app import App

from workbench.errors import unexpected
from workbench.tui.app import Workbench
from workbench.tui.feed import Feed

SETTLED_SECONDS = 2


def _favour_keys() -> None:
    """Once started, keys come first: no long search for garbage, and no long turn for another thread."""
    gc.freeze()
    gc.set_threshold(10_000)
    sys.setswitchinterval(0.001)


def run_screen(feed: Feed, greeting: str = "") -> int:
    return run_app(Workbench(feed, greeting))


def run_app(app: App[None]) -> int:
    # Textual's own crash report prints every local variable, and so the text of cases.
    app.error_console = Console(quiet=True)

    async def run() -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, partial(app.exit, return_code=128 + number))
        asyncio.get_running_loop().call_later(SETTLED_SECONDS, _favour_keys)
        await app.run_async()

    # Not `asyncio.run`, which would wait for any thread that a dialog has left working.
    asyncio.new_event_loop().run_until_complete(run())
    if crash := app._exception:
        raise unexpected(getattr(crash, "error", crash))
    return app.return_code or 0
