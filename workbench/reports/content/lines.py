"""The two sections about the gate's lines: those that fail or moved, and the rest."""

from workbench.base.words import count, some
from workbench.gate.advice import flips_needed
from workbench.gate.bounds import TOLERANCE
from workbench.gate.rows import LineResult
from workbench.gate.verdict import Gate
from workbench.reports.headline import interval
from workbench.reports.layout import SIGNS, Block, Note, ReportTable, Section, left_out
from workbench.reports.report import Report

_ROWS_WITH_ADVICE = 5
"""Only the first rows say how many cases to fix, since counting those is slow."""


def _change(row: LineResult) -> float | None:
    """The value less the baseline's, on the cases that both systems answered. None if nothing is compared."""
    value = row.value if row.together else row.paired
    if row.baseline is None or value is None:
        return None
    return value - row.baseline if abs(value - row.baseline) > TOLERANCE else 0.0


def line_sections(report: Report, most: int) -> tuple[Section, Section]:
    gate = report.result.gate if report.result else None
    compared = any(row.baseline is not None for row in report.rows)

    def is_notable(row: LineResult) -> bool:
        if row.blocks or (change := _change(row)):
            return True
        # Without a baseline, every value is worth showing, except a count of zero faults.
        return change is None and not (row.metric.counts_faults and row.value == 0)

    notable, rest = ([row for row in report.rows if is_notable(row) == wanted] for wanted in (True, False))
    # Among the rows that hold, whole lines come before groups, and losses before gains.
    notable.sort(key=lambda row: (False, False, 0) if row.blocks else (True, row.group is not None, _gain(row)))
    unmet = {row.line.metric: row.metric.summary for row in notable[: 4 * most] if row.blocks and not row.metric.count}
    meanings = [Note(f"{metric}: {summary}.", "dim") for metric, summary in unmet.items()]
    title = "Lines"
    if compared and all(row.blocks or _change(row) for row in notable):
        title = "Lines that do not hold, or moved" if notable and notable[0].blocks else "Lines that moved"
    where = f" (on {report.split} unless they say otherwise)" if report.split else ""
    values = [f"{row.title} {row.figure(row.value)}" for row in rest[:3]]
    others = count(len(rest), "other line" if notable else "line")
    return (
        Section(title + where, [*_table(notable, gate, 4 * most), *meanings]),
        Section(
            f"{others} {'where the candidate equals the baseline' if compared else 'with no fault'}",
            _table(rest, None, 4 * most),
            folded=True,
            summary=some(values, 3, len(rest)),
        ),
    )


def _gain(row: LineResult) -> float:
    """The change, with a sign that makes an improvement positive."""
    change = _change(row) or 0.0
    return change if row.metric.higher_is_better and not row.together else -change


def _table(rows: list[LineResult], gate: Gate | None, most: int) -> list[Block]:
    if not rows:
        return []
    header = ("line", "baseline", "value", "change", "bound", "interval", "")
    cells = [_cells(row, gate if at < _ROWS_WITH_ADVICE else None) for at, row in enumerate(rows[:most])]
    tones = [_tone(row) for row in rows[:most]]
    return [ReportTable(header, cells, tones, numbers=(1, 2, 3)), *left_out(len(rows) - most, "row")]


def _tone(row: LineResult) -> str | None:
    if row.status != "pass":
        return row.status
    return "warn" if _gain(row) < 0 else None


def _cells(row: LineResult, gate: Gate | None) -> list[str]:
    change, notes = _change(row), []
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
