"""The first view of Diff: the cases that changed. Veiled ones are folded into a row of counts."""

from collections.abc import Iterator
from functools import partial

from workbench.analysis.disagreement import MOST_WORDS, disagreement_words
from workbench.analysis.history.outcomes import PastTable
from workbench.analysis.history.store import Point
from workbench.base.errors import InputError
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.result import Result
from workbench.tui.analysis import STALE
from workbench.tui.cases.case_rows import Listing
from workbench.tui.cases.flip_list import flips_listing
from workbench.tui.cases.list_view import CaseListView
from workbench.tui.dialogs import Confirm
from workbench.tui.keys import Action


class ByCaseView(CaseListView):
    """With nothing to compare with, it lists the cases that fail."""

    title = "By case"
    about = "The cases that broke, were fixed or changed"

    def show(self, result: Result) -> None:
        self.page.notes = {}
        super().show(result)

    def points(self, result: Result) -> tuple[Point | None, Point | None]:
        return self.shell.history.compared_point(result), None

    def listing(self, table: CaseTable) -> Listing:
        found = self.matching(table)
        if isinstance(table, PastTable):
            since = "my last save" if self.shell.history.since_save else table.side_names[0]
            return flips_listing(table, found, f"since {since}")
        if table.old is not None:
            return flips_listing(table, found)

        failing = found & table.failing
        veiled = (failing & table.meta["veiled"]).arg_true()
        word = "disagreements" if table.result.suite.spec.candidate.is_judge else "failing"
        return Listing(
            table,
            table.readable_first(failing & ~table.meta["veiled"]),
            f"{failing.sum():,} {word}",
            empty="No case fails. The suite has no baseline to compare cases with.",
            veiled=veiled,
            veiled_summary=f"{len(veiled):,} {word}",
        )

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        if self.shell.suite.session is None:
            return
        other = "the baseline again" if self.shell.history.since_save else "my last save"
        yield Action(f"Compare with {other}", self._switch_comparison)
        case = self.current_case
        listing = self.rows.listing
        if case and listing and case.baseline and not case.veiled and not isinstance(listing.table, PastTable):
            yield Action("Find the words that make the systems differ", partial(self._find_disagreement, case))

    def _switch_comparison(self) -> None:
        history = self.shell.history
        if not history.since_save and not (self.shown and history.last_save(self.shown)):
            raise InputError("Save a change to the candidate first. Then this shows what that save did.")
        history.since_save = not history.since_save
        self.shell.blame.follow()
        self.page.notes = {}
        self.relist(keep_place=False)

    async def _find_disagreement(self, case: CaseView) -> None:
        if self.shell.latest.snapshot.stale:
            raise InputError(STALE)
        if self.shell.latest.snapshot.calls:
            words = min(MOST_WORDS, len(case.text.split()))
            question = f"This asks both systems again for each word, which makes {words} or more paid calls."
            if not await self.shell.ask(Confirm("Ask again?", question, "asks")):
                return

        notes = self.page.notes
        notes[case.id] = "Asking both systems again, with words left out…"
        self.page.rewrap()
        find_words = partial(disagreement_words, case=case)
        try:
            found = await self.shell.latest.study(lambda study: study.between_runs(find_words))
        finally:
            del notes[case.id]
            self.page.rewrap()
        if found:
            notes[case.id] = "The systems differ on: " + ", ".join(f"“{word}”" for word in found)
        else:
            notes[case.id] = "No small set of words explains the difference."
        self.page.rewrap()
