"""Lists the cases that a view has selected, such as those on which a line is measured."""

from collections.abc import Callable

import polars as pl
from msgspec import Struct

from workbench.base.words import count, one_line
from workbench.result.case_table import CaseTable
from workbench.result.result import Result
from workbench.tui.cases.case_rows import Listing
from workbench.tui.cases.list_view import InPlaceList
from workbench.tui.shell import Shell
from workbench.tui.text import toned


class FigureCases(Struct, frozen=True):
    """Masks of the cases to list, of those that count against a figure, and of those that it is measured on."""

    cases: pl.Series
    against: pl.Series
    counted: pl.Series


CaseSelector = Callable[[Result], FigureCases | pl.Series]
"""Selects the cases again for each new result. A series is either a mask, or row numbers in order."""


async def show_cases(shell: Shell, title: str, select: CaseSelector) -> None:
    """Lists some cases in place of the view, until Esc."""
    await shell.navigation.show_in_place(SelectionView(title, select))


class SelectionView(InPlaceList):
    def __init__(self, title: str, select: CaseSelector) -> None:
        super().__init__()
        self._title = one_line(title, 80)
        self._select = select
        self._selected: tuple[Result, FigureCases | pl.Series] | None = None

    def listing(self, table: CaseTable) -> Listing:
        result = table.result
        if self._selected is None or self._selected[0] is not result:
            self._selected = result, self._select(result)
        _, selected = self._selected
        if isinstance(selected, FigureCases):
            return self._figure_listing(table, selected)
        rows = table.readable_first(selected, table.failing) if selected.dtype == pl.Boolean else selected
        rows = rows.filter(self.matching(table).gather(rows))
        failing = table.failing.gather(rows).sum()
        return Listing(table, rows, f"{self._title} · {failing:,} of {len(rows):,} fail")

    def _figure_listing(self, table: CaseTable, figure: FigureCases) -> Listing:
        found = figure.cases & self.matching(table)
        against = figure.against
        readable = found & ~table.meta["veiled"]
        veiled = found & table.meta["veiled"]

        def share(cases: pl.Series) -> str:
            listed = int(cases.sum())
            bad = int((cases & against).sum())
            return count(listed, "case") if bad == listed else f"{bad:,} of {listed:,} fail"

        def ordered(cases: pl.Series) -> pl.Series:
            return table.readable_first(cases, against, figure.counted, table.flips == "broken")

        if not found.any():
            title = toned(self._title)
        elif not readable.any():
            title = toned(f"{self._title} · no readable case")
        elif veiled.any() or (readable & ~figure.counted).any():
            heading = "readable cases" if (readable & table.meta["holdout"]).any() else "dev cases"
            title = toned(heading, "accent") + toned(f" · {self._title} · {share(readable)}")
        else:
            title = toned(f"{self._title} · {share(readable)}")
        return Listing(table, ordered(readable), title, veiled=ordered(veiled), veiled_summary=share(veiled))
