"""Decides whether the run of a judge's own suite shows that the judge can be trusted."""

from workbench.gate.metrics import metric_named
from workbench.grading.judge_usage import usage_of
from workbench.grading.judges import Calibration
from workbench.result.result import Result
from workbench.run.steps import CurrentRun
from workbench.suite.line import Line
from workbench.suite.template import input_columns
from workbench.systems.cost import CALIBRATION
from workbench.systems.request import PRESENT


def calibration_of(run: CurrentRun) -> Calibration:
    result = run.result
    inputs = input_columns(result.suite.spec.input)
    optional = frozenset(name for name in inputs if run.cases.column(name).has_nulls())
    answers = run.answers["candidate"]
    replies = answers.frame.filter(answers.frame[PRESENT])
    usage = usage_of(CALIBRATION + result.suite.name, replies, answers.identity, result.suite.spec.price)
    return Calibration(result.provenance.candidate, _problem(result), optional, result.calls, usage)


def _problem(result: Result) -> str | None:
    if not result.passed:
        outcome = "fails" if result.verdict == "fail" else "is undecided"
        return f"{outcome} ({result.problems[0]})"
    gated_labels = result.cases.meta["label"].filter(result.gate.gated)
    if gated_labels.drop_nulls().n_unique() < 2:
        return "does not gate both answers that should pass and answers that should fail"
    if not any(map(_is_floor_on_agreement, result.suite.spec.line)):
        return "sets no floor on agreement, such as a `min` for accuracy or kappa"
    if ", " in (result.provenance.candidate.model or ""):
        return f"was answered by several models ({result.provenance.candidate.model})"
    return None


def _is_floor_on_agreement(line: Line) -> bool:
    if not line.min or line.field:
        return False
    metric = metric_named(line.metric)
    if metric.over == "labels":
        return True
    return metric.topic in ("pass rate", "consistency") and not metric.count
