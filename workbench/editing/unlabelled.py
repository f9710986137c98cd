"""The queue's rows as a list that can be searched, filtered and exported. Rows drawn for the holdout stay veiled."""

import re
from functools import cached_property

import polars as pl
from polars import col

from workbench.base.words import column_key
from workbench.cases.load import as_cases
from workbench.cases.model import Cases
from workbench.cases.where import matching
from workbench.editing.queue import TEMPORARY_ID, cells_of
from workbench.editing.waiting import Waiting
from workbench.result.query import Searchable


class UnlabelledRows:
    def __init__(self, waiting: Waiting) -> None:
        self.waiting = waiting
        snapshot = waiting.snapshot
        rows = waiting.rows.with_columns(is_case=col("second") | col("again"))
        if rows["is_case"].any():
            shown = snapshot.checker.texts.shown(snapshot.cases.values)
            texts = pl.DataFrame({"id": snapshot.cases.ids, "case": shown})
            rows = rows.join(texts, on="id", how="left", maintain_order="left")
            rows = rows.with_columns(text=pl.when("is_case").then("case").otherwise("text"))
        # A note may quote its row.
        rows = rows.with_columns(pl.when(~col("holdout")).then(col("text", "note")).name.keep())
        self.rows = rows.sort("holdout", ~col("mine"), maintain_order=True).drop("key")
        """The columns of `Waiting.rows`, the readable rows first. `text` and `note` are null for a veiled row."""

    @cached_property
    def _searchable(self) -> list[Searchable]:
        return [Searchable(self.rows[name]) for name in ("text", "note") if self.rows[name].count()]

    def having(self, words: str) -> pl.Series:
        found = pl.repeat(False, self.rows.height, eager=True)
        for column in self._searchable:
            found |= column.having(words)
        return found

    @cached_property
    def _new_rows(self) -> pl.Series:
        return (~self.rows["holdout"] & ~self.rows["is_case"]).arg_true()

    @cached_property
    def as_cases(self) -> Cases:
        """The readable rows that are not cases yet."""
        snapshot = self.waiting.snapshot
        items = self.waiting.items(self.rows["item"].gather(self._new_rows))
        cells = _with_graded_columns(self.waiting, cells_of(items))
        return as_cases(snapshot.suite, snapshot.cases, cells)

    def matching(self, where: str) -> pl.Series:
        """A veiled row meets no filter, since choosing among those would spoil the holdout's random draw."""
        found = pl.repeat(False, self.rows.height, eager=True)
        if self._new_rows.is_empty():
            return found
        return found.scatter(self._new_rows, matching(where, self.as_cases))

    def to_export(self, where: str | None, *, reveal: bool) -> tuple[pl.DataFrame, int]:
        """This person's new rows, and how many of them are drawn for the holdout. Only `reveal` includes those."""
        chosen = self.rows.filter(self.matching(where)) if where else self.rows
        chosen = chosen.filter("mine", ~col("is_case"))
        drawn = int(chosen["holdout"].sum())
        if not reveal:
            chosen = chosen.filter(~col("holdout"))
        return rows_to_export(self.waiting, chosen), drawn


def rows_to_export(waiting: Waiting, rows: pl.DataFrame) -> pl.DataFrame:
    """The cells of some of `waiting.rows`, with an empty column for each graded field."""
    items = waiting.items(rows["item"])
    cells = cells_of(items)
    if all(re.fullmatch(TEMPORARY_ID, item.id) for item in items):
        cells = cells.drop("id")
    return _with_graded_columns(waiting, cells)


def _with_graded_columns(waiting: Waiting, cells: pl.DataFrame) -> pl.DataFrame:
    lacking = [key for key in map(column_key, waiting.snapshot.suite.spec.graded) if key not in cells]
    return cells.with_columns(pl.lit(None, pl.String).alias(key) for key in lacking)
