"""Work off the screen's thread, where the latest request under each key wins."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from workbench.systems.source import Cancelled, Job

T = TypeVar("T")
Progress = Callable[[str, int, int], object]
"""Takes what is being done, how many steps are done, and of how many."""

_PROGRESS_SECONDS, _CLOSING_SECONDS = 0.1, 2


class _Request(threading.Thread):
    """A daemon, so that quitting does not wait for work that cannot be cancelled."""

    def __init__(self, run: Callable[[], None], job: Job, until_save: bool) -> None:
        super().__init__(target=run, name="background", daemon=True)
        self.job, self.until_save, self.delivered = job, until_save, False


class Background:
    def __init__(self, hand_over: Callable[[Callable[[], None]], object]) -> None:
        """`hand_over` has a function called on the screen's thread."""
        self._hand_over = hand_over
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
        """
        earlier, reported = self._latest.get(key), 0.0

        def deliver(call: Callable[..., object], *values: Any, last: bool = True) -> None:
            def unless_cancelled() -> None:
                if not job.cancelled.is_set():
                    request.delivered = last
                    call(*values)

            self._hand_over(unless_cancelled)

        def report(what: str, done: int, total: int) -> None:
            nonlocal reported
            if progress and time.monotonic() - reported > _PROGRESS_SECONDS:
                reported = time.monotonic()
                deliver(progress, what, done, total, last=False)

        def run() -> None:
            nonlocal earlier
            if earlier:
                earlier.join()
                earlier = None
            try:
                if not job.cancelled.wait(delay):
                    deliver(then, work(job))
            except Cancelled:
                pass
            except BaseException as error:  # A Polars panic is no Exception.
                deliver(failed, error)

        self.cancel(key)
        job = Job(report, spend=spend, reuse=True)
        self._latest[key] = request = _Request(run, job, until_save)
        request.start()

    def busy(self, key: Hashable) -> bool:
        request = self._latest.get(key)
        return request is not None and not request.delivered and not request.job.cancelled.is_set()

    def cancel(self, key: Hashable) -> None:
        if request := self._latest.get(key):
            request.job.cancelled.set()

    def yield_to_run(self) -> None:
        """Cancel the work that lasts until a save. Any thread may call this."""
        for request in self._latest.copy().values():
            if request.until_save:
                request.job.cancelled.set()

    def close(self, key: Hashable) -> None:
        """Cancels the work. Work that lasts until a save may hold processes and files, so this waits for it."""
        self.cancel(key)
        if (request := self._latest.pop(key, None)) and request.until_save:
            request.join(_CLOSING_SECONDS)
