"""Every case of every split, to browse, search and filter."""

from workbench.base.words import count
from workbench.result.case_table import CaseTable
from workbench.tui.panes.searchable import Listing, SearchablePane


class CasesPane(SearchablePane):
    def listing(self, sheet: CaseTable) -> Listing:
        found = self.found(sheet) & ~sheet.stand_ins
        rows, everything = sheet.readable_first(found), count(int((~sheet.stand_ins).sum()), "case")
        title = f"{len(rows):,} of {everything}" if self.narrowed else everything
        return Listing(sheet, rows, f"{title} · {(found & sheet.failing).sum():,} fail")
