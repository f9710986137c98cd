"""Runs the baseline against itself, to see what changes although nothing was edited."""

from collections.abc import Iterator
from math import sqrt

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.repo import top_of
from workbench.gate.bounds import TOLERANCE
from workbench.gate.metrics import metric_named
from workbench.gate.rows import LineResult
from workbench.gate.verdict import Gate
from workbench.result.case_table import CaseTable
from workbench.result.noise import Noise, NoisyBound, VaryingCase
from workbench.result.result import Result
from workbench.run.pipeline import Pipeline
from workbench.run.plan import Plan, plan_gate
from workbench.systems.cost import Cost, NeedsApproval
from workbench.systems.job import Job, Reuse
from workbench.systems.setup import Setup

_DEVIATIONS = 2


def measure_noise(pipeline: Pipeline, job: Job, most: int = 200) -> Noise:
    """Where the baseline cannot be asked, the candidate runs against itself. It forgets the pipeline's answers."""
    own = pipeline.files.plan(pipeline.read_suite())
    spec = own.suite.spec
    role = "candidate"
    system = spec.candidate
    if spec.baseline and (spec.baseline.is_asked or spec.baseline.git):
        role = "baseline"
        system = spec.baseline
    if not (system.is_asked or system.git):
        raise InputError("Recorded answers cannot vary. Name a system that can be asked, with --baseline.")
    lines = tuple(line for line in spec.line if not metric_named(line.metric).unlabelled)
    suite = structs.replace(own.suite, spec=structs.replace(spec, line=lines))
    plan = plan_gate(suite, own.cases, own.facts)
    if role == "baseline":
        plan = structs.replace(plan, earlier=("candidate",))
    setup = Setup("candidate", system, suite, top_of(suite.root) or suite.root)
    first, second = _two_runs(pipeline, plan, setup, job)
    if first.gate.unrun.sum() == first.gate.planned.sum():
        raise InputError(f"The {role} answers no case, so nothing can be compared. `workbench gate` says why.")
    gate = Gate(structs.replace(second.gate.evidence, baseline=first.gate.evidence.candidate))
    provenance = structs.replace(second.provenance, baseline=first.provenance.candidate)
    return _noise(structs.replace(second, gate=gate, provenance=provenance), role, most)


def _two_runs(pipeline: Pipeline, plan: Plan, setup: Setup, job: Job) -> tuple[Result, Result]:
    """Each starts the system afresh, and uses no stored answer. The user hears of both runs' calls at once."""
    job.reuse = Reuse.NONE
    job.store = False

    def run(asking: Job) -> Result:
        pipeline.forget()
        return pipeline.evaluate(plan, asking, {"candidate": setup}).result

    try:
        first = run(job.without_spending())
    except NeedsApproval as needed:
        job.approve(Cost.of(needed.cost.parts * 2))
        first = run(job)
    return first, run(job)


def _noise(result: Result, role: str, most: int) -> Noise:
    gate = result.gate
    assert gate.baseline_cases is not None
    # An answer in one run and none in the other is a flip too, which a diff between two systems leaves out.
    asked = gate.cases["asked"] & gate.baseline_cases["asked"]
    flipped = asked & (gate.cases["ok"] != gate.baseline_cases["ok"])
    changed = asked & gate.flips.eq_missing("changed") & ~gate.cases["unrun"]
    table = CaseTable(result)
    rows = pl.concat([table.readable_first(flipped), table.readable_first(changed)]).head(most)
    varying = []
    for row, view in zip(rows, table.views(rows), strict=True):
        first = view.baseline.brief if view.baseline else ""
        second = view.candidate.brief if view.candidate else ""
        text = None if view.veiled else view.text
        split = result.cases.meta["split"][row]
        varying.append(
            VaryingCase(id=view.id, split=split, flipped=flipped[row], first=first, second=second, text=text)
        )
    bounds: list[NoisyBound] = []
    for line in gate.rows:
        if line.status != "skipped":
            bounds += _bounds(gate, line)
    return Noise(
        role=role,
        system=result.candidate,
        cases=int(asked.sum()),
        flipped=int(flipped.sum()),
        changed=int(changed.sum()),
        varying=varying,
        bounds=sorted(bounds, key=lambda bound: not bound.tighter),
    )


def _bounds(gate: Gate, row: LineResult) -> Iterator[NoisyBound]:
    if row.value is None:
        return
    noise = _noise_of(gate, row)
    for key, value in row.bounds.items():
        if isinstance(value, str):
            continue
        # A bound on the change must leave room for the noise. Any other is at risk if the figure lies that near it.
        room = abs(row.slack.get(key) or 0)
        if key in ("max_drop", "max_rise") or row.metric.compares:
            room = value
        elif key == "max_rise_percent":
            room = value / 100 * (row.baseline or row.value)
        yield NoisyBound(row.title, key, value, noise, room < noise - TOLERANCE)


def _noise_of(gate: Gate, row: LineResult) -> float:
    if row.together:
        # A gap moves with its best and its worst group, and the two that vary most are taken for those.
        same_line = [other for other in gate.rows if other.index == row.index]
        groups = [other for other in same_line if not other.together and other.status != "skipped"]
        variances = sorted(gate.changes.spread(group).variance for group in groups)
        return _DEVIATIONS * sqrt(sum(variances[-2:]))
    if row.metric.compares:
        # Half of the cases that flip count as regressions in a typical run.
        measured, _ = gate.cases_of(row)
        flipped = measured & gate.flips.is_in(["broken", "fixed"])
        expected = int(flipped.sum()) / 2
        return expected + _DEVIATIONS * sqrt(expected)
    return _DEVIATIONS * sqrt(gate.changes.spread(row).variance)
