"""The cases that a report for CI shows beside a failing line."""

from workbench.gate.rows import Row
from workbench.run.result import Result
from workbench.run.sheet import CaseView, Sheet


def behind(result: Result, row: Row, most: int) -> tuple[list[CaseView], int]:
    """A few of the cases that count against a row, broken and readable ones first, and how many there are."""
    if row.line.metric == "cases" or row.metric.over == "calls":
        return [], 0
    sheet = Sheet(result)
    rows = sheet.readable_first(result.gate.cases_of(row)[1], sheet.flips == "broken")
    return sheet.views(rows.head(most)), len(rows)


def case_words(view: CaseView) -> tuple[str, str, str]:
    """What is wrong, how the baseline did, and the input."""
    new, old = view.candidate, view.baseline
    whys = [field.why for field in new.fields if field.right is False and field.why] if new else []
    detail = (new.detail or "").strip().rpartition("\n")[2] if new else ""
    wrong = "; ".join(filter(None, [new.wrong if new else None, *whys[:1], detail]))
    was = "" if old is None else "the baseline passes" if old.ok else "the baseline fails too"
    return wrong, was, "(veiled)" if view.veiled else view.text
