"""Two stray quotation marks make one valid cell of all the rows between them. This finds such a cell."""

from collections.abc import Callable

import polars as pl
from polars import col

from workbench.base.errors import InputError


class SwallowedRows(InputError):
    """A quoted cell holds what look like several rows."""


def refuse_swallowed(columns: list[pl.Series], separator: str, name: str, line_of: Callable[[int], int]) -> None:
    for place, cells in enumerate(columns if len(columns) > 1 else ()):
        broken = cells.str.contains("\n", literal=True)
        if not broken.any() or (rows := (broken & cells.str.contains(separator, literal=True)).arg_true()).is_empty():
            continue
        lines = pl.DataFrame({"row": rows, "line": cells.gather(rows).str.split("\n")})
        for row in _rows_with_swallowed(lines, columns, place, separator).head(1):
            first = line_of(row) + sum((earlier[row] or "").count("\n") for earlier in columns[:place])
            last = first + cells[row].count("\n")
            message = (
                f"the quotation marks on lines {first:,} and {last:,} make one cell of what look like several rows. "
                'If the marks are text, put each cell in quotes and write its marks twice (""). '
                "If this is one cell, save the file as JSONL."
            )
            raise SwallowedRows(message, name, first)


def _rows_with_swallowed(lines: pl.DataFrame, columns: list[pl.Series], place: int, separator: str) -> pl.Series:
    """The rows whose cell in column `place` looks like several rows.

    A line of that cell looks like a row if it splits into a row's number of pieces, and one of the pieces is a value
    that the same column has in another row.
    """
    width, nth = len(columns), pl.int_range(pl.len()).over("row")
    lines = (
        lines.explode("line")
        .with_columns(first=nth == 0, last=nth == pl.len().over("row") - 1)
        .with_columns(
            pieces=col("line").str.split(separator),
            # The cell's first line continues a row from its own column, and its last line stops there.
            start=pl.when("first").then(place).otherwise(0),
            end=pl.when("last").then(place + 1).otherwise(width),
        )
        .filter(col("line").str.strip_chars() != "", col("end") - col("start") > 1)
        .with_columns(fits=col("pieces").list.len() == col("end") - col("start"))
        .filter(col("fits").mean().over("row") >= 0.5)
    )
    if lines.is_empty():
        return lines["row"]
    known, wordlike = [], []
    for other, cells in enumerate(columns):
        if other != place:
            at = pl.when(col("start") <= other).then(other - col("start")).otherwise(width)
            piece = _without_numbers(col("pieces").list.get(at, null_on_oob=True))
            known.append(
                (piece.is_in(_without_numbers(pl.lit(cells.unique())).implode()) & (piece != "")).fill_null(False)
            )
            wordlike.append(piece.str.contains(r"^\w").fill_null(True))
    like_row = col("fits") & pl.any_horizontal(known)
    if separator == "\t":
        # Prose is full of commas, but it has no tabs between its words.
        like_row |= (col("fits") & pl.all_horizontal(wordlike)).all().over("row")
    return lines.with_columns(like=like_row).filter(col("like").mean().over("row") >= 0.5)["row"]


def _without_numbers(cells: pl.Expr) -> pl.Expr:
    """Ids never repeat, so all numbers count as one."""
    return cells.str.strip_chars().str.to_lowercase().str.replace_all(r"\d+", "0")
