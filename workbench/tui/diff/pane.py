"""The cases that flipped. Those that may be read come first, and veiled ones are folded into a row of counts."""

import asyncio
from typing import ClassVar

from msgspec.structs import replace
from textual.binding import Binding, BindingType
from textual.content import Content

from workbench.analysis.parting_words import MOST_WORDS, parting_words
from workbench.base.errors import InputError
from workbench.live.snapshot import Snapshot
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.result import Result
from workbench.tui.cases.columns import BASELINE, CANDIDATE, EXPECTED_IF_ROOM, FLIP, ID, INPUT, SPLIT, USUAL
from workbench.tui.dialogs import Confirm
from workbench.tui.panes.searchable import Listing, SearchablePane
from workbench.tui.text import TONES, toned


class DiffPane(SearchablePane):
    """With nothing to compare with, it lists the cases that fail."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("b", "since", "last save", tooltip="Compare with my last save, or with the baseline again"),
        Binding("p", "parting", "words", tooltip="Name the words on which the two systems part ways"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.since_save = False
        self._earlier: Result | None = None
        self._since: CaseTable | None = None
        self._parting: dict[str, str] = {}
        self.cases.extra = self._parting_line

    def show(self, result: Result, snapshot: Snapshot) -> None:
        self._earlier, self._parting = snapshot.earlier, {}
        super().show(result, snapshot)

    def listing(self, table: CaseTable) -> Listing:
        result = table.result
        if self.since_save:
            if self._since is None or self._since.result is not result:
                self._since = CaseTable(result, self._earlier)
            table = self._since
        found, veiled = self.found(table), table.meta["veiled"]
        if table.old is None:
            found &= table.failing
            word = "disagreements" if result.suite.spec.candidate.is_judge else "failing"
            rows, hidden = table.readable_first(found & ~veiled), (found & veiled).arg_true()
            title, folded = toned(f"{word} {found.sum():,}"), f"{len(hidden):,} {word}"
            columns, empty = USUAL, "No case fails. The suite has no baseline to compare cases with."
        else:
            rows, hidden = table.flipped(found & ~veiled), table.flipped(found & veiled)
            counts = table.flip_counts(found).items()
            title = Content(" · ").join(toned(f"{how} {n:,}", TONES[how] if n else "muted") for how, n in counts)
            folded = ", ".join(f"{n:,} {how}" for how, n in table.flip_counts(found & veiled).items() if n)
            columns = (FLIP, ID, SPLIT, EXPECTED_IF_ROOM, replace(BASELINE, title=self.cases.old), CANDIDATE, INPUT)
            empty = f"No case differs from {'your last save' if self.since_save else 'the baseline'}."
            title = toned("since my last save · ", "accent") + title if self.since_save else title
        return Listing(table, rows, title, columns, empty, (hidden, folded))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "parting":
            return bool(self.shell.session and self.shown and self.shown.gate.baseline_cases is not None)
        return self.shell.session is not None if action == "since" else super().check_action(action, parameters)

    def action_since(self) -> None:
        if self._earlier is None:
            self.shell.notify("Save a change to the candidate first. Then b shows what that save did.")
            return
        self.since_save = not self.since_save
        self.cases.old, self._parting = "last save" if self.since_save else "baseline", {}
        self.relist(keep_place=False)

    def action_parting(self) -> None:
        self.shell.attempt(self._find_parting)

    async def _find_parting(self) -> None:
        view, session, said = self.cases.current, self.shell.session, self._parting
        assert session
        if self.since_save:
            raise InputError("The code of your last save is gone, so it cannot be asked. b goes back to the baseline.")
        if view is None or view.veiled or view.baseline is None:
            raise InputError("Put the cursor on a readable case that both systems have answered.")
        if self.shell.snapshot.stale:
            raise InputError("This result is stale, so the systems cannot be asked. Deal with the top row first.")
        if self.shell.snapshot.calls:
            words = min(MOST_WORDS, len(view.text.split()))
            question = f"This asks both systems again for each word, which makes {words} or more paid calls."
            if not await self.shell.ask(Confirm("Ask again?", question, "asks")):
                return
        said[view.id] = "Asking both systems again, with words left out…"
        self.cases.refresh_detail()
        try:
            found = await asyncio.wrap_future(session.submit(lambda pipeline: parting_words(pipeline, view)))
            quoted = ", ".join(f"“{word}”" for word in found)
            said[view.id] = f"The systems differ on: {quoted}" if found else "No few words explain the difference."
        except BaseException:
            del said[view.id]
            raise
        finally:
            self.cases.refresh_detail()

    def _parting_line(self, view: CaseView) -> list[Content]:
        return [toned(self._parting[view.id], "accent")] if view.id in self._parting else []
