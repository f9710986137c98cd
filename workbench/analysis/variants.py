"""Runs variants. A variant is the candidate with part of its text changed.

Blame, rules and suggestions get all their figures by running variants.
"""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path

import polars as pl
from msgspec import Struct, structs

from workbench.analysis.control import Control
from workbench.analysis.variant_grading import Answered, VariantGrader, VariantResult
from workbench.analysis.variant_pool import CORES, POLL_SECONDS, Task, VariantPool, stop
from workbench.analysis.variant_runner import ChangedFiles, Unusable, VariantRunner, runs_code
from workbench.base import limits
from workbench.base.changeset import FileContents
from workbench.base.errors import InputError
from workbench.base.repo import top_of
from workbench.base.stamps import stamp_of
from workbench.base.storage import ChangedMeanwhile, read_bytes
from workbench.base.tracked_files import TrackedFiles
from workbench.gate.churn import Churn
from workbench.run.spending import cost_of_variants
from workbench.run.steps import Run
from workbench.systems.answers import Build
from workbench.systems.forks import ForkPool
from workbench.systems.holdout_copies import without_holdout
from workbench.systems.job import Job
from workbench.systems.live import SLOW_SECONDS
from workbench.systems.project_guard import ProjectGuard
from workbench.systems.setup import Setup, TreeUse
from workbench.systems.working_copy import unignored_files

BATCH_SECONDS = 1.0
BATCH_ROWS = 10_000
"""Grading takes longer than a small variant does, so variants are graded in batches, up to this time and size."""
CHANGEABLE_BYTES = 64 * limits.MB

_Asked = Answered | str
"""A variant's answers, or the reason why it gave none."""


class Variant(Struct, frozen=True):
    files: ChangedFiles
    rows: Sequence[int] | pl.Series | None = None
    """The row numbers of the cases to run. None means every case."""
    needs_first: bool = False
    """Whether a program that gives no answer to the first of these cases is taken not to load."""


class Variants(AbstractContextManager["Variants"]):
    """Runs variants of one run's candidate. Only one thread at a time may use an instance."""

    def __init__(self, run: Run, forks: ForkPool) -> None:
        self.original = run
        self.forks = forks
        self.suite = run.plan.suite
        self.cases = run.plan.cases
        self.readable = ~run.request.veiled
        self.home = top_of(self.suite.root) or self.suite.root
        self._candidate = run.answers["candidate"]
        own = self.cases if run.plan.own_cases is None else run.plan.own_cases
        self._case_files = {os.path.normpath(table.name) for table in own.tables}
        self._is_paid = self.suite.spec.candidate.is_paid
        # A paid system already has its own limit on calls at once.
        self._pool = VariantPool(self._new_runner, threads=1 if self._is_paid else CORES)
        self._grader = VariantGrader(run)
        self._control = Control(run, self._pool, self._grader, self.check_allowed)

    @property
    def varying(self) -> pl.Series:
        """The rows whose result has been seen to change by itself."""
        return self._control.varying

    @cached_property
    def files(self) -> dict[str, bytes]:
        """The project's files that the candidate read, apart from the cases and files too large to change."""
        if not self._can_run:
            return {}
        found = {}
        for path in self._build.sources:
            found[os.path.relpath(path, self.suite.root)] = read_bytes(path, path.name, CHANGEABLE_BYTES)
        for name, digest in self._candidate.identity.files.items():
            path = Path(os.path.normpath(self.suite.root / name))
            if name in self._case_files or path in self._overlay or not path.is_relative_to(self.home):
                continue
            if not path.is_file() or path.stat().st_size <= CHANGEABLE_BYTES:
                found[name] = read_bytes(path, name)
                if sha256(found[name]).hexdigest() != digest:
                    raise ChangedMeanwhile("the file has changed since the candidate ran.", name)
        return found

    @cached_property
    def _build(self) -> Build:
        baseline = self.original.answers.get("baseline")
        return (baseline and baseline.build) or Build(frozenset(), frozenset())

    @cached_property
    def _overlay(self) -> dict[Path, bytes | None]:
        """What differs in every variant. A cache that would hide its changed source is removed, to be built again."""
        return dict.fromkeys(self._build.outputs) | self._case_copies()

    def _case_copies(self) -> dict[Path, bytes | None]:
        """If the candidate reads a case file or a copy of one, its variants too get it without the holdout."""
        read = TrackedFiles(self.suite.root)
        for name, digest in self._candidate.identity.files.items():
            path = os.path.normpath(self.suite.root / name)
            read.files[Path(path)] = stamp_of(path), digest
        if not any(read.copies_of(self.suite.root / name) for name in self._case_files):
            return {}
        copies = without_holdout(self.suite)
        return copies | {other: data for path, data in copies.items() for other in read.copies_of(path)}

    def _new_runner(self) -> VariantRunner:
        return VariantRunner(self.original, self.forks, self.home, self._overlay)

    def start_control(self, rows: pl.Series) -> None:
        """Runs the control on another core while the caller prepares its variants, if that needs no approval."""
        if self._can_run and not self._is_paid and not self._is_slow and not self._needs_guard:
            self._control.start(self._control.rows_to_check([rows]))

    def refuse_dependence_on_order(self, job: Job) -> None:
        """Leaving out the cases that vary is no remedy there, since any case may depend on those before it."""
        self._control.refuse_dependence_on_order(job)

    def run(self, variants: Sequence[Variant], job: Job) -> Iterator[VariantResult]:
        """Runs the variants in parallel, and yields their results in order. Leaving the loop early stops the rest.

        The control runs beside the first of them, and is checked before any result is given.
        """
        if not variants:
            return
        rows = [self._rows_of(variant) for variant in variants]
        unchecked = self._control.rows_to_check(rows)
        self.check_allowed(sum(map(len, rows)) + len(unchecked), job)
        guard = self._guard()
        pending: deque[Task[_Asked]] = deque()
        try:
            with self._control.checking(unchecked, job):
                if self._is_paid:
                    # Nothing is paid for variants that a failed control would make worthless.
                    self._control.check(job)
                for variant, own_rows in zip(variants, rows, strict=True):
                    pending.append(self._pool.submit(partial(_ask, variant, own_rows)))
            for batch in _in_batches(pending, job):
                if guard:
                    guard.check()
                yield from self._results(batch, job)
        finally:
            stop(pending)
            if guard:
                guard.check()

    def _rows_of(self, variant: Variant) -> pl.Series:
        if variant.rows is None:
            return pl.int_range(len(self.cases), dtype=pl.UInt32, eager=True)
        return pl.Series(variant.rows, dtype=pl.UInt32)

    def _results(self, batch: list[_Asked], job: Job) -> Iterator[VariantResult]:
        graded = self._grader.results([asked for asked in batch if isinstance(asked, Answered)], job)
        for asked in batch:
            if isinstance(asked, Answered):
                yield next(graded)
            else:
                yield VariantResult(failure=asked)

    @property
    def _needs_guard(self) -> bool:
        """Whether the kernel cannot deny a variant's writes to the project."""
        kernel = self.forks.workers.kernel
        if kernel and (kernel.confined or kernel.observed):
            return False
        return runs_code(self.suite.spec.candidate)

    def _guard(self) -> ProjectGuard | None:
        if not self._needs_guard:
            return None
        if top_of(self.home):
            return ProjectGuard(self.suite, self.home, set(unignored_files(self.home)))
        return ProjectGuard(self.suite, self.home, ())

    def churn(self, files: ChangedFiles, job: Job) -> dict[str, Churn]:
        """The churn of a variant that `run` has already run. Raises `Unusable` if the variant does not load."""
        with self._pool.runner() as runner:
            return runner.churn(files, job)

    @contextmanager
    def candidate_with(self, files: FileContents) -> Iterator[Setup]:
        """The candidate with some files changed, for a pipeline to run. Close that pipeline inside the block."""
        runner = self._new_runner()
        try:
            runner.put(files)
            yield structs.replace(runner.setup, system=self.suite.spec.candidate, tree_use=TreeUse.SHARED)
        finally:
            runner.close()

    def check_allowed(self, cases: int, job: Job) -> None:
        """Raises an error unless variants may be asked about this many cases. Paid and slow systems need approval."""
        if not self._can_run:
            raise InputError("The candidate is not run from the working tree, so it cannot be tried with a change.")
        job.approve(cost_of_variants(self.suite.spec, cases, self._is_slow))

    @property
    def _can_run(self) -> bool:
        return self._candidate.live and not self._candidate.identity.commit

    @property
    def _is_slow(self) -> bool:
        calls = int(self.original.request.wanted.sum()) * self.suite.spec.attempts
        return self._candidate.pace * calls > SLOW_SECONDS

    def close(self) -> None:
        self._grader.close()
        self._pool.close()

    def __exit__(self, *_: object) -> None:
        self.close()


def _ask(variant: Variant, rows: pl.Series, runner: VariantRunner, job: Job) -> _Asked:
    try:
        return Answered(rows, runner.answers(variant.files, rows, job, variant.needs_first))
    except Unusable as error:
        return str(error)


def _in_batches(pending: deque[Task[_Asked]], job: Job) -> Iterator[list[_Asked]]:
    """Waits for each variant's answers in turn. The first come at once, and later ones wait longer for company."""
    total = len(pending)
    seconds = 0.0
    while pending:
        batch: list[_Asked] = []
        size = 0
        due = time.monotonic() + seconds
        while pending and size <= BATCH_ROWS:
            is_due = batch and time.monotonic() >= due
            if is_due and not pending[0].is_done():
                break
            if pending[0].is_done(within=POLL_SECONDS):
                asked = pending.popleft().result(job)
                batch.append(asked)
                if isinstance(asked, Answered):
                    size += len(asked.rows)
            job.check()
            job.progress("variants", total - len(pending), total)
        yield batch
        seconds = min(BATCH_SECONDS, 2 * seconds + 0.1)
