"""Several candidates side by side, for `workbench compare`."""

from typing import Any

import polars as pl

from workbench.base.words import count, one_line, some
from workbench.grading import columns
from workbench.reports import headline
from workbench.reports.data import gate_data
from workbench.reports.layout import SIGNS, paint, table
from workbench.result.result import Result

col = pl.col
MOST_ROWS, MOST_KINDS = 40, 12


def errors_of(result: Result) -> dict[str, list[str]]:
    """The ids of the gated cases that fail, by kind of error, the commonest kind first."""
    cases = result.gate.cases.with_columns(result.cases.ids).filter(result.gate.gated & ~result.gate.cases["ok"])
    kinds = [
        pl.when("unrun").then(pl.lit("unrun")),
        pl.when(~col("right")).then(pl.format("{} → {}", "label", "predicted")),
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
    columns = [{(row.index, row.group): row for row in result.lines} for result in results.values()]
    rows = {key: row for column in columns for key, row in column.items()}
    telling = [
        key
        for key in rows
        if len(rows) <= MOST_ROWS
        or key[1] is None
        or any(key in column and column[key].status != "pass" for column in columns)
    ][: MOST_ROWS * 2]
    cells: list[tuple[str | None, list[str]]] = [
        ("bold", ["verdict", "", "", *(result.verdict.upper() for result in results.values())])
    ]
    for key in telling:
        row, found = rows[key], [column.get(key) for column in columns]
        values = [f"{each.figure(each.value)} {SIGNS[each.status]}" if each else "" for each in found]
        cells.append(
            (None, [row.title, row.bounds_text, "" if row.baseline is None else row.figure(row.baseline), *values])
        )
    lines = [one_line(f"{first.suite.name} · {headline.facts(first)[2]}"), ""]
    lines += table(["line", "bound", "baseline", *names], cells, right=range(2, 3 + len(names)))
    lines += [paint(f"  and {count(len(rows) - len(telling), 'more row')}: --json lists them", "dim")] * (
        len(telling) < len(rows)
    )
    for name, result in zip(names, results.values(), strict=True):
        errors = errors_of(result)
        lines += [
            "",
            paint(
                one_line(f"{name}: {count(sum(map(len, errors.values())), 'error')} · {headline.counts(result)}"),
                "bold",
            ),
        ]
        kinds = [(None, [kind, f"{len(ids):,}", some(ids)]) for kind, ids in list(errors.items())[:MOST_KINDS]]
        lines += table(["", "", ""], kinds, right=[1], most=120)[1:]
        lines += [paint(f"  and {count(len(errors) - MOST_KINDS, 'rarer kind')}", "dim")] * (len(errors) > MOST_KINDS)
    return "\n".join(lines)
