"""The gate's report as one HTML page, which loads nothing from elsewhere."""

import re
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from workbench.base.words import one_line, printable
from workbench.gate.status import RANK
from workbench.reports.content.build import content_of
from workbench.reports.content.cases import case_table, is_compared, pass_or_fail, split_scores
from workbench.reports.html.plots import confusions, line_bars, score_histogram
from workbench.reports.layout import SIGNS, Note, ReportTable
from workbench.reports.markdown import verdict_counts
from workbench.reports.report import Report
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.result import Result

_MOST_CASES = 5000
_LONGEST_CELL = 2000
_MEANINGS = {
    "pass": "This change meets every requirement that the team has set.",
    "fail": "This change does not meet the requirements that the team has set.",
    "undecided": "These tests cannot tell whether this change may ship.",
    "error": "The tests could not be run.",
}
_WITHOUT_CASES: dict[str, object] = {
    "splits": [],
    "confusions": [],
    "histogram": None,
    "cases": None,
    "case_count": 0,
    "source_diff": "",
}
"""What the template gets for an error, a sealed run or a removed suite."""


def html_page(reports: Sequence[Report]) -> bytes:
    reports = sorted(reports, key=lambda report: RANK[report.verdict])
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable_text,
    )
    templates.tests["note"] = lambda block: isinstance(block, Note)
    templates.filters |= {"line": one_line, "number": "{:,}".format, "code_spans": re.compile("`([^`]+)`").split}
    script = files(__package__).joinpath("search.js").read_text("utf-8")
    page = templates.get_template("page.html").render(
        suites=[_suite(report) for report in reports],
        tally=verdict_counts(reports),
        signs=SIGNS,
        longest=_LONGEST_CELL,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return page.encode()


def _printable_text(value: object) -> object:
    """Markup is a subclass of `str`, and must stay as it is."""
    return printable(value) if type(value) is str else value


def _suite(report: Report) -> dict[str, object]:
    values: dict[str, object] = {
        "report": report,
        "meaning": _MEANINGS[report.verdict],
        "content": content_of(report),
        "bars": line_bars(report.rows),
    }
    result = report.result
    if result is None:
        return values | _WITHOUT_CASES
    source_diff = result.change.source_diff if result.change else ""
    return values | {
        "splits": [score for score, _ in split_scores(result) if score.cases],
        "confusions": confusions(result),
        "histogram": score_histogram(result),
        "cases": _cases(result),
        "case_count": int(result.gate.cases["asked"].sum()),
        "source_diff": source_diff,
    }


def _cases(result: Result) -> ReportTable:
    """The searchable table. If there are too many cases, it prefers those that flipped or fail."""
    table = CaseTable(result)
    compared = is_compared(result)
    flipped = [table.flips == "broken", table.flips == "fixed"] if compared else []
    rows = table.readable_first(table.new["asked"], *flipped, table.failing)
    views = table.views(rows.head(_MOST_CASES))

    def outcome(view: CaseView) -> str:
        if compared and view.flip in ("broken", "fixed"):
            return view.flip
        return pass_or_fail(view)

    return case_table(result, views, [outcome(view) for view in views])
