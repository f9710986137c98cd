"""The base of the views that list cases: the list, the case under the cursor, search, filters and sorting."""

from collections.abc import Iterator, Mapping
from functools import partial

import polars as pl
from msgspec import structs

from workbench.analysis.history.outcomes import PastTable
from workbench.analysis.history.store import Point
from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.reports.tables.cases import sorted_by
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.query import Query
from workbench.result.result import Result
from workbench.tui.cases.case_page import CasePage
from workbench.tui.cases.case_rows import CaseRows, Listing
from workbench.tui.cases.filters import ListFilter, matching_all, offered_filters
from workbench.tui.dialogs import Option, SearchableChoice
from workbench.tui.keys import Action, Key
from workbench.tui.text import content, toned
from workbench.tui.view import TableView

_ABOUT_FOLD = "The verdict rests on these cases, so their text stays hidden. Enter lists or folds them."


def _as_queried(listing: Listing, query: Query) -> Listing:
    """Sorts a listing as the query asks, adds the column that it sorts by, and notes the cases not searched."""
    finder = listing.table.finder
    if query.order:
        rows = finder.ordered(listing.rows, query)
        veiled = finder.ordered(listing.veiled, query)
        columns = list(listing.columns)
        if query.order.lower() not in (column.title for column in columns):
            columns.insert(2, sorted_by(listing.table, query.order))
        listing = structs.replace(listing, rows=rows, columns=columns, veiled=veiled)
    note = finder.find(query).note(listing.table.meta["veiled"])
    if note:
        title = content(listing.title) + toned(f" · {note}", "muted")
        listing = structs.replace(listing, title=title)
    return listing


class CaseListView(TableView):
    search_hint = "words, or: where candidate = 'bug' order by score"
    rows: CaseRows
    page: CasePage

    def __init__(self) -> None:
        super().__init__(CaseRows(), CasePage())
        self.filters: Mapping[str, ListFilter] = {}
        self._past: PastTable | None = None
        self._points: tuple[Point | None, Point | None] = None, None
        self._listed_for: object = None
        """The `_question` that the rows on screen answer."""

    @property
    def _question(self) -> object:
        return self.searched, self.filters, self._points

    def is_only_refreshing(self) -> bool:
        return self.rows.count > 0 and self._listed_for == self._question

    def listing(self, table: CaseTable) -> Listing:
        """Choose what to list among the cases that `matching` gives. This may run on another thread."""
        raise NotImplementedError

    def points(self, result: Result) -> tuple[Point | None, Point | None]:
        """The saves or commits to show in place of the baseline and of the candidate, if any."""
        return self.shell.history.pinned, None

    def _compared(self, table: CaseTable, old: Point | None, new: Point | None) -> CaseTable:
        if old is None:
            return table
        past = self._past
        if past and past.result is table.result and past.points == (old, new):
            return past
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
        return filtered & table.search(self.searched) if self.searched else filtered

    def show(self, result: Result) -> None:
        self.relist()

    def relist(self, keep_place: bool = True) -> None:
        table = self.shell.latest.case_table
        points = self.points(table.result)
        self._points = points

        def work() -> Listing | InputError:
            try:
                listing = self.listing(self._compared(table, *points))
                _ = listing.table.flips  # Every row needs the flips, so cache them on this thread.
                if self.searched:
                    return _as_queried(listing, Query.typed(self.searched))
                return listing
            except InputError as error:
                if not self.searched:
                    raise
                return error

        def then(found: Listing | InputError) -> None:
            if isinstance(found, InputError):
                self.show_search_error(found)
                # Show no cases, since the previous list could be mistaken for this search's result.
                listing = Listing(table, pl.Series(dtype=pl.UInt32), "", empty=str(found))
            else:
                self.show_search_error(None)
                listing = self._with_filters_named(found)
            self._listed_for = self._question
            self.rows.show_cases(listing, keep_place)
            self.show_current()

        self.compute(work, then)

    def _with_filters_named(self, listing: Listing) -> Listing:
        if not self.narrowed:
            return listing
        filters = "".join(f" · {one_line(active.words, 30)}" for active in self.filters.values())
        title = content(listing.title) + toned(filters, "accent")
        return structs.replace(listing, title=title, empty="No case matches. Esc clears.")

    def show_current(self) -> None:
        view = self.rows.current
        if self.rows.listing and view:
            self.page.show_case(self.rows.listing.table, view)
        else:
            self.page.view = None
            about = _ABOUT_FOLD if self.rows.count else ""
            self.page.describe("", toned(about, "muted"))
        self.page.display = bool(self.rows.count)
        self.rows.show_position()

    def on_rows_highlighted(self) -> None:
        if self.rows.current is not self.page.view:
            self.show_current()

    @property
    def current_case(self) -> CaseView | None:
        return self.rows.current

    @property
    def narrowed(self) -> bool:
        return bool(self.searched or self.filters)

    def actions(self) -> Iterator[Action]:
        listing = self.rows.listing
        case = self.rows.current
        yield from self.search_actions()
        if listing and case:
            yield Action("Read all of this case", partial(self.page.open_in_full, listing.table, case), Key.OPEN)
        elif self.rows.on_fold:
            yield Action("List the holdout cases, or fold them", self.rows.toggle_fold, Key.OPEN, "list or fold")
        if self.filters:
            yield Action("Clear the filters", partial(self._set_filters, {}), Key.BACK, "clear")
        if listing:
            yield Action("Filter by outcome, split or label", partial(self._filter, listing.table), Key.FILTER)
            yield Action("Sort by any column", partial(self._sort, listing.table), Key.SORT)

    def open_search(self) -> None:
        super().open_search()
        listing = self.rows.listing
        if listing:
            # Prepare the texts now, so that the first letter finds them ready.
            self.compute(lambda: listing.table.finder.searchable, lambda _: None, "prepare search")

    def search_changed(self) -> None:
        self.relist(keep_place=not self.searched)

    async def _sort(self, table: CaseTable) -> None:
        """Offers the columns, and writes the choice into the search."""
        orders = []
        for name in table.finder.names:
            quoted = f'"{name}"' if " " in name else name
            orders += [quoted, f"{quoted} desc"]
        chosen = await self.shell.ask(SearchableChoice("Sort by", {order: order for order in orders}))
        if chosen:
            self.search_for(f"{Query.unordered(self.searched)} order by {chosen}".strip())

    async def _filter(self, table: CaseTable) -> None:
        def is_on(option: ListFilter) -> bool:
            return option.kind in self.filters and self.filters[option.kind].words == option.words

        options = {}
        for option in offered_filters(table):
            note = "● on: Enter turns it off" if is_on(option) else option.kind
            options[option] = Option(option.words, note)
        first_off = next((option for option in options if not is_on(option)), None)
        chosen = await self.shell.ask(SearchableChoice("Show only", options, first_off))
        if chosen is None:
            return
        filters = {kind: active for kind, active in self.filters.items() if kind != chosen.kind}
        if not is_on(chosen):
            filters[chosen.kind] = chosen
        self._set_filters(filters)

    def _set_filters(self, filters: Mapping[str, ListFilter]) -> None:
        self.filters = filters
        self.relist(keep_place=not filters)


class InPlaceList(CaseListView):
    """A list of cases that has no tab. It is shown in place of a view until Esc."""

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        yield Action("Go back", self.shell.navigation.close_in_place, Key.BACK)
