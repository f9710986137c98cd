"""JUnit XML: a test for the verdict, one for each change to the gate, and one for each row of a line."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from workbench.base.words import count, one_line
from workbench.gate.rows import LineResult
from workbench.reports.culprits import behind, case_words
from workbench.reports.report import Report
from workbench.reports.review import difference_state, ordered, remedy, review_heading

_MOST_ROWS, _MOST_PROBLEMS, ROWS_WITH_CASES, _MOST_CASES, _MOST_CHARACTERS = 1000, 50, 10, 10, 500
# Undecided is no pass, so it must not be a skip, which CI servers show as harmless.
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
    return re.sub("[\ufffe\uffff]", "\ufffd", one_line(text, _MOST_CHARACTERS))


def _suite(report: Report) -> Element:
    name = _clean(report.suite or "workbench")
    suite = Element("testsuite", name=name)
    if marks := report.marks:
        listed = SubElement(suite, "properties")
        listed.extend(Element("property", name=key, value=_clean(mark)) for key, mark in marks.items())

    def test(title: str, status: str, message: str, details: Sequence[str]) -> None:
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
    test("verdict", report.verdict, next(iter(problems), ""), details)
    for found in ordered(report.review)[:_MOST_ROWS] if report.review else ():
        assert report.review
        said = [
            found.edit.words,
            difference_state(found)[2],
            *found.details,
            remedy(report.review) if found.unexplained else "",
        ]
        test(f"gate change: {found.edit.what}", "fail" if found.unexplained else "pass", " · ".join(said[:2]), said)
    titles: dict[str, int] = {}
    for at, row in enumerate(rows):
        # Servers keep a test's history under its name, so two rows may not share one.
        titles[row.title] = nth = titles.get(row.title, 0) + 1
        details = [f"value {row.figure(row.value)}, bound {row.bounds_text or 'none'}"]
        details += _cases(report, row) if at < ROWS_WITH_CASES else []
        test(f"{row.title} ({nth})" if nth > 1 else row.title, row.status, f"{row.title} {row.why}", details)
    return suite


def _cases(report: Report, row: LineResult) -> list[str]:
    if report.result is None or row.status != "fail":
        return []
    views, total = behind(report.result, row, _MOST_CASES)
    more = [f"and {count(total - len(views), 'more case')}"] if total > len(views) else []
    return [" · ".join(filter(None, [view.id, *case_words(view)])) for view in views] + more
