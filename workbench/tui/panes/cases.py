"""Every case of every split, to browse, search and filter."""

from workbench.run.sheet import Sheet
from workbench.tui.panes.searchable import Listing, SearchablePane
from workbench.words import count


class CasesPane(SearchablePane):
    def listing(self, sheet: Sheet) -> Listing:
        found = self.found(sheet) & ~sheet.stand_ins
        rows, everything = sheet.readable_first(found), count(int((~sheet.stand_ins).sum()), "case")
        title = f"{len(rows):,} of {everything}" if self.narrowed else everything
        return Listing(sheet, rows, f"{title} · {(found & sheet.failing).sum():,} fail")
