"""Finding words in a column of text, in any letter case."""

import polars as pl

_SAMPLE = 2000


class Searchable:
    """Keeps the texts in capitals, since plain bytes are found several times quicker than letters of either case.

    A column that repeats itself, as labels do, is searched by its distinct values.
    """

    def __init__(self, cells: pl.Series) -> None:
        sample = cells.gather_every(len(cells) // _SAMPLE + 1).drop_nulls()
        self._cells = cells
        self._distinct = cells.unique() if sample.n_unique() <= len(sample) / 2 else None
        self._capitals = (cells if self._distinct is None else self._distinct).str.to_uppercase()

    def having(self, words: str) -> pl.Series:
        hits = self._capitals.str.contains(pl.Series([words]).str.to_uppercase().item(), literal=True).fill_null(False)
        if self._distinct is None:
            return hits
        if not hits.any():
            return pl.repeat(False, len(self._cells), eager=True)
        return self._cells.is_in(self._distinct.filter(hits).implode()).fill_null(False)
