"""The control run: the candidate in an unedited tree. Only if that gives its answers do variants show anything."""

from collections.abc import Callable, Sequence

import polars as pl

from workbench.base.errors import InputError
from workbench.base.words import count, some
from workbench.gate.decide import decided_side, per_case
from workbench.run.steps import Run
from workbench.systems.worker.answer_rows import BARE, ERROR

REPEATS = 3
"""Cases that differ are asked up to this many more times, to tell a system that varies from a copy that is wrong."""
_COMPARED = ("ok", "predicted", "unrun")
_NO_ROWS = pl.Series("case", [], pl.UInt32)


class ControlFails(InputError):
    def __init__(self, what: str) -> None:
        super().__init__(f"No change can be measured: in an unedited copy of the project, the candidate {what}")


class Control:
    def __init__(
        self,
        run: Run,
        ask: Callable[[pl.Series], pl.DataFrame],
        grade: Callable[[pl.Series, pl.DataFrame], pl.DataFrame],
    ) -> None:
        """`ask` gives the unedited tree's answers to some rows, and `grade` makes one row for each case of those."""
        self._run = run
        self._ask = ask
        self._grade = grade

    @staticmethod
    def rows_to_check(run: Run, asked: Sequence[pl.Series], checked: pl.Series) -> pl.Series:
        """The rows that variants are asked about, that the candidate has answered and that no control has checked."""
        rows = pl.concat(asked).unique().sort()
        return rows.filter(run.request.wanted[rows] & ~rows.is_in(checked.implode()))

    def varying(self, rows: pl.Series, answers: pl.DataFrame, known_to_vary: bool) -> pl.Series:
        """The rows whose result changes by itself. Raises `ControlFails` if the copy always differs."""
        differing = self._differing(rows, answers)
        if differing.is_empty():
            return _NO_ROWS
        found = differing["case"]
        if known_to_vary:
            return found
        candidate = self._run.plan.suite.spec.candidate
        if candidate.chat and not candidate.retriever:
            return found  # No code runs in the copy, so only the endpoint can have changed its answer.
        whole_runs: list[pl.DataFrame] = []
        for repeat in range(REPEATS):
            # Asking about every case shows an answer that depends on the cases before it. Doing so twice shows
            # a system that varies although the first answer to each of these few rows was a rare one.
            is_whole = repeat < 2 and not candidate.is_paid
            asked = self._run.request.wanted.arg_true() if is_whole else found
            again = self._differing(asked, self._ask(asked))
            if is_whole:
                whole_runs.append(again)
            again = again.filter(pl.col("case").is_in(rows.implode()))
            whole_runs_differ = whole_runs and not whole_runs[0].equals(whole_runs[-1])
            if whole_runs_differ or not again.equals(differing):
                return pl.concat([found, again["case"]]).unique().sort()
        raise ControlFails(self._difference(differing))

    def _differing(self, rows: pl.Series, answers: pl.DataFrame) -> pl.DataFrame:
        """The results that are not the candidate's. An answer that is the same need not be graded."""
        attempts = self._run.request.attempts
        first = self._run.answers["candidate"].frame[_attempts_at(rows, attempts)]
        same = pl.repeat(True, answers.height, eager=True)
        for name in {*first.columns, *answers.columns}:
            if name in (BARE, ERROR) or not name.startswith(":"):
                same &= _column(first, name).eq_missing(_column(answers, name))
        if same.all():
            return _NO_ROWS.to_frame()
        places = same.reshape((-1, attempts)).arr.all().not_().arg_true()
        now = self._grade(rows[places], answers[_attempts_at(places, attempts)])
        evidence = self._run.evidence
        before = per_case(decided_side(evidence, evidence.candidate), evidence)[rows[places]]
        differs = pl.select(pl.any_horizontal(now[name].ne_missing(before[name]) for name in _COMPARED)).to_series()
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
