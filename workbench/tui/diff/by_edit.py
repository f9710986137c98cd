"""The "by edit" view of Diff: each edit, with the cases that it broke and fixed."""

from collections.abc import Iterator
from functools import partial

from msgspec import Struct, structs
from textual.content import Content

from workbench.base.words import count, one_line
from workbench.reports.blame import UNEXPLAINED, cases_words, edit_words, pass_words
from workbench.reports.tables.edits import commit_words, edits_table
from workbench.reports.tables.table import Table
from workbench.result.blame import Blame, BlamedEdit, HoldoutCount
from workbench.result.case_table import CaseView
from workbench.result.result import Result
from workbench.tui.cases.case_page import CasePage
from workbench.tui.keys import Action, Key
from workbench.tui.text import labelled, toned, verdict_word
from workbench.tui.view import TableView, approval_of, note_progress
from workbench.tui.widgets.columns import Row, Span, sized_columns

FOLDED_CASES, SHOWN_LINES = 3, 12


class EditRow(Struct, frozen=True):
    """A row with no `case` is a heading. Its `edits` are one edit, a group, or none for unexplained flips."""

    edits: tuple[int, ...]
    case: str | None = None
    broke: int = 0
    fixed: int = 0
    makes_pass: bool = False
    """Whether this is the row for the edits that must all be undone for a pass."""
    varies: bool = False
    """Whether this is the heading of the cases that change by themselves."""


def entries_of(blame: Blame, opened: set[tuple[int, ...]]) -> list[EditRow]:
    """Edits that broke cases come first. A heading shows its first few broken cases, or all its cases once opened."""
    groups = [
        (EditRow((at,), None, edit.flips.broke, edit.flips.fixed), edit.broke, edit.fixed)
        for at, edit in enumerate(blame.edits)
    ]
    for group in blame.together:
        broke, fixed = (group.cases, []) if group.broke else ([], group.cases)
        groups.append((EditRow(tuple(group.edits), None, len(broke), len(fixed)), broke, fixed))
    groups.sort(key=lambda group: (not group[0].broke, not (group[0].broke or group[0].fixed)))
    if blame.varying:
        row = EditRow((), varies=True)
        groups.insert(sum(bool(heading.broke) for heading, _, _ in groups), (row, blame.varying, []))
    if blame.unexplained:
        groups.insert(sum(bool(heading.broke) for heading, _, _ in groups), (EditRow(()), blame.unexplained, []))
    if blame.undo_for_pass:
        row = EditRow(tuple(blame.undo_for_pass), makes_pass=True)
        groups.insert(sum(bool(heading.broke) for heading, _, _ in groups), (row, [], []))
    entries = []
    for heading, broke, fixed in groups:
        cases = broke + fixed if heading.edits in opened else broke[:FOLDED_CASES]
        entries += [heading, *(EditRow(heading.edits, case) for case in cases)]
    return entries


def edit_details(blame: Blame, at: int, width: int) -> list[Content]:
    edit = blame.edits[at]
    lines = [toned(edit.summary, "strong")]
    if edit.before not in edit.summary or edit.after not in edit.summary:
        lines += [toned(f"− {line}", "bad") for line in edit.before.splitlines()[:SHOWN_LINES]]
        lines += [toned(f"+ {line}", "good") for line in edit.after.splitlines()[:SHOWN_LINES]]
    facts = [("commit", commit_words(edit))] if edit.commit else []
    for did, ids, holdout in (("broke", edit.broke, edit.holdout.broke or 0), ("fixed", edit.fixed, 0)):
        if ids or holdout:
            facts.append((did, cases_words(ids, holdout, blame.examples)))
    lines += labelled(facts, width)
    if verdict := edit.verdict_if_undone:
        lines.append(toned("With this edit alone undone: ") + verdict_word(verdict))
    elif not edit.undoable:
        lines.append(toned("The candidate does not run without this edit.", "muted"))
    elif not (edit.flips.broke or edit.flips.fixed):
        lines.append(toned("Undoing this edit alone changes no readable case back.", "muted"))
    if at in blame.undo_for_pass:
        lines += pass_details(blame)
    return lines


def pass_details(blame: Blame) -> list[Content]:
    return [toned(pass_words(blame)), *(toned(f"  {edit_words(blame.edits[at])}") for at in blame.undo_for_pass)]


def group_details(edits: list[BlamedEdit]) -> list[Content]:
    if not edits:
        return [toned(f"These cases changed, but not because of an edit: {UNEXPLAINED}.")]
    heading = toned("These cases change back only when all of these edits are undone:")
    return [heading, *(toned(f"  {edit_words(edit)}", "strong") for edit in edits)]


class ByEditView(TableView):
    title = "By edit"
    about = "Each edit to the code, and what it broke or fixed"
    page: CasePage

    def __init__(self) -> None:
        super().__init__(page=CasePage())
        self._blame: Blame | None = None
        self._opened: set[tuple[int, ...]] = set()
        """The headings whose cases are all listed."""
        self._rows_of: dict[str, int] = {}

    def applies(self, result: Result) -> bool:
        return bool(self.shell.suite.session or (result.change and result.change.blame))

    def show(self, result: Result) -> None:
        self.shell.blame.follow(always=True)
        self.blame_changed()

    def history_changed(self, result: Result) -> None:
        self.redraw()

    def is_loading(self) -> bool:
        return not self.rows.count and self.shell.blame.analysis.running

    def blame_changed(self) -> None:
        blame = self.shell.blame.found
        self.rows.set_heading(f"{count(len(blame.edits), 'edit')} since {one_line(blame.since, 30)}" if blame else "")
        note_progress(self.rows, self.shell.blame.analysis, "trying edits")
        if blame is None or blame is not self._blame:
            if blame is None or self._blame is None or blame.together != self._blame.together:
                self._opened = set()
            self._blame, self._rows_of = blame, self._case_rows(blame) if blame else {}
            self._list()

    def _case_rows(self, blame: Blame) -> dict[str, int]:
        named = [*blame.unexplained, *blame.varying, *(id for group in blame.together for id in group.cases)]
        named += [id for edit in blame.edits for id in (*edit.broke, *edit.fixed)]
        ids = self.shell.latest.case_table.meta["id"]
        rows = ids.is_in(named).arg_true()
        return dict(zip(ids[rows], rows, strict=True))

    def _list(self) -> None:
        blame = self._blame
        if blame is None:
            self.rows.clear(self.shell.blame.analysis.obstacle or "Undoing each edit, to see what it does…")
        else:
            entries = entries_of(blame, self._opened)
            headings = [
                _as_one(blame, entry) for entry in entries if entry.edits and not (entry.case or entry.makes_pass)
            ]
            sized = sized_columns(edits_table(headings), headings, whole=True)
            columns, table = [column for column, _ in sized], [column for _, column in sized]
            empty = f"The candidate's files have no edit since {blame.since}."
            self.rows.show_items(columns, entries, partial(self._row, table), empty=empty)
        self.on_rows_highlighted()

    def _view(self, case: str) -> CaseView:
        return self.shell.latest.case_table.views([self._rows_of[case]])[0]

    def _row(self, table: Table[BlamedEdit], entry: EditRow) -> Row:
        if self._blame is None or self.shown is not self.shell.latest.result:
            return Span("")  # These entries belong to an older result, whose rows may have moved.
        if entry.case:
            view = self._view(entry.case)
            passes = bool(view.candidate and view.candidate.ok)
            return Span(f"  {'✓' if passes else '✗'} {one_line(view.text, 400)}", "good" if passes else "bad")
        if entry.makes_pass:
            return Span(f"Undo {len(entry.edits):,} edits together, and the gate passes", "strong")
        if entry.varies:
            return Span("These change by themselves: the system varies", "warn")
        if not entry.edits:
            return Span("No edit explains these", "warn")
        edit = _as_one(self._blame, entry)
        return [column.cell(edit) for column in table]

    @property
    def _entry(self) -> EditRow | None:
        return self.rows.item if self.shown is self.shell.latest.result else None

    @property
    def current_case(self) -> CaseView | None:
        return self._view(entry.case) if (entry := self._entry) and entry.case else None

    @property
    def current_edits(self) -> list[int]:
        return list(entry.edits) if (entry := self._entry) else []

    def on_rows_highlighted(self) -> None:
        if view := self.current_case:
            self.page.show_case(self.shell.latest.case_table, view)
        elif self._entry and self._blame:
            edits = [self._blame.edits[at] for at in self._entry.edits]
            if self._entry.makes_pass:
                self.page.describe("", pass_details(self._blame))
            elif self._entry.varies:
                self.page.describe("", [toned("These cases changed with no edit undone, so no edit is blamed.")])
            elif len(edits) == 1:
                self.page.describe(edits[0].place, partial(edit_details, self._blame, self._entry.edits[0]))
            else:
                self.page.describe("", group_details(edits))
        self.page.display = self._entry is not None

    def actions(self) -> Iterator[Action]:
        yield from approval_of(self.shell.blame.analysis)
        if case := self.current_case:
            yield Action(
                "Read all of this case", partial(self.page.open_in_full, self.shell.latest.case_table, case), Key.OPEN
            )
        elif self._entry and self._entry.makes_pass:
            return
        elif entry := self._entry:
            yield Action("List all of its cases, or fold them", partial(self._unfold, entry), Key.OPEN, "cases")
        elif self.shell.blame.analysis.running:
            yield Action("Undo the first edit", lambda: None, Key.UNDO_EDIT, waits=True)

    def _unfold(self, entry: EditRow) -> None:
        self._opened ^= {entry.edits}
        self._list()


def _as_one(blame: Blame, heading: EditRow) -> BlamedEdit:
    """A heading's edit. Several that act only together are shown as one."""
    edits = [blame.edits[at] for at in heading.edits]
    if len(edits) == 1:
        return edits[0]
    summary = " and ".join(one_line(edit.summary, 40) for edit in edits) + ", together"
    cases = next(group.cases for group in blame.together if tuple(group.edits) == heading.edits)
    broke, fixed = (cases, []) if heading.broke else ([], cases)
    return structs.replace(
        edits[0], summary=summary, broke=broke, fixed=fixed, holdout=HoldoutCount(), verdict_if_undone=None
    )
