"""The table of a gate's lines."""

from collections.abc import Callable, Mapping

from workbench.gate.bounds import TOLERANCE
from workbench.gate.rows import LineResult
from workbench.reports.headline import give_or_take, interval
from workbench.reports.layout import SIGNS
from workbench.reports.tables.table import ESSENTIAL, EXTRA, TONES, Cell, Table, TableColumn, Tone, balance
from workbench.suite.base import NEEDS_OWNER

DevValues = Mapping[tuple[int, str | None], str]
"""Each row's figure on dev, by its line's index and its group."""
_FULL_MARGIN = 0.4
"""The margin of a share that fills its half of the bar."""
PLAIN_TITLES = {"unrun": "cases with no answer", "must_pass_failures": "must-pass cases that fail"}


def change_of(row: LineResult) -> float | None:
    """The value less the baseline's, on the cases that both systems answered. None if nothing is compared."""
    value = row.value if row.together else row.paired
    if row.baseline is None or value is None:
        return None
    change = value - row.baseline
    return change if abs(change) > TOLERANCE else 0.0


def gain_of(row: LineResult) -> float:
    """The change, with a sign that makes an improvement positive."""
    change = change_of(row) or 0.0
    return change if row.metric.higher_is_better and not row.together else -change


def plain_title(row: LineResult) -> str:
    """The row's title, with plain words for the two lines that are built in."""
    return PLAIN_TITLES.get(row.title, row.title)


def plain_bounds(row: LineResult) -> str:
    return row.bounds_text.replace(NEEDS_OWNER, "not chosen")


def _tone(row: LineResult) -> Tone:
    return "plain" if row.status == "pass" else TONES[row.status]


def _change(row: LineResult) -> Cell:
    change = change_of(row)
    if not change:
        return Cell("")
    tone: Tone = "good" if gain_of(row) > 0 else "warn"
    return Cell(row.figure(change, signed=True), tone)


def baseline_figure(row: LineResult) -> str:
    return "" if row.baseline is None else row.figure(row.baseline)


def _margin(row: LineResult) -> Cell:
    """How far the value is from its nearest bound: to the right where it has room, to the left where it misses."""
    if row.margin is None:
        return Cell("")
    full = _FULL_MARGIN
    if row.metric.count or row.metric.over == "calls":
        full = max(abs(row.margin), abs(row.value or 0), TOLERANCE)
    share = row.margin / full if abs(row.margin) > TOLERANCE else 0
    return Cell(balance(-share, share), TONES[row.status])


def lines_table(dev: DevValues | None = None, note: Callable[[LineResult], str] = lambda row: "") -> Table[LineResult]:
    def on_dev(row: LineResult) -> Cell:
        return Cell((dev or {}).get((row.index, row.group), ""), "muted")

    return [
        TableColumn("line", lambda row: f"{SIGNS[row.status]} {row.title}", only="report"),
        TableColumn("", lambda row: Cell(SIGNS[row.status], TONES[row.status]), priority=ESSENTIAL, only="screen"),
        TableColumn("metric", lambda row: Cell(plain_title(row), _tone(row)), "name", ESSENTIAL, 48, only="screen"),
        TableColumn("baseline", lambda row: Cell(baseline_figure(row), "muted"), "number", 4),
        TableColumn("value", lambda row: Cell(row.figure(row.value), _tone(row)), "number", ESSENTIAL),
        TableColumn("change", _change, "number", 6),
        TableColumn("", give_or_take, only="report"),
        TableColumn("bound", lambda row: row.bounds_text, only="report"),
        TableColumn("must be", plain_bounds, priority=8, most=36, only="screen"),
        TableColumn("   margin", _margin, "bar", 7, only="screen"),
        TableColumn("on dev", on_dev, "number", 3, only="screen"),
        TableColumn("interval", lambda row: Cell(interval(row), "muted"), "bar", EXTRA),
        TableColumn("", note, only="report"),
    ]
