"""Asks the systems about inputs that are not among the cases. It changes no score."""

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.words import column_key
from workbench.cases.load import inputs_for
from workbench.cases.model import Cases, column_of
from workbench.grading.classes import classes_of
from workbench.result.case_table import CaseTable, CaseView
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_trial
from workbench.run.steps import Run
from workbench.run.system_pool import setups_of
from workbench.suite.model import Suite
from workbench.systems.source import Job, Setup


def as_cases(suite: Suite, like: Cases, values: pl.DataFrame) -> Cases:
    """Rows of text as cases with no split, typed and spelled like the suite's own. They need no label."""
    spec, values = suite.spec, values.drop("id", "split", "must_pass", strict=False)
    missing = [name for name in like.values.columns if name not in (*values.columns, "id", "split", "must_pass")]
    values = values.with_columns(pl.lit(None, pl.String).alias(name) for name in missing)
    given = pl.repeat(None, values.height, dtype=pl.String, eager=True)
    if spec.label and column_key(spec.label) not in missing:
        given = column_of(values, spec.label)
    labels = like.spelled(given, known=like.meta["label"].unique())
    meta = pl.DataFrame({"label": labels}).with_columns(
        id=pl.int_range(1, pl.len() + 1).cast(pl.String), split=pl.lit(None, pl.String), holdout=False, must_pass=False
    )
    return structs.replace(like, values=values, meta=meta, inputs=inputs_for(like, values, spec.input)[0], tables=())


def askable(suite: Suite) -> dict[str, Setup]:
    """The systems that can be asked about a new input, by role. The candidate must be one."""
    setups = {role: it for role, it in setups_of(suite).items() if it and it.system.kind not in ("answers", "summary")}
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
