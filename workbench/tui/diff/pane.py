"""The cases that flipped. Those that may be read come first, and veiled ones are folded into a row of counts."""

import asyncio
from typing import ClassVar

from textual.binding import Binding, BindingType

from workbench.analysis.disagreement import MOST_WORDS, disagreement_words
from workbench.analysis.history.outcomes import PastTable
from workbench.analysis.history.store import Point
from workbench.base.errors import InputError
from workbench.result.case_table import CaseTable
from workbench.result.result import Result
from workbench.tui.cases.case_rows import Listing
from workbench.tui.cases.columns import DEFAULT_COLUMNS
from workbench.tui.cases.flip_list import flips_listing
from workbench.tui.cases.list_pane import CaseListPane
from workbench.tui.dialogs import Confirm
from workbench.tui.diff.by_edit import ByEditPane
from workbench.tui.diff.rewordings import RewordingsPane
from workbench.tui.diff.traffic import TrafficPane

_VIEWS = {"by edit": ByEditPane, "traffic": TrafficPane, "rewordings": RewordingsPane}


class DiffPane(CaseListPane):
    """With nothing to compare with, it lists the cases that fail."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("B", "view('by edit')", "by edit", tooltip="List the edits and their flips"),
        Binding("T", "view('traffic')", "traffic", tooltip="Show what changes on unlabelled traffic"),
        Binding("W", "view('rewordings')", "reword", tooltip="Find rewordings that change the answer", show=False),
        Binding("b", "since", "last save", tooltip="Compare with my last save, or with the baseline again"),
        Binding("p", "disagreement", "words", tooltip="Find the words that make the two systems disagree"),
    ]

    def show(self, result: Result) -> None:
        self.page.notes = {}
        super().show(result)

    def points(self, result: Result) -> tuple[Point | None, Point | None]:
        return self.shell.history.compared_point(result), None

    def listing(self, table: CaseTable) -> Listing:
        found, veiled = self.matching(table), table.meta["veiled"]
        if isinstance(table, PastTable):
            since = "my last save" if self.shell.history.since_save else table.side_names[0]
            return flips_listing(table, found, f"since {since}")
        if table.old is not None:
            return flips_listing(table, found)
        found &= table.failing
        word = "disagreements" if table.result.suite.spec.candidate.is_judge else "failing"
        rows, hidden = table.readable_first(found & ~veiled), (found & veiled).arg_true()
        empty = "No case fails. The suite has no baseline to compare cases with."
        return Listing(
            table, rows, f"{word} {found.sum():,}", DEFAULT_COLUMNS, empty, hidden, f"{len(hidden):,} {word}"
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        result, live = self.shown, self.shell.session is not None
        if action == "view" and result:
            views = {"by edit": live, "traffic": live and result.suite.spec.traffic, "rewordings": live}
            if saved := result.change:
                views = {"by edit": bool(saved.blame), "traffic": bool(saved.traffic)}
            return bool(views.get(str(parameters[0])))
        if action == "disagreement":
            return bool(live and result and result.gate.baseline_cases is not None)
        return live if action == "since" else super().check_action(action, parameters)

    def action_view(self, name: str) -> None:
        self.shell.show_in_place(_VIEWS[name]())

    def action_since(self) -> None:
        history = self.shell.history
        if not history.since_save and not (self.shown and history.last_save(self.shown)):
            self.shell.notify("Save a change to the candidate first. Then b shows what that save did.")
            return
        history.since_save = not history.since_save
        self.shell.blame.follow()
        self.page.notes = {}
        self.relist(keep_place=False)

    def action_disagreement(self) -> None:
        self.shell.attempt(self._find_disagreement)

    async def _find_disagreement(self) -> None:
        view, session, notes = self.current_case, self.shell.session, self.page.notes
        assert session
        if self.rows.listing and isinstance(self.rows.listing.table, PastTable):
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
        notes[view.id] = "Asking both systems again, with words left out…"
        self.page.rewrap()
        try:
            found = await asyncio.wrap_future(session.submit(lambda pipeline: disagreement_words(pipeline, view)))
            quoted = ", ".join(f"“{word}”" for word in found)
            notes[view.id] = (
                f"The systems differ on: {quoted}" if found else "No small set of words explains the difference."
            )
        except BaseException:
            del notes[view.id]
            raise
        finally:
            self.page.rewrap()
