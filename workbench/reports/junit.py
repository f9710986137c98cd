"""JUnit XML: a test for the verdict, one for each change to the gate, and one for each row of a line."""

import re
from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from workbench.base.words import and_more, count, one_line
from workbench.gate.rows import LineResult
from workbench.reports.content.cases import can_list_cases, what_is_wrong
from workbench.reports.report import Report
from workbench.reports.review import difference_state, explain_command, review_heading, sorted_differences
from workbench.result.case_table import Answer, CaseTable, CaseView
from workbench.result.review import Review

_MOST_ROWS = 1000
_MOST_PROBLEMS = 50
_ROWS_WITH_CASES = 10
_MOST_CASES = 10
_MOST_CHARACTERS = 500
# CI servers show a skipped test as harmless, so an undecided row is reported as an error.
_TAGS = {"fail": "failure", "undecided": "error", "error": "error", "skipped": "skipped"}
_TOTALS = {"tests": ".//testcase", "failures": ".//failure", "errors": ".//error", "skipped": ".//skipped"}


def junit_xml(reports: Sequence[Report]) -> bytes:
    root = Element("testsuites", name="workbench")
    root.extend(map(_suite, reports))
    for element in (root, *root):
        for name, path in _TOTALS.items():
            element.set(name, str(len(element.findall(path))))
    del root.attrib["skipped"]  # Jenkins' schema allows it only on each suite.
    indent(root)
    document: bytes = tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"


def _clean(text: str) -> str:
    """One short line, without the characters that XML forbids."""
    return re.sub("[\ufffe\uffff]", "\ufffd", one_line(text, _MOST_CHARACTERS))


def _suite(report: Report) -> Element:
    suite = Element("testsuite", name=_clean(report.suite or "workbench"))
    fingerprints = report.fingerprints
    if fingerprints:
        properties = SubElement(suite, "properties")
        for key, value in fingerprints.items():
            SubElement(properties, "property", name=key, value=_clean(value))
    _add_verdict(suite, report)
    if report.review:
        _add_gate_changes(suite, report.review)
    _add_rows(suite, report)
    return suite


def _add_test(suite: Element, title: str, status: str, message: str, details: Sequence[str]) -> None:
    case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=_clean(title))
    if status in _TAGS:
        body = SubElement(case, _TAGS[status], message=_clean(message))
    else:
        body = SubElement(case, "system-out")
    body.text = "\n".join(_clean(line) for line in details if line)


def _add_verdict(suite: Element, report: Report) -> None:
    problems = report.problems[:_MOST_PROBLEMS]
    verdict = ", ".join([report.verdict.upper(), *report.notes])
    details = [f"{verdict}: {' · '.join(report.facts)}"]
    if report.review:
        details += [review_heading(report.review), *report.review.warnings]
    details += problems or report.causes(1)
    details += report.summary
    details += report.warnings[:_MOST_PROBLEMS]
    cut = {"more problem": len(report.problems) - _MOST_PROBLEMS, "more row": len(report.rows) - _MOST_ROWS}
    for noun, number in cut.items():
        if number > 0:
            details.append(f"Left out: {count(number, noun)}. The JSON report has them.")
    message = problems[0] if problems else ""
    _add_test(suite, "verdict", report.verdict, message, details)


def _add_gate_changes(suite: Element, review: Review) -> None:
    for difference in sorted_differences(review)[:_MOST_ROWS]:
        _, _, reason = difference_state(difference)
        summary = [difference.edit.words, reason]
        details = [*summary, *difference.details]
        status = "pass"
        if difference.unexplained:
            status = "fail"
            details.append(explain_command(review))
        _add_test(suite, f"gate change: {difference.edit.what}", status, " · ".join(summary), details)


def _add_rows(suite: Element, report: Report) -> None:
    uses: Counter[str] = Counter()
    for at, row in enumerate(report.rows[:_MOST_ROWS]):
        # Servers keep a test's history under its name, so two rows may not share one.
        uses[row.title] += 1
        title = row.title
        if uses[row.title] > 1:
            title += f" ({uses[row.title]})"
        details = [f"value {row.figure(row.value)}, bound {row.bounds_text or 'none'}"]
        if at < _ROWS_WITH_CASES:
            details += _cases(report, row)
        _add_test(suite, title, row.status, f"{row.title} {row.why}", details)


def _cases(report: Report, row: LineResult) -> list[str]:
    """A few of the cases that make a row fail. Broken and readable ones come first."""
    if report.result is None or row.status != "fail" or not can_list_cases(row):
        return []
    table = CaseTable(report.result)
    _, counts_against = report.result.gate.cases_of(row)
    failing = table.readable_first(counts_against, table.flips == "broken")
    lines = [_case_line(view) for view in table.views(failing.head(_MOST_CASES))]
    if len(failing) > _MOST_CASES:
        lines.append(and_more(len(failing) - _MOST_CASES, "case"))
    return lines


def _case_line(view: CaseView) -> str:
    parts = [view.id]
    if view.candidate:
        parts.append(what_is_wrong(view.candidate))
    if view.baseline:
        parts.append(_baseline_words(view.baseline))
    text = "(veiled)" if view.veiled else view.text
    return " · ".join(filter(None, [*parts, text]))


def _baseline_words(answer: Answer) -> str:
    if answer.ok:
        return "the baseline passes"
    if answer.error:
        return "the baseline is unrun"
    return "the baseline gets it wrong"
