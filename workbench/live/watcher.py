"""Calls a function whenever a file may have changed in some folders. The set of folders may change too."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from workbench.base.stamps import stamp_of

STEP_MS = 2
"""How long a burst of events must pause to be one save. Every verdict waits one to two of these."""
POLL_MS = 1000
"""The function is also called this often, since events can be missed in a new folder or on a network drive."""


def _nearest_existing(folder: Path) -> Path:
    """A missing folder cannot be watched, but the folder in which it would be made can."""
    for candidate in (folder, *folder.parents):
        if os.path.isdir(candidate):
            return candidate
    return folder


class Watcher(threading.Thread):
    def __init__(self, folders: Callable[[], set[Path]], on_change: Callable[[], None]) -> None:
        super().__init__(name="watcher", daemon=True)
        self._folders = folders
        self._on_change = on_change
        self._watched: set[tuple[Path, tuple[int, ...]]] = set()
        self._restart = threading.Event()
        self._closed = threading.Event()

    def _wanted(self) -> set[tuple[Path, tuple[int, ...]]]:
        """The folders with their inodes, since a folder that is deleted and made again needs a new watch."""
        existing = set(map(_nearest_existing, self._folders()))
        return {(folder, stamp_of(str(folder))[3:]) for folder in existing}

    def refresh(self) -> None:
        if not self._wanted() <= self._watched:
            self._restart.set()

    def run(self) -> None:
        while not self._closed.is_set():
            self._restart.clear()
            self._watched = self._wanted()
            if self._watched and not self._closed.is_set():
                # A folder may vanish at any moment, and the system may have no watches left. Polling still works.
                with suppress(OSError, RuntimeError):
                    self._watch_until_restart()
            self._restart.wait(POLL_MS / 1000)
            self._on_change()

    def _watch_until_restart(self) -> None:
        from watchfiles import watch

        folders = [folder for folder, _ in self._watched]
        bursts = watch(
            *folders,
            watch_filter=None,
            step=STEP_MS,
            debounce=100,
            recursive=False,
            stop_event=self._restart,
            rust_timeout=POLL_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        for _ in bursts:
            self._on_change()
            self.refresh()

    def close(self) -> None:
        self._closed.set()
        self._restart.set()
        self.join(2)
