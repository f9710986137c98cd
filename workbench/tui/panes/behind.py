"""The cases behind a figure, shown in its pane's place until Esc."""

from collections.abc import Callable
from typing import ClassVar

import polars as pl
from textual.binding import Binding, BindingType

from workbench.run.result import Result
from workbench.tui.panes.searchable import Listing, SearchablePane
from workbench.words import one_line

Pick = Callable[[Result], pl.Series | tuple[pl.Series, pl.Series]]
"""Gives a figure's cases, anew for each result: rows in order, a mask, or a mask and those that count against it."""


class BehindPane(SearchablePane):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", "back", tooltip="Back to the figure")]

    def __init__(self, title: str, pick: Pick) -> None:
        super().__init__()
        self._title, self._pick = title, pick

    def listing(self, result: Result) -> Listing:
        sheet = self.sheet_of(result)
        picked = self._pick(result)
        rows, against = picked if isinstance(picked, tuple) else (picked, sheet.new["asked"] & ~sheet.new["ok"])
        if rows.dtype == pl.Boolean:
            rows = sheet.readable_first(rows, against)
        rows = rows.filter(self.found(sheet).gather(rows))
        share = (
            f"{against.gather(rows).sum():,} of {len(rows):,} {'against it' if isinstance(picked, tuple) else 'fail'}"
        )
        return Listing(sheet, rows, f"{one_line(self._title, 80)} · {share}")

    async def action_back(self) -> None:
        if self.narrowed or self.search.display:
            self.action_clear()
        else:
            await self.shell.main.action_open(self.shell.main.tab)
