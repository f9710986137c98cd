"""The second step: grade one system's answers against the cases' labels and the suite's checks."""

import polars as pl

from workbench.gate.scopes import check_probabilities
from workbench.grading import guards
from workbench.grading.checks import Checker
from workbench.grading.kept_outcomes import KeptOutcomes
from workbench.grading.outcomes import per_attempt, read_answers, with_unrun
from workbench.run.plan import Plan
from workbench.systems.answers import Answers
from workbench.systems.job import Job
from workbench.systems.request import Request


def grade(
    plan: Plan, request: Request, answers: Answers, checker: Checker, job: Job, kept: KeptOutcomes | None = None
) -> pl.DataFrame:
    """The outcomes, as `grading.outcomes` describes them. `checker` must have been prepared for the plan's suite."""
    suite = plan.suite
    cases = plan.cases
    attempts = request.attempts
    read = kept.read if kept else read_answers
    outcomes = read(answers, suite, cases, plan.classes, answers.role in plan.earlier)
    outcomes = checker.apply(answers.role, outcomes, plan.applies, request, job)
    outcomes = with_unrun(outcomes, attempts)
    # Only the needed cases can stop a run. The screen asks about more cases, and must still agree with `gate`.
    needed = per_attempt(plan.needed, attempts)
    guards.refuse_third_class(suite, outcomes, needed, plan.classes, answers.role)
    scores = pl.select(pl.when(needed).then(outcomes["score"])).to_series()
    check_probabilities(suite, answers.role, scores, per_attempt(cases.ids, attempts))
    # The hash still tells whether two outputs differ once their text is veiled.
    output_hash = pl.col("output").hash() if outcomes["output"].count() else pl.lit(0, pl.UInt64)
    return outcomes.with_columns(asked=needed | outcomes["present"], said=output_hash)
