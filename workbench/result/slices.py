"""Slices of a result's cases, which a what-if or a narrowed release leaves out."""

from collections.abc import Sequence

import polars as pl

from workbench.base.errors import InputError, suggest
from workbench.base.words import column_key
from workbench.cases.spelling import fold
from workbench.gate.rows import MISSING
from workbench.gate.slices import slices_by
from workbench.result.result import Result

Slice = tuple[str, str]
"""A column, and one of its values as the cases spell it. A missing value is empty."""


def slice_sizes(result: Result) -> dict[Slice, int]:
    """Each slice's number of gated cases. A column's commonest value comes first."""
    sizes = {}
    for column in result.slices:
        values = slices_by(result.cases, [column]).filter(result.gate.gated)
        counted = values.alias("value").value_counts()
        for value, size in counted.sort("count", "value", descending=[True, False]).iter_rows():
            sizes[column, value] = size
    return sizes


def slice_named(result: Result, typed: str) -> Slice:
    name, sign, value = typed.partition("=")
    if not sign:
        raise InputError(f"Name a slice as COLUMN=VALUE, not {typed!r}.")
    # Other columns are blank for veiled cases, which would then stay in unnoticed.
    column = column_key(name)
    if column not in result.slices:
        known = suggest(name, result.slices) if result.slices else " These cases have none."
        raise InputError(f"{name!r} is not a column that sorts the cases into slices.{known}")
    values = slices_by(result.cases, [column]).unique().to_list()
    match_case = result.cases.match_case
    wanted = "" if value.strip() == MISSING else fold(value, match_case)
    for known in values:
        if fold(known, match_case) == wanted:
            return column, known
    raise InputError(f"No case has {column} = {value!r}.{suggest(value, filter(None, values))}")


def slice_words(cut: Slice) -> str:
    return f"{cut[0]} = {cut[1] or MISSING}"


def in_slices(result: Result, slices: Sequence[Slice]) -> pl.Series:
    cases = pl.repeat(False, len(result.cases), eager=True)
    for column, value in slices:
        cases |= slices_by(result.cases, [column]) == value
    return cases
