"""The writes that the screen has accepted and that other threads are still making. The program must not end first."""

import threading
from collections.abc import Callable

_NAME = "owed write"


def start_write(write: Callable[[], object]) -> None:
    threading.Thread(target=write, name=_NAME).start()


def finish_writes() -> None:
    for thread in threading.enumerate():
        if thread.name == _NAME:
            thread.join()
