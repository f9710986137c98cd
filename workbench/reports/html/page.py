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
from workbench.reports.content.cases import case_table, is_compared, split_scores
from workbench.reports.html.plots import confusions, line_bars, score_histogram
from workbench.reports.layout import SIGNS, Note, ReportTable
from workbench.reports.markdown import verdict_counts
from workbench.reports.report import Report
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.result import Result

_MOST_CASES, _LONGEST_CELL = 5000, 2000
_MEANINGS = {
    "pass": "This change meets every requirement that the team has set.",
    "fail": "This change does not meet the requirements that the team has set.",
    "undecided": "These tests cannot tell whether this change may ship.",
    "error": "The tests could not be run.",
}


def html_page(reports: Sequence[Report]) -> bytes:
    reports = sorted(reports, key=lambda report: RANK[report.verdict])
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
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


def _suite(report: Report) -> dict[str, object]:
    result = report.result
    return {
        "report": report,
        "meaning": _MEANINGS[report.verdict],
        "content": content_of(report),
        "bars": line_bars(report.rows),
        "splits": [score for score, _ in split_scores(result) if score.cases] if result else [],
        "confusions": confusions(result) if result else [],
        "histogram": score_histogram(result) if result else None,
        "cases": _cases(result) if result else None,
        "case_count": int(result.gate.cases["asked"].sum()) if result else 0,
        "source_diff": result.change.source_diff if result and result.change else "",
    }


def _cases(result: Result) -> ReportTable:
    """The searchable table. If there are too many cases, it prefers those that flipped or fail."""
    table, compared = CaseTable(result), is_compared(result)
    flipped = [table.flips == how for how in ("broken", "fixed")] if compared else []
    views = table.views(table.readable_first(table.new["asked"], *flipped, table.failing).head(_MOST_CASES))

    def outcome(view: CaseView) -> str:
        if compared and view.flip in ("broken", "fixed"):
            return view.flip
        return "pass" if view.candidate and view.candidate.ok else "fail"

    return case_table(result, views, [outcome(view) for view in views])
