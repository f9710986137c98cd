"""Runs work on other threads. Each request has a key, and a new request cancels the earlier one with that key."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from workbench.systems.job import Cancelled, Job, Reuse

T = TypeVar("T")
Progress = Callable[[str, int, int], object]
"""Takes the name of the work, the number of steps done, and the total."""

_PROGRESS_SECONDS = 0.1
_CLOSING_SECONDS = 2


class _Request(threading.Thread):
    """It is a daemon thread, so that quitting does not wait for work that cannot be cancelled."""

    def __init__(self, run: Callable[[], None], job: Job, until_save: bool) -> None:
        super().__init__(target=run, name="background", daemon=True)
        self.job = job
        self.until_save = until_save
        self.delivered = False


class Background:
    def __init__(self, call_on_screen: Callable[[Callable[[], None]], object]) -> None:
        """`call_on_screen` schedules a function on the screen's thread."""
        self._call_on_screen = call_on_screen
        self._latest: dict[Hashable, _Request] = {}

    def start(
        self,
        key: Hashable,
        work: Callable[[Job], T],
        then: Callable[[T], object],
        failed: Callable[[BaseException], object],
        *,
        progress: Progress | None = None,
        until_save: bool = False,
        delay: float = 0,
        spend: bool = False,
    ) -> None:
        """Cancel the earlier work under this key, and run `work` once that has ended and `delay` has passed.

        `then`, `failed` and `progress` are called on the screen's thread, and never once the job is cancelled.
        With `until_save`, the work is also cancelled when the suite runs again, so that the verdict never waits.
        """
        earlier = self._latest.get(key)
        reported = 0.0

        def finish(call: Callable[[Any], object], outcome: object) -> None:
            request.delivered = True
            call(outcome)

        def report(what: str, done: int, total: int) -> None:
            nonlocal reported
            if progress and time.monotonic() - reported > _PROGRESS_SECONDS:
                reported = time.monotonic()
                self.send(job, progress, what, done, total)

        def run() -> None:
            nonlocal earlier
            if earlier:
                earlier.join()
                earlier = None
            try:
                if not job.cancelled.wait(delay):
                    self.send(job, finish, then, work(job))
            except Cancelled:
                pass
            except BaseException as error:  # A Polars panic does not derive from Exception.
                self.send(job, finish, failed, error)

        self.cancel(key)
        job = Job(report, spend=spend, reuse=Reuse.ALL)
        self._latest[key] = request = _Request(run, job, until_save)
        request.start()

    def send(self, job: Job, call: Callable[..., object], *values: object) -> None:
        """Call a function on the screen's thread, unless the job is cancelled first. Use it for partial results."""

        def unless_cancelled() -> None:
            if not job.cancelled.is_set():
                call(*values)

        self._call_on_screen(unless_cancelled)

    def busy(self, key: Hashable) -> bool:
        request = self._latest.get(key)
        return request is not None and not request.delivered and not request.job.cancelled.is_set()

    def cancel(self, key: Hashable) -> None:
        request = self._latest.get(key)
        if request:
            request.job.cancelled.set()

    def yield_to_run(self) -> None:
        """Cancel all `until_save` work. Any thread may call this."""
        for request in self._latest.copy().values():
            if request.until_save:
                request.job.cancelled.set()

    def close(self, key: Hashable) -> None:
        """Cancel the work. `until_save` work may hold processes and files, so wait briefly for it to end."""
        self.cancel(key)
        request = self._latest.pop(key, None)
        if request and request.until_save:
            request.join(_CLOSING_SECONDS)
