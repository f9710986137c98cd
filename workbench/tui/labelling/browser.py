"""A dialog with a list, and under it some text about the row at the cursor."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from textual.app import ComposeResult
from textual.content import Content

from workbench.tui.dialogs import Dialog
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.rows import Column, Row, Rows

T = TypeVar("T")
_FRAME, _MESSAGE, _PAGE = 4, 3, 9
"""The rows that the border with the list's header, the message and the page take."""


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
        self._columns, self._items, self._row_of, self._about, self._start = columns, items, row_of, about, cursor
        self._rows, self._page = Rows(), Page()
        self._page.can_focus = False

    def body(self) -> ComposeResult:
        yield self._rows
        if self._about:
            yield self._page

    def on_mount(self) -> None:
        around = _FRAME + (_MESSAGE if self._message else 0) + (_PAGE if self._about else 0)
        self.query_one("#box").styles.height = len(self._items) + around
        self._rows.show_items(self._columns, self._items, self._row_of, cursor=self._start)

    def on_rows_highlighted(self) -> None:
        about, item = self._about, self._rows.item
        if about:
            self._page.show(lambda width: about(item, width))

    def on_rows_selected(self) -> None:
        if self.is_active:
            self.dismiss(self._rows.item)
