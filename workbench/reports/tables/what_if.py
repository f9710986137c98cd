"""The columns that the What-if pane shares with `compare` and `sweep`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from workbench.gate.rows import LineResult
from workbench.reports.headline import interval
from workbench.reports.layout import SIGNS
from workbench.reports.tables.lines import baseline_figure, plain_bounds, plain_title
from workbench.reports.tables.table import ESSENTIAL, EXTRA, TONES, Cell, Table, TableColumn

if TYPE_CHECKING:
    from workbench.result.explore import SplitVerdict

COUNTS = {"hits": "hits", "misses": "misses", "false_alarms": "false alarms", "passed_over": "passed over"}


class LineSides(Struct, frozen=True):
    """One line as it stands for each of several candidates, or on each of several splits."""

    row: LineResult
    sides: Sequence[LineResult | None]
    saved: LineResult | None = None
    """The line with the settings that the suite file has."""


def value_with_sign(row: LineResult | None) -> Cell:
    if row is None:
        return Cell("")
    tone = "plain" if row.status == "reported" else TONES[row.status]
    return Cell(f"{row.figure(row.value)} {SIGNS[row.status]}", tone)


def side_by_side_table(names: Sequence[str]) -> Table[LineSides]:
    def side(at: int, line: LineSides) -> Cell:
        return value_with_sign(line.sides[at])

    return [
        TableColumn("line", lambda line: line.row.title, only="report"),
        TableColumn("metric", lambda line: plain_title(line.row), "name", ESSENTIAL, 40, only="screen"),
        TableColumn("bound", lambda line: line.row.bounds_text, only="report"),
        TableColumn("must be", lambda line: plain_bounds(line.row), priority=3, only="screen"),
        TableColumn("baseline", lambda line: baseline_figure(line.row), "number", only="report"),
        *(TableColumn(name, partial(side, at), "number", ESSENTIAL) for at, name in enumerate(names)),
        TableColumn("interval", lambda line: Cell(interval(line.row), "muted"), "number", EXTRA, only="screen"),
        TableColumn("saved", lambda line: Cell(value_with_sign(line.saved).text, "muted"), "number", 2, only="screen"),
    ]


def cost_text(cost: float) -> str:
    if float(cost).is_integer() or cost >= 1000:
        return f"{cost:,.0f}"
    return f"{cost:.4g}"


def counts_table(prices: tuple[float, float] | None) -> Table[SplitVerdict]:
    """A split's counts at one threshold. `prices` are what a miss and a false alarm cost."""

    def counted(name: str, outcome: SplitVerdict) -> str:
        return f"{getattr(outcome.counts, name):,}"

    def cost(outcome: SplitVerdict) -> str:
        if not prices or not outcome.counts:
            return ""
        return cost_text(outcome.counts.cost(*prices))

    columns = []
    for name, title in COUNTS.items():
        priority = EXTRA if name == "passed_over" else ESSENTIAL
        columns.append(TableColumn(title, partial(counted, name), "number", priority))
    return [*columns, TableColumn("cost", cost, "number")]
