"""The report of `gate --trial`: each answer, and what the whole gate would cost."""

from workbench.base.words import count
from workbench.reports.content.cases import case_table
from workbench.reports.headline import result_line
from workbench.reports.layout import paragraphs
from workbench.reports.usage import amount_text, usage_section
from workbench.result.case_table import CaseTable
from workbench.result.result import Result
from workbench.result.usage import usage_totals
from workbench.systems.cost import CALIBRATION

_MOST_CASES = 20


def trial_text(result: Result) -> str:
    size, passed = len(result.cases), int(result.gate.cases["ok"].sum())
    views = CaseTable(result).views(range(min(size, _MOST_CASES)))
    outcomes = ["pass" if view.candidate and view.candidate.ok else "fail" for view in views]
    usage, score = usage_section(result), f"Cases that pass: {passed:,} of {size:,}."
    return paragraphs(
        [result_line(result), f"  {score} A trial judges no line, and is never a pass."],
        case_table(result, views, outcomes).lines(longest_cell=120),
        [f"  and {count(size - _MOST_CASES, 'more case')}"] if size > _MOST_CASES else [],
        usage.lines() if usage else [],
        [_forecast(result)],
    )


def _forecast(result: Result) -> str:
    calls = result.trial_of * result.suite.spec.attempts
    totals = {
        usage.measure: calls * sum(amount.per_call for amount in (usage.candidate, usage.baseline) if amount)
        for usage in usage_totals(result)
    }
    judged = 0
    for judge in result.judges:
        # A judge is calibrated once, however many cases it then judges.
        scale = 1 if judge.name.startswith(CALIBRATION) else result.trial_of / len(result.cases)
        judged += round(judge.calls * scale)
        for name, used in (("tokens", judge.tokens), ("cost", judge.cost)):
            if used is not None:
                totals[name] = totals.get(name, 0) + used * scale
    parts = [f"{name} about {amount_text(name, totals[name])}" for name in ("tokens", "cost") if name in totals]
    both = " of each system" if result.baseline else ""
    judging = f", and about {judged:,} for judging" if judged else ""
    return f"  The whole gate takes {count(calls, 'call')}{both}{judging}" + (
        f": {', '.join(parts)}." if parts else "."
    )
