"""The threads on which variants and their control run, each with a runner and a tree of its own."""

import os
import queue
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Generic, TypeVar
from weakref import WeakSet

from workbench.analysis.variant_runner import VariantRunner
from workbench.systems.job import Job

CORES = min(os.cpu_count() or 1, 16)
POLL_SECONDS = 0.05

T = TypeVar("T")


class Task(Generic[T]):
    """Some work that has been given to the pool."""

    def __init__(self, future: Future[T], job: Job) -> None:
        self.future = future
        self.job = job

    def is_done(self, within: float = 0) -> bool:
        return bool(wait([self.future], timeout=within).done)

    def result(self, caller: Job) -> T:
        """Waits for the work to end, unless the caller's job is cancelled first."""
        while not self.is_done(within=POLL_SECONDS):
            caller.check()
        return self.future.result()


def stop(tasks: Sequence[Task[T]]) -> None:
    """Returns once none of the tasks is using a tree."""
    running = [task for task in tasks if not task.future.cancel()]
    for task in running:
        task.job.cancelled.set()
    wait([task.future for task in running])


class VariantPool:
    def __init__(self, new_runner: Callable[[], VariantRunner], threads: int) -> None:
        self._new_runner = new_runner
        self._threads = ThreadPoolExecutor(threads, "variants")
        self._idle: queue.SimpleQueue[VariantRunner] = queue.SimpleQueue()
        self._jobs: WeakSet[Job] = WeakSet()

    def submit(self, work: Callable[[VariantRunner, Job], T]) -> Task[T]:
        job = Job(store=False)
        self._jobs.add(job)

        def with_runner() -> T:
            with self.runner() as runner:
                return work(runner, job)

        return Task(self._threads.submit(with_runner), job)

    @contextmanager
    def runner(self) -> Iterator[VariantRunner]:
        try:
            runner = self._idle.get_nowait()
        except queue.Empty:
            runner = self._new_runner()
        try:
            yield runner
        finally:
            self._idle.put(runner)

    def close(self) -> None:
        for job in list(self._jobs):
            job.cancelled.set()
        self._threads.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().close()
