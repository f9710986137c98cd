"""Every case of every split, to browse, search and filter."""

from workbench.run.result import Result
from workbench.tui.panes.searchable import Listing, SearchablePane
from workbench.words import count


class CasesPane(SearchablePane):
    def listing(self, result: Result) -> Listing:
        sheet = self.sheet_of(result)
        found = self.found(sheet)
        rows, everything = sheet.readable_first(found), count(len(result.cases), "case")
        title = f"{len(rows):,} of {everything}" if self.narrowed else everything
        return Listing(sheet, rows, f"{title} · {(found & sheet.new['asked'] & ~sheet.new['ok']).sum():,} fail")
