"""The "by edit" view of Diff: each edit, with the cases that it broke and fixed."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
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

FOLDED_CASES = 3
SHOWN_LINES = 12


class Cause(Enum):
    """Why the cases under a heading flipped."""

    EDITS = auto()
    """One edit, or several that act only together."""
    NEEDED_FOR_PASS = auto()
    """The edits that must all be undone for a pass. This heading has no cases."""
    UNEXPLAINED = auto()
    VARYING = auto()


class Heading(Struct, frozen=True):
    cause: Cause
    edits: tuple[int, ...] = ()
    """Indexes of the blame's edits."""
    broke: Sequence[str] = ()
    fixed: Sequence[str] = ()


class EditRow(Struct, frozen=True):
    """A heading itself, or one `case` under it."""

    heading: Heading
    case: str | None = None


def _headings(blame: Blame) -> list[Heading]:
    """Edits that broke cases come first, and those that changed none come last."""
    breaking = []
    fixing = []
    idle = []
    for index, edit in enumerate(blame.edits):
        heading = Heading(Cause.EDITS, (index,), edit.broke, edit.fixed)
        if edit.flips.broke:
            breaking.append(heading)
        elif edit.flips.fixed:
            fixing.append(heading)
        else:
            idle.append(heading)
    for group in blame.together:
        if group.broke:
            breaking.append(Heading(Cause.EDITS, tuple(group.edits), broke=group.cases))
        else:
            fixing.append(Heading(Cause.EDITS, tuple(group.edits), fixed=group.cases))

    others = []
    if blame.undo_for_pass:
        others.append(Heading(Cause.NEEDED_FOR_PASS, tuple(blame.undo_for_pass)))
    if blame.unexplained:
        others.append(Heading(Cause.UNEXPLAINED, broke=blame.unexplained))
    if blame.varying:
        others.append(Heading(Cause.VARYING, broke=blame.varying))
    return [*breaking, *others, *fixing, *idle]


def entries_of(blame: Blame, opened: set[tuple[int, ...]]) -> list[EditRow]:
    """A heading shows its first few broken cases, or all its cases once opened."""
    entries = []
    for heading in _headings(blame):
        if heading.edits in opened:
            cases = [*heading.broke, *heading.fixed]
        else:
            cases = list(heading.broke[:FOLDED_CASES])
        entries.append(EditRow(heading))
        entries += [EditRow(heading, case) for case in cases]
    return entries


def edit_details(blame: Blame, at: int, width: int) -> list[Content]:
    edit = blame.edits[at]
    lines = [toned(edit.summary, "strong")]
    if edit.before not in edit.summary or edit.after not in edit.summary:
        lines += [toned(f"− {line}", "bad") for line in edit.before.splitlines()[:SHOWN_LINES]]
        lines += [toned(f"+ {line}", "good") for line in edit.after.splitlines()[:SHOWN_LINES]]
    facts = [("commit", commit_words(edit))] if edit.commit else []
    if edit.broke or edit.holdout.broke:
        facts.append(("broke", cases_words(edit.broke, edit.holdout.broke or 0, blame.examples)))
    if edit.fixed:
        facts.append(("fixed", cases_words(edit.fixed, 0, blame.examples)))
    lines += labelled(facts, width)
    verdict = edit.verdict_if_undone
    if verdict:
        lines.append(toned("With this edit alone undone: ") + verdict_word(verdict))
    elif not edit.undoable:
        lines.append(toned("The candidate does not run without this edit.", "muted"))
    elif not (edit.flips.broke or edit.flips.fixed):
        lines.append(toned("Undoing this edit alone changes no readable case back.", "muted"))
    if at in blame.undo_for_pass:
        lines += pass_details(blame)
    return lines


def pass_details(blame: Blame) -> list[Content]:
    edits = [toned(f"  {edit_words(blame.edits[index])}") for index in blame.undo_for_pass]
    return [toned(pass_words(blame)), *edits]


def group_details(edits: list[BlamedEdit]) -> list[Content]:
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
        heading = f"{count(len(blame.edits), 'edit')} since {one_line(blame.since, 30)}" if blame else ""
        self.rows.set_heading(heading)
        note_progress(self.rows, self.shell.blame.analysis, "trying edits")
        if blame is not None and blame is self._blame:
            return
        has_same_groups = blame and self._blame and blame.together == self._blame.together
        if not has_same_groups:
            self._opened = set()
        self._blame = blame
        self._rows_of = self._case_rows(blame) if blame else {}
        self._list()

    def _case_rows(self, blame: Blame) -> dict[str, int]:
        named: list[str] = []
        for heading in _headings(blame):
            named += [*heading.broke, *heading.fixed]
        ids = self.shell.latest.case_table.meta["id"]
        rows = ids.is_in(named).arg_true()
        return dict(zip(ids[rows], rows, strict=True))

    def _list(self) -> None:
        blame = self._blame
        if blame is None:
            self.rows.clear(self.shell.blame.analysis.obstacle or "Undoing each edit, to see what it does…")
        else:
            edits = [_as_one(blame, heading) for heading in _headings(blame) if heading.cause is Cause.EDITS]
            sized = sized_columns(edits_table(edits), edits, whole=True)
            columns = [column for column, _ in sized]
            table = [column for _, column in sized]
            empty = f"The candidate's files have no edit since {blame.since}."
            entries = entries_of(blame, self._opened)
            self.rows.show_items(columns, entries, partial(self._row, table), empty=empty)
        self.on_rows_highlighted()

    def _view(self, case: str) -> CaseView:
        return self.shell.latest.case_table.views([self._rows_of[case]])[0]

    def _row(self, table: Table[BlamedEdit], entry: EditRow) -> Row:
        if self._blame is None or self.shown is not self.shell.latest.result:
            return Span("")  # These entries belong to an older result, whose rows may have moved.
        if entry.case:
            return _case_row(self._view(entry.case))
        heading = entry.heading
        if heading.cause is Cause.NEEDED_FOR_PASS:
            return Span(f"Undo {len(heading.edits):,} edits together, and the gate passes", "strong")
        if heading.cause is Cause.VARYING:
            return Span("These change by themselves: the system varies", "warn")
        if heading.cause is Cause.UNEXPLAINED:
            return Span("No edit explains these", "warn")
        edit = _as_one(self._blame, heading)
        return [column.cell(edit) for column in table]

    @property
    def _entry(self) -> EditRow | None:
        return self.rows.item if self.shown is self.shell.latest.result else None

    @property
    def current_case(self) -> CaseView | None:
        entry = self._entry
        return self._view(entry.case) if entry and entry.case else None

    @property
    def current_edits(self) -> list[int]:
        entry = self._entry
        return list(entry.heading.edits) if entry else []

    def on_rows_highlighted(self) -> None:
        case = self.current_case
        if case:
            self.page.show_case(self.shell.latest.case_table, case)
        elif self._entry and self._blame:
            self._describe(self._blame, self._entry.heading)
        self.page.display = self._entry is not None

    def _describe(self, blame: Blame, heading: Heading) -> None:
        edits = [blame.edits[index] for index in heading.edits]
        if heading.cause is Cause.NEEDED_FOR_PASS:
            self.page.describe("", pass_details(blame))
        elif heading.cause is Cause.VARYING:
            self.page.describe("", "These cases changed with no edit undone, so no edit is blamed.")
        elif heading.cause is Cause.UNEXPLAINED:
            self.page.describe("", f"These cases changed, but not because of an edit: {UNEXPLAINED}.")
        elif len(edits) == 1:
            self.page.describe(edits[0].place, partial(edit_details, blame, heading.edits[0]))
        else:
            self.page.describe("", group_details(edits))

    def actions(self) -> Iterator[Action]:
        yield from approval_of(self.shell.blame.analysis)
        case = self.current_case
        entry = self._entry
        if case:
            read = partial(self.page.open_in_full, self.shell.latest.case_table, case)
            yield Action("Read all of this case", read, Key.OPEN)
        elif entry is None:
            if self.shell.blame.analysis.running:
                yield Action("Undo the first edit", lambda: None, Key.UNDO_EDIT, waits=True)
        elif entry.heading.cause is not Cause.NEEDED_FOR_PASS:
            unfold = partial(self._unfold, entry.heading)
            yield Action("List all of its cases, or fold them", unfold, Key.OPEN, "cases")

    def _unfold(self, heading: Heading) -> None:
        self._opened ^= {heading.edits}
        self._list()


def _case_row(view: CaseView) -> Span:
    text = one_line(view.text, 400)
    if view.candidate and view.candidate.ok:
        return Span(f"  ✓ {text}", "good")
    return Span(f"  ✗ {text}", "bad")


def _as_one(blame: Blame, heading: Heading) -> BlamedEdit:
    """A heading's edit. Several that act only together are shown as one."""
    edits = [blame.edits[index] for index in heading.edits]
    if len(edits) == 1:
        return edits[0]
    summary = " and ".join(one_line(edit.summary, 40) for edit in edits) + ", together"
    return structs.replace(
        edits[0],
        summary=summary,
        broke=heading.broke,
        fixed=heading.fixed,
        holdout=HoldoutCount(),
        verdict_if_undone=None,
    )
