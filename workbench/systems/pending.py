"""The inputs that a worker process has yet to answer, and which of them made it die or hang."""

import time
from collections import deque

from workbench.systems.process import Process

LOAD_SECONDS = 120


class Worker:
    """A process, and the inputs that it has been sent and has not answered."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.ready = self.veiled = False
        self.remembers: bool | None = None
        """Its answer to the latest `inspect` request."""
        self.pending: deque[range] = deque()
        self.answered = self.begun = 0
        self.moved = time.monotonic()

    def take(self, count: int) -> int | None:
        """Notes that the next inputs are answered. Gives the first one's index, or None if so many were not due."""
        if not self.pending or count > len(self.pending[0]):
            return None
        chunk = self.pending.popleft()
        self.pending.extendleft(filter(None, [chunk[count:]]))
        self.answered += count
        return chunk.start

    def overdue(self, timeout: float, batch: bool) -> str | None:
        if self.begun != (begun := self.process.begun):
            self.begun, self.moved = begun, time.monotonic()
        if not self.ready:
            timeout = allowed = max(LOAD_SECONDS, timeout)
        elif self.pending:
            allowed = timeout * (len(self.pending[0]) if batch else 1) + 0.1
        else:
            return None
        return f"timed out after {timeout:g} s" if time.monotonic() - self.moved > allowed else None

    def blame(self, queue: deque[range], batch: bool) -> range:
        """Gives the inputs that it was working on, and puts its others back in the queue."""
        if not self.pending:
            return range(0)
        chunk = self.pending.popleft()
        queue.extendleft(reversed(self.pending))
        if batch:
            return chunk
        at = min(max(0, self.process.begun - self.answered - 1), len(chunk) - 1)
        queue.extendleft(filter(None, [chunk[at + 1 :], chunk[:at]]))
        return chunk[at : at + 1]
