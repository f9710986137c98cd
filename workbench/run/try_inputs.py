"""Runs that record nothing and can never pass: new inputs, and a trial of a few cases."""

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.words import count
from workbench.cases.load import as_cases
from workbench.gate.verdict import Gate
from workbench.grading.classes import classes_of
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.result import Result
from workbench.result.veil import veiled_cases
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_trial
from workbench.run.steps import Run
from workbench.suite.model import Suite
from workbench.systems.job import Job
from workbench.systems.setup import Setup
from workbench.systems.system_pool import setups_of


def askable(suite: Suite) -> dict[str, Setup]:
    """The systems that can be asked about a new input, by role. The candidate must be one."""
    setups = {}
    for role, setup in setups_of(suite).items():
        if setup and not setup.system.is_recorded:
            setups[role] = setup
    if "candidate" not in setups:
        raise InputError("The candidate's answers are recorded, so it cannot be asked anything new.")
    return setups


def run_inputs(pipeline: Pipeline, rows: list[dict[str, str | None]], job: Job | None = None) -> Run:
    """Both systems' answers to rows of cells by column key, graded as cases would be."""
    suite = pipeline.suite or pipeline.read_suite()
    own = pipeline.cases()
    names = list(own.values.columns)
    for row in rows:
        names += row
    values = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String))
    plan = plan_trial(suite, as_cases(suite, own, values), classes_of(suite, own), own)
    return pipeline.evaluate(plan, job or Job(), askable(suite))


def try_inputs(pipeline: Pipeline, rows: list[dict[str, str | None]], job: Job | None = None) -> list[CaseView]:
    return CaseTable(run_inputs(pipeline, rows, job).result).views(range(len(rows)))


def run_trial(pipeline: Pipeline, size: int, job: Job) -> Result:
    """Runs a few cases, to show their answers and cost before all are paid for. It prefers readable cases."""
    suite = pipeline.read_suite()
    full = pipeline.files.plan(suite)
    readable = ~veiled_cases(full.cases)
    among = readable.arg_true() if readable.any() else full.needed.arg_true()
    # The cases are spread evenly, since files are often sorted by label.
    size = min(size, len(among))
    rows = among.gather(pl.int_range(size, eager=True) * len(among) // size)
    plan = plan_trial(suite, full.cases.at(rows), full.classes, full.cases)
    result = pipeline.evaluate(plan, job, askable(suite)).result
    needed = int(full.needed.sum())
    doubt = f"this is a trial of {count(size, 'case')}, and the gate needs {needed:,}"
    evidence = structs.replace(result.gate.evidence, split=None, doubts=(doubt,))
    return structs.replace(result, gate=Gate(evidence), notes=["trial", *result.notes], trial_of=needed)
