"""Runs variants: the candidate with part of its text changed. Blame, rules and suggestions all rest on this."""

from __future__ import annotations

import os
import queue
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Self

import polars as pl
from msgspec import Struct, structs

from workbench.analysis.variant_gate import fails_at_best, gate_with, lines_to_mend
from workbench.analysis.variant_runner import Runner, Unusable
from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.repo import top_of
from workbench.base.storage import ChangedMeanwhile, read_bytes
from workbench.gate.churn import Churn
from workbench.gate.decide import decided_side, per_case
from workbench.gate.evidence import Side
from workbench.gate.rows import Verdict
from workbench.grading.checks import Checker
from workbench.run.grade import grade
from workbench.run.steps import Run
from workbench.systems.forks import ForkPool
from workbench.systems.holdout_copies import without_holdout
from workbench.systems.live import SLOW_SECONDS
from workbench.systems.process import WorkerPool
from workbench.systems.source import Job, NeedsApproval, Request

CORES = min(os.cpu_count() or 1, 16)
BATCH_SECONDS, BATCH_ROWS = 1.0, 10_000
"""Grading takes longer than a small variant does, so variants are graded together, up to this time and size."""
CHANGEABLE_BYTES = 64 * limits.MB

_Rows = Sequence[int] | pl.Series
Ended = tuple[int, pl.DataFrame | BaseException]
"""A variant's index, and its answers or what was raised."""


class Variant(Struct, frozen=True):
    files: Mapping[str, bytes | None]
    """The files that differ from the working tree's, by their paths from the project root. None removes one."""
    rows: _Rows | None = None
    """The cases to run, by their row numbers. None is every case."""


class Tried(Struct, frozen=True):
    """How a variant did. It is unveiled, so views may show only its readable cases."""

    index: int
    """The variant's place among those that were given."""
    failure: str | None
    """Why there are no answers at all: it does not load, or it hangs. Both frames are then empty."""
    cases: pl.DataFrame
    """One row for each of the variant's `rows`, as `gate.decide.per_case` gives them. `case` is the row number."""
    outcomes: pl.DataFrame
    """One row for each attempt, as `grading.outcomes` describes them."""


class Variants:
    """The variants of one run's candidate. One thread at a time may use it."""

    def __init__(self, run: Run, forks: ForkPool) -> None:
        self.original, self.forks = run, forks
        self.suite, self.cases = run.plan.suite, run.plan.cases
        self.readable = ~run.request.veiled
        self.holdout = run.holdout
        self.home = top_of(self.suite.root) or self.suite.root
        self._candidate = run.answers["candidate"]
        own = self.cases if run.plan.own_cases is None else run.plan.own_cases
        self._case_files = {os.path.normpath(table.name) for table in own.tables}
        self._runners: list[Runner] = []
        self._checker = Checker(WorkerPool())

    @cached_property
    def files(self) -> dict[str, bytes]:
        """The project's files that the candidate read, apart from the cases and files too large to change."""
        candidate, found = self._candidate, {}
        if not candidate.live or candidate.identity.commit:
            return {}
        for name, digest in candidate.identity.files.items():
            path = Path(os.path.normpath(self.suite.root / name))
            if name in self._case_files or not path.is_relative_to(self.home):
                continue
            if not path.is_file() or path.stat().st_size <= CHANGEABLE_BYTES:
                found[name] = read_bytes(path, name)
                if sha256(found[name]).hexdigest() != digest:
                    raise ChangedMeanwhile("the file has changed since the candidate ran.", name)
        return found

    @cached_property
    def _case_copies(self) -> dict[Path, bytes | None]:
        """A candidate that reads a file of cases is not given its holdout rows, and nor is a variant."""
        return {} if self._case_files.isdisjoint(self._candidate.identity.files) else without_holdout(self.suite)

    def run(self, variants: Sequence[Variant], job: Job) -> Iterator[Tried]:
        """Yields each variant soon after it ends, in any order. Leaving the loop early stops the rest."""
        rows = [self._rows(variant) for variant in variants]
        self._approve(sum(map(len, rows)), job)
        waiting = iter(range(len(variants)))
        ended: queue.SimpleQueue[Ended] = queue.SimpleQueue()
        stop = threading.Event()

        def work(runner: Runner) -> None:
            for index in waiting:
                if stop.is_set():
                    return
                try:
                    ended.put((index, runner.answers(variants[index].files, rows[index], stop)))
                except BaseException as error:
                    ended.put((index, error))

        with ThreadPoolExecutor(CORES, thread_name_prefix="variants") as pool:
            try:
                for runner in self._started(len(variants)):
                    pool.submit(work, runner)
                for batch in _batches(ended, rows, job):
                    yield from self._graded(batch, rows, job)
            finally:
                stop.set()

    def all(self, variants: Sequence[Variant], job: Job) -> list[Tried]:
        """Every variant's result, in the order given."""
        return sorted(self.run(variants, job), key=lambda tried: tried.index)

    def verdicts(self, changes: Sequence[Mapping[str, bytes | None]], job: Job) -> Iterator[tuple[int, Verdict]]:
        """Yields the gate's verdict on each set of changed files, with its place among them, in any order."""
        needed, gate, evidence = self.original.plan.needed, self.original.result.gate, self.original.evidence
        still_open = list(range(len(changes)))
        # If a line fails even with every passing case still passing, those cases need not be run.
        if to_mend := lines_to_mend(gate):
            failing = (needed & ~gate.cases["all_ok"]).arg_true()
            for tried in self.run([Variant(files, failing) for files in changes], job):
                if tried.failure or any(map(fails_at_best, gate_with(to_mend, tried.outcomes).rows)):
                    still_open.remove(tried.index)
                    yield tried.index, "fail"

        def verdict_of(tried: Tried, churn: dict[str, Churn]) -> Verdict:
            """A line on churn that is not given is undecided."""
            return gate_with(structs.replace(evidence, churn=churn), tried.outcomes).verdict

        unlabelled = sum(churn.inputs for churn in evidence.churn.values())
        without_churn = []
        for tried in self.run([Variant(changes[index], needed.arg_true()) for index in still_open], job):
            verdict = "fail" if tried.failure else verdict_of(tried, {})
            if unlabelled and verdict != "fail":
                without_churn.append(tried)
            else:
                yield still_open[tried.index], verdict
        # Churn takes the most calls, so it is measured last, and only where it can change the verdict.
        self._approve(unlabelled * len(without_churn), job)
        for tried in without_churn:
            index, verdict = still_open[tried.index], "fail"
            with suppress(Unusable):
                verdict = verdict_of(tried, self._runners[0].churn(changes[index], job))
            yield index, verdict

    def _rows(self, variant: Variant) -> pl.Series:
        if variant.rows is None:
            return pl.int_range(len(self.cases), dtype=pl.UInt32, eager=True)
        return pl.Series(variant.rows, dtype=pl.UInt32)

    def _approve(self, cases: int, job: Job) -> None:
        spec, candidate = self.suite.spec, self._candidate
        if not candidate.live or candidate.identity.commit:
            raise InputError("The candidate is not run from the working tree, so it cannot be tried with a change.")
        slow = candidate.pace * int(self.original.request.wanted.sum()) * spec.attempts > SLOW_SECONDS
        if cases and not job.spend and (spec.candidate.is_paid or slow):
            further = "judging" if any(check.judge for check in spec.check) else ""
            raise NeedsApproval("candidate", cases * spec.attempts, spec.candidate.is_paid, further)

    def _started(self, variants: int) -> list[Runner]:
        # A paid system already has its own limit on calls at once.
        wanted = min(variants, 1 if self.suite.spec.candidate.is_paid else CORES)
        while len(self._runners) < wanted:
            self._runners.append(Runner(self.original, self.forks, self.home, self._case_copies))
        return self._runners[:wanted]

    def _graded(self, batch: list[Ended], rows: list[pl.Series], job: Job) -> Iterator[Tried]:
        """Grades the answers of several variants in one pass, as if they were one system's on a longer set."""
        frames = {}
        for index, found in batch:
            if isinstance(found, Unusable):
                yield Tried(index, str(found), pl.DataFrame(), pl.DataFrame())
            elif isinstance(found, BaseException):
                raise found
            else:
                frames[index] = found
        if not frames:
            return
        run, chosen = self.original, pl.concat([rows[index] for index in frames])
        attempts, nothing = run.request.attempts, pl.repeat(False, len(chosen), eager=True)
        cases = self.cases.at(chosen)
        applies = {name: mask[chosen] for name, mask in run.plan.applies.items()}
        plan = structs.replace(run.plan, cases=cases, applies=applies, needed=nothing)
        answers = structs.replace(self._candidate, frame=pl.concat(frames.values(), how="diagonal", rechunk=True))
        request = Request(cases, ~nothing, run.request.veiled[chosen], attempts)
        self._checker.prepare(self.suite)
        outcomes = grade(plan, request, answers, self._checker, job)
        evidence = structs.replace(run.evidence, cases=run.evidence.cases[chosen])
        decided = per_case(decided_side(evidence, Side(outcomes, evidence.candidate.threshold)), evidence)
        decided = decided.with_columns(case=chosen)
        outcomes = outcomes.with_columns(case=chosen[outcomes["case"]])
        start = 0
        for index in frames:
            size = len(rows[index])
            yield Tried(index, None, decided.slice(start, size), outcomes.slice(start * attempts, size * attempts))
            start += size

    def close(self) -> None:
        self._checker.close()
        while self._runners:
            self._runners.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _batches(ended: queue.SimpleQueue[Ended], rows: list[pl.Series], job: Job) -> Iterator[list[Ended]]:
    batch: list[Ended] = []
    done, size, due = 0, 0, time.monotonic() + BATCH_SECONDS
    while done < len(rows):
        with suppress(queue.Empty):
            batch.append(ended.get(timeout=0.05))
            done, size = done + 1, size + len(rows[batch[-1][0]])
        job.check()
        job.progress("variants", done, len(rows))
        if done == len(rows) or size > BATCH_ROWS or time.monotonic() > due:
            yield batch
            batch, size, due = [], 0, time.monotonic() + BATCH_SECONDS
