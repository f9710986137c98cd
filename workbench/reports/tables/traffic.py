"""The tables of how answers change on traffic, and on rewordings of the cases."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.base.words import one_line
from workbench.reports.tables.table import ESSENTIAL, Cell, Table, TableColumn, balance, bar
from workbench.result.traffic import Flow, Share, TrafficSummary

if TYPE_CHECKING:
    from workbench.analysis.rewordings import KindResult, Reworded


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def flow_title(found: TrafficSummary, flow: Flow) -> str:
    is_other_field = found.label and flow.graded_field != found.label
    lead = f"{flow.graded_field}: " if is_other_field else ""
    return f"{lead}{one_line(flow.old, 40)} → {one_line(flow.new, 40)}"


def change_words(found: Reworded) -> str:
    return f"{one_line(found.old, 24)} → {one_line(found.new, 24)}"


def flows_table(found: TrafficSummary) -> Table[Flow]:
    largest = max((flow.count for flow in found.flows), default=1)
    return [
        TableColumn("baseline → candidate", lambda flow: flow_title(found, flow), "name", ESSENTIAL, 60),
        TableColumn("inputs", lambda flow: f"{flow.count:,}", "number", ESSENTIAL),
        TableColumn("", lambda flow: Cell(bar(flow.count / largest, 8), "warn"), "bar", 8, only="screen"),
        TableColumn("edit", lambda flow: flow.edit or "", priority=7, most=40, quoted=True),
        TableColumn("example", lambda flow: Cell("".join(flow.examples[:1]), "muted"), "text", quoted=True),
    ]


def _move(share: Share) -> float:
    return share.after - (share.before or 0)


def shares_table(shares: list[Share]) -> Table[Share]:
    largest = max((abs(_move(share)) for share in shares), default=0) or 1

    def moved(share: Share) -> Cell:
        change = _move(share) / largest
        bars = "" if share.before is None else balance(-change, change)
        return Cell(bars, "accent")

    return [
        TableColumn("share of traffic", lambda share: share.label, priority=ESSENTIAL, most=48),
        TableColumn("baseline", lambda share: Cell(percent(share.before), "muted"), "number", ESSENTIAL),
        TableColumn("candidate", lambda share: percent(share.after), "number", ESSENTIAL),
        TableColumn("", moved, "bar", only="screen"),
    ]


REWORDING_KINDS: Table[KindResult] = (
    TableColumn("rewording", lambda kind: kind.kind, priority=ESSENTIAL),
    TableColumn("tried", lambda kind: Cell(f"{kind.tried:,}", "muted"), "number"),
    TableColumn("changed", lambda kind: f"{kind.changed:,}", "number", ESSENTIAL),
    TableColumn("share", lambda kind: percent(kind.changed / kind.tried), "number"),
    TableColumn("", lambda kind: Cell(bar(kind.changed / kind.tried, 20), "warn"), "bar", only="screen"),
)
REWORDED: Table[Reworded] = (
    TableColumn("case", lambda found: found.case, only="report"),
    TableColumn("rewording", lambda found: Cell(found.kind, "muted")),
    TableColumn("answer", lambda found: Cell(change_words(found), "warn"), priority=ESSENTIAL),
    TableColumn("input", lambda found: found.text, "text", ESSENTIAL),
)
