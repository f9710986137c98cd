"""Runs one variant at a time in a mirror: a temporary tree of links to the project, with some files replaced."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from msgspec import structs

from workbench.analysis.time_limit import with_time_limit
from workbench.base.changeset import FileContents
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
from workbench.systems.source import PRESENT, Cancelled, Job, Request, Setup, Source
from workbench.systems.worker.mirror import Mirror

SPARE_SECONDS, SLOWER = 5.0, 10
"""A variant is taken to hang after `SLOWER` times the candidate's whole run, plus `SPARE_SECONDS`."""

ChangedFiles = FileContents | Callable[[], FileContents]
"""The files that differ from the working tree's. A function delays building them, which saves memory."""


class Unusable(Exception):
    """The variant gave no answers at all. The message quotes no case."""


class VariantRunner:
    def __init__(self, run: Run, forks: ForkPool, home: Path, copies: Mapping[Path, bytes | None]) -> None:
        """`home` is the top of the working tree. `copies` replace some of its files in every variant."""
        self.run = run
        suite, system = run.plan.suite, run.plan.suite.spec.candidate
        self._root = os.sep.join(suite.root.relative_to(home).parts)
        self._copies = {os.path.relpath(path, suite.root): copies[path] for path in copies if path.is_relative_to(home)}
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
        # Parallel variants already fill the cores. A paid system mostly waits on a server, so it keeps its `workers`.
        system = system if system.is_paid else structs.replace(system, workers=None)
        self.setup = Setup(
            "candidate", system, structs.replace(suite, root=tree / suite.root.relative_to(home)), tree, home
        )

    def answers(self, files: ChangedFiles, rows: pl.Series, job: Job) -> pl.DataFrame:
        """The variant's answers to some cases, in the form that `Source.answers` gives."""
        whole_run = self.run.answers["candidate"].pace * len(self.run.request.cases) * self.run.request.attempts
        seconds = float("inf") if self.setup.system.is_paid else SPARE_SECONDS + SLOWER * whole_run
        try:
            with self._started(files) as source:
                return self._ask(source, rows, with_time_limit(job, seconds))
        except Cancelled:
            job.check()
            raise Unusable("it hangs") from None

    def churn(self, files: ChangedFiles, job: Job) -> dict[str, Churn]:
        """The variant's churn on the traffic and on the rewordings, where the candidate's was measured."""
        plan, before, found = self.run.plan, self.run.traffic, dict(self.run.evidence.churn)
        with self._started(files) as source:
            if before and before.old:
                new = run_traffic(plan, before.traffic, {"candidate": source}, job).new
                found["traffic"] = compared(before.old, new, found["traffic"].doubt).churn
            if "rewordings" in found:
                found["rewordings"] = run_rewordings(plan, {"candidate": source}, job).comparison.churn
        return found

    @contextmanager
    def _started(self, files: ChangedFiles) -> Iterator[Source]:
        self._write_mirror(files() if callable(files) else files)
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
        # `Source.answers` remembers its answers for a next call. A variant has none, so calling directly is quicker.
        arrived: dict[int, pl.DataFrame] = {}
        source.call(per_attempt(cases.inputs[rows], attempts), cases.structured, True, arrived.__setitem__, job)
        frame = pl.concat([arrived[first] for first in sorted(arrived)], how="diagonal")
        return frame.hstack([pl.Series(PRESENT, [True]).new_from_index(0, frame.height)])

    def _write_mirror(self, files: FileContents) -> None:
        self.mirror.reset()
        # If the project root stayed a link, the variant's working directory would be the real one.
        self.mirror.detach(self._root)
        for name, data in {**self._copies, **files}.items():
            if (path := os.path.normpath(os.path.join(self._root, name))).startswith((f"..{os.sep}", os.sep)):
                raise InputError("this file is outside the project, so it cannot be tried with a change.", name)
            self.mirror.write(path, data)

    def close(self) -> None:
        self._scratch.cleanup()
