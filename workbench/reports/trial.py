"""The report of `gate --trial`: each answer, and what the whole gate would cost."""

from workbench.base.words import and_more, count
from workbench.reports.content.cases import case_table, pass_or_fail
from workbench.reports.headline import result_line
from workbench.reports.layout import paragraphs
from workbench.reports.usage import amount_text, usage_section
from workbench.result.case_table import CaseTable
from workbench.result.result import Result
from workbench.result.usage import usage_totals
from workbench.systems.cost import CALIBRATION

_MOST_CASES = 20


def trial_text(result: Result) -> str:
    size = len(result.cases)
    passed = int(result.gate.cases["ok"].sum())
    score = f"Cases that pass: {passed:,} of {size:,}."
    views = CaseTable(result).views(range(min(size, _MOST_CASES)))
    outcomes = [pass_or_fail(view) for view in views]
    groups = [
        [result_line(result), f"  {score} A trial judges no line, and is never a pass."],
        case_table(result, views, outcomes).lines(longest_cell=120),
    ]
    if size > _MOST_CASES:
        groups.append([f"  {and_more(size - _MOST_CASES, 'case')}"])
    usage = usage_section(result)
    if usage:
        groups.append(usage.lines())
    return paragraphs(*groups, [_forecast(result)])


def _forecast(result: Result) -> str:
    calls = result.trial_of * result.suite.spec.attempts
    totals = {}
    for usage in usage_totals(result):
        per_call = sum(amount.per_call for amount in (usage.candidate, usage.baseline) if amount)
        totals[usage.measure] = calls * per_call
    judged = 0
    for judge in result.judges:
        # A judge is calibrated once, however many cases it then judges.
        scale = 1 if judge.name.startswith(CALIBRATION) else result.trial_of / len(result.cases)
        judged += round(judge.calls * scale)
        for name, used in (("tokens", judge.tokens), ("cost", judge.cost)):
            if used is not None:
                totals[name] = totals.get(name, 0) + used * scale
    parts = [f"{name} about {amount_text(name, totals[name])}" for name in ("tokens", "cost") if name in totals]
    sentence = f"  The whole gate takes {count(calls, 'call')}"
    if result.baseline:
        sentence += " of each system"
    if judged:
        sentence += f", and about {judged:,} for judging"
    if parts:
        sentence += f": {', '.join(parts)}"
    return f"{sentence}."
