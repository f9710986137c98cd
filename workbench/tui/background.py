"""Work off the screen's thread, of which only the newest of each kind matters."""

import threading
from collections.abc import Callable, Hashable


class Background:
    """One thread for each kind of work that is under way. They are daemons, so that quitting never waits for one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next: dict[Hashable, Callable[[], None] | None] = {}

    def start(self, kind: Hashable, work: Callable[[], None]) -> None:
        """Do `work` after the running work of its kind, in place of any that was waiting."""
        with self._lock:
            running, self._next[kind] = kind in self._next, work
        if not running:
            threading.Thread(target=self._serve, args=(kind,), name="view", daemon=True).start()

    def _serve(self, kind: Hashable) -> None:
        while True:
            with self._lock:
                work, self._next[kind] = self._next[kind], None
                if work is None:
                    del self._next[kind]
                    return
            work()
