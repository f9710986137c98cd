"""The cases that a report for CI shows beside a failing line."""

from workbench.gate.rows import LineResult
from workbench.result.case_table import Answer, CaseTable, CaseView
from workbench.result.result import Result


def behind(result: Result, row: LineResult, most: int) -> tuple[list[CaseView], int]:
    """A few of the cases that count against a row, broken and readable ones first, and how many there are."""
    if row.metric.counts_size or row.metric.over == "calls":
        return [], 0
    table = CaseTable(result)
    rows = table.readable_first(result.gate.cases_of(row)[1], table.flips == "broken")
    return table.views(rows.head(most)), len(rows)


def faults(answer: Answer) -> str:
    """What makes an answer fail. A check's name says what should hold, so it must not read as what happened."""
    return answer.faults(lambda check: f"fails “{check.name}”" + (f": {check.why}" if check.why else ""))


def baseline_words(view: CaseView) -> str:
    if (old := view.baseline) is None:
        return ""
    return f"the baseline {'passes' if old.ok else 'is unrun' if old.error else 'gets it wrong'}"


def case_words(view: CaseView) -> tuple[str, str, str]:
    """What is wrong, how the baseline did, and the input."""
    new = view.candidate
    wrong = "; ".join(filter(None, [faults(new), new.last_words])) if new else ""
    return wrong, baseline_words(view), "(veiled)" if view.veiled else view.text
