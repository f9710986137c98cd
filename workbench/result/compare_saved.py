"""Two saved runs side by side: the older one's candidate takes the baseline's place."""

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.gate.cautions import candidate_cautions, gate_cautions
from workbench.gate.evidence import Side
from workbench.gate.verdict import Gate
from workbench.grading import columns
from workbench.grading.outcomes import per_attempt
from workbench.result.change import ChangeSummary
from workbench.result.result import Result
from workbench.systems.answers import Identity


def with_baseline(new: Result, old: Result, name: str) -> Result:
    """`name` is the old run's file. The comparison can fail a run, but never turn it into a pass."""
    if _grading(old) != _grading(new):
        raise InputError("The two runs differ in their fields, checks or attempts, so they cannot be compared.", name)
    baseline = Side(_aligned(old, new), old.provenance.candidate.threshold)
    evidence = structs.replace(new.gate.evidence, baseline=baseline, summary=None, incomparable=None, churn={})
    gate = Gate(evidence)
    if new.gate.verdict != "pass":
        gate = gate.without_pass(f"against its own baseline, this run's verdict is {new.gate.verdict}")
    change = new.change and ChangeSummary(new.change.branch, new.change.subject)
    return structs.replace(
        new,
        gate=gate,
        provenance=structs.replace(new.provenance, candidate=_with_commit(new), baseline=_with_commit(old)),
        notes=[f"compared with {name}", *new.notes],
        warnings=[*candidate_cautions(gate), *gate_cautions(gate)],
        change=change,
    )


def _with_commit(run: Result) -> Identity:
    candidate = run.provenance.candidate
    return structs.replace(candidate, commit=candidate.commit or run.provenance.commit)


def _grading(run: Result) -> object:
    spec = run.suite.spec
    classes = run.gate.evidence.classes
    return spec.graded, spec.kinds, spec.check, spec.attempts, classes.positive, classes.fallback


def _cases(run: Result) -> pl.DataFrame:
    truths = [run.gate.cases[columns.expected(field)] for field in run.suite.spec.also or ()]
    return run.cases.meta.select("id", "label", "veiled", run.cases.inputs.alias("input"), *truths)


def _aligned(old: Result, new: Result) -> pl.DataFrame:
    """The old outcomes in the order of the new cases. A case that was edited or veiled since then has none."""
    attempts = new.suite.spec.attempts
    cases = _cases(new)
    own = new.gate.evidence.candidate.outcomes
    then = _cases(old).with_row_index("row").filter(old.gate.cases["present"])
    rows = cases.join(then, on=cases.columns, how="left", nulls_equal=True, maintain_order="left")["row"]
    attempt = pl.int_range(own.height, dtype=pl.UInt32, eager=True) % attempts
    old_rows = per_attempt(rows, attempts) * attempts + attempt
    outcomes = old.gate.evidence.candidate.outcomes.select(pl.all().gather(old_rows))
    return outcomes.with_columns(
        own["case"],
        *(own[columns.expected(field)] for field in new.suite.spec.also or ()),
        pl.col("present", "asked").fill_null(False),
        pl.col("unrun").fill_null(True),
        error=pl.when(pl.col("present").is_null()).then(pl.lit("has no answer")).otherwise("error"),
    )
