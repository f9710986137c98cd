"""Tracks the inputs that a worker process has yet to answer, to tell which of them made it crash or hang."""

from __future__ import annotations

import select
import time
from collections import deque
from typing import TYPE_CHECKING

from workbench.systems.process import Process

if TYPE_CHECKING:
    import polars as pl

LOAD_SECONDS = 120
CHUNK_CASES = 4096
CHUNK_BYTES = 1 << 20


class Worker:
    """A process, and the inputs that it has been sent and has not answered."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.ready = self.veiled = False
        self.started = False
        """Whether it has said what the kernel can do for it, which it does before it loads the user's code."""
        self.keeps_state: bool | None = None
        """Its answer to the latest `inspect` request."""
        self.pending: deque[range] = deque()
        self.answered = self.begun = 0
        self.last_progress = time.monotonic()

    def mark_answered(self, count: int) -> int | None:
        """Marks the next inputs as answered, and returns the first one's index. None if fewer were pending."""
        if not self.pending or count > len(self.pending[0]):
            return None
        chunk = self.pending.popleft()
        self.pending.extendleft(filter(None, [chunk[count:]]))
        self.answered += count
        return chunk.start

    def overdue(self, timeout: float, batch: bool) -> str | None:
        """The error message, if it has made no progress for too long."""
        begun = self.process.begun
        if begun != self.begun:
            self.begun = begun
            self.last_progress = time.monotonic()
        if not self.ready:
            timeout = allowed = max(LOAD_SECONDS, timeout)
        elif self.pending:
            cases_at_once = len(self.pending[0]) if batch else 1
            allowed = timeout * cases_at_once + 0.1
        else:
            return None
        if time.monotonic() - self.last_progress > allowed:
            return f"timed out after {timeout:g} s"
        return None

    def give_up(self, queue: deque[range], batch: bool) -> range:
        """Returns the inputs that it was working on, and puts its other inputs back in the queue."""
        if not self.pending:
            return range(0)
        chunk = self.pending.popleft()
        queue.extendleft(reversed(self.pending))
        if batch:
            return chunk
        # It counts each case as it begins it, so the last one that it counted is the one at fault.
        last_begun = self.process.begun - self.answered - 1
        at = min(max(0, last_begun), len(chunk) - 1)
        queue.extendleft(filter(None, [chunk[at + 1 :], chunk[:at]]))
        return chunk[at : at + 1]


def chunks_of(inputs: pl.Series, workers: int) -> deque[range]:
    """The inputs' indexes, in the parts that are sent. Several workers each get many, so that they end together."""
    total = len(inputs)
    mean_bytes = inputs.estimated_size() // total + 1
    fewest_chunks = 1 if workers == 1 else workers * 8
    size = min(CHUNK_CASES, int(CHUNK_BYTES // mean_bytes), total // fewest_chunks)
    size = max(1, size)
    return deque(range(at, min(at + size, total)) for at in range(0, total, size))


def wait_for(workers: list[Worker]) -> None:
    """Returns as soon as a worker has written something or can be sent more, or else after 20 ms."""
    poll = select.poll()
    for worker in workers:
        process = worker.process
        poll.register(process.replies, select.POLLIN)
        poll.register(process.output, select.POLLIN)
        if process.unsent:
            poll.register(process.requests, select.POLLOUT)
    poll.poll(20)
