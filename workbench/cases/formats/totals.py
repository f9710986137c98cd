"""Refuses the rows of totals that people put under a table in a spreadsheet.

A row that reads "Total" may also be a case, so it is kept if it is like the other rows. No such row is ever skipped,
since a case can add up by chance, and a gate that lost it could wrongly pass.
"""

import re
from collections.abc import Callable
from functools import cached_property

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
_NOTHING = r"(?:[-–—]*|all|n/a)"
"""What people write in a column that has no total."""
_FIGURE = rf"(?i)^\s*(?:[-+]?[0-9][0-9.,' ]*%?{_UNIT}?|{_NOTHING})\s*$"
"""Each of its other cells: a number, or nothing."""
_FEWEST_ROWS = 2
"""The sum or count of fewer rows than this is too easily met by chance."""
_MOST_BARE = 20
"""If more rows than this hold nothing but figures, they are the table's ordinary rows."""
_MESSAGE = (
    "this looks like a row of totals, which is not a case. Delete it. "
    "If it is a case, fill in its cells like the other rows', or save the file as JSONL."
)


def refuse_totals(frame: pl.DataFrame, name: str, line_of: Callable[[int], int]) -> None:
    captioned, bare = _suspects(frame)
    if not captioned and not bare:
        return
    is_ordinary = pl.repeat(True, frame.height, eager=True).scatter([*captioned, *bare], False)
    if not is_ordinary.any():
        return
    columns = [_Column(cells, is_ordinary) for cells in frame]
    last_ordinary_row = is_ordinary.arg_true()[-1]
    suspects = [_Suspect(columns, row, has_caption=True) for row in captioned]
    suspects += [_Suspect(columns, row, has_caption=False) for row in bare]

    # A word that plain cases have in that column, such as the grade "average", is no sign of totals.
    usual_captions = {suspect.caption for suspect in suspects if suspect.is_like_a_case()}
    for suspect in suspects:
        if suspect.caption in usual_captions and not suspect.adds_up():
            continue
        if suspect.looks_like_totals(at_foot=suspect.row > last_ordinary_row):
            raise InputError(_MESSAGE, name, line_of(suspect.row))


def _suspects(frame: pl.DataFrame) -> tuple[list[int], list[int]]:
    """The rows that hold only a caption and figures, and those that hold only figures after an empty first cell."""
    first_column = frame.to_series(0)
    rows = first_column.str.contains(_CAPTION).fill_null(True).arg_true()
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
        texts = cells.str.strip_chars()
        self.cells = texts.set(texts.str.contains(f"(?i)^{_NOTHING}$").fill_null(False), None)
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
        self.row = row
        self.caption = ""
        self._figures = [column for column in columns if column.cells[row] is not None]
        """The columns in which it has a figure."""
        self._caption_column = None
        if has_caption:
            self._caption_column = self._figures.pop(0)
            self.caption = self._caption_column.cells[row]
        self._caption_has_count = re.search(r"[0-9]", self.caption) is not None
        self._others = [column for column in columns if column is not self._caption_column]

    def looks_like_totals(self, at_foot: bool) -> bool:
        if not self.caption:
            return self._has_unusual_figure() and self.adds_up()
        if self.is_like_a_case():
            return at_foot and self.adds_up()
        # Among the other rows, an empty cell is too little to go by. Totals get there when cases are added below them.
        return at_foot or self._has_unusual_figure()

    def is_like_a_case(self) -> bool:
        if self._caption_column and self._caption_column.is_numeric:
            return False
        return all(column.is_usual(self.row) for column in self._others)

    def _has_unusual_figure(self) -> bool:
        if self._caption_has_count:
            return True
        return not all(column.is_usual(self.row) for column in self._figures)

    def adds_up(self) -> bool:
        """Whether it has a figure, and each figure follows from the rows above."""
        checks = [column.adds_up(self.row) for column in self._figures]
        if self._caption_column and self._caption_has_count:
            checks.append(self._caption_column.counts_rows_above(self.row, self.caption))
        return bool(checks) and all(checks)
