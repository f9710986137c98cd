"""Runs one variant at a time, in a tree that is put back as it was after each."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from msgspec import structs

from workbench.base import limits
from workbench.base.changeset import FileContents
from workbench.base.errors import InputError
from workbench.base.tracked_files import digests_of
from workbench.gate.churn import Churn
from workbench.run.rewordings import run_rewordings
from workbench.run.steps import Run
from workbench.run.traffic import run_traffic
from workbench.run.unlabelled import compared
from workbench.suite.system import System
from workbench.systems.forks import ForkedWorkers, ForkPool
from workbench.systems.job import Cancelled, Job
from workbench.systems.kinds import source_for
from workbench.systems.pending import LOAD_SECONDS
from workbench.systems.setup import Setup, TreeUse
from workbench.systems.source import Source
from workbench.systems.worker.answer_rows import ANSWERED_NONE, ERROR
from workbench.systems.working_copy import Overlay

SPARE_SECONDS = 5.0
SLOWER = 10
"""A variant is taken to hang after `SLOWER` times the candidate's whole run, plus `SPARE_SECONDS`."""

ChangedFiles = FileContents | Callable[[], FileContents]
"""The files that differ from the working tree's. A function delays building them, which saves memory."""


class Unusable(Exception):
    """The variant gave no answers at all. The message quotes no case."""


class VariantRunner:
    def __init__(self, run: Run, forks: ForkPool, home: Path, overlay_for_all: Overlay) -> None:
        """`home` is the top of the working tree. `overlay_for_all` changes some of its files in every variant."""
        self.run = run
        self._forks = forks
        self._overlay_for_all = overlay_for_all
        suite = run.plan.suite
        system = suite.spec.candidate
        self.tree = forks.take_tree(home)
        try:
            self.tree.sync(suite, self._needed(home), lazy=forks.workers.observes or not runs_code(system))
        except BaseException:
            self.close()
            raise
        self.workers = ForkedWorkers(forks, self.tree)
        # Parallel variants already fill the cores. A paid system mostly waits on a server, so it keeps its `workers`.
        if not system.is_paid:
            system = structs.replace(system, workers=None)
        self.setup = Setup("candidate", system, suite, home, tree_use=TreeUse.VARIANT).moved_to(self.tree)

    def _needed(self, home: Path) -> list[Path]:
        """A large file outside the project is usually read by its full path, so it is not copied ahead of time."""
        paths = map(self._path_of, self.run.answers["candidate"].identity.files)
        files = [path for path in paths if path.is_file() and path not in self._overlay_for_all]
        return [path for path in files if path.is_relative_to(home) or path.stat().st_size <= limits.ANSWER_BYTES]

    def _path_of(self, name: str) -> Path:
        return Path(os.path.normpath(self.run.plan.suite.root / name))

    def _seconds_allowed(self) -> float:
        if self.setup.system.is_paid:
            return float("inf")
        pace = self.run.answers["candidate"].pace
        if not pace:
            # A few cases give no pace, so nothing says how long the system takes to load.
            return LOAD_SECONDS
        whole_run = pace * len(self.run.request.cases) * self.run.request.attempts
        return SPARE_SECONDS + SLOWER * whole_run

    def answers(self, files: ChangedFiles, rows: pl.Series, job: Job, needs_first: bool = False) -> pl.DataFrame:
        """The variant's answers to some cases, in the form that `Source.answers` gives."""
        try:
            with self._started(files) as source:
                timed = job.with_time_limit(self._seconds_allowed())
                asks_first_alone = needs_first and self.setup.system.command and len(rows) > 1
                if not asks_first_alone:
                    return self._ask(source, rows, timed)
                # A program that does not load would be started again for every case.
                first = self._ask(source, rows.head(1), timed)
                has_crashed = ERROR in first and (first[ERROR] != ANSWERED_NONE).fill_null(False).all()
                if has_crashed:
                    raise Unusable("it does not load")
                return pl.concat([first, self._ask(source, rows.slice(1), timed)], how="diagonal")
        except Cancelled:
            job.check()
            raise Unusable("it hangs") from None

    def churn(self, files: ChangedFiles, job: Job) -> dict[str, Churn]:
        """The variant's churn on the traffic and on the rewordings, where the candidate's was measured."""
        plan = self.run.plan
        before = self.run.traffic
        found = dict(self.run.evidence.churn)
        with self._started(files) as source:
            if before and before.old:
                new = run_traffic(plan, before.traffic, {"candidate": source}, job).new
                found["traffic"] = compared(before.old, new, found["traffic"].doubt).churn
            if "rewordings" in found:
                found["rewordings"] = run_rewordings(plan, {"candidate": source}, job).comparison.churn
        return found

    @contextmanager
    def _started(self, files: ChangedFiles) -> Iterator[Source]:
        if callable(files):
            files = files()
        self.put(files)
        source = source_for(self.setup, self.workers)
        try:
            source.start()
            yield source
        except InputError as error:
            raise Unusable("it does not load") from error
        finally:
            source.close()
            use = source.file_use()
            obstacle = self.tree.obstacle(self.run.plan.suite, digests_of(source.files()), use)
            self.tree.undo(use)
            if obstacle:
                raise InputError(f"No change can be measured. {obstacle}")

    def put(self, files: FileContents) -> None:
        overlay = dict(self._overlay_for_all)
        for name, data in files.items():
            path = self._path_of(name)
            if not path.is_relative_to(self.tree.project):
                raise InputError("this file is outside the project, so it cannot be tried with a change.", name)
            overlay[path] = data
        self.tree.put(overlay)

    def _ask(self, source: Source, rows: pl.Series, job: Job) -> pl.DataFrame:
        request = self.run.request
        return source.answers_once(request.cases, rows, request.attempts, job)

    def close(self) -> None:
        self._forks.give_back(self.tree)


def runs_code(system: System) -> bool:
    """An endpoint with no retriever does not: only the workbench reads its files."""
    return system.chat is None or system.retriever is not None
