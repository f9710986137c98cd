"""The base of the panes that list cases: the list, the case under the cursor, search, filters and sorting."""

from collections.abc import Mapping
from typing import ClassVar

import polars as pl
from msgspec import structs
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Static

from workbench.analysis.history.outcomes import PastTable
from workbench.analysis.history.store import Point
from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.query import Query
from workbench.result.result import Result
from workbench.tui.cases.case_page import CasePage
from workbench.tui.cases.case_rows import CaseRows, Listing
from workbench.tui.cases.columns import CaseColumn
from workbench.tui.cases.filters import ListFilter, matching_all, offered_filters
from workbench.tui.dialogs import Option, SearchableChoice
from workbench.tui.panes.base import Pane
from workbench.tui.text import content, toned

_ABOUT_FOLD = "The verdict rests on these cases, so their text stays veiled. Enter lists or folds them."


def _as_queried(listing: Listing, query: Query) -> Listing:
    """Sorts a listing as the query asks, adds the column that it sorts by, and notes the cases not searched."""
    finder, rows, columns, veiled = listing.table.finder, listing.rows, [*listing.columns], listing.veiled
    if query.order:
        cell = finder.cell(query.order)
        rows, veiled = finder.ordered(rows, query), finder.ordered(veiled, query)
        if query.order.lower() not in (column.title for column in columns):
            columns.insert(-1, CaseColumn(query.order, lambda view: cell(view.case), priority=8))
    note = finder.find(query).note(listing.table.meta["veiled"])
    title = content(listing.title) + toned(f" · {note}" if note else "", "muted")
    return structs.replace(listing, rows=rows, title=title, columns=columns, veiled=veiled)


class CaseListPane(Pane):
    DEFAULT_CLASSES = "side-by-side"
    DEFAULT_CSS = """
    CaseListPane {
        #search { dock: bottom; height: 1; padding: 0 1; display: none; }
        #search > Static { width: auto; max-width: 70%; text-wrap: nowrap; text-overflow: ellipsis; }
        #search > Input { width: 1fr; background: transparent; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "clear", "clear", tooltip="Clear the search and the filters"),
        # With priority, these open before the next key is read, which could otherwise be taken for a command.
        Binding("slash", "search", "search", tooltip="Search for words, or filter with `where` and SQL", priority=True),
        Binding("f", "filter", "filter", tooltip="Filter by outcome, split or label", priority=True),
        Binding("S", "sort", "sort", tooltip="Sort by any column of the cases or the answers", priority=True),
        Binding("down", "browse", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows, self.page = CaseRows(classes="box"), CasePage()
        self.field = Input(
            placeholder="words, or: where candidate = 'bug' order by score", compact=True, select_on_focus=False
        )
        self.fault = Static()
        self.search = Horizontal(Static(toned("/ ", "accent")), self.field, self.fault, id="search")
        self.query_text = ""
        self.filters: Mapping[str, ListFilter] = {}
        self._past: PastTable | None = None
        self._points: tuple[Point | None, Point | None] = None, None

    def compose(self) -> ComposeResult:
        yield from (self.rows, self.page, self.search)

    def listing(self, table: CaseTable) -> Listing:
        """Choose what to list among the cases that `matching` gives. This may run on another thread."""
        raise NotImplementedError

    def points(self, result: Result) -> tuple[Point | None, Point | None]:
        """The saves or commits to show in place of the baseline and of the candidate, if any."""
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
            self.show_current()

    def blame_changed(self) -> None:
        self.page.rewrap()

    def matching(self, table: CaseTable) -> pl.Series:
        """The cases that the search and the filters let through."""
        filtered = matching_all(self.filters, table)
        return filtered & table.search(self.query_text) if self.query_text else filtered

    def show(self, result: Result) -> None:
        self.relist()

    def relist(self, keep_place: bool = True) -> None:
        table = self.shell.case_table
        self._points = points = self.points(table.result)

        def work() -> Listing | InputError:
            try:
                listing = self.listing(self._compared(table, *points))
                _ = listing.table.flips  # Every row needs the flips, so cache them on this thread.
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
                # Show no cases, since the previous list could be mistaken for this search's result.
                listing = Listing(table, pl.Series(dtype=pl.UInt32), "", empty=str(listing))
            elif self.narrowed:
                filters = "".join(f" · {one_line(active.words, 30)}" for active in self.filters.values())
                title = content(listing.title) + toned(filters, "accent")
                listing = structs.replace(listing, title=title, empty="No case matches. Esc clears.")
            self.rows.show_cases(listing, keep_place)
            self.show_current()

        self.compute(work, then)

    def show_current(self) -> None:
        if self.rows.listing and (view := self.rows.current):
            self.page.show_case(self.rows.listing.table, view)
        else:
            self.page.view = None
            self.page.describe("", toned(_ABOUT_FOLD if self.rows.count else "", "muted"))
        self.rows.show_position()
        self.refresh_bindings()

    def on_rows_highlighted(self) -> None:
        if self.rows.current is not self.page.view:
            self.show_current()

    def on_rows_selected(self) -> None:
        if self.rows.listing and (view := self.rows.current):
            self.page.open_in_full(self.rows.listing.table, view)

    @property
    def current_case(self) -> CaseView | None:
        return self.rows.current

    @property
    def narrowed(self) -> bool:
        return bool(self.query_text or self.filters)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.narrowed or self.search.display if action == "clear" else True

    def action_search(self) -> None:
        self.search.display = True
        self.screen.set_focus(self.field, scroll_visible=False)
        if listing := self.rows.listing:
            # Prepare the texts now, so that the first letter finds them ready.
            self.compute(lambda: listing.table.finder.searchable, lambda _: None, "prepare search")

    def action_sort(self) -> None:
        """Offers the columns, and writes the choice into the search."""

        def apply(order: str | None) -> None:
            if order:
                self.search.display = True
                self.field.value = f"{Query.unordered(self.query_text)} order by {order}".strip()

        if listing := self.rows.listing:
            names = [name if " " not in name else f'"{name}"' for name in listing.table.finder.names]
            orders = {order: order for name in names for order in (name, f"{name} desc")}
            self.app.push_screen(SearchableChoice("Sort by", orders), apply)

    def action_browse(self) -> None:
        self.search.display = bool(self.query_text)
        self.rows.focus()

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
        def is_on(option: ListFilter) -> bool:
            return option.kind in self.filters and self.filters[option.kind].words == option.words

        def toggle(chosen: ListFilter | None) -> None:
            if chosen:
                others = {kind: active for kind, active in self.filters.items() if kind != chosen.kind}
                self.filters = others if is_on(chosen) else others | {chosen.kind: chosen}
                self.relist(keep_place=False)

        if listing := self.rows.listing:
            offered = offered_filters(listing.table)
            options = {it: Option(it.words, "● on: Enter turns it off" if is_on(it) else it.kind) for it in offered}
            first_off = next((option for option in offered if not is_on(option)), None)
            self.app.push_screen(SearchableChoice("Show only", options, first_off), toggle)


class InPlaceList(CaseListPane):
    """A list of cases that has no tab. It is shown in place of a pane until Esc."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", "back", tooltip="Back to the pane")]

    async def action_back(self) -> None:
        if self.narrowed or self.search.display:
            self.action_clear()
        else:
            await super().action_back()
