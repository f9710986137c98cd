"""The cases behind a figure, shown in its pane's place until Esc."""

from collections.abc import Callable
from typing import ClassVar

import polars as pl
from textual.binding import Binding, BindingType

from workbench.run.result import Result
from workbench.tui.panes.searchable import Listing, SearchablePane


class BehindPane(SearchablePane):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", "back", tooltip="Back to the figure")]

    def __init__(self, title: str, pick: Callable[[Result], pl.Series]) -> None:
        super().__init__()
        self._title, self._pick = title, pick

    def listing(self, result: Result) -> Listing:
        sheet = self.sheet_of(result)
        rows = self._pick(result)
        if rows.dtype == pl.Boolean:
            rows = sheet.readable_first(rows, ~sheet.new["all_ok"])
        rows = rows.filter(self.found(sheet).gather(rows))
        failing = len(rows) - sheet.new["all_ok"].gather(rows).sum()
        return Listing(sheet, rows, f"{self._title} · {failing:,} of {len(rows):,} fail")

    async def action_back(self) -> None:
        if self.query_text or self.search.display:
            self.action_clear()
        else:
            await self.shell.main.action_open(self.shell.main.tab)
