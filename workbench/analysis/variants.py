"""Runs variants. A variant is the candidate with part of its text changed.

Blame, rules and suggestions get all their figures by running variants.
"""

from __future__ import annotations

import os
import queue
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from hashlib import sha256
from itertools import accumulate, pairwise
from pathlib import Path

import polars as pl
from msgspec import Struct, structs

from workbench.analysis.control import Control, ControlFails
from workbench.analysis.variant_runner import ChangedFiles, Unusable, VariantRunner, runs_code
from workbench.base import limits
from workbench.base.changeset import FileContents
from workbench.base.errors import InputError
from workbench.base.repo import top_of
from workbench.base.stamps import stamp_of
from workbench.base.storage import ChangedMeanwhile, read_bytes
from workbench.base.tracked_files import TrackedFiles
from workbench.gate.churn import Churn
from workbench.gate.decide import decided_side, per_case
from workbench.gate.evidence import Side
from workbench.grading.checks import Checker
from workbench.run.grade import grade
from workbench.run.spending import cost_of_variants
from workbench.run.steps import Run
from workbench.systems.answers import Build
from workbench.systems.forks import ForkPool
from workbench.systems.holdout_copies import without_holdout
from workbench.systems.job import Job
from workbench.systems.live import SLOW_SECONDS
from workbench.systems.process import WorkerPool
from workbench.systems.project_guard import ProjectGuard
from workbench.systems.request import Request
from workbench.systems.setup import Setup, TreeUse
from workbench.systems.working_copy import unignored_files

CORES = min(os.cpu_count() or 1, 16)
BATCH_SECONDS = 1.0
BATCH_ROWS = 10_000
"""Grading takes longer than a small variant does, so variants are graded in batches, up to this time and size."""
CHANGEABLE_BYTES = 64 * limits.MB

_Asked = pl.DataFrame | str
"""A variant's answers, or the reason why it gave none."""


class Variant(Struct, frozen=True):
    files: ChangedFiles
    rows: Sequence[int] | pl.Series | None = None
    """The row numbers of the cases to run. None means every case."""
    needs_first: bool = False
    """Whether a program that gives no answer to the first of these cases is taken not to load."""


class VariantResult(Struct, frozen=True):
    """A variant's outcomes. They are not veiled, so a view may show only those of readable cases."""

    failure: str | None = None
    """Why the variant gave no answers at all. Both frames are then empty."""
    cases: pl.DataFrame = pl.DataFrame()
    """One row for each of the variant's `rows`, as `gate.decide.per_case` gives them. `case` is the row number."""
    outcomes: pl.DataFrame = pl.DataFrame()
    """One row for each attempt, as `grading.outcomes` describes them."""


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
        self._idle: queue.SimpleQueue[VariantRunner] = queue.SimpleQueue()
        self._checker = Checker(WorkerPool())
        self._controlled = pl.Series("case", [], pl.UInt32)
        """The rows on which the unedited tree has been compared with the candidate."""
        self.varying = self._controlled
        """Those of them whose result changed by itself. Nothing that a variant does to them can be trusted."""

    @cached_property
    def files(self) -> dict[str, bytes]:
        """The project's files that the candidate read, apart from the cases and files too large to change."""
        candidate = self._candidate
        found = {}
        if not candidate.live or candidate.identity.commit:
            return {}
        for path in self._build.sources:
            found[os.path.relpath(path, self.suite.root)] = read_bytes(path, path.name, CHANGEABLE_BYTES)
        for name, digest in candidate.identity.files.items():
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

    def run(self, variants: Sequence[Variant], job: Job) -> Iterator[VariantResult]:
        """Runs the variants in parallel, and yields their results in order. Leaving the loop early stops the rest.

        The control runs beside the first of them, and is checked before any result is given.
        """
        if not variants:
            return
        every_row = pl.int_range(len(self.cases), dtype=pl.UInt32, eager=True)
        rows = [every_row if it.rows is None else pl.Series(it.rows, dtype=pl.UInt32) for it in variants]
        unchecked = Control.rows_to_check(self.original, rows, self._controlled)
        self.check_allowed(sum(map(len, rows)) + len(unchecked), job)
        # A paid system already has its own limit on calls at once, and is not paid for variants before its control.
        is_paid = self.suite.spec.candidate.is_paid
        controls = 0 if unchecked.is_empty() else 1
        threads = 1 if is_paid else min(len(variants) + controls, CORES)
        for _ in range(threads - self._idle.qsize()):
            self._idle.put(VariantRunner(self.original, self.forks, self.home, self._overlay))
        guard = self._guard()
        pool = ThreadPoolExecutor(threads, "variants")
        asking = Job(store=False)

        def start_control(rows: pl.Series) -> Future[pl.DataFrame]:
            return pool.submit(self._ask_unedited, rows, asking)

        try:
            control = None if unchecked.is_empty() else start_control(unchecked)
            if control and is_paid:
                self._check_control(unchecked, control, start_control, job)
            pending = deque(
                (own, pool.submit(self._ask, it, own, asking)) for it, own in zip(variants, rows, strict=True)
            )
            if control and not is_paid:
                self._check_control(unchecked, control, start_control, job)
            for batch in _in_batches(pending, job):
                if guard:
                    guard.check()
                graded = self._graded([(own, it) for own, it in batch if isinstance(it, pl.DataFrame)], job)
                for _, answers in batch:
                    if isinstance(answers, str):
                        yield VariantResult(failure=answers)
                    else:
                        yield next(graded)
        finally:
            asking.cancelled.set()
            pool.shutdown(cancel_futures=True)
            if guard:
                guard.check()

    def _check_control(
        self,
        rows: pl.Series,
        first: Future[pl.DataFrame],
        start: Callable[[pl.Series], Future[pl.DataFrame]],
        job: Job,
    ) -> None:
        def ask_again(rows: pl.Series) -> pl.DataFrame:
            self.check_allowed(len(rows), job)
            return _awaited(start(rows), job)

        def graded(rows: pl.Series, answers: pl.DataFrame) -> pl.DataFrame:
            return next(self._graded([(rows, answers)], job)).cases

        control = Control(self.original, ask_again, graded)
        varying = control.varying(rows, _awaited(first, job), known_to_vary=not self.varying.is_empty())
        self.varying = pl.concat([self.varying, varying.alias("case")])
        self._controlled = pl.concat([self._controlled, rows.alias("case")])

    def _guard(self) -> ProjectGuard | None:
        """It is needed only where the kernel cannot deny a variant's writes to the project."""
        kernel = self.forks.workers.kernel
        if not runs_code(self.suite.spec.candidate) or (kernel and (kernel.confined or kernel.observed)):
            return None
        return ProjectGuard(self.suite, self.home, set(unignored_files(self.home)) if top_of(self.home) else ())

    def churn(self, files: ChangedFiles, job: Job) -> dict[str, Churn]:
        """The churn of a variant that `run` has already run. Raises `Unusable` if the variant does not load."""
        with self._runner() as runner:
            return runner.churn(files, job)

    @contextmanager
    def candidate_with(self, files: FileContents) -> Iterator[Setup]:
        """The candidate with some files changed, for a pipeline to run. Close that pipeline inside the block."""
        runner = VariantRunner(self.original, self.forks, self.home, self._overlay)
        try:
            runner.put(files)
            yield structs.replace(runner.setup, system=self.suite.spec.candidate, tree_use=TreeUse.SHARED)
        finally:
            runner.close()

    def check_allowed(self, cases: int, job: Job) -> None:
        """Raises an error unless variants may be asked about this many cases. Paid and slow systems need approval."""
        spec = self.suite.spec
        candidate = self._candidate
        if not candidate.live or candidate.identity.commit:
            raise InputError("The candidate is not run from the working tree, so it cannot be tried with a change.")
        whole_run = candidate.pace * int(self.original.request.wanted.sum()) * spec.attempts
        slow = whole_run > SLOW_SECONDS
        job.approve(cost_of_variants(spec, cases, slow))

    @contextmanager
    def _runner(self) -> Iterator[VariantRunner]:
        runner = self._idle.get_nowait()
        try:
            yield runner
        finally:
            self._idle.put(runner)

    def _ask(self, variant: Variant, rows: pl.Series, job: Job) -> _Asked:
        try:
            with self._runner() as runner:
                return runner.answers(variant.files, rows, job, variant.needs_first)
        except Unusable as error:
            return str(error)

    def _ask_unedited(self, rows: pl.Series, job: Job) -> pl.DataFrame:
        with self._runner() as runner:
            try:
                return runner.answers({}, rows, job)
            except Unusable as error:
                if error.__cause__ is None:
                    raise ControlFails("does not finish.") from None
                cause = str(error.__cause__).replace("The candidate does not load: ", "")
                raise ControlFails(f"does not load: {cause}") from None

    def _graded(self, batch: list[tuple[pl.Series, pl.DataFrame]], job: Job) -> Iterator[VariantResult]:
        """Grades several variants in one pass, as if one system had answered all their cases in a row.

        `batch` has each variant's row numbers and answers.
        """
        run = self.original
        attempts = run.request.attempts
        chosen = pl.concat(rows for rows, _ in batch)
        nothing = pl.repeat(False, len(chosen), eager=True)
        cases = self.cases.at(chosen)
        applies = {name: mask[chosen] for name, mask in run.plan.applies.items()}
        plan = structs.replace(run.plan, cases=cases, applies=applies, needed=nothing)
        frame = pl.concat((answers for _, answers in batch), how="diagonal", rechunk=True)
        request = Request(cases, ~nothing, run.request.veiled[chosen], attempts)
        self._checker.prepare(self.suite)
        outcomes = grade(plan, request, structs.replace(self._candidate, frame=frame), self._checker, job)
        evidence = structs.replace(run.evidence, cases=run.evidence.cases[chosen])
        decided = per_case(decided_side(evidence, Side(outcomes, evidence.candidate.threshold)), evidence)
        decided = decided.with_columns(case=chosen)
        outcomes = outcomes.with_columns(case=chosen[outcomes["case"]])
        sizes = [len(rows) for rows, _ in batch]
        for start, end in pairwise(accumulate(sizes, initial=0)):
            yield VariantResult(None, decided[start:end], outcomes[start * attempts : end * attempts])

    def close(self) -> None:
        self._checker.close()
        self._checker.workers.close()
        while not self._idle.empty():
            self._idle.get().close()

    def __exit__(self, *_: object) -> None:
        self.close()


def _awaited(future: Future[pl.DataFrame], job: Job) -> pl.DataFrame:
    while not wait([future], timeout=0.05).done:
        job.check()
    return future.result()


def _in_batches(pending: deque[tuple[pl.Series, Future[_Asked]]], job: Job) -> Iterator[list[tuple[pl.Series, _Asked]]]:
    """Waits for each variant's answers in turn. The first come at once, and later ones wait longer for company."""
    total = len(pending)
    seconds = 0.0
    while pending:
        batch: list[tuple[pl.Series, _Asked]] = []
        size = 0
        due = time.monotonic() + seconds
        while pending and size <= BATCH_ROWS:
            rows, future = pending[0]
            is_due = batch and time.monotonic() >= due
            if is_due and not future.done():
                break
            if wait([future], timeout=0.05).done:
                pending.popleft()
                batch.append((rows, future.result()))
                size += len(rows)
            job.check()
            job.progress("variants", total - len(pending), total)
        yield batch
        seconds = min(BATCH_SECONDS, 2 * seconds + 0.1)
