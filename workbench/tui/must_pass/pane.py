"""The cases that may never fail: what is wrong with each, and whether the baseline gets it right."""

from functools import partial

from workbench.reports.tables.cases import ANSWER, ID, INPUT, CaseColumn
from workbench.reports.tables.table import ESSENTIAL, Cell
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.result import Result
from workbench.tui.cases.case_rows import Listing
from workbench.tui.cases.list_view import CaseListView


def _passes(attempts: int, view: CaseView) -> Cell:
    """Every attempt must be right, whatever `passes_when` says."""
    return Cell("✓", "good") if view.candidate and view.candidate.passes == attempts else Cell("✗", "bad")


def _baseline(attempts: int, view: CaseView) -> Cell:
    """That the baseline passes is normal, and is not shown."""
    return Cell("✗ fails", "warn") if view.baseline and view.baseline.passes < attempts else Cell("")


class MustPassView(CaseListView):
    title = "Must-pass"
    about = "The cases that may never fail, whatever the averages say"

    def applies(self, result: Result) -> bool:
        return bool(result.cases.meta["must_pass"].any())

    def badge(self, result: Result) -> Cell | None:
        failures = result.gate.must_pass_failures.sum()
        return Cell(f"✗{failures:,}", "bad") if failures else None

    def points(self, result: Result) -> tuple[None, None]:
        """A must-pass case is compared with what has shipped, whatever is pinned."""
        return None, None

    def listing(self, table: CaseTable) -> Listing:
        result = table.result
        attempts = table.result.suite.spec.attempts
        among = table.meta["must_pass"]
        failing = result.gate.must_pass_failures
        outcome = CaseColumn("", partial(_passes, attempts), priority=ESSENTIAL)
        columns = [
            outcome,
            INPUT,
            ANSWER,
            CaseColumn("baseline", partial(_baseline, attempts), priority=4),
            ID,
        ]
        title = f"{failing.sum():,} of {among.sum():,} fail" if failing.any() else f"all {among.sum():,} pass"
        return Listing(table, table.readable_first(among & self.matching(table), failing), title, columns)
