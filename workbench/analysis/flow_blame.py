"""Finds the edits that caused each flow of traffic. A flow is the inputs that moved from one answer to another.

A few of a flow's inputs become cases, with the baseline's answer as their label. The candidate then fails them all,
so blame can name the edits that broke them.
"""

import polars as pl
from msgspec import structs

from workbench.analysis.blame.search import find_blame
from workbench.base.words import column_key, one_line, some
from workbench.cases.load import as_cases
from workbench.result.blame import Blame, BlamedEdit
from workbench.run.pipeline import Pipeline
from workbench.run.plan import Plan, plan_trial
from workbench.run.traffic import TrafficRun
from workbench.run.try_inputs import askable
from workbench.run.unlabelled import OUTPUT
from workbench.suite.check import Check
from workbench.systems.job import Job

INPUTS_PER_FLOW = 10
SECONDS = 10
_MOST_FLOWS = 20
_MOST_EDITS = 2


def edits_by_flow(pipeline: Pipeline, own: Plan, run: TrafficRun, flows: pl.DataFrame, job: Job) -> dict[int, str]:
    """Describes the edits of the largest flows, by each flow's index. The edit that moved most inputs comes first."""
    inputs = _readable_inputs(run, flows)
    if inputs.is_empty():
        return {}
    plan = _plan_with_old_answers(own, run, inputs)
    asked = pipeline.evaluate(plan, job, askable(own.suite))
    blame = find_blame(asked, pipeline.forks, job, seconds=SECONDS).blame
    names = {}
    for (flow,), cases in inputs.with_columns(plan.cases.ids).group_by("flow"):
        edits = _edits_that_broke(blame, cases["id"])
        if edits:
            described = [f"{one_line(edit.summary, 60)} ({edit.place})" for edit in edits]
            names[flow] = some(described, _MOST_EDITS)
    return names


def _readable_inputs(run: TrafficRun, flows: pl.DataFrame) -> pl.DataFrame:
    """The `flow`, `field` and `row` of the first few readable inputs of each large flow."""
    largest = flows.head(_MOST_FLOWS).with_row_index("flow")
    inputs = largest.select("flow", "field", row=pl.col("rows")).explode("row")
    readable = inputs.filter(~run.traffic.veiled[inputs["row"]])
    return readable.group_by("flow", maintain_order=True).head(INPUTS_PER_FLOW)


def _plan_with_old_answers(own: Plan, run: TrafficRun, inputs: pl.DataFrame) -> Plan:
    """A plan whose cases are these inputs, each expecting the baseline's answer."""
    assert run.old
    old = run.old.fields[inputs["row"]]
    expected = []
    for name in old.columns:
        # Only the flow's own field is graded, so that an edit to another field takes no blame.
        is_own_field = inputs["field"] == name
        expected.append(pl.when(is_own_field).then(old[name]).alias(column_key(name)))
    values = run.traffic.cases.values[inputs["row"]].with_columns(expected)
    checks = () if own.suite.spec.label else (Check(name="as before", equals=f"{{{OUTPUT}}}"),)
    spec = structs.replace(own.suite.spec, check=checks, attempts=1)
    suite = structs.replace(own.suite, spec=spec)
    cases = as_cases(suite, own.cases, values)
    return plan_trial(suite, cases, own.classes, own.cases)


def _edits_that_broke(blame: Blame, ids: pl.Series) -> list[BlamedEdit]:
    """The edits that broke some of these cases, alone or together. Those that broke most come first."""
    causes = [([at], edit.broke) for at, edit in enumerate(blame.edits)]
    causes += [(group.edits, group.cases) for group in blame.together if group.broke]
    counted = [(ids.is_in(cases).sum(), edits) for edits, cases in causes]
    counted.sort(key=lambda cause: -cause[0])
    indexes = []
    for broken, edits in counted:
        if broken:
            indexes += edits
    return [blame.edits[at] for at in dict.fromkeys(indexes)]
