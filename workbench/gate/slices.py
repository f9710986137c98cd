"""The groups that `per` sorts cases into."""

from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from workbench.base.errors import InputError
from workbench.base.json_text import cell_text
from workbench.cases.cells import numbers
from workbench.cases.model import Cases
from workbench.cases.spelling import respelled

JOINT = "\x1f"
"""Joins the values of a slice by several columns. It is shown as `/`, which a value might itself contain."""


def slices_by(cases: Cases, columns: list[str], bands: Sequence[float] = ()) -> pl.Series:
    """Each case's group, by one or more columns. `bands` cut the first column."""
    first, *others = columns
    first_values = _banded(cases, first, bands) if bands else _values(cases, first)
    if not others:
        return first_values.fill_null("")
    values = [first_values, *(_values(cases, name) for name in others)]
    filled = [cells.fill_null("") for cells in values]
    return pl.select(pl.concat_str(filled, separator=JOINT)).to_series()


def _values(cases: Cases, name: str) -> pl.Series:
    kind = cases.kind(name)
    cells = cases.column(name)
    if kind.single:
        return respelled(cells, cases.match_case)
    return kind.named(cells)


def _banded(cases: Cases, name: str, bands: Sequence[float]) -> pl.Series:
    """A band includes its lower end."""
    cells = cases.column(name)
    values = numbers(cells)
    unreadable = values.is_null() & (cells.str.strip_chars() != "")
    if unreadable.any():
        case_id = cases.ids[unreadable.arg_true()[0]]
        raise InputError(f"`bands` needs numbers, and case {case_id} has none in {name!r}.")
    ends = [cell_text(float(end)) for end in bands]
    inner_names = [f"{low} to {high}" for low, high in pairwise(ends)]
    names = [f"under {ends[0]}", *inner_names, f"{ends[-1]} and over"]
    band = pl.Series(bands, dtype=pl.Float64).search_sorted(values.fill_null(0), "right")
    return pl.Series(names).gather(band).set(values.is_null(), None)


def band_order(name: pl.Expr) -> pl.Expr:
    """Sorts the names of bands by their lower ends. The lowest band has none, and so comes first."""
    return name.str.extract(r"^(-?[\d.]+) ").cast(pl.Float64, strict=False)
