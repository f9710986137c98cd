"""JUnit XML: a test for the verdict, one for each change to the gate, and one for each row of a line."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from workbench.base.words import count, one_line
from workbench.gate.rows import LineResult
from workbench.reports.content.cases import can_list_cases, what_is_wrong
from workbench.reports.report import Report
from workbench.reports.review import difference_state, explain_command, review_heading, sorted_differences
from workbench.result.case_table import CaseTable, CaseView

_MOST_ROWS, _MOST_PROBLEMS, _ROWS_WITH_CASES, _MOST_CASES, _MOST_CHARACTERS = 1000, 50, 10, 10, 500
# CI servers show a skipped test as harmless, so an undecided row is reported as an error.
_TAGS = {"fail": "failure", "undecided": "error", "error": "error", "skipped": "skipped"}
_TOTALS = {"tests": ".//testcase", "failures": ".//failure", "errors": ".//error", "skipped": ".//skipped"}


def junit_xml(reports: Sequence[Report]) -> bytes:
    root = Element("testsuites", name="workbench")
    root.extend(map(_suite, reports))
    for element in (root, *root):
        element.attrib |= {name: str(len(element.findall(path))) for name, path in _TOTALS.items()}
    del root.attrib["skipped"]  # Jenkins' schema allows it only on each suite.
    indent(root)
    document: bytes = tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"


def _clean(text: str) -> str:
    """One short line, without the characters that XML forbids."""
    return re.sub("[\ufffe\uffff]", "\ufffd", one_line(text, _MOST_CHARACTERS))


def _suite(report: Report) -> Element:
    name = _clean(report.suite or "workbench")
    suite = Element("testsuite", name=name)
    if fingerprints := report.fingerprints:
        listed = SubElement(suite, "properties")
        listed.extend(Element("property", name=key, value=_clean(value)) for key, value in fingerprints.items())

    def add_test(title: str, status: str, message: str, details: Sequence[str]) -> None:
        case, tag = SubElement(suite, "testcase", classname=name, name=_clean(title)), _TAGS.get(status)
        body = SubElement(case, tag, message=_clean(message)) if tag else SubElement(case, "system-out")
        body.text = "\n".join(map(_clean, filter(None, details)))

    problems, rows = report.problems[:_MOST_PROBLEMS], report.rows[:_MOST_ROWS]
    cut = {"more problem": len(report.problems) - len(problems), "more row": len(report.rows) - len(rows)}
    details = [
        ", ".join([report.verdict.upper(), *report.notes]) + ": " + " · ".join(report.facts),
        *([review_heading(report.review), *report.review.warnings] if report.review else []),
        *(problems or report.causes(1)),
        *report.summary,
        *report.warnings[:_MOST_PROBLEMS],
        *(f"Left out: {count(number, what)}. The JSON report has them." for what, number in cut.items() if number),
    ]
    add_test("verdict", report.verdict, next(iter(problems), ""), details)
    if review := report.review:
        for found in sorted_differences(review)[:_MOST_ROWS]:
            summary = [found.edit.words, difference_state(found)[2]]
            status, advice = ("fail", explain_command(review)) if found.unexplained else ("pass", "")
            add_test(f"gate change: {found.edit.what}", status, " · ".join(summary), [*summary, *found.details, advice])
    titles: dict[str, int] = {}
    for at, row in enumerate(rows):
        # Servers keep a test's history under its name, so two rows may not share one.
        titles[row.title] = nth = titles.get(row.title, 0) + 1
        details = [f"value {row.figure(row.value)}, bound {row.bounds_text or 'none'}"]
        details += _cases(report, row) if at < _ROWS_WITH_CASES else []
        add_test(f"{row.title} ({nth})" if nth > 1 else row.title, row.status, f"{row.title} {row.why}", details)
    return suite


def _cases(report: Report, row: LineResult) -> list[str]:
    """A few of the cases that make a row fail. Broken and readable ones come first."""
    if report.result is None or row.status != "fail" or not can_list_cases(row):
        return []
    table = CaseTable(report.result)
    failing = table.readable_first(report.result.gate.cases_of(row)[1], table.flips == "broken")
    more = [f"and {count(len(failing) - _MOST_CASES, 'more case')}"] if len(failing) > _MOST_CASES else []
    return [*map(_case_line, table.views(failing.head(_MOST_CASES))), *more]


def _case_line(view: CaseView) -> str:
    parts = [view.id, what_is_wrong(view.candidate) if view.candidate else ""]
    if old := view.baseline:
        parts.append(f"the baseline {'passes' if old.ok else 'is unrun' if old.error else 'gets it wrong'}")
    return " · ".join(filter(None, [*parts, "(veiled)" if view.veiled else view.text]))
