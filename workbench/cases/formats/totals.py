"""Finds the rows of totals that people put under a table in a spreadsheet.

A row that reads "Total" may also be a case. So it is skipped only if the table shows that it is a total, it is kept if
it is like the other rows, and otherwise the file is refused.
"""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Literal

import polars as pl

from workbench.base.errors import InputError
from workbench.cases.cells import numbers

_WORDS = (
    "(?:grand |sub-? ?)?totals?|sum|count|average|mean|totale|totaal|totalt|total général|somme|suma|soma|summe|summa"
    "|gesamt(?:summe|ergebnis)?|ergebnis|razem|toplam|итого|всего|合计|总计|合計|総計|합계"
)
_UNIT = r"(?: ?(?:rows?|cases?|items?|records?|examples?))"
_CAPTION = rf"(?i)^\s*(?:(?:{_WORDS}){_UNIT}?[\s:：=(]*(?:[0-9][0-9.,]*{_UNIT}?\)?)?|\(?[0-9][0-9.,]*{_UNIT}\)?)\s*$"
"""The first cell of a row of totals: `Total`, `Sum:`, `Total: 51` or `51 rows`."""
_FIGURE = rf"(?i)^\s*(?:[-+]?[0-9][0-9.,' ]*%?{_UNIT}?)?\s*$"
"""Each of its other cells: a number, or nothing."""
_FEWEST_ROWS = 2
"""The sum or count of fewer rows than this is too easily met by chance."""
_MOST_BARE = 20
"""If more rows than this hold nothing but figures, they are the table's ordinary rows."""
_MESSAGE = (
    "this looks like a row of totals, which is not a case. Delete it. "
    "If it is a case, fill in its cells like the other rows', or save the file as JSONL."
)


def rows_of_totals(frame: pl.DataFrame, skipped: pl.Series, name: str, line_of: Callable[[int], int]) -> list[int]:
    """The numbers of the rows that are totals. `skipped` marks the rows that are already known to be no cases."""
    captioned, bare = _suspects(frame, skipped)
    if not captioned and not bare:
        return []
    is_ordinary = (~skipped).scatter([*captioned, *bare], False)
    if not is_ordinary.any():
        return []
    columns = [_Column(cells, is_ordinary) for cells in frame]
    last_ordinary_row = is_ordinary.arg_true()[-1]
    found = []
    for row in captioned:
        kind = _kind_of(_Suspect(columns, row, has_caption=True), at_foot=row > last_ordinary_row)
        if kind == "unclear":
            raise InputError(_MESSAGE, name, line_of(row))
        if kind == "totals":
            found.append(row)
    for row in bare:
        suspect = _Suspect(columns, row, has_caption=False)
        if suspect.has_unusual_figure() and suspect.adds_up():
            found.append(row)
    return found


def _kind_of(suspect: "_Suspect", at_foot: bool) -> Literal["case", "totals", "unclear"]:
    if suspect.is_like_a_case():
        return "unclear" if at_foot and suspect.adds_up() else "case"
    if suspect.is_only_an_id():
        return "totals"
    # Among the other rows, an empty cell is too little to go by. Totals get there when cases are added below them.
    if not at_foot and not suspect.has_unusual_figure():
        return "case"
    return "totals" if suspect.adds_up() else "unclear"


def _suspects(frame: pl.DataFrame, skipped: pl.Series) -> tuple[list[int], list[int]]:
    """The rows that hold only a caption and figures, and those that hold only figures after an empty first cell."""
    first_column = frame.to_series(0)
    rows = (first_column.str.contains(_CAPTION).fill_null(True) & ~skipped).arg_true()
    if rows.is_empty():
        return [], []
    first_cell = pl.coalesce(pl.all())
    shapes = frame[rows].select(
        has_caption=first_cell.str.contains(_CAPTION),
        starts_with_words=~first_cell.str.contains(_FIGURE),
        cells_with_words=pl.sum_horizontal(~pl.all().str.contains(_FIGURE).fill_null(True)),
    )
    only_figures_follow = shapes["cells_with_words"] == shapes["starts_with_words"]
    is_captioned = only_figures_follow & shapes["has_caption"]
    is_bare = only_figures_follow & ~shapes["has_caption"] & ~shapes["starts_with_words"]
    bare = rows.filter(is_bare)
    if len(bare) > _MOST_BARE:
        bare = bare.clear()
    return rows.filter(is_captioned).to_list(), bare.to_list()


class _Column:
    """A column, with what is usual for it in the ordinary rows."""

    def __init__(self, cells: pl.Series, is_ordinary: pl.Series) -> None:
        self.name = cells.name
        self.cells = cells.str.strip_chars().replace("", None)
        self._is_ordinary = is_ordinary
        self._ordinary = self.cells.filter(is_ordinary)

    @cached_property
    def numbers(self) -> pl.Series:
        return numbers(self.cells)

    @cached_property
    def _ordinary_numbers(self) -> pl.Series:
        return self.numbers.filter(self._is_ordinary).drop_nulls()

    @cached_property
    def is_numeric(self) -> bool:
        return 0 < len(self._ordinary_numbers) == self._ordinary.count()

    @cached_property
    def _has_only_whole_numbers(self) -> bool:
        return (self._ordinary_numbers % 1 == 0).all()

    @cached_property
    def _usual_range(self) -> tuple[float, float]:
        """It reaches somewhat past the numbers that occur, since ids and times grow from row to row."""
        in_order = self._ordinary_numbers.sort()
        if in_order.is_empty():
            return float("inf"), float("-inf")
        margin = (in_order[-1] - in_order[0]) / 2
        return in_order[0] - margin, in_order[-1] + margin

    def is_usual(self, row: int) -> bool:
        """Whether this row's cell, which is empty or a figure, could be an ordinary row's."""
        if self.cells[row] is None:
            return self._ordinary.has_nulls()
        number = self.numbers[row]
        if number is None or (self._has_only_whole_numbers and not number.is_integer()):
            return False
        low, high = self._usual_range
        return bool(low <= number <= high)

    @cached_property
    def _running(self) -> pl.DataFrame:
        """For each row: how many ordinary `rows` are above it, how many are `filled`, and their `sum`."""
        ordinary = self._is_ordinary
        return pl.DataFrame(
            {
                "rows": ordinary.cum_sum(),
                "filled": (ordinary & self.cells.is_not_null()).cum_sum(),
                "sum": (self.numbers.fill_null(0) * ordinary).cum_sum(),
            }
        )

    def counts_rows_above(self, row: int, text: str) -> bool:
        rows, filled, _ = self._running.row(row)
        digits = re.sub(r"\D", "", text)
        return any(digits == str(count) for count in (rows, filled) if count >= _FEWEST_ROWS)

    def adds_up(self, row: int) -> bool:
        """Whether this row's figure is the sum or mean of the numbers above it, or the count of the texts."""
        text = self.cells[row]
        if not self.is_numeric:
            return self.counts_rows_above(row, text)
        _, filled, total = self._running.row(row)
        number = self.numbers[row]
        if number is None or filled < _FEWEST_ROWS:
            return False
        decimals = re.search(r"[.,]([0-9]+)$", text)
        if decimals is None:
            return bool(abs(number - total) < 1e-9)
        rounding = 0.51 * 10 ** -min(len(decimals[1]), 8)
        return bool(abs(number - total) <= rounding or abs(number - total / filled) <= rounding)


class _Suspect:
    """A row that may be totals."""

    def __init__(self, columns: list[_Column], row: int, has_caption: bool) -> None:
        self._row = row
        filled = [column for column in columns if column.cells[row] is not None]
        self._caption_column = filled[0]
        self._caption = self._caption_column.cells[row] if has_caption else ""
        self._caption_has_count = re.search(r"[0-9]", self._caption) is not None
        self._figures = filled[1:] if has_caption else filled
        """The columns in which it has a figure."""
        self._others = [column for column in columns if not (has_caption and column is self._caption_column)]

    def is_like_a_case(self) -> bool:
        if self._caption and self._caption_column.is_numeric:
            return False
        return all(column.is_usual(self._row) for column in self._others)

    def has_unusual_figure(self) -> bool:
        if self._caption_has_count:
            return True
        return not all(column.is_usual(self._row) for column in self._figures)

    def is_only_an_id(self) -> bool:
        return self._caption_column.name == "id" and not self._figures

    def adds_up(self) -> bool:
        """Whether it has a figure, and each figure follows from the rows above."""
        checks = [column.adds_up(self._row) for column in self._figures]
        if self._caption_has_count:
            checks.append(self._caption_column.counts_rows_above(self._row, self._caption))
        return bool(checks) and all(checks)
