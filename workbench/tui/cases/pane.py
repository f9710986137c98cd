"""The first view of the Cases pane: browse, search and filter every split, and change many cases at once."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from workbench.base.errors import InputError
from workbench.base.words import count
from workbench.reports.tables.cases import CASES, CaseColumn
from workbench.reports.tables.table import ESSENTIAL
from workbench.result.case_table import CaseTable
from workbench.tui.cases import bulk
from workbench.tui.cases.case_rows import Listing
from workbench.tui.cases.list_view import CaseListView
from workbench.tui.keys import Action, Key
from workbench.tui.shell import Shell
from workbench.tui.widgets.columns import selection_mark

MOST_SELECTED = 20_000


class AllCasesView(CaseListView):
    title = "All cases"
    about = "Every case of every split"

    def __init__(self) -> None:
        super().__init__()
        self.selected: frozenset[str] = frozenset()
        """The ids of the selected cases. The selection outlasts a search, so that several searches can add to it."""

    def listing(self, table: CaseTable) -> Listing:
        found = self.matching(table)
        selected = self.selected
        rows = table.readable_first(found)
        title = count(len(table.meta), "case")
        if self.narrowed:
            title = f"{len(rows):,} of {title}"
        failing = (found & table.failing).sum()
        if failing:
            title += f" · {failing:,} failing"
        if not selected:
            return Listing(table, rows, title)
        mark = CaseColumn("", lambda view: selection_mark(view.id in selected), priority=ESSENTIAL)
        return Listing(table, rows, f"{title} · {len(selected):,} selected", (mark, *CASES))

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        if self.selected:
            cases = count(len(self.selected), "selected case")
            yield Action(f"Label the {cases}", partial(self._change, bulk.relabel_cases), Key.LABEL)
            yield Action(f"Move the {cases}", partial(self._change, bulk.move_cases), Key.MOVE)
            yield Action(f"Delete the {cases}", partial(self._change, bulk.delete_cases), Key.DELETE)
            yield Action("Clear the selection", partial(self._select, frozenset()), Key.BACK, "clear")
        if self.current_case:
            yield Action("Select it, or unselect it", self._toggle, Key.SELECT, obstacle=self.shell.suite.read_only)
            yield Action("Select every case that is listed", self._select_all, obstacle=self.shell.suite.read_only)

    def _select(self, ids: frozenset[str]) -> None:
        self.selected = ids
        self.relist()

    def _toggle(self) -> None:
        case = self.current_case
        if case:
            self.rows.move(self.rows.cursor + 1)
            self._select(self.selected ^ {case.id})

    def _select_all(self) -> None:
        listing = self.rows.listing
        assert listing
        if len(listing.rows) > MOST_SELECTED:
            raise InputError(f"At most {MOST_SELECTED:,} cases can be selected at once. Search or filter first.")
        self._select(self.selected | set(listing.table.meta["id"].gather(listing.rows)))

    async def _change(self, change: Callable[[Shell, list[str]], Awaitable[bool]]) -> None:
        if await change(self.shell, sorted(self.selected)):
            self._select(frozenset())
