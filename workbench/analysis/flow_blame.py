"""Finds the edits that caused each flow of traffic. A flow is the inputs that moved from one answer to another.

A few of a flow's inputs become cases, with the baseline's answer as their label. The candidate then fails them all,
so blame can name the edits that broke them.
"""

import polars as pl
from msgspec import structs

from workbench.analysis.blame.search import find_blame
from workbench.base.words import column_key, one_line, some
from workbench.cases.load import as_cases
from workbench.run.pipeline import Pipeline
from workbench.run.plan import Plan, plan_trial
from workbench.run.traffic import TrafficRun
from workbench.run.try_inputs import askable
from workbench.run.unlabelled import OUTPUT
from workbench.suite.check import Check
from workbench.systems.source import Job

_MOST_FLOWS, INPUTS_PER_FLOW, SECONDS, _MOST_EDITS = 20, 10, 10, 2


def edits_by_flow(pipeline: Pipeline, own: Plan, run: TrafficRun, flows: pl.DataFrame, job: Job) -> dict[int, str]:
    """Describes the edits of the largest flows, by each flow's index. The edit that moved most inputs comes first."""
    assert run.old
    flows = flows.head(_MOST_FLOWS).with_row_index("flow").select("flow", "field", row=pl.col("rows")).explode("row")
    flows = flows.filter(~run.traffic.veiled[flows["row"]]).group_by("flow", maintain_order=True).head(INPUTS_PER_FLOW)
    if flows.is_empty():
        return {}
    # Only the flow's own field is graded, so that an edit to another field takes no blame.
    old = run.old.fields[flows["row"]]
    expected = (pl.when(flows["field"] == name).then(old[name]).alias(column_key(name)) for name in old.columns)
    values = run.traffic.cases.values[flows["row"]].with_columns(expected)
    checks = () if own.suite.spec.label else (Check(name="as before", equals=f"{{{OUTPUT}}}"),)
    suite = structs.replace(own.suite, spec=structs.replace(own.suite.spec, check=checks, attempts=1))
    cases = as_cases(suite, own.cases, values)
    asked = pipeline.evaluate(plan_trial(suite, cases, own.classes, own.cases), job, askable(own.suite))
    found = find_blame(asked, pipeline.forks, job, seconds=SECONDS).blame
    joint = [(tuple(each.edits), each.cases) for each in found.together if each.broke]
    names = {}
    for (flow,), ids in flows.with_columns(cases.ids).group_by("flow"):
        causes = [*(((at,), edit.broke) for at, edit in enumerate(found.edits)), *joint]
        counted = sorted(((ids["id"].is_in(cases).sum(), edits) for edits, cases in causes), key=lambda it: -it[0])
        edits = [found.edits[at] for at in dict.fromkeys(at for size, edits in counted if size for at in edits)]
        if edits:
            names[flow] = some([f"{one_line(edit.summary, 60)} ({edit.place})" for edit in edits], _MOST_EDITS)
    return names
