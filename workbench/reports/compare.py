"""Several candidates side by side, for `workbench compare`."""

from collections.abc import Callable
from typing import Any

import polars as pl
from msgspec import structs
from polars import col

from workbench.base.words import and_more, count, one_line, some
from workbench.grading import columns
from workbench.reports import headline
from workbench.reports.data import gate_data
from workbench.reports.layout import ReportTable, paint, paragraphs
from workbench.reports.tables.table import report_table
from workbench.reports.tables.what_if import LineSides, side_by_side_table
from workbench.reports.usage import amount_text, shown_measures
from workbench.result.result import Result
from workbench.result.usage import MEASURES, Amount, usage_totals

_MOST_ROWS = 40
_MOST_KINDS = 12


def _error_ids(result: Result) -> dict[str, list[str]]:
    """The ids of the failing cases that count towards the verdict. The commonest kind of error comes first."""
    is_failing = result.gate.planned & ~result.gate.cases["ok"]
    cases = result.gate.cases.with_columns(result.cases.ids).filter(is_failing)
    by_kind = cases.group_by(kind=_error_kind(result, cases), maintain_order=True).agg("id")
    commonest_first = by_kind.sort(col("id").list.len(), descending=True, maintain_order=True)
    return dict(commonest_first.iter_rows())


def _error_kind(result: Result, cases: pl.DataFrame) -> pl.Expr:
    """The first thing that is wrong with each of these failing cases."""
    named = result.cases.kind().named
    confusion = pl.format("{} → {}", pl.lit(named(cases["label"])), pl.lit(named(cases["predicted"])))
    has_wrong_label = ~col("right") & col("label").is_not_null()
    kinds = [pl.when("unrun").then(pl.lit("unrun")), pl.when(has_wrong_label).then(confusion)]
    for column, name in columns.named(cases.columns, columns.right("")).items():
        kinds.append(pl.when(~cases[column]).then(pl.lit(f"wrong {name}")))
    for column, name in columns.named(cases.columns, columns.holds("")).items():
        kinds.append(pl.when(~cases[column]).then(pl.lit(f"fails {name}")))
    return pl.coalesce(*kinds, pl.lit("other"))


def compare_data(results: dict[str, Result]) -> list[dict[str, Any]]:
    found = []
    for target, result in results.items():
        found.append(gate_data(result) | {"target": target, "errors": _error_ids(result)})
    return found


def compare_text(results: dict[str, Result]) -> str:
    runs = list(results.values())
    names = [headline.system_name(result.provenance.candidate) for result in runs]
    if len(set(names)) < len(names):
        names = list(results)
    title = f"{runs[0].suite.name} · {headline.gated_cases(runs[0])}"
    groups = [[one_line(title)], _table_lines(names, runs)]
    for name, result in zip(names, runs, strict=True):
        groups.append(_error_lines(name, result))
    stored = [result.answered for result in runs if result.answered]
    if stored:
        since = min(stored)[:16].replace("T", " ")
        groups.append([paint(f"Stored answers were used, the oldest from {since} UTC. --fresh asks again.", "dim")])
    return paragraphs(*groups)


def _table_lines(names: list[str], results: list[Result]) -> list[str]:
    """A column for each result, with its verdict, its lines and its usage."""
    line_rows, left_out = _line_rows(results)
    verdicts = ["verdict", "", "", *(result.verdict.upper() for result in results)]
    table = report_table(side_by_side_table(names), line_rows, ["bold"])
    table = structs.replace(table, rows=[verdicts, *table.rows, *_usage_rows(results)])
    lines = table.lines()
    if left_out:
        lines.append(paint(f"  {and_more(left_out, 'row')}: --json lists them", "dim"))
    return lines


def _line_rows(results: list[Result]) -> tuple[list[LineSides], int]:
    """The table's rows for the lines, and how many were left out."""
    by_result = [{(row.index, row.group): row for row in result.lines} for result in results]
    rows = {key: row for lines in by_result for key, row in lines.items()}
    shown = []
    for key, row in rows.items():
        sides = [lines.get(key) for lines in by_result]
        is_notable = any(side and side.status != "pass" for side in sides)
        if len(rows) <= _MOST_ROWS or row.group is None or is_notable:
            shown.append(LineSides(row, sides))
    shown = shown[: _MOST_ROWS * 2]
    return shown, len(rows) - len(shown)


def _usage_rows(results: list[Result]) -> list[list[str]]:
    totals = [usage_totals(result) for result in results]
    systems = [{usage.measure: usage.baseline for usage in totals[0] if usage.baseline}]
    for usages in totals:
        systems.append({usage.measure: usage.candidate for usage in usages if usage.candidate})
    rows = []
    for name in shown_measures(*systems):
        amounts = [known.get(name) for known in systems]
        rows.append(_usage_row(name, "per call", amounts, lambda amount: amount.per_call))
        if name == "cost":
            rows.append(_usage_row(name, "in total", amounts, lambda amount: amount.total))
    return rows


def _usage_row(measure: str, words: str, amounts: list[Amount | None], figure: Callable[[Amount], float]) -> list[str]:
    cells = [f"{MEASURES[measure]} {words}", ""]
    for amount in amounts:
        text = amount_text(measure, figure(amount)) if amount else ""
        cells.append(text)
    return cells


def _error_lines(name: str, result: Result) -> list[str]:
    errors = _error_ids(result)
    total = sum(len(ids) for ids in errors.values())
    title = f"{name}: {count(total, 'error')} · {headline.counts(result)}"
    rows = []
    tones = []
    blocking = result.must_pass_failures
    if blocking:
        rows.append(["must-pass", f"{len(blocking):,}", some(blocking)])
        tones.append("fail")
    for kind, ids in list(errors.items())[:_MOST_KINDS]:
        rows.append([kind, f"{len(ids):,}", some(ids)])
    table = ReportTable((), rows, tones, numbers=[1])
    lines = [paint(one_line(title), "bold"), *table.lines(longest_cell=120)]
    if len(errors) > _MOST_KINDS:
        lines.append(paint(f"  and {count(len(errors) - _MOST_KINDS, 'rarer kind')}", "dim"))
    return lines
