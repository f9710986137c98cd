"""A table of cases. Only the cases near the visible rows are ever Python objects."""

from collections.abc import Sequence
from functools import lru_cache

import polars as pl
from msgspec import Struct
from textual.content import Content

from workbench.reports.tables.cases import CASES, EXPECTED, ID, INPUT, SPLIT, CaseColumn, attempts_right, input_column
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.result import Result
from workbench.tui.cases.detail import has_ids
from workbench.tui.widgets.columns import sized_columns
from workbench.tui.widgets.rows import Row, Rows, Span

_BLOCK = 64
_CACHED_BLOCKS = 8


class Listing(Struct, frozen=True):
    """The cases that a view lists. `rows` are row numbers of the `table`, in order."""

    table: CaseTable
    rows: pl.Series
    title: str | Content
    columns: Sequence[CaseColumn] = CASES
    empty: str = "No cases"
    veiled: pl.Series = pl.Series(dtype=pl.UInt32)
    """Further rows. One last row, the fold, stands for them until Enter unfolds it."""
    veiled_summary: str = ""


def useful_columns(wanted: Sequence[CaseColumn], result: Result) -> list[CaseColumn]:
    """Leaves out the columns that would say nothing for this suite, and adds one for repeated attempts."""
    spec = result.suite.spec
    cases = result.cases
    useless = []
    if not spec.label and not spec.also:
        useless.append(EXPECTED)
    if not cases.has_splits and not cases.meta["must_pass"].any():
        useless.append(SPLIT)
    if not has_ids(cases):
        useless.append(ID)

    columns = []
    for column in wanted:
        if column is INPUT:
            columns.append(input_column(result))
        elif column not in useless:
            columns.append(column)
    if spec.attempts > 1:
        columns.append(attempts_right(spec.attempts))
    return columns


class CaseRows(Rows):
    listing: Listing | None = None
    _unfolded = False

    def show_cases(self, listing: Listing, keep_place: bool = True) -> None:
        """With `keep_place`, the cursor stays on its case, unless it is at the top, where the worst case is."""
        was = self.current if keep_place and self.cursor else None
        self._take(listing)
        cursor = None if keep_place else 0
        if was:
            cursor = self._row_of(was, listing.table)

        wanted = useful_columns(listing.columns, listing.table.result)
        sized = sized_columns(wanted, self._block(0), whole=len(self._cases) <= _BLOCK)
        arrow = "▾" if self._unfolded else "▸"

        def draw(row: int) -> Row:
            view = self.view_at(row)
            if view is None:
                return Span(f"{arrow} holdout, hidden: {listing.veiled_summary}", "accent")
            return [column.cell(view) for _, column in sized]

        self.set_heading(listing.title)
        row_count = len(self._cases) + self._folds_up_to(len(self._cases))
        widths = [column for column, _ in sized]
        self.show_items(widths, range(row_count), draw, cursor=cursor, empty=listing.empty)

    def _take(self, listing: Listing) -> None:
        cases = pl.concat([listing.rows, listing.veiled]) if self._unfolded else listing.rows

        @lru_cache(_CACHED_BLOCKS)
        def block(number: int) -> list[CaseView]:
            return listing.table.views(cases.slice(number * _BLOCK, _BLOCK))

        self.listing = listing
        self._cases = cases
        self._block = block
        self._fold = len(listing.rows) if len(listing.veiled) else None

    def _row_of(self, view: CaseView, table: CaseTable) -> int | None:
        """The row that a case of an earlier listing has now."""
        ids = table.meta["id"]
        has_not_moved = view.case < len(ids) and ids[view.case] == view.id
        case = view.case if has_not_moved else ids.index_of(view.id)
        if case is None:
            return None
        index = self._cases.index_of(case)
        if index is None:
            return None
        return index + self._folds_up_to(index)

    def _folds_up_to(self, row: int) -> int:
        return 1 if self._fold is not None and row >= self._fold else 0

    def view_at(self, row: int) -> CaseView | None:
        """The case in a row. The fold has none."""
        if not self.count or row == self._fold:
            return None
        block, at = divmod(row - self._folds_up_to(row), _BLOCK)
        return self._block(block)[at]

    @property
    def current(self) -> CaseView | None:
        return self.view_at(self.cursor)

    def show_position(self) -> None:
        """Notes the cursor's place, and the fold too if it is far below."""
        if self.current is None:
            self.set_note("")
            return
        total = len(self._cases)
        if self.listing and self._fold == total and total - self.cursor > 5:
            self.set_note(f"{self.cursor + 1:,} of {total:,}, and {len(self.listing.veiled):,} in the holdout")
        else:
            self.set_note(f"{self.cursor + 1 - self._folds_up_to(self.cursor):,} of {total:,}")

    @property
    def on_fold(self) -> bool:
        return self.listing is not None and self.cursor == self._fold

    def toggle_fold(self) -> None:
        assert self.listing
        self._unfolded = not self._unfolded
        self.show_cases(self.listing)
