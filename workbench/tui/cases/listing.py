"""A list of cases beside the one under its cursor. Only the visible cases are ever Python objects."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

import polars as pl
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget

from workbench.result.case_table import CaseTable, CaseView
from workbench.tui.cases import detail
from workbench.tui.cases.columns import (
    DEFAULT_COLUMNS,
    EXPECTED,
    EXPECTED_IF_ROOM,
    SPLIT,
    CaseColumn,
    attempts_right,
    sized,
)
from workbench.tui.dialogs import TextDialog
from workbench.tui.history.state import short_time
from workbench.tui.rules.why import Why
from workbench.tui.shell import shell_of
from workbench.tui.text import content, toned
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.rows import Row, Rows, Span

_BLOCK, _BLOCKS_KEPT = 64, 8


class CaseList(Widget):
    DEFAULT_CSS = """
    CaseList {
        height: 1fr;
        layout: vertical;
        & > Rows { width: 1fr; height: 1fr; }
        & > Page { width: 1fr; height: 1fr; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("J,shift+down", "read(3)", "Scroll the case down", show=False),
        Binding("K,shift+up", "read(-3)", "Scroll the case up", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows, self.page = Rows(classes="box"), Page(classes="box")
        self.page.can_focus = False
        self.table: CaseTable | None = None
        self.extra: Callable[[CaseView], Sequence[Content]] = lambda view: ()
        """Lines of the pane's own, above a case's details."""
        self._cases = pl.Series(dtype=pl.UInt32)
        self._columns: list[CaseColumn] = []
        self._fold: tuple[int, str] | None = None
        self._blocks: dict[int, list[CaseView]] = {}
        self._detailed: str | None = None
        self._why = Why(self, self.refresh_detail)

    def compose(self) -> ComposeResult:
        yield self.rows
        yield self.page

    def on_unmount(self) -> None:
        self._why.close()

    def show(
        self,
        table: CaseTable,
        cases: pl.Series,
        title: str | Content = "",
        *,
        columns: Sequence[CaseColumn] = DEFAULT_COLUMNS,
        empty: str = "No cases",
        fold: tuple[int, str] | None = None,
        keep_place: bool = True,
    ) -> None:
        """`cases` is a mask, listed readable cases first, or row indexes in their order. The cursor keeps its case.

        `fold` puts a row of text before that place in the list. Enter on it sends `Rows.Selected` on to the pane.
        """
        was = self.current if keep_place else None
        self.table, self._fold, self._blocks = table, fold, {}
        self._cases = table.readable_first(cases) if cases.dtype == pl.Boolean else cases
        meta = table.meta
        spec = table.result.suite.spec
        useless = [] if spec.label or spec.also else [EXPECTED, EXPECTED_IF_ROOM]
        if not table.result.cases.has_splits and not meta["must_pass"].any():
            useless.append(SPLIT)
        self._columns = [column for column in columns if column not in useless]
        if (attempts := table.result.suite.spec.attempts) > 1:
            self._columns.insert(2, attempts_right(attempts))
        cursor = None if keep_place else 0
        # At the top it stays at the top, where the worst case is.
        if was and self.rows.cursor:
            case = was.case if was.case < len(meta) and meta["id"][was.case] == was.id else meta["id"].index_of(was.id)
            if case is not None and (at := self._cases.index_of(case)) is not None:
                cursor = at + bool(fold and at >= fold[0])
        self.rows.border_title = content(title)
        count = len(self._cases) + bool(fold)
        self.rows.show(sized(self._columns, self._block(0)), count, self._fetch, cursor=cursor, empty=empty)
        self.refresh_detail()

    def _block(self, number: int) -> list[CaseView]:
        if number not in self._blocks and self.table:
            if len(self._blocks) >= _BLOCKS_KEPT:
                del self._blocks[next(iter(self._blocks))]
            self._blocks[number] = self.table.views(self._cases.slice(number * _BLOCK, _BLOCK))
        return self._blocks.get(number, [])

    def _view(self, row: int) -> CaseView | None:
        if self._fold and row >= self._fold[0]:
            if row == self._fold[0]:
                return None
            row -= 1
        return self._block(row // _BLOCK)[row % _BLOCK] if row < len(self._cases) else None

    def _fetch(self, start: int, stop: int) -> list[Row]:
        fold = Span(self._fold[1] if self._fold else "", "accent")
        views = map(self._view, range(start, stop))
        return [[column.cell(view) for column in self._columns] if view else fold for view in views]

    @property
    def current(self) -> CaseView | None:
        return self._view(self.rows.cursor)

    def _details(self, view: CaseView, most: int | None, width: int) -> list[Content]:
        assert self.table
        above = [*shell_of(self).blame.lines(view), *self.extra(view)]
        saved = shell_of(self).session is None
        return detail.case_details(self.table, view, width, above, most, saved=saved, reasons=self._why.known(view))

    def refresh_detail(self) -> None:
        view, count = self.current, len(self._cases)
        self.page.border_title = detail.case_title(view) if view else None
        if view and self.table:
            self._why.look_into(self.table, view)
            self.page.show(partial(self._details, view, detail.GLANCE), keep_place=view.id == self._detailed)
        else:
            about_fold = "The verdict rests on these cases, so their text stays veiled. Enter lists or folds them."
            self.page.show(toned(about_fold if self._fold else "", "muted"))
        self._detailed = view.id if view else None
        self.note_last_passed()
        at = self.rows.cursor + 1 - bool(self._fold and self.rows.cursor >= self._fold[0])
        out_of_sight = self._fold and self._fold[0] == count and count - self.rows.cursor > 5
        below = f" · G {self._fold[1]}" if self._fold and out_of_sight else ""
        self.rows.border_subtitle = toned(f"{at:,} of {count:,}{below}") if view else None
        self.refresh_bindings()

    def note_last_passed(self) -> None:
        view, result = self.current, self.table.result if self.table else None
        fails = view and result and not result.gate.cases["ok"][view.case]
        point = shell_of(self).history.last_passed(result, view.case) if view and result and fails else None
        self.page.border_subtitle = toned(f"last passed at {point.title}, {short_time(point.at)}") if point else None

    def on_rows_highlighted(self) -> None:
        view = self.current
        if (view.id if view else None) != self._detailed:
            self.refresh_detail()

    def on_rows_selected(self, event: Rows.Selected) -> None:
        if view := self.current:
            event.stop()
            self.app.push_screen(TextDialog(detail.case_title(view).plain, partial(self._details, view, None)))

    def action_read(self, lines: int) -> None:
        self.page.scroll_relative(y=lines, animate=False)
