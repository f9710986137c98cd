"""The cases that flipped. Those that may be read come first, and veiled ones are folded into a row of counts."""

import asyncio
from pkgutil import resolve_name
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from workbench.analysis.disagreement import MOST_WORDS, disagreement_words
from workbench.analysis.history.outcomes import PastTable, side_names
from workbench.analysis.history.store import Point
from workbench.base.errors import InputError
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.result import Result
from workbench.tui.cases.columns import DEFAULT_COLUMNS
from workbench.tui.dialogs import Confirm
from workbench.tui.panes.flips import flips_listing
from workbench.tui.panes.searchable import Listing, SearchablePane
from workbench.tui.text import toned

BY_EDIT = "workbench.tui.diff.by_edit:ByEditPane"
TRAFFIC, _REWORDINGS = "workbench.tui.diff.traffic:TrafficPane", "workbench.tui.diff.rewordings:RewordingsPane"


class DiffPane(SearchablePane):
    """With nothing to compare with, it lists the cases that fail."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("B", f"view('{BY_EDIT}')", "by edit", tooltip="List the edits and their flips"),
        Binding("T", f"view('{TRAFFIC}')", "traffic", tooltip="Show what changes on unlabelled traffic"),
        Binding("W", f"view('{_REWORDINGS}')", "reword", tooltip="Find rewordings that change the answer", show=False),
        Binding("b", "since", "last save", tooltip="Compare with my last save, or with the baseline again"),
        Binding("p", "parting", "words", tooltip="Find the words that make the two systems disagree"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.since_save = False
        self._parting: dict[str, str] = {}
        self.cases.extra = self._parting_line

    def on_mount(self) -> None:
        self.shell.blame.since_save = False  # It may be left over from another suite.

    def show(self, result: Result) -> None:
        self._parting = {}
        super().show(result)

    def points(self, result: Result) -> tuple[Point | None, Point | None]:
        last = self.shell.history.last_save(result) if self.since_save else None
        return (last.point, None) if last else super().points(result)

    def listing(self, table: CaseTable) -> Listing:
        found, veiled = self.found(table), table.meta["veiled"]
        if isinstance(table, PastTable):
            return flips_listing(table, found, f"since {'my last save' if self.since_save else side_names(table)[0]}")
        if table.old is not None:
            return flips_listing(table, found)
        found &= table.failing
        word = "disagreements" if table.result.suite.spec.candidate.is_judge else "failing"
        rows, hidden = table.readable_first(found & ~veiled), (found & veiled).arg_true()
        empty = "No case fails. The suite has no baseline to compare cases with."
        return Listing(
            table, rows, f"{word} {found.sum():,}", DEFAULT_COLUMNS, empty, (hidden, f"{len(hidden):,} {word}")
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "view" and self.shown and (saved := self.shown.change):
            return (parameters == (BY_EDIT,) and bool(saved.blame)) or (
                parameters == (TRAFFIC,) and bool(saved.traffic)
            )
        if parameters == (TRAFFIC,) and not (self.shown and self.shown.suite.spec.traffic):
            return False
        if action == "parting":
            return bool(self.shell.session and self.shown and self.shown.gate.baseline_cases is not None)
        return (
            self.shell.session is not None if action in ("since", "view") else super().check_action(action, parameters)
        )

    def action_view(self, pane: str) -> None:
        """Another view of the change. To add one, write a pane and give it a key above."""
        self.shell.show_in_place(resolve_name(pane)())

    def action_since(self) -> None:
        if not self.since_save and not (self.shown and self.shell.history.last_save(self.shown)):
            self.shell.notify("Save a change to the candidate first. Then b shows what that save did.")
            return
        self.since_save = self.shell.blame.since_save = not self.since_save
        self.shell.blame.follow()
        self._parting = {}
        self.relist(keep_place=False)

    def action_parting(self) -> None:
        self.shell.attempt(self._find_parting)

    async def _find_parting(self) -> None:
        view, session, said = self.cases.current, self.shell.session, self._parting
        assert session
        if isinstance(self.cases.table, PastTable):
            raise InputError("This asks the baseline. b goes back to the baseline, and p in History removes a pin.")
        if view is None or view.veiled or view.baseline is None:
            raise InputError("Put the cursor on a readable case that both systems have answered.")
        if self.shell.snapshot.stale:
            raise InputError("This result is stale, so the systems cannot be asked. See the message at the top.")
        if self.shell.snapshot.calls:
            words = min(MOST_WORDS, len(view.text.split()))
            question = f"This asks both systems again for each word, which makes {words} or more paid calls."
            if not await self.shell.ask(Confirm("Ask again?", question, "asks")):
                return
        said[view.id] = "Asking both systems again, with words left out…"
        self.cases.refresh_detail()
        try:
            found = await asyncio.wrap_future(session.submit(lambda pipeline: disagreement_words(pipeline, view)))
            quoted = ", ".join(f"“{word}”" for word in found)
            said[view.id] = (
                f"The systems differ on: {quoted}" if found else "No small set of words explains the difference."
            )
        except BaseException:
            del said[view.id]
            raise
        finally:
            self.cases.refresh_detail()

    def _parting_line(self, view: CaseView) -> list[Content]:
        return [toned(self._parting[view.id], "accent")] if view.id in self._parting else []
