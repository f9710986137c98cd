"""A job that is cancelled when its time runs out."""

import threading
import time
from copy import copy

from workbench.systems.job import Job


class _Deadline(threading.Event):
    def __init__(self, outer: threading.Event, seconds: float) -> None:
        super().__init__()
        self._outer, self._ends_at = outer, time.monotonic() + seconds

    def is_set(self) -> bool:
        return super().is_set() or self._outer.is_set() or time.monotonic() >= self._ends_at


def with_time_limit(job: Job, seconds: float) -> Job:
    """A copy of the job that raises `Cancelled` after `seconds`, or as soon as the job itself is cancelled."""
    limited = copy(job)
    limited.cancelled = _Deadline(job.cancelled, seconds)
    return limited
