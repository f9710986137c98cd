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
    finder, rows, columns, veiled = listing.table.finder, listing.rows, [*listing.columns], listing.veiled
    if query.order:
        rows, veiled = finder.ordered(rows, query), finder.ordered(veiled, query)
        if query.order.lower() not in (column.title for column in columns):
            columns.insert(2, sorted_by(listing.table, query.order))
    note = finder.find(query).note(listing.table.meta["veiled"])
    title = content(listing.title) + toned(f" · {note}" if note else "", "muted")
    return structs.replace(listing, rows=rows, title=title, columns=columns, veiled=veiled)


class CaseListView(TableView):
    search_hint = "words, or: where candidate = 'bug' order by score"
    rows: CaseRows
    page: CasePage

    def __init__(self) -> None:
        super().__init__(CaseRows(), CasePage())
        self.filters: Mapping[str, ListFilter] = {}
        self._past: PastTable | None = None
        self._points: tuple[Point | None, Point | None] = None, None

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
        return filtered & table.search(self.searched) if self.searched else filtered

    def show(self, result: Result) -> None:
        self.relist()

    def relist(self, keep_place: bool = True) -> None:
        table = self.shell.latest.case_table
        self._points = points = self.points(table.result)

        def work() -> Listing | InputError:
            try:
                listing = self.listing(self._compared(table, *points))
                _ = listing.table.flips  # Every row needs the flips, so cache them on this thread.
                return _as_queried(listing, Query.typed(self.searched)) if self.searched else listing
            except InputError as error:
                if not self.searched:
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
        listing, case = self.rows.listing, self.rows.current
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
        if listing := self.rows.listing:
            # Prepare the texts now, so that the first letter finds them ready.
            self.compute(lambda: listing.table.finder.searchable, lambda _: None, "prepare search")

    def search_changed(self) -> None:
        self.relist(keep_place=not self.searched)

    async def _sort(self, table: CaseTable) -> None:
        """Offers the columns, and writes the choice into the search."""
        names = [f'"{name}"' if " " in name else name for name in table.finder.names]
        orders = {order: order for name in names for order in (name, f"{name} desc")}
        if order := await self.shell.ask(SearchableChoice("Sort by", orders)):
            self.search.display = True
            self.field.value = f"{Query.unordered(self.searched)} order by {order}".strip()

    async def _filter(self, table: CaseTable) -> None:
        def is_on(option: ListFilter) -> bool:
            return option.kind in self.filters and self.filters[option.kind].words == option.words

        offered = offered_filters(table)
        options = {it: Option(it.words, "● on: Enter turns it off" if is_on(it) else it.kind) for it in offered}
        first_off = next((option for option in offered if not is_on(option)), None)
        if chosen := await self.shell.ask(SearchableChoice("Show only", options, first_off)):
            others = {kind: active for kind, active in self.filters.items() if kind != chosen.kind}
            self._set_filters(others if is_on(chosen) else others | {chosen.kind: chosen})

    def _set_filters(self, filters: Mapping[str, ListFilter]) -> None:
        self.filters = filters
        self.relist(keep_place=not filters)


class InPlaceList(CaseListView):
    """A list of cases that has no tab. It is shown in place of a view until Esc."""

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        yield Action("Go back", self.shell.navigation.close_in_place, Key.BACK)
