"""What the panes that list cases share: the list, its search, and a choice of filters."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import polars as pl
from msgspec import Struct, structs
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Static

from workbench.analysis.history.outcomes import PastTable
from workbench.analysis.history.store import Point
from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.query import Query
from workbench.result.result import Result
from workbench.tui.cases.columns import DEFAULT_COLUMNS, CaseColumn
from workbench.tui.cases.filters import ListFilter, matching_all, offered
from workbench.tui.cases.listing import CaseList
from workbench.tui.cases.picker import FilterPicker
from workbench.tui.panes.base import Pane
from workbench.tui.text import content, toned

_SORT = "order"


class Listing(Struct, frozen=True):
    table: CaseTable
    rows: pl.Series
    title: str | Content
    columns: Sequence[CaseColumn] = DEFAULT_COLUMNS
    empty: str = "No cases"
    veiled: tuple[pl.Series, str] | None = None
    """Further rows, and the words that stand for them at the end of the list until Enter unfolds them."""


def _as_queried(listing: Listing, query: Query) -> Listing:
    """The listing in the query's order, with the column that orders it, and with what the search could not see."""
    finder, rows, columns, veiled = listing.table.finder, listing.rows, [*listing.columns], listing.veiled
    if query.order:
        cell = finder.cell(query.order)
        rows, veiled = finder.ordered(rows, query), veiled and (finder.ordered(veiled[0], query), veiled[1])
        if query.order.lower() not in (column.title for column in columns):
            columns.insert(-1, CaseColumn(query.order, lambda view: cell(view.case), priority=8))
    note = finder.find(query).note(listing.table.meta["veiled"])
    title = content(listing.title) + toned(f" · {note}" if note else "", "muted")
    return structs.replace(listing, rows=rows, title=title, columns=columns, veiled=veiled)


class SearchablePane(Pane):
    DEFAULT_CSS = """
    SearchablePane {
        &.-wide CaseList { layout: horizontal; Rows { width: 5fr; } Page { width: 3fr; } }
        #search { height: 1; padding: 0 1; display: none; }
        #search > Static { width: auto; max-width: 70%; text-wrap: nowrap; text-overflow: ellipsis; }
        #search > Input { width: 1fr; background: transparent; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "clear", "clear", tooltip="Clear the search and the filters"),
        # With priority these open before the next key, which might else be taken for a command.
        Binding("slash", "search", "search", tooltip="Search for words, or filter with `where` and SQL", priority=True),
        Binding("f", "filter", "filter", tooltip="Filter by outcome, split or label", priority=True),
        Binding("S", "sort", "sort", tooltip="Sort by any column of the cases or the answers", priority=True),
        Binding("down", "browse", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.cases = CaseList()
        self.field = Input(
            placeholder="words, or: where candidate = 'bug' order by score", compact=True, select_on_focus=False
        )
        self.fault = Static()
        self.search = Horizontal(Static(toned("/ ", "accent")), self.field, self.fault, id="search")
        self.query_text = ""
        self.filters: Mapping[str, ListFilter] = {}
        self.unfolded = False
        self._table: CaseTable | None = None
        self._past: PastTable | None = None
        self._points: tuple[Point | None, Point | None] = None, None

    def compose(self) -> ComposeResult:
        yield self.cases
        yield self.search

    def listing(self, table: CaseTable) -> Listing:
        """What to list, among the cases that `found` gives. It may run on another thread."""
        raise NotImplementedError

    def points(self, result: Result) -> tuple[Point | None, Point | None]:
        """The points of the history that take the place of the baseline and of the candidate, if any do."""
        return self.shell.history.pinned, None

    def _compared(self, table: CaseTable, old: Point | None, new: Point | None) -> CaseTable:
        if old is None:
            return table
        if not (self._past and self._past.result is table.result and self._past.points == (old, new)):
            self._past = PastTable(table.result, old, new)
        return self._past

    def history_changed(self, result: Result) -> None:
        if self._points != self.points(result):
            self.redraw()
        elif self.display:
            self.cases.note_last_passed()

    def found(self, table: CaseTable) -> pl.Series:
        """The cases that the search and the filters let through."""
        kept = matching_all(self.filters, table)
        return kept & table.search(self.query_text) if self.query_text else kept

    def show(self, result: Result) -> None:
        self._table = self.shell.case_table
        self.relist()

    def relist(self, keep_place: bool = True) -> None:
        if (table := self._table) is None:
            return
        self._points = points = self.points(table.result)

        def work() -> Listing | InputError:
            try:
                listing = self.listing(self._compared(table, *points))
                _ = listing.table.flips  # Every row needs them, and the screen's thread must not work them out.
                return _as_queried(listing, Query.typed(self.query_text)) if self.query_text else listing
            except InputError as error:
                if not self.query_text:
                    raise
                return error

        def then(listing: Listing | InputError) -> None:
            faulty = isinstance(listing, InputError)
            if faulty or self.fault.content:
                self.fault.update(toned(f" ✗ {one_line(str(listing))}", "bad") if faulty else "")
            if isinstance(listing, InputError):
                # No list at all, since the last one might be taken for this filter's, or be of an older result.
                listing = Listing(table, pl.Series(dtype=pl.UInt32), "", empty=str(listing))
            narrowed = [one_line(chosen.words, 30) for chosen in self.filters.values()]
            rows, fold = listing.rows, None
            if listing.veiled and len(listing.veiled[0]):
                fold = len(rows), f"{'▾' if self.unfolded else '▸'} holdout, veiled: {listing.veiled[1]}"
                rows = pl.concat([rows, listing.veiled[0]]) if self.unfolded else rows
            self.cases.show(
                listing.table,
                rows,
                content(listing.title) + toned("".join(f" · {words}" for words in narrowed), "accent"),
                columns=listing.columns,
                empty="No case matches. Esc clears." if self.narrowed and not faulty else listing.empty,
                fold=fold,
                keep_place=keep_place,
            )

        self.compute(work, then)

    def on_rows_selected(self) -> None:
        self.unfolded = not self.unfolded
        self.relist()

    @property
    def current_case(self) -> CaseView | None:
        return self.cases.current

    @property
    def narrowed(self) -> bool:
        return bool(self.query_text or self.filters)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.narrowed or self.search.display if action == "clear" else True

    def action_search(self) -> None:
        self.search.display = True
        self.screen.set_focus(self.field, scroll_visible=False)
        if table := self.cases.table:
            self.compute(lambda: table.finder.searchable, lambda _: None, "ready for the first letter")

    def action_sort(self) -> None:
        """Offers the columns, and writes the choice into the search."""

        def apply(chosen: dict[str, ListFilter] | None) -> None:
            if chosen:
                self.search.display = True
                self.field.value = f"{Query.unordered(self.query_text)} order by {chosen[_SORT].words}".strip()

        if table := self.cases.table:
            names = [name if " " not in name else f'"{name}"' for name in table.finder.names]
            options = [ListFilter(_SORT, words, self.found) for name in names for words in (name, f"{name} desc")]
            self.app.push_screen(FilterPicker(options, {}, "Sort by"), apply)

    def action_browse(self) -> None:
        self.search.display = bool(self.query_text)
        self.cases.rows.focus()

    def on_input_changed(self, event: Input.Changed) -> None:
        if self.query_text != event.value.strip():
            self.query_text = event.value.strip()
            self.relist(keep_place=False)

    def on_input_submitted(self) -> None:
        self.action_browse()

    def action_clear(self) -> None:
        if not self.search.display:
            self.filters = {}
        self.query_text = self.field.value = ""
        self.action_browse()
        self.relist()

    def action_filter(self) -> None:
        def apply(chosen: dict[str, ListFilter] | None) -> None:
            if chosen is not None:
                self.filters = chosen
                self.relist(keep_place=False)

        if self.cases.table:
            self.app.push_screen(FilterPicker(offered(self.cases.table), self.filters), apply)
