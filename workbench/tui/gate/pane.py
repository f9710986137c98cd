"""The Gate pane: the requirements and why each is met or not, and the labels that are confused."""

from collections.abc import Iterator
from functools import partial

from textual.app import ComposeResult
from textual.content import Content

from workbench.base.words import one_line
from workbench.gate.rows import LineResult
from workbench.reports import headline
from workbench.reports.tables.lines import DevValues, lines_table, plain_title
from workbench.result.result import Result
from workbench.result.splits import on_dev
from workbench.tui import editor
from workbench.tui.cases.selection import show_cases
from workbench.tui.dialogs import Choice
from workbench.tui.gate import case_selections, dev, lines
from workbench.tui.gate.confusions import ConfusionGrid, answer_name, confused_fields
from workbench.tui.gate.trust import trust_actions
from workbench.tui.gate.weak_spots import SpotRows, WeakSpots
from workbench.tui.keys import Action, Key
from workbench.tui.text import TONES, toned
from workbench.tui.view import FEW_CASES, TableView, View
from workbench.tui.widgets.page import PageText

_STATUS_WORDS = {
    "fail": "not met",
    "undecided": "undecided",
    "pass": "met",
    "skipped": "skipped",
    "reported": "only reported",
}
_SAMPLE = 200


def _heading(result: Result, rows: list[LineResult]) -> Content:
    """How many rows have each status, and on which cases."""
    statuses = [row.status for row in rows]
    parts = []
    for status, word in _STATUS_WORDS.items():
        if status in statuses:
            tone = "plain" if status == "pass" else TONES[status]
            parts.append(toned(f"{statuses.count(status):,} {word}", tone))
    judged_on = f"on {one_line(headline.facts(result)[2], 30)}"
    if result.split:
        judged_on += " cases"
    return Content(" · ").join([*parts, toned(judged_on, "muted")])


def _why_not_editable(result: Result, row: LineResult) -> str:
    if row.index >= len(result.suite.spec.line):
        return "This requirement is built in."
    if not row.line.bounds:
        return "This figure is only reported, and has no bound. c opens it."
    return ""


class RequirementsView(TableView):
    title = "Requirements"
    about = "Each requirement, and why it is met or not"

    def __init__(self) -> None:
        super().__init__()
        self.spots = SpotRows()
        self.spots.spare = True
        self._result: Result | None = None
        self._dev: DevValues | None = None
        self._explained: LineResult | None = None

    def compose(self) -> ComposeResult:
        yield from (self.rows, self.page, self.spots)

    def show(self, result: Result) -> None:
        with_dev = on_dev(result, result.gate.evidence) is not None
        if not with_dev:
            self._dev = None
        elif self._dev is None or len(result.cases) > FEW_CASES:
            # The last run's figures on dev stay only in a small suite, where the new ones come within a frame or two.
            self._dev = {}
        self._show_lines(result, result.gate.worst_first)
        # These start after the verdict is drawn, so that it does not wait for them.
        spots = partial(WeakSpots, result, confused_fields(result)[0])
        self.call_after_refresh(self.compute, spots, self.spots.fill, "spots")
        if with_dev:
            self.call_after_refresh(self.start, "dev", lambda job: dev.dev_values(result), self._show_dev)

    def history_changed(self, result: Result) -> None:
        if self.display:
            systems = toned(one_line(headline.systems(result.provenance), 80))
            self.rows.set_note(dev.since_save(result, self.shell.history) or systems)

    def _show_dev(self, values: DevValues) -> None:
        if self._dev is not None and self._dev != values:
            self._dev = values
            self._list_lines()

    def _show_lines(self, result: Result, rows: list[LineResult]) -> None:
        same = None
        # A cursor at the top stays at the top, where the worst line is.
        if self.rows.item and self.rows.cursor:
            same = case_selections.same_row(result, self.rows.item)
        cursor = rows.index(same) if same else None
        self._result = result
        self._explained = None
        self.rows.set_heading(_heading(result, rows))
        self.history_changed(result)
        self._list_lines(cursor)

    def _list_lines(self, cursor: int | None = None) -> None:
        assert self._result
        rows = self._result.gate.worst_first
        # One row of every line is measured too, since each line has its own bounds.
        one_of_each_line = {row.index: row for row in rows}
        sample = [*rows[:_SAMPLE], *one_of_each_line.values()]
        self.rows.show_table(lines_table(self._dev), rows, sample=sample, cursor=cursor)

    def on_rows_highlighted(self) -> None:
        result = self._result
        row = self.rows.item
        if result is None or row is None or row is self._explained:
            return
        self._explained = row

        def work() -> PageText:
            about = lines.about_row(result, row)
            cases = lines.first_cases(result, row)
            splits = dev.against_baseline(result)
            return lambda width: [
                *about,
                *lines.case_lines(cases, width),
                Content(),
                *lines.about_run(result, about, splits, width),
            ]

        self.compute(work, partial(self.page.describe, one_line(plain_title(row), 80)), "why")

    def actions(self) -> Iterator[Action]:
        row: LineResult | None = self.rows.item
        if self.screen.focused is self.spots:
            yield from self.spots.actions(self.shell)
        elif row and self._result:
            yield from self._row_actions(self._result, row)
        if self._result:
            yield from trust_actions(self.shell, self._result)

    def _row_actions(self, result: Result, row: LineResult) -> Iterator[Action]:
        shell = self.shell
        read_only = shell.suite.read_only
        list_cases = partial(show_cases, shell, plain_title(row), partial(case_selections.of_line, row))
        yield Action("List its cases", list_cases, Key.OPEN, "cases")
        edit = partial(self._edit_bounds, result, row.index)
        yield Action("Edit its bounds", edit, Key.EDIT, "edit bound", read_only or _why_not_editable(result, row))
        open_file = partial(editor.open_suite_file, shell, ("line", row.index))
        yield Action("Open it in the suite file", open_file, Key.CODE, obstacle=read_only)

    async def _edit_bounds(self, result: Result, index: int) -> None:
        from workbench.tui.whatif.dialogs import edit_bounds

        await edit_bounds(self.shell, result, index)


class ConfusionsView(View):
    title = "Confusions"
    about = "Which labels are mistaken for which"

    def __init__(self) -> None:
        super().__init__()
        self.grid = ConfusionGrid()
        self.spots = SpotRows()
        self._field: str | None = None

    def compose(self) -> ComposeResult:
        yield from (self.grid, self.spots)

    def applies(self, result: Result) -> bool:
        return bool(result.suite.spec.label or result.suite.spec.also)

    def show(self, result: Result) -> None:
        fields = confused_fields(result)
        if self._field not in fields:
            self._field = fields[0]
        self.compute(partial(WeakSpots, result, self._field), self._draw)

    def _draw(self, spots: WeakSpots) -> None:
        self.spots.fill(spots)
        self.grid.fill(spots.confusions)
        self.keep_focus()

    def actions(self) -> Iterator[Action]:
        if self.screen.focused is self.spots:
            yield from self.spots.actions(self.shell)
        elif self.grid.count:
            label, given = self.grid.cell
            select = partial(case_selections.of_confusion, self._field, label, given)
            title = f"{label} → {answer_name(given)}"
            yield Action("List these cases", partial(show_cases, self.shell, title, select), Key.OPEN, "cases")
        if self.shown and len(confused_fields(self.shown)) > 1:
            yield Action("Show another field", partial(self._choose_field, self.shown), Key.FILTER, "filter by field")

    async def _choose_field(self, result: Result) -> None:
        names = {field or result.suite.spec.label or "": field for field in confused_fields(result)}
        others = [name for name, field in names.items() if field != self._field]
        chosen = await self.shell.ask(Choice("Show only", {name: name for name in names}, current=others[0]))
        if chosen:
            self._field = names[chosen]
            self.redraw()
