"""The lines of the gate, why the highlighted one holds or fails, and where to look next."""

from functools import partial
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content

from workbench.base.words import one_line
from workbench.gate.rows import LineResult
from workbench.result.result import Result
from workbench.result.splits import on_dev
from workbench.tui.gate import case_selections, dev, lines
from workbench.tui.gate.confusions import ConfusionGrid, answer_name, confused_fields
from workbench.tui.gate.weak_spots import WeakSpots
from workbench.tui.panes.base import FEW_CASES, Pane
from workbench.tui.text import TONES, toned
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.rows import Column, Rows

_EDGES, _GRID_ROWS = 3, 8


class GatePane(Pane):
    DEFAULT_CSS = """
    GatePane {
        #side { height: auto; }
        #why { height: 6; }
        #spots { height: 6; }
        #grid { display: none; }
        &.-tall #why, &.-tall #spots { height: 10; }
        #side #spots:focus { height: 40vh; }
        &.-short #side { display: none; }
        &.-wide {
            layout: horizontal;
            #figures { width: 3fr; }
            #side { width: 2fr; height: 1fr; }
            #side #why, #side #spots, #side #spots:focus { height: 1fr; }
        }
        &.-grid #lines, &.-grid #side { display: none; }
        &.-grid #grid, &.-roomy #grid { display: block; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "lines", "back", tooltip="Back from the matrix"),
        Binding("m", "matrix", "matrix", tooltip="Show the confusion matrix as a grid"),
        Binding("f", "field", "field", tooltip="Show the confusions of the next graded field"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.table, self.why = Rows(id="lines", classes="box", enter="cases"), Page(id="why", classes="box")
        self.spots = Rows(id="spots", classes="box", enter="cases")
        self.grid = ConfusionGrid()
        self.why.can_focus = False
        self._result: Result | None = None
        self._rows: list[LineResult] = []
        self._columns: list[Column] = []
        self._spots: WeakSpots | None = None
        self._dev: dev.DevValues | None = None
        self._brief = False
        self._field_presses = 0
        """How often the user has asked for the next field's confusions."""
        self._explained: LineResult | str | None = None

    def compose(self) -> ComposeResult:
        yield Container(self.table, self.grid, id="figures")
        yield Container(self.why, self.spots, id="side")

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width >= self.WIDE, "-wide")
        self.set_class(event.size.height >= 32, "-tall")
        self.set_class(event.size.height < 15 and event.size.width < self.WIDE, "-short")
        self._place_grid()
        self._list_spots()

    def show(self, result: Result) -> None:
        with_dev = on_dev(result, result.gate.evidence) is not None
        # The last run's figures on dev stay only in a small suite, where the new ones come within a frame or two.
        self._dev = (self._dev or {} if len(result.cases) <= FEW_CASES else {}) if with_dev else None
        columns = partial(lines.line_columns, result.gate.worst_first, with_dev)
        self.compute(columns, partial(self._show_lines, result), "lines")
        # These start after the verdict is drawn, so that it does not wait for them.
        self.call_after_refresh(self._find_spots, result)
        if with_dev:
            self.call_after_refresh(self.start, "dev", lambda job: dev.dev_values(result), self._show_dev)

    def _find_spots(self, result: Result) -> None:
        fields = confused_fields(result)
        self.compute(partial(WeakSpots, result, fields[self._field_presses % len(fields)]), self._show_spots, "spots")

    def action_field(self) -> None:
        if self._result:
            self._field_presses += 1
            self._find_spots(self._result)

    def history_changed(self, result: Result) -> None:
        if self.display:
            self.table.border_subtitle = dev.since_save(result, self.shell.history)

    def _show_dev(self, values: dev.DevValues) -> None:
        if self._dev is not None and self._dev != values:
            self._dev = values
            self._list_lines()

    def _list_lines(self, cursor: int | None = None) -> None:
        self.table.show_items(self._columns, self._rows, partial(lines.cells, dev=self._dev), cursor=cursor)

    def _show_lines(self, result: Result, columns: list[Column]) -> None:
        self._columns = columns
        self.history_changed(result)
        was, rows = self._row, result.gate.worst_first
        # A cursor at the top stays at the top, where the worst line is.
        same = lines.same_row(result, was) if was and self.table.cursor else None
        self._result, self._rows, self._explained = result, rows, None
        statuses = [row.status for row in rows]
        words = {"fail": "fail", "undecided": "undecided", "pass": "hold", "skipped": "skipped", "reported": "reported"}
        self.table.border_title = Content(" · ").join(
            toned(f"{statuses.count(status):,} {word}", "plain" if status == "pass" else TONES[status])
            for status, word in words.items()
            if status in statuses
        ) + toned("" if self._dev is None else f" · judged on {one_line(result.split or '', 20)}")
        self._list_lines(rows.index(same) if same else None)

    def _show_spots(self, spots: WeakSpots) -> None:
        self._spots = spots
        self._list_spots(changed=True)
        self._place_grid()
        if self.display and self.screen.focused in (None, self.spots) and not spots.count:
            (self.grid if self.has_class("-grid") else self.table).focus()
        self.refresh_bindings()

    def _list_spots(self, changed: bool = False) -> None:
        brief = not (self.has_class("-wide") or self.has_class("-tall") or self.spots.has_focus)
        if (spots := self._spots) and (changed or brief != self._brief):
            self._brief = brief
            spots.arrange(brief)
            self.spots.display, self.spots.border_title = bool(spots.count), spots.title
            self.spots.show(spots.columns, spots.count, spots.fetch, cursor=0 if brief else None)

    def _place_grid(self) -> None:
        """The grid stands under the lines if they leave room. `m` gives it the whole pane."""
        if self._spots is None or not self.size:
            return
        confusions, needed = self._spots.confusions, len(self._rows) + _EDGES
        least = min(len(confusions.counts), _GRID_ROWS) + _EDGES
        roomy = self.has_class("-wide") and bool(len(confusions.counts)) and needed + least <= self.size.height
        self.set_class(roomy, "-roomy")
        self.table.styles.height = needed if roomy else "1fr"
        if roomy or self.has_class("-grid"):
            self.grid.fill(confusions)

    @property
    def _row(self) -> LineResult | None:
        return self._rows[self.table.cursor] if self.table.cursor < len(self._rows) else None

    @property
    def suite_key(self) -> tuple[str | int, ...]:
        return ("line", self._row.index) if self._row else ()

    def on_rows_highlighted(self, event: Rows.Highlighted) -> None:
        if event.rows is not self.grid:
            self._explain()

    def on_descendant_focus(self) -> None:
        self._list_spots()
        self._explain()

    def _explain(self) -> None:
        result, row = self._result, self._row
        spot = self._spots.spot(self.spots.cursor) if self._spots and self.spots.has_focus else None
        if result is None or row is None or self._explained == (subject := spot.words if spot else row):
            return
        self._explained = subject

        def work() -> tuple[list[Content], list[Content]]:
            about = [toned(one_line(spot.words, 600))] if spot else lines.about_row(result, row)
            return about, dev.against_baseline(result)

        def draw(texts: tuple[list[Content], list[Content]]) -> None:
            about, splits = texts
            self.why.border_title = toned(one_line(spot.title if spot else row.title, 80))
            gap = [Content()] if self.has_class("-tall") else []
            self.why.show(lambda width: [*about, *gap, *lines.about_run(result, about, splits, width)])

        self.compute(work, draw, "why")

    def on_rows_selected(self, event: Rows.Selected) -> None:
        if event.rows is self.table and (row := self._row):
            self.shell.show_cases(row.title, partial(case_selections.of_line, row))
        elif event.rows is self.grid and self._spots:
            field, (label, given) = self._spots.confusions.field, self.grid.cell
            self.shell.show_cases(
                f"{label} → {answer_name(given)}", partial(case_selections.of_confusion, field, label, given)
            )
        elif self._spots and (spot := self._spots.spot(event.row)):
            self.shell.show_cases(spot.title, spot.cases)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "field":
            return bool(self._result and len(confused_fields(self._result)) > 1)
        if action == "matrix":
            return self.has_class("-grid") or bool(self._spots and len(self._spots.confusions.counts))
        return self.has_class("-grid") if action == "lines" else True

    def action_matrix(self) -> None:
        if self.has_class("-grid"):
            self.action_lines()
        else:
            self.add_class("-grid")
            self._place_grid()
            self.screen.set_focus(self.grid)

    def action_lines(self) -> None:
        self.remove_class("-grid")
        self.screen.set_focus(self.table)
