"""Runs only the cases that `diff --where` or `--split` will list, where each further case would cost money."""

from collections.abc import Callable, Collection
from contextlib import suppress

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.words import count
from workbench.cases.where import Filter
from workbench.gate.verdict import Gate
from workbench.result.query import filter_matches
from workbench.result.result import Result
from workbench.run.pipeline import Pipeline
from workbench.run.plan import Plan, plan_only
from workbench.run.publish import Veil
from workbench.suite.model import Suite
from workbench.systems.job import Job


def narrowed_run(pipeline: Pipeline, suite: Suite, where: str | None, job: Job) -> Callable[[Collection[str]], Result]:
    """A function that runs the suite, given the cases to reveal. The suite's systems must have been started."""
    plan = pipeline.files.plan(suite)
    chosen = _chosen(plan, where) if pipeline.is_paid(suite) else None
    if chosen is None or chosen.all() or chosen.equals(plan.needed):
        return lambda revealed: pipeline.run(job, revealed)
    if not chosen.any():
        raise InputError("No case that can be searched meets --where, so no call was made.")
    pipeline.every_split = False

    def run(revealed: Collection[str]) -> Result:
        result = pipeline.gate(suite, job, revealed, plan=plan_only(plan, chosen)).result
        note = f"only {chosen.sum():,} of {count(len(chosen), 'case')} were run, so no line was judged"
        evidence = result.gate.evidence.without(~chosen)
        evidence = structs.replace(evidence, split=suite.split, doubts=(note,))
        return structs.replace(result, gate=Gate(evidence), notes=[note, *result.notes])

    return run


def _chosen(plan: Plan, where: str | None) -> pl.Series:
    chosen = plan.gated if plan.suite.split else pl.repeat(True, len(plan.cases), eager=True)
    if where:
        shown = Veil(plan).cases
        # A filter that names an answer can be applied only after the run, which also reports any mistake in it.
        with suppress(InputError):
            chosen = chosen & filter_matches(Filter(where, shown), shown.column).cases
    return chosen
