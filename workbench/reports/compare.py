"""Several candidates side by side, for `workbench compare`."""

from typing import Any

import polars as pl
from msgspec import structs
from polars import col

from workbench.base.words import count, one_line, some
from workbench.grading import columns
from workbench.reports import headline
from workbench.reports.data import gate_data
from workbench.reports.layout import ReportTable, paint, paragraphs
from workbench.reports.tables.table import report_table
from workbench.reports.tables.what_if import LineSides, side_by_side_table
from workbench.reports.usage import amount_text, shown_measures
from workbench.result.result import Result
from workbench.result.usage import MEASURES, usage_totals

_MOST_ROWS, _MOST_KINDS = 40, 12


def _error_ids(result: Result) -> dict[str, list[str]]:
    """The ids of the failing cases that count towards the verdict. The commonest kind of error comes first."""
    cases = result.gate.cases.with_columns(result.cases.ids).filter(result.gate.planned & ~result.gate.cases["ok"])
    label, given = (pl.lit(result.cases.kind().named(cases[name])) for name in ("label", "predicted"))
    kinds = [
        pl.when("unrun").then(pl.lit("unrun")),
        pl.when(~col("right") & col("label").is_not_null()).then(pl.format("{} → {}", label, given)),
    ]
    for prefix, verb in ((columns.right(""), "wrong"), (columns.holds(""), "fails")):
        kinds += [
            pl.when(~cases[column]).then(pl.lit(f"{verb} {name}"))
            for column, name in columns.named(cases.columns, prefix).items()
        ]
    found = cases.group_by(kind=pl.coalesce(*kinds, pl.lit("other")), maintain_order=True).agg("id")
    return dict(found.sort(col("id").list.len(), descending=True, maintain_order=True).iter_rows())


def compare_data(results: dict[str, Result]) -> list[dict[str, Any]]:
    return [gate_data(result) | {"target": target, "errors": _error_ids(result)} for target, result in results.items()]


def compare_text(results: dict[str, Result]) -> str:
    first = next(iter(results.values()))
    names = [headline.system_name(result.provenance.candidate) for result in results.values()]
    names = names if len(set(names)) == len(names) else list(results)
    line_rows, left_out = _line_rows(list(results.values()))
    verdicts = ["verdict", "", "", *(result.verdict.upper() for result in results.values())]
    lines = report_table(side_by_side_table(names), line_rows, ["bold"])
    table = structs.replace(lines, rows=[verdicts, *lines.rows, *_usage_rows(list(results.values()))]).lines()
    if left_out:
        table.append(paint(f"  and {count(left_out, 'more row')}: --json lists them", "dim"))
    groups = [[one_line(f"{first.suite.name} · {headline.facts(first)[2]}")], table]
    groups += [_error_lines(name, result) for name, result in zip(names, results.values(), strict=True)]
    if stored := [result.answered for result in results.values() if result.answered]:
        since = min(stored)[:16].replace("T", " ")
        groups.append([paint(f"Stored answers were used, the oldest from {since} UTC. --fresh asks again.", "dim")])
    return paragraphs(*groups)


def _line_rows(results: list[Result]) -> tuple[list[LineSides], int]:
    """The table's rows for the lines, and how many were left out."""
    by_result = [{(row.index, row.group): row for row in result.lines} for result in results]
    rows = {key: row for lines in by_result for key, row in lines.items()}
    shown = []
    for key, row in rows.items():
        found = [lines.get(key) for lines in by_result]
        if len(rows) <= _MOST_ROWS or row.group is None or any(each and each.status != "pass" for each in found):
            shown.append(LineSides(row, found))
    shown = shown[: _MOST_ROWS * 2]
    return shown, len(rows) - len(shown)


def _usage_rows(results: list[Result]) -> list[list[str]]:
    totals = [usage_totals(result) for result in results]
    systems = [{usage.measure: usage.baseline for usage in totals[0] if usage.baseline}]
    systems += [{usage.measure: usage.candidate for usage in each if usage.candidate} for each in totals]
    rows = []
    for name in shown_measures(*systems):
        kinds = {"per call": "per_call", "in total": "total"} if name == "cost" else {"per call": "per_call"}
        for words, kind in kinds.items():
            figures = [amount_text(name, getattr(known[name], kind)) if name in known else "" for known in systems]
            rows.append([f"{MEASURES[name]} {words}", "", *figures])
    return rows


def _error_lines(name: str, result: Result) -> list[str]:
    errors = _error_ids(result)
    title = f"{name}: {count(sum(map(len, errors.values())), 'error')} · {headline.counts(result)}"
    rows = [[kind, f"{len(ids):,}", some(ids)] for kind, ids in list(errors.items())[:_MOST_KINDS]]
    if blocking := result.must_pass_failures:
        rows.insert(0, ["must-pass", f"{len(blocking):,}", some(blocking)])
    table = ReportTable((), rows, ["fail"] if blocking else [], numbers=[1])
    lines = [paint(one_line(title), "bold"), *table.lines(longest_cell=120)]
    if len(errors) > _MOST_KINDS:
        lines.append(paint(f"  and {count(len(errors) - _MOST_KINDS, 'rarer kind')}", "dim"))
    return lines
