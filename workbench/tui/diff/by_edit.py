"""The "by edit" view of Diff: each edit, with the cases that it broke and fixed."""

from typing import ClassVar

from msgspec import Struct
from textual.binding import Binding, BindingType
from textual.content import Content

from workbench.base.words import count, one_line
from workbench.reports.blame import UNEXPLAINED, cases_words, commit_words, edit_words
from workbench.result.blame import Blame, BlamedEdit
from workbench.result.case_table import CaseView
from workbench.result.result import Result
from workbench.tui.cases.case_page import CasePage
from workbench.tui.panes.base import AnalysisPane
from workbench.tui.text import TONES, progress_bar, toned, verdict_word
from workbench.tui.widgets.rows import Cell, Column, Row, Span

FOLDED_CASES, SHOWN_LINES = 3, 12


class EditRow(Struct, frozen=True):
    """A row with no `case` is a heading. Its `edits` are one edit, a group, or none for unexplained flips."""

    edits: tuple[int, ...]
    case: str | None = None
    broke: int = 0
    fixed: int = 0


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
    if blame.unexplained:
        groups.insert(sum(bool(heading.broke) for heading, _, _ in groups), (EditRow(()), blame.unexplained, []))
    entries = []
    for heading, broke, fixed in groups:
        cases = broke + fixed if heading.edits in opened else broke[:FOLDED_CASES]
        entries += [heading, *(EditRow(heading.edits, case) for case in cases)]
    return entries


def edit_details(edit: BlamedEdit) -> list[Content]:
    lines = [toned(f"− {line}", "bad") for line in edit.before.strip("\n").splitlines()[:SHOWN_LINES]]
    lines += [toned(f"+ {line}", "good") for line in edit.after.strip("\n").splitlines()[:SHOWN_LINES]]
    if len(lines) < 2 or edit.before.strip(" ,|") == edit.after.strip(" ,|"):
        lines = [toned(edit.summary, "strong")]  # The summary says the same, without the separators.
    if edit.commit:
        lines.append(toned("commit  ", "muted") + toned(commit_words(edit)))
    for did, ids, holdout in (("broke ", edit.broke, edit.holdout.broke), ("fixed ", edit.fixed, edit.holdout.fixed)):
        if ids or holdout:
            lines.append(toned(f"{did}  ", "muted") + toned(cases_words(ids, holdout)))
    if verdict := edit.verdict_if_undone:
        lines.append(toned("With this edit alone undone: ") + verdict_word(verdict))
    elif not edit.undoable:
        lines.append(toned("The candidate does not run without this edit.", "muted"))
    elif not (edit.flips.broke or edit.flips.fixed):
        lines.append(toned("Undoing this edit alone flips no case back.", "muted"))
    return lines


def group_details(edits: list[BlamedEdit]) -> list[Content]:
    if not edits:
        return [toned(f"These cases flipped, but not because of an edit: {UNEXPLAINED}.")]
    heading = toned("These cases flip back only when all of these edits are undone:")
    return [heading, *(toned(f"  {edit_words(edit)}", "strong") for edit in edits)]


class ByEditPane(AnalysisPane):
    DEFAULT_CLASSES = "side-by-side"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,B", "back", "by case", tooltip="Back to the list of cases"),
    ]

    def __init__(self) -> None:
        super().__init__(enter="cases")
        self.page: CasePage = CasePage()
        self._blame: Blame | None = None
        self._opened: set[tuple[int, ...]] = set()
        """The headings whose cases are all listed."""
        self._rows_of: dict[str, int] = {}

    def start_analysis(self, spend: bool) -> None:
        self.shell.blame.follow(always=True, spend=spend)

    def history_changed(self, result: Result) -> None:
        self.redraw()

    def blame_changed(self) -> None:
        self.draw_rows()

    def draw_rows(self) -> None:
        state = self.shell.blame
        blame, self.error = state.found, state.error
        edits = f" · {count(len(blame.edits), 'edit')} since {one_line(blame.since, 30)}" if blame else ""
        self.rows.border_title = toned("by edit", "accent") + toned(edits)
        self.rows.border_subtitle = progress_bar("trying edits", *state.progress[1:]) if state.progress else None
        if blame is None or blame is not self._blame:
            if blame is None or self._blame is None or blame.together != self._blame.together:
                self._opened = set()
            self._blame, self._rows_of = blame, self._case_rows(blame) if blame else {}
            self._list()

    def _case_rows(self, blame: Blame) -> dict[str, int]:
        named = [*blame.unexplained, *(id for group in blame.together for id in group.cases)]
        named += [id for edit in blame.edits for id in (*edit.broke, *edit.fixed)]
        ids = self.shell.case_table.meta["id"]
        rows = ids.is_in(named).arg_true()
        return dict(zip(ids[rows], rows, strict=True))

    def _list(self) -> None:
        blame = self._blame
        edits = blame.edits if blame else []
        columns = [
            Column("edit", 24, 3, priority=9),
            Column("where", max((len(_where(edit)) for edit in edits), default=5), priority=4),
            Column("broke", align="right", priority=8),
            Column("fixed", align="right", priority=7),
            Column("if undone", priority=5),
        ]
        if any(edit.commit for edit in edits):
            columns.append(Column("commit", 16, 2))
        empty = f"The candidate's files have no edit since {blame.since}." if blame else self.obstacle
        entries = entries_of(blame, self._opened) if blame else []
        self.rows.show_items(columns, entries, self._row, empty=empty or "Undoing each edit…")
        self.on_rows_highlighted()

    def _view(self, case: str) -> CaseView:
        return self.shell.case_table.views([self._rows_of[case]])[0]

    def _row(self, entry: EditRow) -> Row:
        assert self._blame
        if self.shown is not self.shell.result:
            return Span("")  # These entries belong to an older result, whose rows may have moved.
        if entry.case:
            view = self._view(entry.case)
            passes = bool(view.candidate and view.candidate.ok)
            wrong = view.candidate.wrong if view.candidate and not passes else ""
            words = " · ".join(filter(None, [one_line(view.id, 20), one_line(wrong, 40), one_line(view.text, 200)]))
            return Span(f"  {'✓' if passes else '✗'} {words}", "good" if passes else "bad")
        if not entry.edits:
            return Span("No edit explains these", "warn")
        edits = [self._blame.edits[at] for at in entry.edits]
        counts = [
            Cell(f"{entry.broke:,}", "bad" if entry.broke else "muted"),
            Cell(f"{entry.fixed:,}", "good" if entry.fixed else "muted"),
        ]
        if len(edits) > 1:
            summaries = " and ".join(one_line(edit.summary, 40) for edit in edits)
            return [Cell(summaries), Cell("together", "muted"), *counts, "", ""]
        [edit], verdict = edits, edits[0].verdict_if_undone
        return [
            Cell(one_line(edit.summary, 200), "plain" if entry.broke or entry.fixed else "muted"),
            Cell(_where(edit), "muted"),
            *counts,
            Cell(verdict.upper(), TONES[verdict]) if verdict else "",
            Cell(commit_words(edit), "muted"),
        ]

    @property
    def _entry(self) -> EditRow | None:
        return self.rows.item if self.shown is self.shell.result else None

    @property
    def current_case(self) -> CaseView | None:
        return self._view(entry.case) if (entry := self._entry) and entry.case else None

    @property
    def current_edits(self) -> list[int]:
        return list(entry.edits) if (entry := self._entry) else []

    def on_rows_highlighted(self) -> None:
        if view := self.current_case:
            self.page.show_case(self.shell.case_table, view)
        elif self._entry and self._blame:
            edits = [self._blame.edits[at] for at in self._entry.edits]
            if len(edits) == 1:
                self.page.describe(edits[0].place, edit_details(edits[0]))
            else:
                self.page.describe("", group_details(edits))
        else:
            self.page.describe("", "")
        self.refresh_bindings()

    def on_rows_selected(self) -> None:
        if view := self.current_case:
            self.page.open_in_full(self.shell.case_table, view)
        elif entry := self._entry:
            self._opened ^= {entry.edits}
            self._list()


def _where(edit: BlamedEdit) -> str:
    return one_line(edit.place.rpartition("/")[2], 24)
