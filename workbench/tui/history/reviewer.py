"""Compares the open gate with the main branch's, on a thread and a pipeline of its own, so that no save waits."""

import threading
from collections.abc import Callable
from contextlib import ExitStack

from msgspec import Struct

from workbench.base.errors import reportable
from workbench.live.session import Session
from workbench.release.against import Against, ReviewedRun
from workbench.release.current_run import CurrentRun, today_of
from workbench.release.merge_base import MergeBase, main_or_error, merge_base
from workbench.result.result import Result
from workbench.run.pipeline import Pipeline
from workbench.systems.source import Cancelled, Job

QUIET_SECONDS = 0.5
"""It starts only once saves have paused for this long."""


class Compared(Struct, frozen=True):
    result: Result
    found: ReviewedRun | None = None
    obstacle: str = ""


class _Yielding(Job):
    """It gives way as soon as the session has a run of its own. That run's result asks again."""

    def __init__(self, session: Session) -> None:
        super().__init__(spend=False, reuse=True)
        self._session = session

    def check(self) -> None:
        if self._session.snapshot.running:
            self.cancelled.set()
        super().check()


class Reviewer:
    def __init__(self, session: Session, tell: Callable[[Compared], object]) -> None:
        """`tell` is called from another thread."""
        self._session, self._tell = session, tell
        self._due, self._closed = threading.Event(), False
        self._job = Job()
        self._against: Against | None = None
        self._twin: Pipeline | None = None
        self._open = ExitStack()
        self._thread = threading.Thread(target=self._serve, name="reviewer", daemon=True)
        self._thread.start()

    def ask(self) -> None:
        self._job.cancelled.set()
        self._due.set()

    def close(self) -> None:
        self._closed = True
        self.ask()
        self._thread.join(2)

    def _serve(self) -> None:
        with self._open:
            while self._due.wait() and not self._closed:
                self._due.clear()
                self._job = job = _Yielding(self._session)
                if not job.cancelled.wait(QUIET_SECONDS) and (today := self._today(job)):
                    compared = self._compare(today, job)
                    if not job.cancelled.is_set():
                        self._tell(compared)

    def _today(self, job: Job) -> CurrentRun | None:
        def read(pipeline: Pipeline) -> CurrentRun | None:
            snapshot = self._session.snapshot
            return today_of(pipeline, snapshot.result) if snapshot.result and not snapshot.stale else None

        future = self._session.submit(read)
        while not future.done():
            if job.cancelled.wait(0.01):
                return None
        return None if future.exception() else future.result()

    def _compare(self, today: CurrentRun, job: Job) -> Compared:
        root = today.result.suite.root
        try:
            ref = main_or_error(root)
            if not (self._against and self._twin) or self._against.base.commit != merge_base(root, ref):
                self._open.close()
                self._against = None
                base = self._open.enter_context(MergeBase(root, ref))
                self._twin = self._open.enter_context(self._session.pipeline.twin())
                self._against = Against(base)
            self._twin.drop_stale()
            return Compared(today.result, self._against.review(today, self._twin, job))
        except Cancelled:
            return Compared(today.result)
        except BaseException as error:  # A Polars panic is no Exception.
            return Compared(today.result, None, str(reportable(error)))
