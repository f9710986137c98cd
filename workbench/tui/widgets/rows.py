"""The table that every pane uses. It fetches only the visible rows, since `DataTable` is too slow for a million."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, ClassVar, TypeVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size, clamp
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from workbench.reports.tables.table import Table
from workbench.tui.text import hanging, palette, toned
from workbench.tui.widgets.columns import GAP, Cell, Column, Row, Span, share_width, sized_columns, whole_columns
from workbench.tui.widgets.part import Part
from workbench.tui.widgets.row_painter import RowPainter

__all__ = ["Cell", "Column", "Row", "Rows", "Span"]
T = TypeVar("T")
_SAMPLE = 200
"""A table's columns are sized by this many of its rows."""


class Rows(ScrollView, Part, can_focus=True):
    """With `cells`, the cursor is one cell, and the columns scroll past a frozen first one."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"rows--cursor"}
    DEFAULT_CSS = """
    Rows {
        height: 1fr;
        scrollbar-size: 1 1;
        scrollbar-background: $background;
        scrollbar-corner-color: $background;
        & > .rows--cursor { background: $foreground 7%; }
        &:focus > .rows--cursor { background: $primary 30%; }
        &:light:focus > .rows--cursor { background: $primary 16%; }
    }
    """
    # With priority, the cursor has moved by the time that the next key acts on its row.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "step(1, 0)", priority=True),
        Binding("up,k", "step(-1, 0)", priority=True),
        Binding("right", "step(0, 1)", priority=True),
        Binding("left", "step(0, -1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("g,home", "edge(0)", priority=True),
        Binding("G,end", "edge(1)", priority=True),
        Binding("enter", "select"),
    ]

    class CursorMessage(Message):
        def __init__(self, rows: "Rows") -> None:
            super().__init__()
            self.rows = rows
            self.row = rows.cursor
            self.column = rows.cursor_column

    class Highlighted(CursorMessage):
        """The cursor moved, or `show` put new rows under it. Never sent by an empty table."""

    class Selected(CursorMessage):
        """The user pressed Enter, or clicked on the row under the cursor."""

    weight = 3

    def __init__(self, *, cells: bool = False) -> None:
        super().__init__()
        self.cells = cells
        self.count = 0
        self.cursor = 0
        self.cursor_column = int(cells)
        self._columns: Sequence[Column] = ()
        self._fetch: Callable[[int, int], Sequence[Row]] = lambda start, stop: ()
        self._items: Sequence[Any] = ()
        self._empty = ""
        self._shown_empty: list[str] = []
        self._dimmed = False
        self._header = 0
        self._starts = [0]  # Where each scrolling column starts, and where the last one ends.
        self._window = range(0)
        self._fetched: Sequence[Row] = ()
        self._painter = RowPainter((), {}, {}, 0)
        self._blank = Strip([])
        self._strips: dict[int, Strip] = {}  # The rows without the cursor, as the current painter drew them.

    def needed_height(self, width: int) -> int:
        if not self.count:
            return len(self._empty_lines(width))
        scrolls_sideways = self.virtual_size.width > width
        return self.count + self._header + scrolls_sideways

    def _empty_lines(self, width: int) -> list[str]:
        lines = hanging(toned(" "), toned(self._empty), width - 2)
        return ["", *(line.plain for line in lines)]

    def show(
        self,
        columns: Sequence[Column],
        count: int,
        fetch: Callable[[int, int], Sequence[Row]],
        *,
        cursor: int | None = None,
        empty: str = "",
    ) -> None:
        """Replace the rows, keeping the place unless `cursor` is given. Only a row's visible cells are read."""
        if not count and empty != self._empty:
            self.refresh(layout=True)
        self._columns = columns
        self.count = count
        self._fetch = fetch
        self._empty = empty
        self._header = int(any(column.title for column in columns))
        self._starts = [0, *accumulate(column.least + GAP for column in columns[1:])]
        self._window = range(0)
        self._strips = {}
        self.update_virtual_size()
        if cursor is None:
            self._place(self.cursor, self.cursor_column)
        else:
            self._place(cursor, self.cursor_column)
            self._scroll_to_cursor()
            self.call_after_refresh(self._scroll_to_cursor)  # The next layout may add or remove a scrollbar.

    def show_items(
        self,
        columns: Sequence[Column],
        items: Sequence[T],
        row_of: Callable[[T], Row],
        *,
        cursor: int | None = None,
        empty: str = "",
    ) -> None:
        """Show one row for each item. Only the visible rows are made."""
        self._items = items

        def fetch(start: int, stop: int) -> list[Row]:
            return [row_of(item) for item in items[start:stop]]

        self.show(columns, len(items), fetch, cursor=cursor, empty=empty)

    def show_table(
        self,
        table: Table[T],
        items: Sequence[T | Span],
        *,
        sample: Sequence[T] | None = None,
        cursor: int | None = None,
        empty: str = "",
    ) -> None:
        """Show a table that a report may show too. Its columns are sized by the `sample`, or by the first items."""
        if sample is None:
            sample = [item for item in items[:_SAMPLE] if not isinstance(item, Span)]
        sized = sized_columns(table, sample, whole=len(items) <= _SAMPLE)

        def row_of(item: T | Span) -> Row:
            return item if isinstance(item, Span) else [column.cell(item) for _, column in sized]

        self.show_items([column for column, _ in sized], items, row_of, cursor=cursor, empty=empty)

    @property
    def item(self) -> Any:
        """The item under the cursor, of those given to `show_items`. None if there is none."""
        if self.count and self.cursor < len(self._items):
            return self._items[self.cursor]
        return None

    def dim(self, dimmed: bool) -> None:
        """Dimmed rows are out of date, and stay only until new ones replace them."""
        self._dimmed = dimmed
        self.refresh()

    def clear(self, why: str = "") -> None:
        self.show([], 0, lambda start, stop: [], empty=why)

    def move(self, row: int, column: int | None = None) -> None:
        """Put the cursor there, and bring it into view."""
        if column is None:
            column = self.cursor_column
        self._place(row, column)
        self._scroll_to_cursor()

    def _place(self, row: int, column: int) -> None:
        last_row = max(0, self.count - 1)
        last_column = max(1, len(self._columns) - 1)
        self.cursor = clamp(row, 0, last_row)
        self.cursor_column = clamp(column, 1, last_column) if self.cells else 0
        self.refresh()
        if self.count:
            self.post_message(self.Highlighted(self))

    @property
    def _page(self) -> int:
        return max(1, self.scrollable_content_region.height - self._header)

    @property
    def _room(self) -> int:
        """The width between the cursor's margin and the right one."""
        return self.scrollable_content_region.width - 2

    @property
    def _frozen(self) -> int:
        return min(self._columns[0].least, self.size.width // 2) if self._columns else 0

    def update_virtual_size(self) -> None:
        width = self._frozen + self._starts[-1] + 2 if self.cells and self.count else 0
        self.virtual_size = Size(width, self.count + self._header)

    def _scroll_to_cursor(self) -> None:
        if not self.size:
            return
        x, y = self.scroll_offset
        if self.cells and len(self._starts) > 1:
            start, end = self._starts[self.cursor_column - 1 : self.cursor_column + 1]
            x = min(max(x, end - self._room + self._frozen), start)
        y = clamp(y, self.cursor - self._page + 1, self.cursor)
        self.scroll_to(x, y, animate=False, force=True)

    def _visible_columns(self) -> dict[int, int]:
        if not self.cells or not self._columns:
            return share_width(tuple(self._columns), self._room)
        first = bisect_left(self._starts, self.scroll_offset.x) + 1
        return {0: self._frozen} | whole_columns(self._columns, first, self._room - self._frozen)

    def render_lines(self, crop: Region) -> list[Strip]:
        tones = palette(self)
        if self._dimmed:
            tones = dict.fromkeys(tones, tones["muted"])
        painter = RowPainter(self._columns, self._visible_columns(), tones, self._room)
        top = self.scroll_offset.y
        window = range(top, min(self.count, top + self._page))
        if window and window != self._window:
            self._fetched = self._fetch(window.start, window.stop)
        self._window = window
        if painter == self._painter:
            self._strips = {row: self._strips[row] for row in window if row in self._strips}
        else:
            self._strips = {}
        self._painter = painter
        self._blank = Strip.blank(self.size.width, tones["plain"])
        self._shown_empty = [] if self.count else self._empty_lines(self.size.width)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if not self.count:
            if y >= len(self._shown_empty):
                return self._blank
            return self._strip([Segment(self._shown_empty[y], self._painter.tones["muted"])])
        index = y - self._header
        if index < 0:
            current = self.cursor_column if self.cells else None
            return self._strip(self._painter.header(current))
        if index >= min(len(self._window), len(self._fetched)):
            return self._blank

        row = self._window[index]
        if row == self.cursor and (self.has_focus or not self.spare):
            return self._strip(self._cursor_row(self._fetched[index]))
        if row not in self._strips:
            self._strips[row] = self._strip(self._painter.row(self._fetched[index]))
        return self._strips[row]

    def _strip(self, segments: list[Segment]) -> Strip:
        return Strip(segments).adjust_cell_length(self.size.width, self._painter.tones["plain"]).simplify()

    def _cursor_row(self, row: Row) -> list[Segment]:
        shade = Style(bgcolor=self.get_component_rich_style("rows--cursor").bgcolor)
        if not self.has_focus:
            return self._painter.row(row, "▏", shade)
        cell = self.cursor_column if self.cells else None
        return self._painter.row(row, "▌", shade, cell)

    def on_resize(self) -> None:
        self.update_virtual_size()
        self.call_after_refresh(self._scroll_to_cursor)

    def on_click(self, event: events.Click) -> None:
        """The first click moves the cursor to a row, and the next click opens the row."""
        at = event.get_content_offset(self)
        if at is None or not 0 <= at.y - self._header < len(self._window):
            return
        row = self._window[at.y - self._header]
        column = self.cursor_column
        if self.cells:
            # The cursor cannot enter the first column.
            column = self._column_at(at.x) or column
        if (row, column) == (self.cursor, self.cursor_column):
            self.action_select()
        else:
            self.move(row, column)

    def _column_at(self, x: int) -> int | None:
        end = 0
        for index, width in self._painter.widths.items():
            end += width + GAP
            if x < end:
                return index
        return None

    def action_step(self, rows: int, columns: int) -> None:
        self.move(self.cursor + rows, self.cursor_column + columns)

    def action_page(self, pages: int) -> None:
        self.scroll_to(y=self.scroll_offset.y + pages * self._page, animate=False)
        self.move(self.cursor + pages * self._page)

    def action_edge(self, last: int) -> None:
        row = self.count if last else 0
        self.move(row)

    def action_select(self) -> None:
        if self.count:
            self.post_message(self.Selected(self))
