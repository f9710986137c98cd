"""Asks the systems about inputs that are not among the cases. It changes no score."""

import polars as pl

from workbench.base.errors import InputError
from workbench.cases.load import as_cases
from workbench.grading.classes import classes_of
from workbench.result.case_table import CaseTable, CaseView
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_trial
from workbench.run.steps import Run
from workbench.suite.model import Suite
from workbench.systems.source import Job, Setup
from workbench.systems.system_pool import setups_of


def askable(suite: Suite) -> dict[str, Setup]:
    """The systems that can be asked about a new input, by role. The candidate must be one."""
    setups = {role: it for role, it in setups_of(suite).items() if it and not it.system.is_recorded}
    if "candidate" not in setups:
        raise InputError("The candidate's answers are recorded, so it cannot be asked anything new.")
    return setups


def run_inputs(pipeline: Pipeline, rows: list[dict[str, str | None]], job: Job | None = None) -> Run:
    """Both systems' answers to rows of cells by column key, graded as cases would be."""
    suite, own = pipeline.suite or pipeline.read_suite(), pipeline.cases()
    columns = dict.fromkeys([*own.values.columns, *(name for row in rows for name in row)], pl.String)
    plan = plan_trial(suite, as_cases(suite, own, pl.DataFrame(rows, schema=columns)), classes_of(suite, own), own)
    return pipeline.evaluate(plan, job or Job(), askable(suite))


def try_inputs(pipeline: Pipeline, rows: list[dict[str, str | None]], job: Job | None = None) -> list[CaseView]:
    return CaseTable(run_inputs(pipeline, rows, job).result).views(range(len(rows)))
