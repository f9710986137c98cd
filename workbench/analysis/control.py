"""The control run: the candidate in an unedited tree. Only if that gives its answers do variants show anything."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import polars as pl

from workbench.analysis.variant_grading import Answered, VariantGrader
from workbench.analysis.variant_pool import Task, VariantPool, stop
from workbench.analysis.variant_runner import Unusable, VariantRunner, runs_code
from workbench.base.errors import InputError
from workbench.base.words import count, some
from workbench.gate.decide import decided_side, per_case
from workbench.run.steps import Run
from workbench.systems.job import Job
from workbench.systems.worker.answer_rows import BARE, ERROR

REPEATS = 3
"""Cases that differ are asked up to this many more times, to tell a system that varies from a copy that is wrong."""
WHOLE_REPEATS = 2
"""A free system is asked about every case in this many of the repeats.

Doing so once shows an answer that depends on the cases before it. Doing so twice shows a system that varies, although
its first answer to each of the few differing cases was a rare one.
"""
_COMPARED = ("ok", "predicted", "unrun")
_NO_ROWS = pl.Series("case", [], pl.UInt32)


class ControlFails(InputError):
    def __init__(self, what: str) -> None:
        super().__init__(f"No change can be measured: in an unedited copy of the project, the candidate {what}")


class Control:
    """Compares the unedited tree with the candidate, once on each case that any variant is asked about."""

    def __init__(
        self, run: Run, pool: VariantPool, grader: VariantGrader, check_allowed: Callable[[int, Job], None]
    ) -> None:
        """`check_allowed` raises an error unless the candidate may be asked about so many more cases."""
        self._run = run
        self._pool = pool
        self._grader = grader
        self._check_allowed = check_allowed
        self._started: list[tuple[pl.Series, Task[pl.DataFrame]]] = []
        self._checked = _NO_ROWS
        self.varying = _NO_ROWS
        """The checked rows whose result changed by itself. Nothing that a variant does to them can be trusted."""

    def rows_to_check(self, asked: Sequence[pl.Series]) -> pl.Series:
        """The rows that variants are asked about, that the candidate has answered and that no control covers yet."""
        rows = pl.concat(asked).unique().sort()
        covered = pl.concat([self._checked, *(started for started, _ in self._started)])
        return rows.filter(self._run.request.wanted[rows] & ~rows.is_in(covered.implode()))

    def start(self, rows: pl.Series) -> None:
        if not rows.is_empty():
            self._started.append((rows, self._pool.submit(partial(_answers_backwards, rows))))

    def check(self, job: Job) -> None:
        """Waits for the controls that were started. Raises `ControlFails` if the copy always differs."""
        while self._started:
            rows, task = self._started[0]
            varying = self._varying(rows, task.result(job), job)
            self.varying = pl.concat([self.varying, varying.alias("case")])
            self._checked = pl.concat([self._checked, rows.alias("case")])
            del self._started[0]

    @contextmanager
    def checking(self, rows: pl.Series, job: Job) -> Iterator[None]:
        """Runs a control beside the block, and checks it at the end. After an error, its rows will need another."""
        try:
            self.start(rows)
            yield
            self.check(job)
        finally:
            stop([task for _, task in self._started])
            self._started.clear()

    def refuse_dependence_on_order(self, job: Job) -> None:
        """Raises if the cases that vary do so with their order, and not by chance. A paid system is not tested."""
        if self.varying.is_empty() or self._run.plan.suite.spec.candidate.is_paid:
            return
        rows = self._run.request.wanted.arg_true()
        backwards: list[pl.DataFrame] = []
        for _ in range(REPEATS):
            if not self._differing_again(rows, job).is_empty():
                return
            backwards.append(self._differing_again(rows.reverse(), job))
            if backwards[-1].is_empty() or not backwards[-1].equals(backwards[0]):
                return
        raise InputError(
            f"No rule can be measured: the candidate answers {count(backwards[0].height, 'case')} otherwise when the "
            "cases come in another order. Make it keep nothing from one case to the next."
        )

    def _varying(self, rows: pl.Series, answers: pl.DataFrame, job: Job) -> pl.Series:
        differing = self._differing(rows, answers, job)
        if differing.is_empty():
            return _NO_ROWS
        found = differing["case"]
        candidate = self._run.plan.suite.spec.candidate
        # Where no code runs in the copy, only the endpoint can have changed its answer.
        if not self.varying.is_empty() or not runs_code(candidate):
            return found
        whole_runs: list[pl.DataFrame] = []
        for repeat in range(REPEATS):
            if repeat < WHOLE_REPEATS and not candidate.is_paid:
                again = self._differing_again(self._run.request.wanted.arg_true(), job)
                whole_runs.append(again)
            else:
                again = self._differing_again(found, job)
            again = again.filter(pl.col("case").is_in(rows.implode()))
            whole_runs_differ = whole_runs and not whole_runs[0].equals(whole_runs[-1])
            if whole_runs_differ or not again.equals(differing):
                return pl.concat([found, again["case"]]).unique().sort()
        raise ControlFails(self._difference(differing))

    def _differing_again(self, rows: pl.Series, job: Job) -> pl.DataFrame:
        self._check_allowed(len(rows), job)
        task = self._pool.submit(partial(_unedited_answers, rows))
        try:
            return self._differing(rows, task.result(job), job)
        finally:
            stop([task])

    def _differing(self, rows: pl.Series, answers: pl.DataFrame, job: Job) -> pl.DataFrame:
        """The results that are not the candidate's. An answer that is the same need not be graded."""
        attempts = self._run.request.attempts
        first = self._run.answers["candidate"].frame[_attempts_at(rows, attempts)]
        is_same = _same_answers(first, answers)
        if is_same.all():
            return _NO_ROWS.to_frame()
        places = is_same.reshape((-1, attempts)).arr.all().not_().arg_true()
        suspects = Answered(rows[places], answers[_attempts_at(places, attempts)])
        now = next(self._grader.results([suspects], job)).cases
        evidence = self._run.evidence
        before = per_case(decided_side(evidence, evidence.candidate), evidence)[suspects.rows]
        differs = pl.any_horizontal(now[name].ne_missing(before[name]) for name in _COMPARED)
        return now.filter(differs).select("case", "error", *_COMPARED)

    def _difference(self, differing: pl.DataFrame) -> str:
        rows = differing["case"]
        is_readable = ~self._run.request.veiled[rows]
        ids = self._run.plan.cases.ids[rows].filter(is_readable)
        examples = f", such as {some(ids.head(3).to_list())}" if len(ids) else ""
        errors = differing["error"].drop_nulls()
        cause = f" There it {errors[0]}." if len(errors) else ""
        return (
            f"answers {count(differing.height, 'case')} otherwise{examples}.{cause} It may depend on chance, on "
            "the project's path, on an earlier run, or on a file that reaches it through another process: list such "
            "files in `watch`."
        )


def _answers_backwards(rows: pl.Series, runner: VariantRunner, job: Job) -> pl.DataFrame:
    """A variant is asked only about some cases. So an answer that depends on the cases before it must show here."""
    return _unedited_answers(rows.reverse(), runner, job).reverse()


def _unedited_answers(rows: pl.Series, runner: VariantRunner, job: Job) -> pl.DataFrame:
    try:
        return runner.answers({}, rows, job)
    except Unusable as error:
        if error.__cause__ is None:
            raise ControlFails("does not finish.") from None
        cause = str(error.__cause__).replace("The candidate does not load: ", "")
        raise ControlFails(f"does not load: {cause}") from None


def _same_answers(first: pl.DataFrame, second: pl.DataFrame) -> pl.Series:
    """For each attempt, whether the answers agree. Our own notes on an answer, such as its latency, do not count."""
    is_same = pl.repeat(True, second.height, eager=True)
    for name in {*first.columns, *second.columns}:
        if name in (BARE, ERROR) or not name.startswith(":"):
            is_same &= _column(first, name).eq_missing(_column(second, name))
    return is_same


def _attempts_at(rows: pl.Series, attempts: int) -> pl.Series:
    """The positions of all attempts at some cases."""
    if attempts == 1:
        return rows
    positions = pl.int_range(len(rows) * attempts, dtype=pl.UInt32, eager=True)
    return rows[positions // attempts] * attempts + positions % attempts


def _column(frame: pl.DataFrame, name: str) -> pl.Series:
    if name not in frame:
        return pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    return frame[name].cast(pl.String)
