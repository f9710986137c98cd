"""Grades what variants answered, by the gate's own steps."""

from collections.abc import Iterator, Sequence

import polars as pl
from msgspec import Struct, structs

from workbench.gate.decide import decided_side, per_case
from workbench.gate.evidence import Side
from workbench.grading.checks import Checker
from workbench.run.grade import grade
from workbench.run.steps import Run
from workbench.systems.job import Job
from workbench.systems.process import WorkerPool
from workbench.systems.request import Request


class VariantResult(Struct, frozen=True):
    """A variant's outcomes. They are not veiled, so a view may show only those of readable cases."""

    failure: str | None = None
    """Why the variant gave no answers at all. Both frames are then empty."""
    cases: pl.DataFrame = pl.DataFrame()
    """One row for each of the variant's `rows`, as `gate.decide.per_case` gives them. `case` is the row number."""
    outcomes: pl.DataFrame = pl.DataFrame()
    """One row for each attempt, as `grading.outcomes` describes them."""


class Answered(Struct, frozen=True):
    rows: pl.Series
    answers: pl.DataFrame


class VariantGrader:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._checker = Checker(WorkerPool())

    def results(self, batch: Sequence[Answered], job: Job) -> Iterator[VariantResult]:
        """Grades several variants in one pass, as if one system had answered all their cases in a row."""
        rows = pl.concat(variant.rows for variant in batch)
        answers = pl.concat((variant.answers for variant in batch), how="diagonal", rechunk=True)
        outcomes = self._outcomes(rows, answers, job)

        evidence = structs.replace(self._run.evidence, cases=self._run.evidence.cases[rows])
        side = Side(outcomes, evidence.candidate.threshold)
        cases = per_case(decided_side(evidence, side), evidence).with_columns(case=rows)
        outcomes = outcomes.with_columns(case=rows[outcomes["case"]])

        attempts = self._run.request.attempts
        start = 0
        for variant in batch:
            end = start + len(variant.rows)
            yield VariantResult(None, cases[start:end], outcomes[start * attempts : end * attempts])
            start = end

    def _outcomes(self, rows: pl.Series, answers: pl.DataFrame, job: Job) -> pl.DataFrame:
        run = self._run
        everything = pl.repeat(True, len(rows), eager=True)
        cases = run.plan.cases.at(rows)
        applies = {name: mask[rows] for name, mask in run.plan.applies.items()}
        plan = structs.replace(run.plan, cases=cases, applies=applies, needed=~everything)
        request = Request(cases, everything, run.request.veiled[rows], run.request.attempts)
        as_candidate = structs.replace(run.answers["candidate"], frame=answers)
        self._checker.prepare(run.plan.suite)
        return grade(plan, request, as_candidate, self._checker, job)

    def close(self) -> None:
        self._checker.close()
        self._checker.workers.close()
