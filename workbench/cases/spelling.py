"""Decides when two labels, splits or slice values are equal, and which of their spellings is shown."""

from collections.abc import Sequence

import polars as pl

_WHOLE = r"^(-?(?:0|[1-9][0-9]*))(?:\.0+|,0)$"
_PLAINLY_TIDY = r"^\S(?:.*[^\s.,0]0*|0*)$"
"""No space is at either end, and the text does not end in a point or a comma and zeros."""


def trimmed(cells: pl.Expr) -> pl.Expr:
    """Cells without stray spaces, `1.0` as `1`, and null where nothing is left."""
    text = cells.str.strip_chars().str.replace(_WHOLE, "$1")
    return pl.when(text != "").then(text)


def tidied(cells: pl.Series) -> pl.Series:
    """`trimmed`, at a fraction of the cost where no cell needs it, as in most columns of ids."""
    if cells.str.contains(_PLAINLY_TIDY).all():
        return cells.clone()
    return pl.select(trimmed(pl.lit(cells))).to_series()


def folded(cells: pl.Expr, match_case: bool) -> pl.Expr:
    """The form in which values are compared."""
    text = trimmed(cells).str.normalize("NFC")
    lower = text.str.to_lowercase()
    if not match_case:
        return lower
    # Programs differ in how they write these two, so their letter case never counts.
    return pl.when(lower.is_in(["true", "false"])).then(lower).otherwise(text)


def fold(value: str, match_case: bool = False) -> str:
    return pl.select(folded(pl.lit(value), match_case)).item() or ""


def fold_all(values: Sequence[str] | pl.Series, match_case: bool) -> pl.Series:
    """`fold` for many values in one query. A query for each value would cost a quarter of a millisecond."""
    cells = pl.lit(pl.Series(values, dtype=pl.String))
    return pl.select(folded(cells, match_case)).to_series()


def respelled(cells: pl.Series, match_case: bool, known: pl.Series | None = None) -> pl.Series:
    """Gives equal values one spelling, so that `==` compares them: the one in `known`, or else the first that occurs.

    Values that `known` lacks are folded, so that two systems agree even on an answer that is not a label.
    """
    distinct = cells.drop_nulls().unique(maintain_order=True)
    if _need_no_change(distinct, match_case, known):
        return cells
    spelling = trimmed(pl.col("was"))
    if known is not None:
        distinct = pl.concat([known.drop_nulls(), distinct])
        is_known = pl.int_range(pl.len()) < known.count()
        spelling = pl.when(is_known).then(spelling).otherwise("key")
    changed = (
        distinct.to_frame("was")
        .with_columns(key=folded(pl.col("was"), match_case))
        .with_columns(now=spelling)
        .with_columns(pl.col("now").first().over("key"))
        .filter(pl.col("was").ne_missing(pl.col("now")))
    )
    if changed.is_empty():
        return cells
    changed = changed.unique("was")
    return cells.replace(changed["was"], changed["now"])


def _need_no_change(distinct: pl.Series, match_case: bool, known: pl.Series | None) -> bool:
    """A quick test for the usual case: all values are known and tidy, and no two of them differ only in spelling."""
    if known is not None:
        if not distinct.is_in(known.implode()).all():
            return False
        distinct = known.drop_nulls()
    return distinct.str.contains(_PLAINLY_TIDY).all() and fold_all(distinct, match_case).n_unique() == len(distinct)
