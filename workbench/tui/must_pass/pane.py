"""The cases that may never fail: what is wrong with each, and whether the baseline gets it right."""

from functools import partial

from workbench.result.case_table import CaseTable, CaseView
from workbench.result.result import Result
from workbench.tui.cases.case_rows import Listing
from workbench.tui.cases.columns import EXPECTED, ID, INPUT, CaseColumn
from workbench.tui.cases.list_pane import CaseListPane
from workbench.tui.widgets.columns import Cell


def _holds(attempts: int, view: CaseView) -> Cell:
    """Every attempt must be right, whatever `passes_when` says."""
    return Cell("✓", "good") if view.candidate and view.candidate.passes == attempts else Cell("✗", "bad")


def _baseline(attempts: int, view: CaseView) -> Cell:
    if view.baseline is None:
        return Cell("–", "muted")
    return Cell("✓ passes") if view.baseline.passes == attempts else Cell("✗ fails", "warn")


class MustPassPane(CaseListPane):
    def applies(self, result: Result) -> bool:
        return bool(result.cases.meta["must_pass"].any())

    def badge(self, result: Result) -> Cell | None:
        failures = result.gate.must_pass_failures.sum()
        return Cell(f"✗{failures:,}", "bad") if failures else None

    def points(self, result: Result) -> tuple[None, None]:
        """A must-pass case is compared with what has shipped, whatever is pinned."""
        return None, None

    def listing(self, table: CaseTable) -> Listing:
        result, attempts = table.result, table.result.suite.spec.attempts
        among, failing = table.meta["must_pass"], result.gate.must_pass_failures
        wrong = CaseColumn("wrong", lambda view: Cell(view.candidate.wrong if view.candidate else "", "bad"), 36, 0, 7)
        columns = [
            CaseColumn("", partial(_holds, attempts), 1, priority=9),
            ID,
            wrong if failing.any() else EXPECTED,
            *([CaseColumn("baseline", partial(_baseline, attempts), priority=6)] if table.old is not None else []),
            INPUT,
        ]
        title = f"{failing.sum():,} of {among.sum():,} fail" if failing.any() else f"all {among.sum():,} pass"
        return Listing(
            table, table.readable_first(among & self.matching(table), failing), f"must-pass · {title}", columns
        )
