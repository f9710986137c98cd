"""A run of a suite that has no candidate yet, so that the screen can show its cases and their audit."""

import polars as pl
from msgspec import structs

from workbench.grading.classes import classes_of
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_trial
from workbench.run.publish import Veil
from workbench.run.steps import CurrentRun, Steps
from workbench.systems.job import Job
from workbench.systems.request import PRESENT, Request
from workbench.systems.setup import Setup
from workbench.systems.source import Source


class _NoAnswers(Source):
    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        return pl.select(pl.repeat(False, len(request.cases) * request.attempts).alias(PRESENT))


def run_without_candidate(pipeline: Pipeline, job: Job) -> CurrentRun:
    """It has no lines or checks, asks nothing and records nothing."""
    real = pipeline.suite or pipeline.read_suite()
    # The gate's own plan needs a holdout, and a set that is being labelled may have none yet.
    facts = pipeline.files.facts(real)
    cases = facts.cases
    suite = structs.replace(real, spec=structs.replace(real.spec, check=()))
    no_case = pl.repeat(False, len(cases), eager=True)
    plan = plan_trial(suite, cases, classes_of(real, cases))
    plan = structs.replace(plan, facts=facts, gated=no_case, needed=no_case)
    setup = Setup("candidate", suite.spec.candidate, suite, suite.root)
    sources = {"candidate": _NoAnswers(setup, pipeline.workers)}
    pipeline.checker.prepare(suite)
    run = Steps(Veil(plan), no_case, sources, pipeline.checker, pipeline.files.traffic, job).run()
    return CurrentRun(**structs.asdict(run), overrides=pipeline.overrides, setups={}, files={})
