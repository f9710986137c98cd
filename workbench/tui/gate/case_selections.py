"""Selects the cases of a line or a confusion, with the dev cases that would count if dev were gated."""

import polars as pl
from msgspec import structs

from workbench.gate.confusions import confusion_pairs
from workbench.gate.rows import LineResult
from workbench.gate.verdict import Gate
from workbench.result.case_table import CaseTable
from workbench.result.result import Result
from workbench.tui.cases.selection import FigureCases
from workbench.tui.gate.confusions import confused_fields


def same_row(result: Result, row: LineResult) -> LineResult | None:
    """A row's counterpart in a later result."""
    alike = [other for other in result.lines if other.group == row.group and other.title == row.title]
    for other in alike:
        if other.index == row.index:
            return other
    return alike[0] if alike else None


def _with_dev(result: Result, counted: pl.Series) -> pl.Series:
    """Adds the dev cases to a selection of holdout cases, since only dev cases may be read and worked on."""
    meta = result.cases.meta
    if not (counted & meta["holdout"]).any():
        return counted
    return counted | (result.cases.dev & ~meta["veiled"] & result.gate.cases["asked"])


def _gated(result: Result, alike: pl.Series) -> FigureCases:
    cases = _with_dev(result, result.gate.gated) & alike
    return FigureCases(cases, cases & CaseTable(result).failing, result.gate.gated)


def of_line(row: LineResult, result: Result) -> FigureCases | pl.Series:
    found = same_row(result, row)
    if found is None:
        return pl.Series(dtype=pl.UInt32)
    evidence = result.gate.evidence
    scope = evidence.scopes[found.index]
    split = result.gate.gated if scope.split is None else scope.split
    counted, _ = result.gate.cases_of(found)
    widened = structs.replace(scope, split=_with_dev(result, split) | counted)
    alone = Gate(structs.replace(evidence, lines=(found.line,), scopes=(widened,)))
    cases, against = alone.cases_of(structs.replace(found, index=0))
    listed = against if found.metric.counts_faults else cases
    return FigureCases(listed, against, counted)


def of_confusion(field: str | None, label: str, given: str | None, result: Result) -> FigureCases | pl.Series:
    if field not in confused_fields(result):
        return pl.Series(dtype=pl.UInt32)
    pairs = confusion_pairs(result.gate.measures.candidate, field)
    found = pairs.filter(pl.col("label") == label, pl.col("predicted").eq_missing(given))["case"]
    return _gated(result, result.gate.cases["case"].is_in(found.implode()))
