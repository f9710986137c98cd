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
        return outcome.counts.cost(*self.prices) if self.prices and outcome.counts else None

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
    first, last = floor(Decimal(str(low)) / tick), ceil(Decimal(str(high)) / tick)
    advice = exploration.advice(None, prices)
    named = (exploration.result.provenance.candidate.threshold, advice.threshold)
    thresholds = {float(tick * n) for n in range(first, last + 1)} | {at for at in named if isinstance(at, float)}
    verdicts = [{at: part.at(at) for at in sorted(thresholds)} for part in exploration.parts]
    return Sweep(exploration, advice, prices, verdicts)


def sweep_text(sweep: Sweep) -> str:
    exploration = sweep.exploration
    result, advice = exploration.result, sweep.advice
    blocks = [[one_line(" · ".join([*headline.facts(result), *result.notes]))]]
    summary = [exploration.narrowing] if exploration.narrowing else []
    summary += advice.ranges if len(advice.ranges) > 1 else [f"{exploration.gated.name}: {advice.ranges[0]}"]
    for part, verdicts in zip(exploration.parts, sweep.verdicts, strict=True):
        blocks.append([paint(f"{one_line(part.name)} · {count(part.size, 'case')}", "bold"), *_table(sweep, verdicts)])
    if sweep.prices:
        summary.append("A miss costs {} and a false alarm {}.".format(*map(cost_text, sweep.prices)))
    blocks.append([one_line(line) for line in (*summary, advice.words)])
    return paragraphs(*blocks)


def _figure(rows: list[LineResult]) -> str:
    """Sums a line up by the value of its row that is nearest to failing."""
    row = min(rows, key=lambda row: (RANK[row.status], row.margin or 0, row.value or 0))
    return value_with_sign(row).text


def _table(sweep: Sweep, verdicts: dict[float, SplitVerdict]) -> list[str]:
    by_line: dict[int, dict[float, list[LineResult]]] = {}
    for at, outcome in verdicts.items():
        for row in outcome.summary.rows:
            by_line.setdefault(row.index, {}).setdefault(at, []).append(row)
    moving, constant = [], []
    for found in by_line.values():
        line = next(iter(found.values()))[0].line
        gap = line.bounds.keys() == {"max_gap"}
        title = line.title + (" gap" if gap else " (worst)" if line.per else "")
        figures = {at: _figure(rows) for at, rows in found.items()}
        if len(set(figures.values())) > 1:
            moving.append((title, figures))
        else:
            constant.append(f"{title} {figures.popitem()[1]}")
    counts, rows, tones = counts_table(sweep.prices), [], []
    for at, outcome in verdicts.items():
        verdict = outcome.summary.verdict
        counted = [column.text(outcome) for column in counts]
        values = [figures.get(at, "") for _, figures in moving]
        rows.append([str(at), verdict.upper(), *counted, *values, ", ".join(sweep.remarks(at))])
        tones.append("pass" if verdict == "pass" else None)
    header = ["threshold", "verdict", *(column.title for column in counts), *(title for title, _ in moving), ""]
    footing = [paint(f"  The same in every row: {one_line(', '.join(constant))}", "dim")] if constant else []
    return ReportTable(header, rows, tones, numbers=range(2, len(header) - 1)).lines(longest_cell=28) + footing


def _threshold_data(sweep: Sweep, at: float, outcome: SplitVerdict) -> dict[str, Any]:
    counts = {name: getattr(outcome.counts, name) for name in COUNTS}
    return {"threshold": at, "verdict": outcome.summary.verdict, **counts, "cost": sweep.cost(outcome)}


def sweep_data(sweep: Sweep) -> dict[str, Any]:
    exploration, advice = sweep.exploration, sweep.advice
    result = exploration.result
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
        "recommended": None if advice.threshold is None else recommended,
        "splits": [
            {
                "split": part.name if result.split else None,
                "gated": part is exploration.gated,
                "cases": part.size,
                # An infinite end of a range is encoded as null.
                "passing": {"words": str(passing), "ranges": passing.ranges, "conflict": passing.conflict},
                "rows": [
                    _threshold_data(sweep, at, outcome) | {"lines": [row_data(row) for row in outcome.summary.rows]}
                    for at, outcome in verdicts.items()
                ],
            }
            for part, verdicts, passing in zip(exploration.parts, sweep.verdicts, advice.passing, strict=True)
        ],
    }


def sweep_csv(sweep: Sweep) -> str:
    """One row for each split and threshold, and one column for each line and group."""
    lines = {(row.index, row.group): row for part in sweep.verdicts for it in part.values() for row in it.summary.rows}
    keys = sorted(lines, key=lambda key: key[0])
    titles = [csv_cell(one_line(lines[key].title)) for key in keys]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["split", "threshold", "verdict", *COUNTS, "cost", *titles, "note", "passing"])
    for verdicts, passing in zip(sweep.verdicts, sweep.advice.passing, strict=True):
        for at, outcome in verdicts.items():
            values = {(row.index, row.group): row.value for row in outcome.summary.rows}
            cells = [csv_cell(outcome.part.name), *_threshold_data(sweep, at, outcome).values(), *map(values.get, keys)]
            writer.writerow([*cells, ", ".join(sweep.remarks(at)), one_line(str(passing))])
    return text.getvalue()
