"""Where to look next: the worst confusions."""

from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from workbench.reports.tables.table import ESSENTIAL, Cell, Table, TableColumn, Tone, bar
from workbench.result.result import Result
from workbench.tui.cases.selection import CaseSelector, show_cases
from workbench.tui.gate import case_selections
from workbench.tui.gate.confusions import Confusions, answer_name
from workbench.tui.keys import Action, Key
from workbench.tui.shell import Shell
from workbench.tui.widgets.rows import Rows

_MOST_CONFUSIONS = 200


class WeakSpot(Struct, frozen=True):
    """A confusion, and how many cases it costs."""

    title: str
    size: int
    is_worse: bool
    remark: str
    cases: CaseSelector


def _of_confusion(field: str | None, label: str, given: str | None, now: int, was: int | None) -> WeakSpot:
    remark = "" if was is None else f"the baseline had {was:,}"
    cases = partial(case_selections.of_confusion, field, label, given)
    return WeakSpot(f"{label} → {answer_name(given)}", now, was is not None and now > was, remark, cases)


class WeakSpots:
    def __init__(self, result: Result, field: str | None = None) -> None:
        self.confusions = Confusions(result, field)
        worst = self.confusions.worst.head(_MOST_CONFUSIONS)
        self.confused = [_of_confusion(field, *row) for row in worst.rows()]


class SpotRows(Rows):
    weight = 2

    def fill(self, spots: WeakSpots) -> None:
        confusions = f"Worst confusions{spots.confusions.of}{spots.confusions.where}, expected → given"
        items = spots.confused
        largest = max((spot.size for spot in items), default=1)

        def bar_of(spot: WeakSpot) -> Cell:
            tone: Tone = "bad" if spot.is_worse else "warn"
            return Cell(bar(spot.size / largest, 16), tone)

        table: Table[WeakSpot] = [
            TableColumn("", lambda spot: spot.title, priority=ESSENTIAL, most=70),
            TableColumn("", lambda spot: f"{spot.size:,}", "number", ESSENTIAL),
            TableColumn("", bar_of, "bar"),
            TableColumn("", lambda spot: Cell(spot.remark, "muted"), "text"),
        ]
        self.display = bool(items)
        self.set_heading(confusions)
        self.show_table(table, items)

    def actions(self, shell: Shell) -> Iterator[Action]:
        spot = self.item
        if isinstance(spot, WeakSpot):
            yield Action("List these cases", partial(show_cases, shell, spot.title, spot.cases), Key.OPEN, "cases")
