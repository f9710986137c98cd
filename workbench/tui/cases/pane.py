"""The Cases pane: browse, search and filter every split, and change many cases at once."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from workbench.base.words import count
from workbench.result.case_table import CaseTable
from workbench.tui.cases import bulk
from workbench.tui.cases.case_rows import Listing
from workbench.tui.cases.columns import DEFAULT_COLUMNS, CaseColumn
from workbench.tui.cases.list_pane import CaseListPane
from workbench.tui.widgets.columns import Cell

MOST_SELECTED = 20_000


class CasesPane(CaseListPane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "select", "select", tooltip="Select the case, or take it out of the selection"),
        Binding("asterisk", "select_all", "Select every case that is listed", show=False),
        Binding("L", "change('relabel_cases')", "label", tooltip="Give the selected cases, or this one, another label"),
        Binding("m", "change('move_cases')", "move", tooltip="Move the selected cases to another split"),
        Binding("X", "change('delete_cases')", "delete", tooltip="Delete the selected cases"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.selected: frozenset[str] = frozenset()
        """The ids of the selected cases. The selection outlasts a search, so that several searches can add to it."""

    def listing(self, table: CaseTable) -> Listing:
        found = self.matching(table)
        rows, everything = table.readable_first(found), count(len(table.meta), "case")
        title = f"{len(rows):,} of {everything}" if self.narrowed else everything
        title += f" · {(found & table.failing).sum():,} failing"
        if not (selected := self.selected):
            return Listing(table, rows, title)
        mark = CaseColumn("", lambda view: Cell("●" if view.id in selected else "", "accent"), 1, priority=9)
        return Listing(table, rows, f"{title} · {len(selected):,} selected", (mark, *DEFAULT_COLUMNS))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("select", "select_all", "change") and not (self.shell.session and self.rows.listing):
            return False
        if action == "change":
            # With nothing selected, the app's own keys move and delete the case under the cursor.
            return bool(self.selected or (parameters == ("relabel_cases",) and self.current_case))
        return (action == "clear" and bool(self.selected)) or super().check_action(action, parameters)

    def _select(self, ids: frozenset[str]) -> None:
        self.selected = ids
        self.relist()
        self.refresh_bindings()

    def action_select(self) -> None:
        if case := self.current_case:
            self.rows.move(self.rows.cursor + 1)
            self._select(self.selected ^ {case.id})

    def action_select_all(self) -> None:
        listing = self.rows.listing
        assert listing
        if len(listing.rows) > MOST_SELECTED:
            self.shell.notify(f"At most {MOST_SELECTED:,} cases can be selected at once. Search or filter first.")
        else:
            self._select(self.selected | set(listing.table.meta["id"].gather(listing.rows)))

    def action_clear(self) -> None:
        if self.selected and not self.narrowed and not self.search.display:
            self._select(frozenset())
        else:
            super().action_clear()

    def action_change(self, name: str) -> None:
        ids = sorted(self.selected) or ([self.current_case.id] if self.current_case else [])

        async def change() -> None:
            if await getattr(bulk, name)(self.shell, ids):
                self._select(frozenset())

        self.shell.attempt(change)
