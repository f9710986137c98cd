"""The History pane: saves, the branch's commits and the ledger's entries, newest first, above a plot."""

from collections.abc import Iterator
from functools import partial

from textual.app import ComposeResult

from workbench.analysis.history.record import restoring
from workbench.analysis.history.store import History, Point
from workbench.analysis.history.timeline import Step
from workbench.base.words import one_line
from workbench.ledger.entry import BaseEntry
from workbench.result.result import Result
from workbench.result.review import Difference, Review
from workbench.tui.analysis import Analysis
from workbench.tui.cases.flip_list import FlipsBetween
from workbench.tui.history import points
from workbench.tui.history.actions import decide, explain
from workbench.tui.history.analyses import MainComparison, StepChanges, compare_with_main, run_commits, step_changes
from workbench.tui.history.detail import LineHistory, about_entry, about_review
from workbench.tui.history.items import HistoryRows, NumberedEntry
from workbench.tui.history.trend import Trend
from workbench.tui.keys import Action, Key, refusal
from workbench.tui.rewrites import change_source
from workbench.tui.text import toned
from workbench.tui.view import TableView, View, note_progress
from workbench.tui.widgets.rows import Cell

QUIET_SECONDS = 0.5
"""Work on the main branch starts once saves have paused for this long."""
_SAVED = "To read the history, decide or explain a change, open the suite in a checkout."


def history_views() -> list[View]:
    timeline = TimelineView()
    return [timeline, RecordedValuesView(timeline)]


class TimelineView(TableView):
    title = "Timeline"
    about = "Your saves, the branch's commits and the ledger, newest first"

    def __init__(self) -> None:
        super().__init__()
        self.trend = Trend()
        self.entries: list[BaseEntry] = []
        self._ledger: Analysis[list[BaseEntry]] = self.analysis(self._take_ledger, asks_systems=False)
        self._main: Analysis[MainComparison] = self.analysis(self.redraw, delay=QUIET_SECONDS)
        self._commits: Analysis[int] = self.analysis(self._commits_changed)
        self._changes: Analysis[StepChanges] = self.analysis(self._describe, asks_systems=False)
        self._items: HistoryRows | None = None
        self._commits_read: int | None = None
        self._unfolded = self._against_now = False

    def compose(self) -> ComposeResult:
        yield from (self.rows, self.page, self.trend)

    def on_show(self) -> None:
        # A commit or a fetch starts no run, so look again whenever the pane is opened.
        if self.shell.latest.result:
            self.follow(self.shell.latest.result)

    def follow(self, result: Result) -> None:
        self._ledger.ask(lambda study: list[BaseEntry](study.run.ledger))
        self._main.ask(compare_with_main, again=True)
        if self.display and result.provenance.commit:
            self._commits_read = None
            self._commits.ask(run_commits, again=True)

    def _take_ledger(self) -> None:
        if self._ledger.value is not None and self._ledger.value != self.entries:
            self.entries = self._ledger.value
            self.redraw()

    def _commits_changed(self) -> None:
        note_progress(self.rows, self._commits, "running the commits", one_line(self._commits.obstacle, 200))
        if self._commits.value != self._commits_read:
            self._commits_read = self._commits.value
            self.shell.history.reload()

    @property
    def compared(self) -> MainComparison | None:
        """It stays after a save, until the next comparison replaces it."""
        return self._main.last[1] if self._main.last else None

    @property
    def review(self) -> Review | None:
        if self.shell.suite.session is None:
            result = self.shell.latest.result
            return result.review if result else None
        return self.compared.review if self.compared else None

    def badge(self, result: Result) -> Cell | None:
        if self.review and self.review.unexplained:
            return Cell(f"✗{len(self.review.unexplained)}", "bad")
        return Cell("!", "warn") if self.review and self.review.switched_to else None

    def history_changed(self, result: Result) -> None:
        self.redraw()

    def show(self, result: Result) -> None:
        history = self.shell.history
        was = self.rows.item if self.rows.cursor else None
        items = HistoryRows(result, history, self.entries, self.review or self._why_no_review(), self._unfolded)
        self._items = items
        if history.problem:
            self.rows.set_heading(toned(one_line(history.problem, 200), "warn"))
        else:
            self.rows.set_heading(items.title)
        self.rows.show_items(items.columns, items.items, items.row, cursor=items.place_of(was))
        self.trend.plot(*items.trend())

    def _why_no_review(self) -> str:
        if self.shell.suite.session is None:
            return "This run was saved without --against."
        if self.compared:
            return self.compared.obstacle
        return self._main.obstacle or "Comparing with the main branch…"

    def _ends(self, step: Step) -> tuple[Step | None, Step | None]:
        """The two versions that a step's details compare. None for the second stands for now."""
        return (step, None) if self._against_now else (step.before, step)

    def on_rows_highlighted(self) -> None:
        item = self.rows.item
        if self._items is None:
            return
        self.trend.move(self._items.plot_place(item))
        if isinstance(item, Step):
            old, new = self._ends(item)
            question = (old and old.point, new and new.point)
            self._changes.ask(partial(step_changes, old, new), question)
        self._describe()

    def _describe(self) -> None:
        item = self.rows.item
        if isinstance(item, Step):
            self._describe_step(item)
        elif isinstance(item, NumberedEntry):
            self.page.describe(f"#{item.at + 1} {item.entry.title}", partial(about_entry, item.entry))
        elif self.review and self._items:
            # The heading of the comparison shows its first difference.
            differences = (other for other in [item, *self._items.items] if isinstance(other, Difference))
            self.page.describe("against the main branch", about_review(self.review, next(differences, None)))
        else:
            text = str(item) if self.shell.suite.session else _SAVED
            self.page.describe("", toned(text, "muted"))

    def _describe_step(self, step: Step) -> None:
        old, new = self._ends(step)
        title = step.point.title
        if old:
            new_title = new.point.title if new else "now"
            title = f"{old.point.title} → {new_title}"
        if self._changes.value:
            self.page.describe(title, points.describe_step(self._changes.value))
        elif self._changes.obstacle:
            self.page.describe(title, toned(self._changes.obstacle, "warn"))

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        shell = self.shell
        item = self.rows.item
        if self._main.last and self.compared and self.compared.to_explain:
            title = "Give a reason for the changes to the gate"
            key = None if isinstance(item, Step | NumberedEntry) else Key.OPEN
            yield Action(title, partial(explain, shell, *self._main.last), key, "give a reason")
        if isinstance(item, Step):
            yield from self._step_actions(item)
        if shell.suite.session:
            yield Action("Record a release decision", partial(decide, shell))
        if self._items and self._items.has_unchanged_saves:
            yield Action("List the saves that changed no answer, or fold them", self._fold)

    def _step_actions(self, step: Step) -> Iterator[Action]:
        history = self.shell.history
        point = step.point
        old, new = self._ends(step)
        if old and old.point.verdict and point.verdict:
            yield Action("List the cases that changed", partial(self._list_flips, old, new), Key.OPEN, "cases")
        else:
            yield refusal(Key.OPEN, "Listing changed cases needs two versions that have run.")
        other_end = "the version before" if self._against_now else "now"
        yield Action(f"Compare it with {other_end}", self._switch_ends)
        if history.pinned == point:
            yield Action("Unpin it, to compare with the baseline again", partial(history.pin, None))
        elif point.verdict:
            yield Action("Pin it, to compare with it in every pane", partial(history.pin, point))
        if point.files:
            yield Action("Restore this version of the code", partial(self._restore, point))

    async def _list_flips(self, old: Step, new: Step | None) -> None:
        new_point = new.point if new else None
        await self.shell.navigation.show_in_place(FlipsBetween(old.point, new_point))

    def _switch_ends(self) -> None:
        self._against_now = not self._against_now
        self.redraw()

    def _fold(self) -> None:
        self._unfolded = not self._unfolded
        self.redraw()

    async def _restore(self, point: Point) -> None:
        history = History(self.shell.latest.case_table.result.suite)
        await change_source(self.shell, restoring(history, point), f"Restore {point.title}")


class RecordedValuesView(View):
    title = "Recorded values"
    about = "Each requirement's value at each entry of the ledger"

    def __init__(self, timeline: TimelineView) -> None:
        super().__init__()
        self._timeline = timeline
        self.rows = LineHistory(cells=True)

    def compose(self) -> ComposeResult:
        yield self.rows

    def applies(self, result: Result) -> bool:
        return bool(self._timeline.entries)

    def on_show(self) -> None:
        self.redraw()

    def show(self, result: Result) -> None:
        self.rows.fill(result, self._timeline.entries)
