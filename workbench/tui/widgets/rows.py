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
            self.rows, self.row, self.column = rows, rows.cursor, rows.cursor_column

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
        self._painter, self._blank = RowPainter((), {}, {}, 0), Strip([])
        self._strips: dict[int, Strip] = {}  # The rows without the cursor, as the current painter drew them.

    def needed_height(self, width: int) -> int:
        if not self.count:
            return len(self._empty_lines(width))
        scrolls_sideways = self.virtual_size.width > width
        return self.count + self._header + scrolls_sideways

    def _empty_lines(self, width: int) -> list[str]:
        return ["", *(line.plain for line in hanging(toned(" "), toned(self._empty), width - 2))]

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
        self._columns, self.count, self._fetch, self._empty = columns, count, fetch, empty
        self._header = int(any(column.title for column in columns))
        self._starts = [0, *accumulate(column.least + GAP for column in columns[1:])]
        self._window, self._strips = range(0), {}
        self.update_virtual_size()
        self._place(self.cursor if cursor is None else cursor, self.cursor_column)
        if cursor is not None:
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
        self.show(
            columns, len(items), lambda start, stop: [*map(row_of, items[start:stop])], cursor=cursor, empty=empty
        )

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
        return self._items[self.cursor] if self.count and self.cursor < len(self._items) else None

    def dim(self, dimmed: bool) -> None:
        """Dimmed rows are out of date, and stay only until new ones replace them."""
        self._dimmed = dimmed
        self.refresh()

    def clear(self, why: str = "") -> None:
        self.show([], 0, lambda start, stop: [], empty=why)

    def move(self, row: int, column: int | None = None) -> None:
        """Put the cursor there, and bring it into view."""
        self._place(row, self.cursor_column if column is None else column)
        self._scroll_to_cursor()

    def _place(self, row: int, column: int) -> None:
        self.cursor = clamp(row, 0, max(0, self.count - 1))
        self.cursor_column = clamp(column, 1, max(1, len(self._columns) - 1)) if self.cells else 0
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
        self.scroll_to(x, clamp(y, self.cursor - self._page + 1, self.cursor), animate=False, force=True)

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
        self._strips = {row: strip for row, strip in self._strips.items() if row in window and painter == self._painter}
        self._painter, self._blank = painter, Strip.blank(self.size.width, tones["plain"])
        self._shown_empty = [] if self.count else self._empty_lines(self.size.width)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        index = y - self._header
        if not self.count:
            lines = self._shown_empty
            segments = [Segment(lines[y], self._painter.tones["muted"])] if y < len(lines) else []
        elif index < 0:
            segments = self._painter.header(self.cursor_column if self.cells else None)
        elif index < min(len(self._window), len(self._fetched)):
            row = self._window[index]
            if row == self.cursor and (self.has_focus or not self.spare):
                return self._strip(self._draw_row(self._fetched[index], True))
            if row not in self._strips:
                self._strips[row] = self._strip(self._draw_row(self._fetched[index], False))
            return self._strips[row]
        else:
            segments = []
        return self._strip(segments) if segments else self._blank

    def _strip(self, segments: list[Segment]) -> Strip:
        return Strip(segments).adjust_cell_length(self.size.width, self._painter.tones["plain"]).simplify()

    def _draw_row(self, row: Row, current: bool) -> list[Segment]:
        if not current:
            return self._painter.row(row)
        shade = Style(bgcolor=self.get_component_rich_style("rows--cursor").bgcolor)
        cell = self.cursor_column if self.cells and self.has_focus else None
        return self._painter.row(row, "▌" if self.has_focus else "▏", shade, cell)

    def on_resize(self) -> None:
        self.update_virtual_size()
        self.call_after_refresh(self._scroll_to_cursor)

    def on_click(self, event: events.Click) -> None:
        """The first click moves the cursor to a row, and the next click opens the row."""
        at = event.get_content_offset(self)
        if at is None or not 0 <= at.y - self._header < len(self._window):
            return
        row, column = self._window[at.y - self._header], self.cursor_column
        if self.cells:
            ends = accumulate(width + GAP for width in self._painter.widths.values())
            column = (
                next((index for index, end in zip(self._painter.widths, ends, strict=True) if at.x < end), 0) or column
            )
        if (row, column) == (self.cursor, self.cursor_column):
            self.action_select()
        else:
            self.move(row, column)

    def action_step(self, rows: int, columns: int) -> None:
        self.move(self.cursor + rows, self.cursor_column + columns)

    def action_page(self, pages: int) -> None:
        self.scroll_to(y=self.scroll_offset.y + pages * self._page, animate=False)
        self.move(self.cursor + pages * self._page)

    def action_edge(self, last: int) -> None:
        self.move(self.count if last else 0)

    def action_select(self) -> None:
        if self.count:
            self.post_message(self.Selected(self))
