"""The cases behind a figure, shown in its pane's place until Esc."""

from typing import ClassVar

import polars as pl
from textual.binding import Binding, BindingType

from workbench.base.words import count, one_line
from workbench.result.case_table import CaseTable
from workbench.result.result import Result
from workbench.tui.cases.columns import CANDIDATE, EXPECTED_IF_ROOM, ID, INPUT, OUTCOME, SPLIT
from workbench.tui.chosen import ChosenFigure, PickCases
from workbench.tui.panes.searchable import Listing, SearchablePane
from workbench.tui.text import toned


class InPlacePane(SearchablePane):
    """A list of cases that stands in its pane's place."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", "back", tooltip="Back to the pane")]

    async def action_back(self) -> None:
        if self.narrowed or self.search.display:
            self.action_clear()
        else:
            await super().action_back()


class BehindPane(InPlacePane):
    def __init__(self, title: str, pick: PickCases) -> None:
        super().__init__()
        self._title, self._pick = one_line(title, 80), pick
        self._picked: tuple[Result, ChosenFigure | pl.Series] | None = None

    def listing(self, table: CaseTable) -> Listing:
        result = table.result
        if self._picked is None or self._picked[0] is not result:
            self._picked = result, self._pick(result)
        picked = self._picked[1]
        if isinstance(picked, ChosenFigure):
            return self._readable_first(table, picked)
        rows = table.readable_first(picked, table.failing) if picked.dtype == pl.Boolean else picked
        rows = rows.filter(self.found(table).gather(rows))
        return Listing(table, rows, f"{self._title} · {table.failing.gather(rows).sum():,} of {len(rows):,} fail")

    def _readable_first(self, table: CaseTable, figure: ChosenFigure) -> Listing:
        found, against = figure.cases & self.found(table), figure.against
        readable, veiled = found & ~table.meta["veiled"], found & table.meta["veiled"]

        def share(cases: pl.Series) -> str:
            listed, bad = int(cases.sum()), int((cases & against).sum())
            return count(listed, "case") if bad == listed else f"{bad:,} of {listed:,} against it"

        def ordered(cases: pl.Series) -> pl.Series:
            return table.readable_first(cases, against, figure.counted, table.flips == "broken")

        if not readable.any():
            title = toned(f"{self._title} · no readable case" if veiled.any() else self._title)
        elif veiled.any() or (readable & ~figure.counted).any():
            heading = "readable cases" if (readable & table.meta["holdout"]).any() else "dev cases"
            title = toned(heading, "accent") + toned(f" · {self._title} · {share(readable)}")
        else:
            title = toned(f"{self._title} · {share(readable)}")
        columns = (OUTCOME, ID, SPLIT, EXPECTED_IF_ROOM, CANDIDATE, INPUT)
        return Listing(table, ordered(readable), title, columns, veiled=(ordered(veiled), share(veiled)))
