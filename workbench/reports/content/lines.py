"""The lines that fail or moved, and those that did neither."""

from workbench.base.words import count, some
from workbench.gate.advice import flips_needed
from workbench.gate.bounds import TOLERANCE
from workbench.gate.rows import LineResult
from workbench.gate.verdict import Gate
from workbench.reports.content.model import Block, Note, ReportTable, Section, left_out
from workbench.reports.headline import interval
from workbench.reports.layout import SIGNS
from workbench.reports.report import Report

_ROWS_WITH_ADVICE = 5
"""Counting the cases that would mend a row takes time."""


def change_of(row: LineResult) -> float | None:
    """From the baseline, on the cases that both systems answered. None where nothing is compared."""
    value = row.value if row.together else row.paired
    if row.baseline is None or value is None:
        return None
    return value - row.baseline if abs(value - row.baseline) > TOLERANCE else 0.0


def line_sections(report: Report, most: int) -> tuple[Section, Section]:
    gate = report.result.gate if report.result else None
    compared = any(row.baseline is not None for row in report.rows)

    def is_news(row: LineResult) -> bool:
        if row.blocks or (change := change_of(row)):
            return True
        # With nothing to compare a value with, any but a count of no faults is worth seeing.
        return change is None and not (row.metric.counts_faults and row.value == 0)

    news, rest = ([row for row in report.rows if is_news(row) == wanted] for wanted in (True, False))
    # Among the rows that hold, whole lines come before groups, and losses before gains.
    news.sort(key=lambda row: (False, False, 0) if row.blocks else (True, row.group is not None, _gain(row)))
    unmet = {row.line.metric: row.metric.summary for row in news[: 4 * most] if row.blocks and not row.metric.count}
    meanings = [Note(f"{metric}: {summary}.", "dim") for metric, summary in unmet.items()]
    title = "Lines"
    if compared and all(row.blocks or change_of(row) for row in news):
        title = "Lines that do not hold, or moved" if news and news[0].blocks else "Lines that moved"
    where = f" (on {report.split} unless they say otherwise)" if report.split else ""
    values = [f"{row.title} {row.figure(row.value)}" for row in rest[:3]]
    others = count(len(rest), "other line" if news else "line")
    return (
        Section(title + where, [*_table(news, gate, 4 * most), *meanings]),
        Section(
            f"{others} {'where the candidate equals the baseline' if compared else 'with no fault'}",
            _table(rest, None, 4 * most),
            folded=True,
            gist=some(values, 3, len(rest)),
        ),
    )


def _gain(row: LineResult) -> float:
    change = change_of(row) or 0.0
    return change if row.metric.higher_is_better and not row.together else -change


def _table(rows: list[LineResult], gate: Gate | None, most: int) -> list[Block]:
    shown = [(_tone(row), _cells(row, gate if at < _ROWS_WITH_ADVICE else None)) for at, row in enumerate(rows[:most])]
    header = ("line", "baseline", "value", "change", "bound", "interval", "")
    return [ReportTable(header, shown, numbers=(1, 2, 3)), *left_out(len(rows) - most, "row")] if rows else []


def _tone(row: LineResult) -> str | None:
    if row.status != "pass":
        return row.status
    return "warn" if _gain(row) < 0 else None


def _cells(row: LineResult, gate: Gate | None) -> list[str]:
    change, notes = change_of(row), []
    if gate and (needed := flips_needed(gate, row)):
        notes.append(f"{count(needed, 'case')} to fix")
    elif row.status not in ("pass", "fail"):
        notes.append(row.status)
    elif row.status == "pass" and _gain(row) < 0:
        notes.append("worse, but allowed")
    if change is not None and row.paired is not None and row.figure(row.paired) != row.figure(row.value):
        notes.append(f"{row.figure(row.paired)} on the baseline's cases")
    return [
        f"{SIGNS[row.status]} {row.title}",
        "" if row.baseline is None else row.figure(row.baseline),
        row.figure(row.value),
        row.figure(change, signed=True) if change else "",
        row.bounds_text,
        interval(row),
        "; ".join(notes),
    ]
