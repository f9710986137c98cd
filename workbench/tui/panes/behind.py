"""The cases behind a figure, shown in its pane's place until Esc."""

from collections.abc import Callable
from typing import ClassVar

import polars as pl
from msgspec import Struct
from textual.binding import Binding, BindingType

from workbench.base.words import count, one_line
from workbench.result.case_table import CaseTable
from workbench.result.result import Result
from workbench.tui.cases.columns import CANDIDATE, EXPECTED_IF_ROOM, ID, INPUT, OUTCOME, SPLIT
from workbench.tui.panes.searchable import Listing, SearchablePane
from workbench.tui.text import toned


class ChosenFigure(Struct, frozen=True):
    """Masks of the cases to list, of those that count against the figure, and of those that it is measured on."""

    cases: pl.Series
    against: pl.Series
    counted: pl.Series


Pick = Callable[[Result], ChosenFigure | pl.Series]
"""Gives the cases, anew for each result. A series is a mask, or rows in their order."""


class BehindPane(SearchablePane):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", "back", tooltip="Back to the figure")]

    def __init__(self, title: str, pick: Pick) -> None:
        super().__init__()
        self._title, self._pick = one_line(title, 80), pick
        self._picked: tuple[Result, ChosenFigure | pl.Series] | None = None

    def listing(self, sheet: CaseTable) -> Listing:
        result = sheet.result
        if self._picked is None or self._picked[0] is not result:
            self._picked = result, self._pick(result)
        picked = self._picked[1]
        if isinstance(picked, ChosenFigure):
            return self._readable_first(sheet, picked)
        rows = sheet.readable_first(picked, sheet.failing) if picked.dtype == pl.Boolean else picked
        rows = rows.filter(self.found(sheet).gather(rows))
        return Listing(sheet, rows, f"{self._title} · {sheet.failing.gather(rows).sum():,} of {len(rows):,} fail")

    def _readable_first(self, sheet: CaseTable, figure: ChosenFigure) -> Listing:
        found, against = figure.cases & self.found(sheet), figure.against
        readable, veiled = found & ~sheet.meta["veiled"], found & sheet.meta["veiled"]

        def share(cases: pl.Series) -> str:
            listed, bad = int(cases.sum()), int((cases & against).sum())
            return count(listed, "case") if bad == listed else f"{bad:,} of {listed:,} against it"

        def ordered(cases: pl.Series) -> pl.Series:
            return sheet.readable_first(cases, against, figure.counted, sheet.flips == "broken")

        if not readable.any():
            title = toned(f"{self._title} · no readable case" if veiled.any() else self._title)
        elif veiled.any() or (readable & ~figure.counted).any():
            heading = "readable cases" if (readable & sheet.meta["holdout"]).any() else "dev cases"
            title = toned(heading, "accent") + toned(f" · {self._title} · {share(readable)}")
        else:
            title = toned(f"{self._title} · {share(readable)}")
        columns = (OUTCOME, ID, SPLIT, EXPECTED_IF_ROOM, CANDIDATE, INPUT)
        return Listing(sheet, ordered(readable), title, columns, veiled=(ordered(veiled), share(veiled)))

    async def action_back(self) -> None:
        if self.narrowed or self.search.display:
            self.action_clear()
        else:
            await self.shell.main.action_open(self.shell.main.tab)
