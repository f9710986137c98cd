"""The report of `gate --csv`: a row for each case. Like the result, it holds no veiled text."""

from codecs import BOM_UTF8
from collections.abc import Sequence

import polars as pl

from workbench.cases.cells import csv_cell
from workbench.grading import columns
from workbench.reports.content.cases import is_compared
from workbench.reports.report import Report
from workbench.result.redact import QUOTATION
from workbench.result.result import Result
from workbench.result.usage import MEASURES

_FIRST_COLUMNS = ("suite", "id", "split", "must_pass", "veiled")
_PLACEHOLDER = r"\(veiled \d+\)"
_FORMULA_START = r"^(\s|[=+\-@＝＋－＠])"


def case_csv(reports: Sequence[Report]) -> bytes:
    frames = [_rows(report.result) for report in reports if report.result]
    header = pl.DataFrame(schema=dict.fromkeys(_FIRST_COLUMNS, pl.String))
    rows = pl.concat([header, *frames], how="diagonal_relaxed")
    escaped = pl.DataFrame([_as_text(cells).alias(csv_cell(cells.name)) for cells in rows])
    data = escaped.write_csv().encode()
    # Without a byte order mark, Excel reads the file in the computer's code page.
    return data if data.isascii() else BOM_UTF8 + data


def _as_text(cells: pl.Series) -> pl.Series:
    """Escapes the cells that a spreadsheet would run as formulas."""
    if cells.dtype != pl.String:
        return cells
    doubtful = cells.filter(cells.str.contains(_FORMULA_START)).unique()
    return cells.replace(doubtful, pl.Series(map(csv_cell, doubtful), dtype=pl.String))


def _rows(result: Result) -> pl.DataFrame:
    gate = result.gate
    spec = result.suite.spec
    meta = result.cases.meta
    found = {name: meta[name] for name in _FIRST_COLUMNS[1:]}
    found["input"] = result.cases.inputs
    if spec.label:
        found[f"expected {spec.label}"] = meta["label"]
    for name in spec.also or ():
        found[f"expected {name}"] = gate.cases[columns.expected(name)]
    found |= _answers(result, "candidate", gate.cases, gate.cases["asked"])
    old = gate.baseline_cases
    if old is not None:
        found |= _answers(result, "baseline", old, old["present"])
    if is_compared(result):
        found["change"] = gate.flips
    for name in result.slices:
        if name in result.cases.values:
            found[f"slice {name}"] = result.cases.values[name]
    # The gate numbers veiled values so that it can compare them. The numbers mean nothing to a reader.
    text = pl.col(pl.String)
    unnumbered = text.str.replace_all(_PLACEHOLDER, QUOTATION)
    rows = pl.DataFrame(found).with_columns(pl.when("veiled").then(unnumbered).otherwise(text))
    suite = pl.repeat(result.suite.name, meta.height, eager=True).alias("suite")
    return rows.insert_column(0, suite)


def _answers(result: Result, role: str, outcomes: pl.DataFrame, asked: pl.Series) -> dict[str, pl.Series]:
    """One system's columns. If a case had several attempts, they describe the first one that fails."""
    spec = result.suite.spec
    found = {"passes": outcomes["ok"]}
    if spec.label:
        found[spec.label] = _only_where(~outcomes["unrun"], outcomes["predicted"])
    sources = {name: columns.given(name) for name in spec.also or ()}
    sources |= {f"check {check.name}": columns.holds(check.name) for check in spec.check}
    sources |= {name: name for name in ("score", "output", "error", *MEASURES) if name not in found}
    found |= {name: outcomes[column] for name, column in sources.items() if column in outcomes}
    known = {f"{role} {name}": _only_where(asked, cells) for name, cells in found.items()}
    return {name: cells for name, cells in known.items() if cells.count()}


def _only_where(mask: pl.Series, cells: pl.Series) -> pl.Series:
    """The other cells become null."""
    return pl.select(pl.when(mask).then(cells)).to_series()
