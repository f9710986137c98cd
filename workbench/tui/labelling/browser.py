"""A dialog with a list, and under it some text about the row at the cursor."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from textual.app import ComposeResult
from textual.content import Content

from workbench.tui.dialogs import Dialog
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.rows import Column, Row, Rows

T = TypeVar("T")
# The rows that each part of the dialog takes. The frame is the border with the list's header.
_FRAME_ROWS = 4
_MESSAGE_ROWS = 3
_PAGE_ROWS = 9


class Browser(Dialog[T]):
    """Enter gives the item under the cursor."""

    AUTO_FOCUS = "Rows"
    DEFAULT_CSS = """
    Browser {
        & > #box { width: 130; padding: 0 1; }
        Rows { height: 1fr; }
        Page { height: 9; border-top: solid $foreground 20%; }
    }
    """

    def __init__(
        self,
        title: str,
        message: str,
        keys: str,
        columns: Sequence[Column],
        items: Sequence[T],
        row_of: Callable[[T], Row],
        about: Callable[[T, int], Sequence[Content]] | None = None,
        cursor: int = 0,
    ) -> None:
        """`about` lays out the text on an item for a width."""
        super().__init__(title, message, keys)
        self._columns = columns
        self._items = items
        self._row_of = row_of
        self._about = about
        self._start = cursor
        self._rows = Rows()
        self._page = Page()
        self._page.can_focus = False

    def body(self) -> ComposeResult:
        yield self._rows
        if self._about:
            yield self._page

    def on_mount(self) -> None:
        height = _FRAME_ROWS + len(self._items)
        if self._message:
            height += _MESSAGE_ROWS
        if self._about:
            height += _PAGE_ROWS
        self.query_one("#box").styles.height = height
        self._rows.show_items(self._columns, self._items, self._row_of, cursor=self._start)

    def on_rows_highlighted(self) -> None:
        about = self._about
        item = self._rows.item
        if about:
            self._page.show(lambda width: about(item, width))

    def on_rows_selected(self) -> None:
        if self.is_active:
            self.dismiss(self._rows.item)
