"""What the panes that list cases share: the list, its search, and a choice of filters."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import polars as pl
from msgspec import Struct
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Static

from workbench.errors import InputError
from workbench.live.snapshot import Snapshot
from workbench.run.result import Result
from workbench.run.sheet import Sheet
from workbench.tui.cases.columns import USUAL, CaseColumn
from workbench.tui.cases.filters import Filter, choose_filters, matching_all
from workbench.tui.cases.listing import CaseList
from workbench.tui.panes.base import Pane
from workbench.tui.text import content, toned
from workbench.words import one_line


class Listing(Struct, frozen=True):
    sheet: Sheet
    rows: pl.Series
    title: str | Content
    columns: Sequence[CaseColumn] = USUAL
    empty: str = "No cases"
    fold: tuple[int, str] | None = None


class SearchablePane(Pane):
    DEFAULT_CSS = """
    SearchablePane {
        #search { height: 1; padding: 0 1; display: none; }
        #search > Static { width: auto; max-width: 70%; text-wrap: nowrap; text-overflow: ellipsis; }
        #search > Input { width: 1fr; background: transparent; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "clear", "clear", tooltip="Clear the search and the filters"),
        # With priority the field has the focus before the next key, which might else be taken for a command.
        Binding("slash", "search", "search", tooltip="Search for words, or filter with `where` and SQL", priority=True),
        Binding("f", "filter", "filter", tooltip="Filter by outcome, split or label"),
        Binding("down", "browse", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.cases = CaseList()
        self.field = Input(placeholder="words, or: where split = 'dev'", compact=True, select_on_focus=False)
        self.fault = Static()
        self.search = Horizontal(Static(toned("/ ", "accent")), self.field, self.fault, id="search")
        self.query_text = ""
        self.filters: Mapping[str, Filter] = {}

    def compose(self) -> ComposeResult:
        yield self.cases
        yield self.search

    def listing(self, result: Result) -> Listing:
        """What to list, among the cases that `found` gives. It may run on another thread."""
        raise NotImplementedError

    def sheet_of(self, result: Result) -> Sheet:
        return Sheet(result)

    def found(self, sheet: Sheet) -> pl.Series:
        """The cases that the search and the filters let through."""
        kept = matching_all(self.filters, sheet)
        return kept & sheet.search(self.query_text) if self.query_text else kept

    def show(self, result: Result, snapshot: Snapshot) -> None:
        self.relist()

    def relist(self, keep_place: bool = True) -> None:
        if (result := self.shown) is None:
            return

        def work() -> Listing | InputError:
            try:
                return self.listing(result)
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
                listing = Listing(Sheet(result), pl.Series(dtype=pl.UInt32), "", empty=str(listing))
            narrowed = [one_line(chosen.words, 30) for chosen in self.filters.values()]
            self.cases.show(
                listing.sheet,
                listing.rows,
                content(listing.title) + toned("".join(f" · {words}" for words in narrowed), "accent"),
                columns=listing.columns,
                empty="No case matches. Esc clears." if self.narrowed and not faulty else listing.empty,
                fold=listing.fold,
                keep_place=keep_place,
            )

        self.compute(work, then)

    @property
    def narrowed(self) -> bool:
        return bool(self.query_text or self.filters)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.narrowed or self.search.display if action == "clear" else True

    def action_search(self) -> None:
        self.search.display = True
        self.screen.set_focus(self.field, scroll_visible=False)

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
        async def choose() -> None:
            if (
                self.cases.sheet
                and (chosen := await choose_filters(self.shell, self.cases.sheet, self.filters)) is not None
            ):
                self.filters = chosen
                self.relist(keep_place=False)

        self.shell.attempt(choose)
