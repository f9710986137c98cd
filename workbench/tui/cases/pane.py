"""Every case of every split, to browse, search and filter."""

from workbench.base.words import count
from workbench.result.case_table import CaseTable
from workbench.tui.panes.searchable import Listing, SearchablePane


class CasesPane(SearchablePane):
    def listing(self, table: CaseTable) -> Listing:
        found = self.found(table)
        rows, everything = table.readable_first(found), count(len(table.meta), "case")
        title = f"{len(rows):,} of {everything}" if self.narrowed else everything
        return Listing(table, rows, f"{title} · {(found & table.failing).sum():,} fail")
