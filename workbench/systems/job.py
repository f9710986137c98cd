"""One piece of work that asks systems: its progress, its cancellation, and what it may spend."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from copy import copy
from enum import Enum, auto

from workbench.systems.cost import Cost, NeedsApproval


class Cancelled(Exception):
    """A newer run has taken this one's place."""


class Reuse(Enum):
    """Which stored answers may be used in place of calls."""

    NONE = auto()
    PAID = auto()
    """A verdict is worth a wait, so a system that is slow but free is asked again."""
    ALL = auto()

    @classmethod
    def all_if(cls, wanted: bool) -> Reuse:
        return cls.ALL if wanted else cls.NONE


class _Allowance:
    """The paid calls that the user has agreed to, and that have not been made yet. The copies of a job share it."""

    def __init__(self) -> None:
        self.calls = 0.0
        self.lock = threading.RLock()


class _Deadline(threading.Event):
    """It is set when its time runs out, or when the outer event is set. Setting it leaves the outer one alone."""

    def __init__(self, outer: threading.Event, seconds: float) -> None:
        super().__init__()
        self._outer = outer
        self._ends_at = time.monotonic() + seconds

    def is_set(self) -> bool:
        return super().is_set() or self._outer.is_set() or time.monotonic() >= self._ends_at


class Job:
    """Reports one run's progress, cancels it, and says what it may spend."""

    def __init__(
        self,
        progress: Callable[[str, int, int], None] | None = None,
        *,
        spend: bool = True,
        reuse: Reuse = Reuse.NONE,
        store: bool = True,
    ) -> None:
        self.progress = progress or (lambda what, done, total: None)
        self.spend = spend
        """Whether paid and slow systems may be asked."""
        self.reuse = reuse
        self.store = store
        """Whether the answer store is used at all. It is not for sealed cases."""
        self.cancelled = threading.Event()
        self.consent: Callable[[Cost], None] | None = None
        """Tells the user of paid calls before they are made. It raises if the user does not agree."""
        self._allowance = _Allowance()

    def without_spending(self) -> Job:
        free = copy(self)
        free.spend = False
        return free

    def with_time_limit(self, seconds: float) -> Job:
        """A copy that raises `Cancelled` after `seconds`, or as soon as this job is cancelled."""
        limited = copy(self)
        limited.cancelled = _Deadline(self.cancelled, seconds)
        return limited

    def subtask(self) -> Job:
        """A copy that is cancelled with this job, and that can also be cancelled alone."""
        return self.with_time_limit(math.inf)

    def approve(self, cost: Cost) -> None:
        """Call this before costly work. The user hears of its calls unless they have agreed to that many already."""
        if cost.calls and not self.spend:
            raise NeedsApproval(cost)
        if not (cost.paid and self.consent):
            return
        with self._allowance.lock:
            if cost.calls > self._allowance.calls:
                self.consent(cost)
                self._allowance.calls = float("inf") if cost.bound == "at least" else cost.calls

    def pay(self, cost: Cost) -> None:
        """Every costly call passes through here, so a command never makes more paid calls than it has stated."""
        with self._allowance.lock:
            self.approve(cost)
            if cost.paid and self.consent:
                self._allowance.calls -= cost.calls

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled
