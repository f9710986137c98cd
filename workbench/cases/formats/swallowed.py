"""Two stray quotation marks make one valid cell of all the rows between them. This finds such a cell."""

from collections.abc import Callable

import polars as pl
from polars import col

from workbench.base.errors import InputError


class SwallowedRows(InputError):
    """A quoted cell holds what look like several rows."""


def refuse_swallowed(columns: list[pl.Series], separator: str, name: str, line_of: Callable[[int], int]) -> None:
    if len(columns) < 2:
        return
    for place, cells in enumerate(columns):
        row = _first_row_with_swallowed(columns, place, separator)
        if row is None:
            continue
        breaks_before = sum((earlier[row] or "").count("\n") for earlier in columns[:place])
        first = line_of(row) + breaks_before
        last = first + cells[row].count("\n")
        message = (
            f"the quotation marks on lines {first:,} and {last:,} make one cell of what look like several rows. "
            'If the marks are text, put each cell in quotes and write its marks twice (""). '
            "If this is one cell, save the file as JSONL."
        )
        raise SwallowedRows(message, name, first)


def _first_row_with_swallowed(columns: list[pl.Series], place: int, separator: str) -> int | None:
    """The first row whose cell in column `place` looks like several rows.

    A line of that cell looks like a row if it splits into a row's number of pieces, and one of the pieces is a value
    that the same column has in another row.
    """
    cells = columns[place]
    has_break = cells.str.contains("\n", literal=True)
    if not has_break.any():
        return None
    rows = (has_break & cells.str.contains(separator, literal=True)).arg_true()
    if rows.is_empty():
        return None
    lines = _lines_of(cells, rows, place, len(columns), separator)
    lines = lines.filter(_holds_for_half(col("fits")))
    if lines.is_empty():
        return None
    lines = lines.with_columns(is_like_row=_is_like_row(columns, place, separator))
    found = lines.filter(_holds_for_half(col("is_like_row")))["row"]
    return found[0] if len(found) else None


def _holds_for_half(test: pl.Expr) -> pl.Expr:
    """Whether a test holds for at least half of the lines of a cell."""
    return test.mean().over("row") >= 0.5


def _lines_of(cells: pl.Series, rows: pl.Series, place: int, width: int, separator: str) -> pl.DataFrame:
    """The lines of some cells, split into `pieces`.

    As a row, a line would fill the columns from `start` up to `end`. It `fits` if it has a piece for each of those.
    """
    lines = pl.DataFrame({"row": rows, "line": cells.gather(rows).str.split("\n")}).explode("line")
    number = pl.int_range(pl.len()).over("row")
    is_first = number == 0
    is_last = number == pl.len().over("row") - 1
    lines = lines.with_columns(
        pieces=col("line").str.split(separator),
        # The cell's first line continues a row from its own column, and its last line stops there.
        start=pl.when(is_first).then(place).otherwise(0),
        end=pl.when(is_last).then(place + 1).otherwise(width),
    )
    wanted = col("end") - col("start")
    lines = lines.filter(col("line").str.strip_chars() != "", wanted > 1)
    return lines.with_columns(fits=col("pieces").list.len() == wanted)


def _is_like_row(columns: list[pl.Series], place: int, separator: str) -> pl.Expr:
    """The test for the lines that `_lines_of` gives."""
    is_known = []
    starts_with_word = []
    for other, cells in enumerate(columns):
        if other == place:
            continue
        index = pl.when(col("start") <= other).then(other - col("start")).otherwise(len(columns))
        piece = _without_numbers(col("pieces").list.get(index, null_on_oob=True))
        values = _without_numbers(pl.lit(cells.unique())).implode()
        is_known.append((piece.is_in(values) & (piece != "")).fill_null(False))
        starts_with_word.append(piece.str.contains(r"^\w").fill_null(True))
    is_like_row = col("fits") & pl.any_horizontal(is_known)
    if separator == "\t":
        # Prose is full of commas, but it has no tabs between its words.
        is_like_row |= (col("fits") & pl.all_horizontal(starts_with_word)).all().over("row")
    return is_like_row


def _without_numbers(cells: pl.Expr) -> pl.Expr:
    """Ids never repeat, so all numbers count as one."""
    return cells.str.strip_chars().str.to_lowercase().str.replace_all(r"\d+", "0")
