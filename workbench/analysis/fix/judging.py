"""Has the real gate, holdout included, judge a finished patch. That counts as a candidate scored, as any gate does."""

from workbench.analysis.fix.draft import Draft
from workbench.gate.status import Verdict
from workbench.result.splits import gates_holdout
from workbench.run.pipeline import Pipeline
from workbench.run.steps import CurrentRun

_BLOCKS = {"fail": "fails", "undecided": "is undecided"}


def judged_for_real(draft: Draft) -> tuple[Verdict, list[str]]:
    """The verdict, and the lines that keep it from a pass. It gives no figure and names no case of the holdout."""
    trials = draft.original
    run = trials.rule_set.run
    assert isinstance(run, CurrentRun)
    suite = run.plan.suite
    with trials.variants.candidate_with(draft.files) as setup, Pipeline(suite.path, run.overrides) as pipeline:
        setups = {**run.setups, "candidate": setup}
        gate = pipeline.gate(suite, trials.job, setups=setups).result.gate
    if gate.verdict == "pass":
        return "pass", []
    is_on_holdout = suite.spec.split is not None and gates_holdout(run.result)
    lines = []
    for row in gate.worst_first:
        if row.blocks:
            where = " on the holdout" if is_on_holdout and row.line.split is None else ""
            lines.append(f"{row.title} {_BLOCKS[row.status]}{where}")
    return gate.verdict, lines or ["the gate is undecided, and `workbench gate` says why once the patch is written"]
