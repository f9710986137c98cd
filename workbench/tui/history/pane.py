"""The Ledger pane: how the gate differs from the main branch's, then every entry, newest first."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from workbench.base.words import count, one_line
from workbench.ledger.entry import BaseEntry
from workbench.live.snapshot import Snapshot
from workbench.release.entries import figures
from workbench.reports import ledger
from workbench.reports.review import ordered, review_heading, standing
from workbench.result.result import Result
from workbench.result.review import Difference, Review
from workbench.tui.cases.listing import SIDE_BY_SIDE
from workbench.tui.history.actions import explain
from workbench.tui.history.detail import about_entry, about_review, tone
from workbench.tui.history.reviewer import Compared, Reviewer
from workbench.tui.panes.base import Pane
from workbench.tui.text import toned
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.rows import Cell, Column, Row, Rows, Span
from workbench.tui.widgets.tones import widest

MOST_COLUMNS = 100
QUIET_SECONDS = 0.5
"""The comparison with the main branch starts once saves have paused for this long."""
_EMPTY = """The ledger is the suite's record, to commit beside it. An ordinary run adds nothing to it.

d  records a release decision
x  explains a change to the gate, as a save from What-if does
v  notes a reading of a holdout case

`workbench gate --sealed` notes each use of a sealed set."""
_SAVED = "To read the ledger, decide or explain a change, open the suite in a checkout."


class LedgerPane(Pane):
    DEFAULT_CSS = """
    LedgerPane {
        #moves { display: none; }
        &.-wide { layout: horizontal; #entries { width: 3fr; } #entry { width: 2fr; } }
        &.-moves > #entries, &.-moves > #entry { display: none; }
        &.-moves > #moves { display: block; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "back", tooltip="Back to the entries"),
        Binding("x", "explain", "explain", tooltip="Record why the gate differs from the main branch's"),
        Binding("m", "moves", "moves", tooltip="Show how each line's value moved across the entries"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.table, self.detail = Rows(id="entries", classes="box"), Page(id="entry", classes="box")
        self.moves = Rows(cells=True, id="moves", classes="box")
        self.compared: Compared | None = None
        self._reviewer = Reviewer()
        self._entries: Sequence[BaseEntry] = ()
        self._differences: list[Difference] = []

    def compose(self) -> ComposeResult:
        yield from (self.table, self.detail, self.moves)

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width >= SIDE_BY_SIDE, "-wide")

    def on_show(self) -> None:
        # A commit or a fetch moves the merge-base, and sets off no run.
        if self.followed:
            self.follow(self.followed)

    def on_unmount(self) -> None:
        self.close_work()
        self._reviewer.close()

    def follow(self, result: Result) -> None:
        if (session := self.shell.session) and not self.shell.snapshot.stale:
            self.analyse(
                "review", partial(self._reviewer.compare, session, result), self._reviewed, delay=QUIET_SECONDS
            )

    @property
    def review(self) -> Review | None:
        if self.shell.session is None:
            return self.shell.result.review if self.shell.result else None
        return self.compared.found.review if self.compared and self.compared.found else None

    def badge(self, result: Result) -> Cell | None:
        unexplained = len(self.review.unexplained) if self.review else 0
        if unexplained:
            return Cell(f"✗{unexplained}", "bad")
        return Cell("!", "warn") if self.review and self.review.switched_to else None

    def _reviewed(self, compared: Compared) -> None:
        self.compared = compared
        self.shell.refresh_tabs()
        self.redraw()

    def show(self, result: Result, snapshot: Snapshot) -> None:
        self._entries = snapshot.run.ledger if snapshot.run else ()
        self._list()
        if self.has_class("-moves"):
            self._show_moves()

    def _list(self) -> None:
        self._differences = ordered(self.review) if self.review else []
        self.table.border_title = toned("changes and decisions")
        columns = [Column("", 11, priority=1), Column("", 13, priority=2), Column("", 20, flex=1, priority=2)]
        self.table.show(columns, self._first_entry + len(self._entries), lambda a, b: [*map(self._row, range(a, b))])
        self.refresh_bindings()

    @property
    def _first_entry(self) -> int:
        """Above it are the review's heading, its differences, and the entries' heading."""
        return len(self._differences) + 2

    def _entry_at(self, row: int) -> int:
        return len(self._entries) - 1 - (row - self._first_entry)

    @property
    def _heading(self) -> str:
        if self.review:
            return review_heading(self.review)
        if self.shell.session is None:
            return "This run was saved without --against."
        return self.compared.obstacle if self.compared else "Comparing with the main branch…"

    def _row(self, row: int) -> Row:
        if row == 0:
            return Span(one_line(self._heading), "strong" if self._differences else "muted")
        if row <= len(self._differences):
            sign, colour, _ = standing(found := self._differences[row - 1])
            state = "unexplained" if found.unexplained else "explained" if found.explained else "no need"
            return [
                Cell("this branch", "muted"),
                Cell(f"{sign} {state}", tone(colour)),
                one_line(found.edit.words, 300),
            ]
        if row < self._first_entry:
            words = f"Ledger: {count(len(self._entries), 'entry', 'entries')}"
            return Span(words, "strong") if self.shell.session else Span("A saved run does not hold the ledger.")
        entry = self._entries[self._entry_at(row)]
        title = Cell(entry.title, tone(ledger.tone_of(entry)))
        return [Cell(entry.at[:10], "muted"), title, one_line(entry.summary, 300)]

    def on_rows_highlighted(self, event: Rows.Highlighted) -> None:
        if event.rows is not self.table:
            return
        row = self.table.cursor
        if not self.review:
            row = max(row, self._first_entry - 1)
        if row == self._first_entry - 1 and not self._entries:
            self.detail.border_title = toned("ledger")
            self.detail.show(toned(_EMPTY if self.shell.session else _SAVED, "muted"))
        elif row >= self._first_entry - 1:
            at = self._entry_at(max(row, self._first_entry))
            self.detail.border_title = toned(f"#{at + 1} {self._entries[at].title}")
            self.detail.show(partial(about_entry, self._entries, at))
        elif self.review:
            found = next(iter(self._differences[max(0, row - 1) :]), None)
            self.detail.border_title = toned("against the main branch")
            self.detail.show(about_review(self.review, found))

    def _show_moves(self) -> None:
        assert self.shell.result
        judged = ledger.latest_judged(self._entries, MOST_COLUMNS)
        moved = list(ledger.moves([*(entry.lines for _, entry in judged), figures(self.shell.result.lines)]).items())
        titles = ["now", *(ledger.column_title(*numbered) for numbered in reversed(judged))]
        columns = [Column("line", widest((line for line, _ in moved), 40))]
        columns += [Column(title, max(9, len(title)), align="right") for title in titles]

        def fetch(start: int, stop: int) -> list[Row]:
            return [
                [line, *(Cell(ledger.value_text(cell), tone(cell.status if cell else None)) for cell in cells[::-1])]
                for line, cells in moved[start:stop]
            ]

        self.moves.border_title = toned("each line's value, newest first")
        self.moves.show(columns, len(moved), fetch)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "explain":
            return bool(self.compared and self.compared.found and self.compared.found.to_explain)
        return self.has_class("-moves") if action == "back" else True

    def action_explain(self) -> None:
        if self.compared:
            self.shell.attempt(partial(explain, self.shell, self.compared))

    def action_moves(self) -> None:
        if self.has_class("-moves"):
            self.action_back()
        else:
            self.add_class("-moves")
            self._show_moves()
            self.moves.focus()

    def action_back(self) -> None:
        self.remove_class("-moves")
        self.table.focus()
