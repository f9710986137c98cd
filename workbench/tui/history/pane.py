"""The History pane: saves, the branch's commits and the ledger's entries, newest first, beside a plot."""

from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container

from workbench.analysis.history.record import restoring
from workbench.analysis.history.store import History
from workbench.analysis.history.timeline import Step
from workbench.base.errors import reportable
from workbench.base.words import one_line
from workbench.ledger.entry import BaseEntry
from workbench.result.result import Result
from workbench.result.review import Difference, Review
from workbench.run.steps import CurrentRun
from workbench.systems.source import Job, NeedsApproval
from workbench.tui.cases.flip_list import FlipsBetween
from workbench.tui.history import points
from workbench.tui.history.actions import explain
from workbench.tui.history.analyses import MainComparison, Reviewer, run_commits, veiled_ledger
from workbench.tui.history.detail import LineHistory, about_entry, about_review
from workbench.tui.history.items import HistoryRows, NumberedEntry
from workbench.tui.history.trend import Trend
from workbench.tui.panes.base import Pane
from workbench.tui.rewrites import change_source
from workbench.tui.text import progress_bar, toned
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.rows import Cell, Rows

QUIET_SECONDS = 0.5
"""Work on the main branch and the commits starts once saves have paused for this long."""
_SAVED = "To read the history, decide or explain a change, open the suite in a checkout."
_PAID = "commits cost calls: use `workbench compare`"


class HistoryPane(Pane):
    DEFAULT_CSS = """
    HistoryPane {
        #side { layout: horizontal; #entry { width: 3fr; } Trend { width: 2fr; } }
        #moves { display: none; }
        &.-wide {
            layout: horizontal;
            #entries { width: 5fr; }
            #side { width: 4fr; layout: vertical; #entry { height: 2fr; } #entry, Trend { width: 1fr; } }
        }
        &.-moves > #entries, &.-moves > #side { display: none; }
        &.-moves > #moves { display: block; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "back", tooltip="Back to the list"),
        Binding("x", "explain", "explain", tooltip="Record why the gate differs from the main branch's"),
        Binding("b", "compare", "vs now", tooltip="Compare this version with now, or with the one before it"),
        Binding("p", "pin", "pin", tooltip="Compare with this version in every pane, or stop"),
        Binding("R", "restore", "restore", tooltip="Restore this version. The current one stays in the history"),
        Binding("m", "moves", "lines", tooltip="Show how each line's value moved across the ledger's entries"),
        Binding("space", "fold", "List the saves that changed no answer, or fold them again", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.table, self.detail = Rows(id="entries", classes="box", enter="flips"), Page(id="entry", classes="box")
        self.trend, self.moves = Trend(classes="box"), LineHistory(cells=True, id="moves", classes="box")
        self.compared: MainComparison | None = None
        self._reviewer = self.resources.enter_context(Reviewer())
        self._items: HistoryRows | None = None
        self._entries: list[BaseEntry] = []
        self._unfolded = self._against_now = False

    def compose(self) -> ComposeResult:
        yield from (self.table, Container(self.detail, self.trend, id="side"), self.moves)

    def on_show(self) -> None:
        # A commit or a fetch starts no run, so look again whenever the pane is opened.
        if self.followed:
            self.follow(self.followed)

    def follow(self, result: Result) -> None:
        shell, session = self.shell, self.shell.session
        self.analyse("ledger", veiled_ledger, self._take_ledger, until_save=False)
        if session is None or shell.snapshot.stale:
            return

        def commits(run: CurrentRun, job: Job) -> None:
            run_commits(session, run, job, partial(shell.background.send, job, shell.history.reload))

        self.analyse("review", partial(self._reviewer.compare, session), self._reviewed, delay=QUIET_SECONDS)
        if self.display and result.provenance.commit:
            self.analyse(
                "commits",
                commits,
                lambda _: self._note(""),
                failed=lambda error: self._note(_PAID if isinstance(error, NeedsApproval) else str(reportable(error))),
                progress=lambda *progress: setattr(self.table, "border_subtitle", progress_bar(*progress)),
            )

    def _take_ledger(self, entries: list[BaseEntry]) -> None:
        if entries != self._entries:
            self._entries = entries
            self.redraw()

    def _note(self, words: str) -> None:
        self.table.border_subtitle = toned(one_line(words, 200), "warn") if words else None

    @property
    def review(self) -> Review | None:
        if self.shell.session is None:
            return self.shell.result.review if self.shell.result else None
        return self.compared.found.review if self.compared and self.compared.found else None

    def badge(self, result: Result) -> Cell | None:
        if self.review and self.review.unexplained:
            return Cell(f"✗{len(self.review.unexplained)}", "bad")
        return Cell("!", "warn") if self.review and self.review.switched_to else None

    def _reviewed(self, compared: MainComparison) -> None:
        self.compared = compared
        self.shell.refresh_tabs()
        self.redraw()

    def history_changed(self, result: Result) -> None:
        self.redraw()

    def show(self, result: Result) -> None:
        history, was = self.shell.history, self.table.item if self.table.cursor else None
        obstacle = self.compared.obstacle if self.compared else "Comparing with the main branch…"
        if self.shell.session is None:
            obstacle = "This run was saved without --against."
        self._items = items = HistoryRows(result, history, self._entries, self.review or obstacle, self._unfolded)
        title = toned(one_line(history.problem, 200), "warn") if history.problem else toned(items.title)
        self.table.border_title = title if self.shell.session else None
        self.table.show_items(items.columns, items.items, items.row, cursor=items.place_of(was))
        self.trend.plot(*items.trend())
        self.trend.border_title = toned("share of cases that pass")
        self.trend.border_subtitle = toned("● commit  ◆ ledger")
        if self.has_class("-moves"):
            self.moves.fill(result, self._entries)

    @property
    def _step(self) -> Step | None:
        return self.table.item if isinstance(self.table.item, Step) and not self.has_class("-moves") else None

    def on_rows_highlighted(self, event: Rows.Highlighted) -> None:
        item = self.table.item
        if event.rows is not self.table or self._items is None:
            return
        self.cancel("detail")
        self.refresh_bindings()
        self.trend.move(self._items.plot_place(item))
        if isinstance(item, Step):
            old, new = (item, None) if self._against_now else (item.before, item)
            title = f"{old.point.title} → {new.point.title if new else 'now'}" if old else item.point.title
            show = partial(self.detail.describe, title)
            self.analyse("detail", partial(points.describe_step, old, new), show, until_save=False)
        elif isinstance(item, NumberedEntry):
            self.detail.describe(f"#{item.at + 1} {item.entry.title}", partial(about_entry, item.entry))
        elif self.review:
            first = next((each for each in self._items.items if isinstance(each, Difference)), None)
            found = item if isinstance(item, Difference) else first
            self.detail.describe("against the main branch", about_review(self.review, found))
        else:
            self.detail.describe("", toned(str(item) if self.shell.session else _SAVED, "muted"))

    def on_rows_selected(self) -> None:
        if (step := self._step) is None:
            return
        old, new = (step, None) if self._against_now else (step.before, step.point)
        if old and old.point.verdict and step.point.verdict:
            self.shell.show_in_place(FlipsBetween(old.point, new))
        else:
            self.shell.notify("Listing changed cases needs two versions that have run.")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        step = self._step
        return {
            "back": self.has_class("-moves"),
            "explain": bool(self.compared and self.compared.found and self.compared.found.to_explain),
            "compare": step is not None,
            "pin": bool(step and step.point.verdict),
            "restore": bool(step and step.point.files),
            "moves": bool(self._entries),
        }.get(action, True)

    def action_compare(self) -> None:
        self._against_now = not self._against_now
        self.redraw()

    def action_fold(self) -> None:
        self._unfolded = not self._unfolded
        self.redraw()

    def action_pin(self) -> None:
        if step := self._step:
            self.shell.history.pin(None if self.shell.history.pinned == step.point else step.point)

    def action_restore(self) -> None:
        if (step := self._step) and (result := self.shell.result):
            self.shell.attempt(
                lambda: change_source(
                    self.shell, restoring(History(result.suite), step.point), f"Restore {step.point.title}"
                )
            )

    def action_explain(self) -> None:
        if self.compared:
            self.shell.attempt(partial(explain, self.shell, self.compared))

    def action_moves(self) -> None:
        self.toggle_class("-moves")
        self.redraw()
        (self.moves if self.has_class("-moves") else self.table).focus()

    async def action_back(self) -> None:
        self.action_moves()
