"""A run of a few cases, to see the answers and the cost before paying for them all. It is never a pass."""

import polars as pl
from msgspec import structs

from workbench.base.words import count
from workbench.gate.verdict import Gate
from workbench.result.result import Result
from workbench.result.veil import veiled_cases
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_trial
from workbench.run.try_inputs import askable
from workbench.systems.source import Job


def run_trial(pipeline: Pipeline, size: int, job: Job) -> Result:
    """Takes readable cases where there are any, so that a trial spends nothing of the holdout."""
    suite = pipeline.read_suite()
    full = pipeline.files.plan(suite)
    readable = ~veiled_cases(full.cases)
    among = (readable if readable.any() else full.needed).arg_true()
    # Evenly spread, since files are often sorted by label.
    size = min(size, len(among))
    rows = among.gather(pl.int_range(size, eager=True) * len(among) // size)
    result = pipeline.evaluate(
        plan_trial(suite, full.cases.at(rows), full.classes, full.cases), job, askable(suite)
    ).result
    needed = int(full.needed.sum())
    doubt = f"this is a trial of {count(size, 'case')}, and the gate needs {needed:,}"
    evidence = structs.replace(result.gate.evidence, split=None, doubts=(doubt,))
    return structs.replace(result, gate=Gate(evidence), notes=["trial", *result.notes], trial_of=needed)
