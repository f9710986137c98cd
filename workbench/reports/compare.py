"""Several candidates side by side, for `workbench compare`."""

from typing import Any

import polars as pl
from polars import col

from workbench.base.words import count, one_line, some
from workbench.grading import columns
from workbench.reports import headline
from workbench.reports.data import gate_data
from workbench.reports.layout import SIGNS, paint, table
from workbench.reports.usage import figure, shown_measures
from workbench.result.result import Result
from workbench.result.usage import MEASURES, usage_totals

_MOST_ROWS, MOST_KINDS = 40, 12


def errors_of(result: Result) -> dict[str, list[str]]:
    """The ids of the cases that the verdict needs and that fail, by kind of error, the commonest kind first."""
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
    return [gate_data(result) | {"target": target, "errors": errors_of(result)} for target, result in results.items()]


def compare_text(results: dict[str, Result]) -> str:
    first = next(iter(results.values()))
    names = [headline.system_name(result.provenance.candidate) for result in results.values()]
    names = names if len(set(names)) == len(names) else list(results)
    line_rows, left_out = _line_rows(list(results.values()))
    cells: list[tuple[str | None, list[str]]] = [
        ("bold", ["verdict", "", "", *(result.verdict.upper() for result in results.values())]),
        *((None, row) for row in (*line_rows, *_usage_rows(list(results.values())))),
    ]
    lines = [one_line(f"{first.suite.name} · {headline.facts(first)[2]}"), ""]
    lines += table(["line", "bound", "baseline", *names], cells, right=range(2, 3 + len(names)))
    if left_out:
        lines.append(paint(f"  and {count(left_out, 'more row')}: --json lists them", "dim"))
    for name, result in zip(names, results.values(), strict=True):
        lines += ["", *_errors(name, result)]
    if stored := [result.answered for result in results.values() if result.answered]:
        since = min(stored)[:16].replace("T", " ")
        lines += ["", paint(f"Stored answers were used, the oldest from {since} UTC. --fresh asks again.", "dim")]
    return "\n".join(lines)


def _line_rows(results: list[Result]) -> tuple[list[list[str]], int]:
    """The table's rows for the lines, and how many were left out."""
    by_result = [{(row.index, row.group): row for row in result.lines} for result in results]
    rows = {key: row for lines in by_result for key, row in lines.items()}
    cells = []
    for key, row in rows.items():
        found = [lines.get(key) for lines in by_result]
        if len(rows) <= _MOST_ROWS or row.group is None or any(each and each.status != "pass" for each in found):
            values = [f"{each.figure(each.value)} {SIGNS[each.status]}" if each else "" for each in found]
            cells.append(
                [row.title, row.bounds_text, "" if row.baseline is None else row.figure(row.baseline), *values]
            )
    cells = cells[: _MOST_ROWS * 2]
    return cells, len(rows) - len(cells)


def _usage_rows(results: list[Result]) -> list[list[str]]:
    totals = [usage_totals(result) for result in results]
    sides = [{usage.measure: usage.baseline for usage in totals[0] if usage.baseline}]
    sides += [{usage.measure: usage.candidate for usage in each if usage.candidate} for each in totals]
    rows = []
    for name in shown_measures(*sides):
        kinds = {"per call": "per_call", "in total": "total"} if name == "cost" else {"per call": "per_call"}
        for words, kind in kinds.items():
            figures = [figure(name, getattr(side[name], kind)) if name in side else "" for side in sides]
            rows.append([f"{MEASURES[name]} {words}", "", *figures])
    return rows


def _errors(name: str, result: Result) -> list[str]:
    errors = errors_of(result)
    title = f"{name}: {count(sum(map(len, errors.values())), 'error')} · {headline.counts(result)}"
    rows: list[tuple[str | None, list[str]]] = []
    if blocking := result.must_pass_failures:
        rows.append(("fail", ["must-pass", f"{len(blocking):,}", some(blocking)]))
    rows += [(None, [kind, f"{len(ids):,}", some(ids)]) for kind, ids in list(errors.items())[:MOST_KINDS]]
    lines = [paint(one_line(title), "bold"), *table(["", "", ""], rows, right=[1], most=120)[1:]]
    if len(errors) > MOST_KINDS:
        lines.append(paint(f"  and {count(len(errors) - MOST_KINDS, 'rarer kind')}", "dim"))
    return lines
