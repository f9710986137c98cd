"""Decides whether the run of a judge's own suite shows that the judge can be trusted."""

from workbench.gate.metrics import metric_named
from workbench.grading.judge_usage import usage_of
from workbench.grading.judges import Calibration
from workbench.result.result import Result
from workbench.run.steps import CurrentRun
from workbench.suite.template import input_columns
from workbench.systems.cost import CALIBRATION
from workbench.systems.request import PRESENT


def calibration_of(run: CurrentRun) -> Calibration:
    result = run.result
    optional = frozenset(name for name in input_columns(result.suite.spec.input) if run.cases.column(name).has_nulls())
    answers = run.answers["candidate"]
    replies = answers.frame.filter(answers.frame[PRESENT])
    usage = usage_of(CALIBRATION + result.suite.name, replies, answers.identity, result.suite.spec.price)
    return Calibration(result.provenance.candidate, _problem(result), optional, result.calls, usage)


def _problem(result: Result) -> str | None:
    if not result.passed:
        return f"{'fails' if result.verdict == 'fail' else 'is undecided'} ({result.problems[0]})"
    if len(result.cases.meta["label"].filter(result.gate.gated).drop_nulls().unique()) < 2:
        return "does not gate both answers that should pass and answers that should fail"
    floors = [metric_named(line.metric) for line in result.suite.spec.line if line.min and not line.field]
    if not any(it.over == "labels" or (it.topic in ("pass rate", "consistency") and not it.count) for it in floors):
        return "sets no floor on agreement, such as a `min` for accuracy or kappa"
    if ", " in (result.provenance.candidate.model or ""):
        return f"was answered by several models ({result.provenance.candidate.model})"
    return None
