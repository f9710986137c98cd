"""The answers that a running system has given so far, in memory."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from workbench.systems.questions import KEY
from workbench.systems.request import PRESENT

if TYPE_CHECKING:
    import polars as pl

_FEW = 10
"""Questions are few if there are this many times as many known answers."""


class _Latest(Struct, frozen=True):
    keys: pl.Series
    answers: pl.DataFrame


class KnownAnswers:
    """Wherever a method takes `rows`, they are those of `questions.rows_of`."""

    def __init__(self, table: pl.DataFrame | None = None) -> None:
        self.table = table
        """Each answer, with the key of its question. None before the first one."""
        self._latest: _Latest | None = None
        """The latest request. A save that changes no case repeats it."""

    def __len__(self) -> int:
        return 0 if self.table is None else self.table.height

    def add(self, arrived: list[pl.DataFrame]) -> None:
        import polars as pl

        if arrived:
            known = [] if self.table is None else [self.table]
            self.table = pl.concat([*known, *arrived], how="diagonal").rechunk()

    def drop(self, keys: pl.Series) -> None:
        """Forgets the answers to these questions, so that they can be asked again."""
        import polars as pl

        self._latest = None
        if self.table is not None:
            self.table = self.table.filter(~pl.col(KEY).is_in(keys.implode()))

    def lacking(self, questions: pl.DataFrame) -> pl.DataFrame:
        """Those of the questions that have no answer yet."""
        import polars as pl

        if self.table is None:
            return questions
        known_keys = _narrowed(self.table, questions[KEY])[KEY]
        return questions.filter(~pl.col(KEY).is_in(known_keys.implode()))

    def answers_if_repeated(self, rows: pl.DataFrame) -> pl.DataFrame | None:
        """The answers to the latest request, if this one is the same."""
        if self._latest is None or not self._latest.keys.equals(rows[KEY]):
            return None
        return self._latest.answers

    def repeated_rows(self, rows: pl.DataFrame) -> int:
        """The length of the latest request, if this one starts with all of it, as when cases were added. Else 0."""
        if self._latest is None:
            return 0
        keys = self._latest.keys
        if not rows[KEY].head(len(keys)).equals(keys):
            return 0
        return len(keys)

    def answers_to(self, rows: pl.DataFrame) -> pl.DataFrame:
        """One answer for each row. This request then counts as the latest."""
        import polars as pl

        rows = rows.select(PRESENT, KEY)
        repeated = self.repeated_rows(rows)
        if self._latest is None or not repeated:
            answers = self._looked_up(rows)
        else:
            added = self._looked_up(rows.slice(repeated))
            together = pl.concat([self._latest.answers, added], how="diagonal")
            answers = together.select(added.columns).rechunk()
        self._latest = _Latest(rows[KEY], answers)
        return answers

    def _looked_up(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self.table is None:
            return rows.drop(KEY)
        if not rows[KEY].drop_nulls().equals(self.table[KEY]):
            known = _narrowed(self.table, rows[KEY])
            return rows.join(known, on=KEY, how="left", maintain_order="left").drop(KEY).rechunk()
        # The answers are already in the order of the questions, which spares the join.
        found = self.table.drop(KEY)
        asked = rows[KEY].is_not_null()
        if not asked.all():
            found = found[asked.cum_sum().set(~asked, None) - 1]
        return found.with_columns(rows[PRESENT])


def _narrowed(table: pl.DataFrame, keys: pl.Series) -> pl.DataFrame:
    """The answers, or at least those with these keys. For a few keys, a search is quicker than a join."""
    if len(keys) * _FEW > table.height:
        return table
    return table.filter(table[KEY].is_in(keys.implode()))
