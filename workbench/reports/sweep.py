"""The gate at a series of thresholds, as text, JSON or CSV."""

import csv
import io
from decimal import Decimal
from math import ceil, floor
from typing import Any

from msgspec import Struct

from workbench.base.errors import InputError
from workbench.base.words import count, one_line
from workbench.cases.cells import csv_cell
from workbench.gate.ranges import round_step
from workbench.gate.rows import LineResult
from workbench.gate.status import RANK
from workbench.reports import headline
from workbench.reports.data import REPORT_FORMAT, row_data
from workbench.reports.layout import ReportTable, paint, paragraphs
from workbench.reports.tables.what_if import COUNTS, cost_text, counts_table, value_with_sign
from workbench.result.explore import Exploration, SplitVerdict, ThresholdAdvice

_MOST_STEPS = 1_000


class Sweep(Struct, frozen=True):
    exploration: Exploration
    advice: ThresholdAdvice
    prices: tuple[float, float] | None
    """What a miss and a false alarm cost."""
    verdicts: list[dict[float, SplitVerdict]]
    """For each split, its verdict at each threshold."""

    def cost(self, outcome: SplitVerdict) -> float | None:
        if not self.prices or not outcome.counts:
            return None
        return outcome.counts.cost(*self.prices)

    def remarks(self, threshold: float) -> list[str]:
        marked = {
            "current": self.exploration.result.provenance.candidate.threshold,
            "recommended": self.advice.threshold,
        }
        return [word for word, at in marked.items() if at == threshold]


def sweep_of(exploration: Exploration, step: float | None, prices: tuple[float, float] | None) -> Sweep:
    """Judges the gate at each multiple of the step, and at the current and the recommended threshold."""
    low, high = exploration.span
    step = step or round_step(high - low, 20)
    if (high - low) / step > _MOST_STEPS:
        least = (high - low) / _MOST_STEPS
        raise InputError(f"A sweep takes at most {_MOST_STEPS:,} steps. Give a --step of {least:.3g} or more.")
    tick = Decimal(str(step))
    first = floor(Decimal(str(low)) / tick)
    last = ceil(Decimal(str(high)) / tick)
    advice = exploration.advice(None, prices)
    named = (exploration.result.provenance.candidate.threshold, advice.threshold)
    thresholds = {float(tick * multiple) for multiple in range(first, last + 1)}
    thresholds |= {at for at in named if isinstance(at, float)}
    verdicts = [{at: part.at(at) for at in sorted(thresholds)} for part in exploration.parts]
    return Sweep(exploration, advice, prices, verdicts)


def sweep_text(sweep: Sweep) -> str:
    exploration = sweep.exploration
    result = exploration.result
    advice = sweep.advice
    blocks = [[one_line(" · ".join([*headline.facts(result), *result.notes]))]]
    for part, verdicts in zip(exploration.parts, sweep.verdicts, strict=True):
        title = paint(f"{one_line(part.name)} · {count(part.size, 'case')}", "bold")
        blocks.append([title, *_table(sweep, verdicts)])
    summary = []
    if exploration.narrowing:
        summary.append(exploration.narrowing)
    if len(advice.ranges) > 1:
        summary += advice.ranges
    else:
        summary.append(f"{exploration.gated.name}: {advice.ranges[0]}")
    if sweep.prices:
        miss, false_alarm = sweep.prices
        summary.append(f"A miss costs {cost_text(miss)} and a false alarm {cost_text(false_alarm)}.")
    blocks.append([one_line(line) for line in (*summary, advice.words)])
    return paragraphs(*blocks)


def _figure(rows: list[LineResult]) -> str:
    """Sums a line up by the value of its row that is nearest to failing."""

    def room(row: LineResult) -> tuple[int, float, float]:
        return RANK[row.status], row.margin or 0, row.value or 0

    nearest = min(rows, key=room)
    figure = value_with_sign(nearest).text
    if nearest.together and not _is_only_a_gap(nearest):
        # The column's other figures are single groups' values.
        return f"gap {figure}"
    return figure


def _is_only_a_gap(row: LineResult) -> bool:
    return row.line.bounds.keys() == {"max_gap"}


def _column_title(row: LineResult) -> str:
    line = row.line
    if _is_only_a_gap(row):
        return f"{line.title} gap"
    if line.per:
        return f"{line.title} (worst)"
    return line.title


def _line_figures(verdicts: dict[float, SplitVerdict]) -> list[tuple[str, dict[float, str]]]:
    """Each line's title, with its figure at each threshold."""
    by_line: dict[int, dict[float, list[LineResult]]] = {}
    titles = {}
    for at, outcome in verdicts.items():
        for row in outcome.summary.rows:
            if row.index not in by_line:
                by_line[row.index] = {}
                titles[row.index] = _column_title(row)
            by_line[row.index].setdefault(at, []).append(row)
    lines = []
    for index, found in by_line.items():
        figures = {at: _figure(rows) for at, rows in found.items()}
        lines.append((titles[index], figures))
    return lines


def _table(sweep: Sweep, verdicts: dict[float, SplitVerdict]) -> list[str]:
    moving = []
    constant = []
    for title, figures in _line_figures(verdicts):
        distinct = set(figures.values())
        if len(distinct) > 1:
            moving.append((title, figures))
        else:
            constant.append(f"{title} {distinct.pop()}")

    counts = counts_table(sweep.prices)
    rows = []
    tones = []
    for at, outcome in verdicts.items():
        verdict = outcome.summary.verdict
        counted = [column.text(outcome) for column in counts]
        values = [figures.get(at, "") for _, figures in moving]
        remarks = ", ".join(sweep.remarks(at))
        rows.append([str(at), verdict.upper(), *counted, *values, remarks])
        tone = "pass" if verdict == "pass" else None
        tones.append(tone)
    titles = [column.title for column in counts] + [title for title, _ in moving]
    header = ["threshold", "verdict", *titles, ""]
    table = ReportTable(header, rows, tones, numbers=range(2, len(header) - 1))
    lines = table.lines(longest_cell=28)
    if constant:
        lines.append(paint(f"  The same in every row: {one_line(', '.join(constant))}", "dim"))
    return lines


def _threshold_data(sweep: Sweep, at: float, outcome: SplitVerdict) -> dict[str, Any]:
    counts = {name: getattr(outcome.counts, name) for name in COUNTS}
    return {"threshold": at, "verdict": outcome.summary.verdict, **counts, "cost": sweep.cost(outcome)}


def _splits_data(sweep: Sweep) -> list[dict[str, Any]]:
    exploration = sweep.exploration
    splits = []
    for part, verdicts, passing in zip(exploration.parts, sweep.verdicts, sweep.advice.passing, strict=True):
        rows = []
        for at, outcome in verdicts.items():
            lines = [row_data(row) for row in outcome.summary.rows]
            rows.append(_threshold_data(sweep, at, outcome) | {"lines": lines})
        name = part.name if exploration.result.split else None
        split = {
            "split": name,
            "gated": part is exploration.gated,
            "cases": part.size,
            # An infinite end of a range is encoded as null.
            "passing": {"words": str(passing), "ranges": passing.ranges, "conflict": passing.conflict},
            "rows": rows,
        }
        splits.append(split)
    return splits


def sweep_data(sweep: Sweep) -> dict[str, Any]:
    exploration = sweep.exploration
    advice = sweep.advice
    result = exploration.result
    recommended = None
    if advice.threshold is not None:
        recommended = {"threshold": advice.threshold, "chosen_on": advice.source, "tuned_on_holdout": advice.tuning}
    return {
        "format": REPORT_FORMAT,
        "suite": result.suite.name,
        "candidate": result.candidate,
        "notes": result.notes,
        "threshold": result.provenance.candidate.threshold,
        "costs": sweep.prices and dict(zip(("miss", "false_alarm"), sweep.prices, strict=True)),
        "without": [{"column": column, "value": value or None} for column, value in exploration.without],
        "left_out": exploration.left_out,
        "recommended": recommended,
        "splits": _splits_data(sweep),
    }


def sweep_csv(sweep: Sweep) -> str:
    """One row for each split and threshold, and one column for each line and group."""
    lines: dict[tuple[int, str | None], LineResult] = {}
    for verdicts in sweep.verdicts:
        for outcome in verdicts.values():
            lines |= {(row.index, row.group): row for row in outcome.summary.rows}
    keys = sorted(lines, key=lambda key: key[0])
    titles = [csv_cell(one_line(lines[key].title)) for key in keys]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["split", "threshold", "verdict", *COUNTS, "cost", *titles, "note", "passing"])
    for verdicts, passing in zip(sweep.verdicts, sweep.advice.passing, strict=True):
        for at, outcome in verdicts.items():
            values = {(row.index, row.group): row.value for row in outcome.summary.rows}
            split = csv_cell(outcome.part.name)
            totals = _threshold_data(sweep, at, outcome).values()
            figures = [values.get(key) for key in keys]
            remarks = ", ".join(sweep.remarks(at))
            writer.writerow([split, *totals, *figures, remarks, one_line(str(passing))])
    return text.getvalue()
