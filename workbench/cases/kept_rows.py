"""Keeps what was computed for each row of a column, since an edit leaves most cases as and where they were."""

from collections.abc import Callable, Hashable

import polars as pl

RowFunction = Callable[[pl.Series], pl.Series]
"""Gives one value for each cell, and that value depends on nothing but the cell."""


class KeptRows:
    def __init__(self) -> None:
        self._latest: dict[Hashable, tuple[pl.Series, pl.Series]] = {}
        """The cells that each function was last given under each name, and its values for them."""

    def apply(self, function: RowFunction, cells: pl.Series, name: Hashable = None) -> pl.Series:
        """`function(cells)`. A value is reused if its cell equals the one that was in that row last time.

        `name` tells apart the columns to which one function is applied. It affects only the speed.
        """
        earlier = self._latest.get((function, name))
        values = function(cells) if earlier is None else _updated(function, cells, *earlier)
        # The copies share their memory, and keep a caller's `scatter` from changing what is kept.
        self._latest[function, name] = cells.clone(), values.clone()
        return values


def _updated(function: RowFunction, cells: pl.Series, old_cells: pl.Series, old_values: pl.Series) -> pl.Series:
    shared = min(len(cells), len(old_cells))
    changed = cells.head(shared).ne_missing(old_cells.head(shared)).arg_true()
    if 2 * len(changed) >= shared:
        return function(cells)
    values = old_values.head(shared)
    if len(changed):
        values = values.scatter(changed, function(cells.gather(changed)))
    if len(cells) > shared:
        values = pl.concat([values, function(cells.slice(shared))], rechunk=True)
    return values
