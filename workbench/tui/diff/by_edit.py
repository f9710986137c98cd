"""The "by edit" view of Diff: each edit, with the cases that it broke and fixed."""

from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from workbench.base.words import count, one_line
from workbench.reports.blame import commit_words
from workbench.result.blame import Blame, BlamedEdit
from workbench.result.case_table import CaseView
from workbench.result.result import Result
from workbench.tui.cases import detail
from workbench.tui.dialogs import TextDialog
from workbench.tui.diff.edit_entries import EditRow, edit_details, entries_of, group_details
from workbench.tui.panes.base import ListPane
from workbench.tui.text import TONES, progress_bar, toned
from workbench.tui.widgets.rows import Cell, Column, Row, Span


class ByEditPane(ListPane):
    DEFAULT_CSS = """
    ByEditPane {
        & > Rows { width: 1fr; height: 3fr; }
        & > Page { width: 1fr; height: 2fr; }
        &.-wide { layout: horizontal; }
        &.-wide > Rows { width: 5fr; height: 1fr; }
        &.-wide > Page { width: 3fr; height: 1fr; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,B", "back", "by case", tooltip="Back to the list of cases"),
        Binding("R", "spend", "run blame", tooltip="Let a paid or slow system be asked, to blame its edits"),
    ]

    def __init__(self) -> None:
        super().__init__(enter="cases")
        self._blame: Blame | None = None
        self._entries: list[EditRow] = []
        self._opened: set[tuple[int, ...]] = set()
        self._rows_of: dict[str, int] = {}

    def show(self, result: Result) -> None:
        self.shell.blame.follow(always=True)
        self.blame_changed()

    def history_changed(self, result: Result) -> None:
        self.redraw()

    def blame_changed(self) -> None:
        state = self.shell.blame
        blame = state.found
        title = toned("by edit", "accent")
        if blame:
            title += toned(f" · {count(len(blame.edits), 'edit')} since {one_line(blame.since, 30)}")
        self.rows.border_title = title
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
        self._entries = entries_of(blame, self._opened) if blame else []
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
        self.rows.show_items(columns, self._entries, self._row, empty=self._why_empty())
        self.on_rows_highlighted()

    def _why_empty(self) -> str:
        state = self.shell.blame
        if self._blame:
            return f"The candidate's files have no edit since {self._blame.since}."
        if cost := state.cost:
            return f"The {cost.cause}, so blame waits: R makes at least {count(cost.calls, 'call')}."
        if self.shell.snapshot.stale:
            return "This result is stale, so its edits cannot be tried. See the message at the top."
        return state.problem or "Undoing each edit…"

    def _view(self, case: str) -> CaseView:
        return self.shell.case_table.views([self._rows_of[case]])[0]

    def _row(self, entry: EditRow) -> Row:
        assert self._blame
        if self.shown is not self.shell.result:
            return Span("")  # A new result has come, whose cases these entries do not fit.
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
        current = self._entries and self.shown is self.shell.result
        return self._entries[self.rows.cursor] if current else None

    @property
    def current_case(self) -> CaseView | None:
        return self._view(entry.case) if (entry := self._entry) and entry.case else None

    @property
    def current_edits(self) -> list[int]:
        return list(entry.edits) if (entry := self._entry) else []

    def _case_details(self, view: CaseView, most: int | None, width: int) -> list[Content]:
        return detail.case_details(self.shell.case_table, view, width, self.shell.blame.lines(view), most)

    def on_rows_highlighted(self) -> None:
        entry, blame = self._entry, self._blame
        if view := self.current_case:
            self.page.border_title = detail.case_title(view)
            self.page.show(partial(self._case_details, view, detail.GLANCE))
        elif entry and blame:
            edits = [blame.edits[at] for at in entry.edits]
            self.page.border_title = toned(edits[0].place) if len(edits) == 1 else None
            lines = edit_details(edits[0]) if len(edits) == 1 else group_details(edits)
            self.page.show(Content("\n").join(lines))
        else:
            self.page.border_title = None
            self.page.show("")
        self.refresh_bindings()

    def on_rows_selected(self) -> None:
        if view := self.current_case:
            self.shell.show_dialog(TextDialog(detail.case_title(view).plain, partial(self._case_details, view, None)))
        elif entry := self._entry:
            self._opened ^= {entry.edits}
            self._list()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.shell.blame.cost is not None if action == "spend" else True

    def action_spend(self) -> None:
        self.shell.blame.follow(always=True, spend=True)
        self.blame_changed()


def _where(edit: BlamedEdit) -> str:
    return one_line(edit.place.rpartition("/")[2], 24)
