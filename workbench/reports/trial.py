"""A trial run for a terminal: each answer, and what the whole gate would take."""

from workbench.base.words import count, one_line
from workbench.reports.culprits import faults
from workbench.reports.layout import SIGNS, paint
from workbench.reports.text import heading
from workbench.reports.usage import figure, usage_text
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.result import Result
from workbench.result.usage import MEASURES, usage_totals

_MOST_CASES = 20


def trial_text(result: Result) -> str:
    size = len(result.cases)
    passed = int(result.gate.cases["ok"].sum())
    views = CaseTable(result).views(range(min(size, _MOST_CASES)))
    blocks = [
        [heading(result), f"  Cases that pass: {passed:,} of {size:,}. A trial judges no line, and is never a pass."],
        [line for view in views for line in _case(view)],
        [f"  and {count(size - _MOST_CASES, 'more case')}"] if size > _MOST_CASES else [],
        usage_text(result),
        [_forecast(result)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _case(view: CaseView) -> list[str]:
    answer = view.candidate
    assert answer
    status = "pass" if answer.ok else "fail"
    details = [f"→ {answer.output or answer.last_words or answer.brief}"]
    if not answer.ok:
        details.append(faults(answer))
    return [
        f"  {paint(SIGNS[status], status)} {one_line(view.id, 40)}  {one_line(view.text, 120) or '(veiled)'}",
        *(paint(f"      {one_line(text, 200)}", "dim") for text in details),
    ]


def _forecast(result: Result) -> str:
    calls = result.trial_of * result.suite.spec.attempts
    totals = {
        usage.measure: calls * sum(amount.per_call for amount in (usage.candidate, usage.baseline) if amount)
        for usage in usage_totals(result)
    }
    parts = [f"{MEASURES[name]} about {figure(name, totals[name])}" for name in ("tokens", "cost") if name in totals]
    both = " of each system" if result.baseline else ""
    return f"  The whole gate takes {count(calls, 'call')}{both}" + (f": {', '.join(parts)}." if parts else ".")
