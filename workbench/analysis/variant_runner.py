"""Asks one variant after another, each in a mirror of the working tree that holds its changed files."""

import os
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.gate.churn import Churn
from workbench.grading.outcomes import per_attempt
from workbench.run.rewordings import run_rewordings
from workbench.run.steps import Run
from workbench.run.traffic import run_traffic
from workbench.run.unlabelled import compared
from workbench.systems.forks import ForkPool, MirrorWorkers
from workbench.systems.kinds import source_for
from workbench.systems.live import LiveSource
from workbench.systems.source import PRESENT, Job, Request, Setup, Source
from workbench.systems.worker.mirror import Mirror

SPARE_SECONDS, SLOWER = 5.0, 10
"""A variant hangs if it takes this many seconds more than so many times the candidate's whole run."""


class Unusable(Exception):
    """The variant gave no answers at all. The message quotes no case."""


class _Limited(Job):
    def __init__(self, stop: threading.Event, seconds: float) -> None:
        super().__init__(store=False)
        self.cancelled, self.deadline = stop, time.monotonic() + seconds

    def check(self) -> None:
        super().check()
        if time.monotonic() > self.deadline:
            raise Unusable("it hangs")


class Runner:
    def __init__(self, run: Run, forks: ForkPool, home: Path, copies: Mapping[Path, bytes | None]) -> None:
        """`copies` stand in for some files in every variant."""
        self.run, self.home = run, home
        suite, system = run.plan.suite, run.plan.suite.spec.candidate
        self._root = os.sep.join(suite.root.relative_to(home).parts)
        inside = filter(lambda path: path.is_relative_to(home), copies)
        self._copies = {os.path.relpath(path, suite.root): copies[path] for path in inside}
        self._scratch = tempfile.TemporaryDirectory(prefix="workbench-")
        # The mirror keeps the working tree's whole path, so that a file outside it is still found through `..`.
        top = Path(self._scratch.name).resolve()
        tree = top / home.relative_to(home.anchor)
        tree.mkdir(parents=True, exist_ok=True)
        for name in run.answers["candidate"].identity.files:
            if not (path := Path(os.path.normpath(suite.root / name))).is_relative_to(home):
                link = top / path.relative_to(path.anchor)
                link.parent.mkdir(parents=True, exist_ok=True)
                if path in copies:
                    link.write_bytes(copies[path] or b"")
                else:
                    link.symlink_to(path)
        self.mirror = Mirror(str(home), str(tree))
        self.workers = MirrorWorkers(forks, self.mirror)
        # Variants fill the cores themselves, so only a paid system, which waits on others, keeps its own workers.
        system = system if system.is_paid else structs.replace(system, workers=None)
        self.setup = Setup(
            "candidate", system, structs.replace(suite, root=tree / suite.root.relative_to(home)), tree, home
        )

    def answers(self, files: Mapping[str, bytes | None], rows: pl.Series, stop: threading.Event) -> pl.DataFrame:
        """The answers on some cases, as `Source.answers` gives them."""
        with self._started(files) as source:
            return self._ask(source, rows, _Limited(stop, self._patience()))

    def churn(self, files: Mapping[str, bytes | None], job: Job) -> dict[str, Churn]:
        """The variant's churn on whichever of the traffic and the rewordings the candidate was asked about."""
        plan, before, found = self.run.plan, self.run.traffic, dict(self.run.evidence.churn)
        with self._started(files) as source:
            if before and before.old:
                new = run_traffic(plan, before.traffic, {"candidate": source}, job).new
                found["traffic"] = compared(before.old, new, found["traffic"].doubt).churn
            if "rewordings" in found:
                found["rewordings"] = run_rewordings(plan, {"candidate": source}, job).comparison.churn
        return found

    @contextmanager
    def _started(self, files: Mapping[str, bytes | None]) -> Iterator[Source]:
        self._lay_out(files)
        source = source_for(self.setup, self.workers)
        try:
            source.start()
            yield source
        except InputError as error:
            raise Unusable("it does not load") from error
        finally:
            source.close()

    def _ask(self, source: Source, rows: pl.Series, job: Job) -> pl.DataFrame:
        """Nobody reads what a variant prints, so all its cases are asked at once, as if veiled."""
        cases, attempts = self.run.request.cases, self.run.request.attempts
        if not isinstance(source, LiveSource) or rows.is_empty():
            everything = pl.repeat(True, len(rows), eager=True)
            return source.answers(Request(cases.at(rows), everything, everything, attempts), job)
        # A variant is asked only once, and keeping its answers for a next time would cost more than getting them.
        arrived: dict[int, pl.DataFrame] = {}
        source.call(per_attempt(cases.inputs[rows], attempts), cases.structured, True, arrived.__setitem__, job)
        frame = pl.concat([arrived[first] for first in sorted(arrived)], how="diagonal")
        return frame.hstack([pl.Series(PRESENT, [True]).new_from_index(0, frame.height)])

    def _lay_out(self, files: Mapping[str, bytes | None]) -> None:
        self.mirror.reset()
        # A process works in the real folder behind a link, which here would be the working tree's.
        self.mirror.detach(self._root)
        for name, data in {**self._copies, **files}.items():
            if (path := os.path.normpath(os.path.join(self._root, name))).startswith((f"..{os.sep}", os.sep)):
                raise InputError("this file is outside the project, so it cannot be tried with a change.", name)
            self.mirror.write(path, data)

    def _patience(self) -> float:
        if self.setup.system.is_paid:
            return float("inf")
        calls = len(self.run.request.cases) * self.run.request.attempts
        return SPARE_SECONDS + SLOWER * self.run.answers["candidate"].pace * calls

    def close(self) -> None:
        self._scratch.cleanup()
