"""Runs the app in a terminal, and sees that it ends cleanly however it is ended."""

import asyncio
import gc
import os
import select
import signal
import sys
import threading
from contextlib import suppress
from functools import partial

from rich.console import Console

from workbench.base.errors import unexpected
from workbench.base.owed_writes import finish_writes
from workbench.base.words import count, printable
from workbench.tui.app import Workbench
from workbench.tui.base_app import BaseApp
from workbench.tui.snapshot_source import SnapshotSource

SETTLED_SECONDS = 2
LEAVING_SECONDS = 4


def _favour_keys() -> None:
    """Once the screen has started, keys come first: garbage collection and other threads get only short turns."""
    gc.freeze()
    gc.set_threshold(10_000)
    gc.enable()
    sys.setswitchinterval(0.001)


def _signal_when_terminal_closes() -> None:
    """Only the terminal's first process gets SIGHUP, and one such as `make` does not pass it on."""
    terminal = select.poll()
    terminal.register(sys.stdin, select.POLLHUP)
    if any(events & select.POLLHUP for _, events in terminal.poll()):
        os.kill(os.getpid(), signal.SIGHUP)


def _end_now(code: int) -> None:
    finish_writes()
    os._exit(code)


def run_screen(source: SnapshotSource, greeting: str = "") -> int:
    return run_app(Workbench(source, greeting))


def run_app(app: BaseApp) -> int:
    # Textual's own crash report prints every local variable, and so the text of cases.
    app.error_console = Console(quiet=True)

    loop = asyncio.new_event_loop()

    def leave(number: int, _: object) -> None:
        loop.call_soon_threadsafe(partial(app.exit, return_code=128 + number))
        # Once the terminal is gone, Textual can wait for ever to write to it. The workers end with us.
        last_resort = threading.Timer(LEAVING_SECONDS, _end_now, [128 + number])
        last_resort.daemon = True
        last_resort.start()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, leave)
    threading.Thread(target=_signal_when_terminal_closes, daemon=True).start()
    loop.call_later(SETTLED_SECONDS, _favour_keys)
    # Not `asyncio.run`, which would wait for any thread that a dialog has left working.
    try:
        loop.run_until_complete(app.run_async())
    finally:
        finish_writes()
    unsaved = app.unsaved_answers()
    if unsaved:
        with suppress(OSError):
            print(f"Not saved: {count(len(unsaved), 'answer')}. {printable(unsaved[-1])}", file=sys.stderr)
    if app.return_code == 1:
        raise unexpected(app.crash or RuntimeError("The screen could not be drawn."))
    return app.return_code or 0
