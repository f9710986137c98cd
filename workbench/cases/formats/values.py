"""JSON values as cells."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec
import polars as pl

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.json_text import cell_text
from workbench.cases.formats.tidy import check_size, tidy
from workbench.cases.table import Table

TOO_DEEP = f"values are nested deeper than the limit of {limits.NESTING} levels"
ENCODER = msgspec.json.Encoder(decimal_format="number")


class ColumnBuilder(msgspec.Struct):
    """Rows of JSON as String columns, under the file's own keys."""

    frame: pl.DataFrame
    text: set[str]
    """The keys that hold text on some row."""
    line_of: Callable[[int], int]

    def table(self, name: str, returns: bool = True) -> Table:
        typed = {place for place, key in enumerate(self.frame.columns) if key not in self.text}
        return tidy(name, self.frame.columns, self.frame.get_columns(), self.line_of, typed, returns=returns)


def _whole(text: str) -> str:
    """Text cut in the middle of an emoji ends in half a surrogate pair, which is no character."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def check_depth(cells: pl.Series, name: str, line_of: Callable[[int], int]) -> None:
    """Refuse JSON text that is nested past the limit."""
    rows = (cells.str.len_bytes() > 2 * limits.NESTING).arg_true()
    if rows.len():
        rows = rows.filter(cells.gather(rows).str.count_matches(r"[\[{]") > limits.NESTING)
    if rows.is_empty():
        return
    shape = cells.gather(rows).str.replace_all(r'(?:"(?:[^"\\]|\\.)*"|[^\[\]{}"])+', "")
    for _ in range(limits.NESTING):
        shape = shape.str.replace_all(r"\[\]|\{\}", "")
        if (left := (shape != "").arg_true()).is_empty():
            return
    raise InputError(TOO_DEEP, name, line_of(rows[left[0]]))


def table_of(rows: Iterable[dict[str, Any]], name: str, line_of: Callable[[int], int]) -> Table:
    """The table that holds one object a row."""
    columns: dict[str, list[str | None]] = {}
    text: set[str] = set()
    nested: dict[str, list[int]] = {}
    height = 0
    for row in rows:
        for key, value in row.items():
            cells = columns.get(key)
            if cells is None or len(cells) < height:
                cells = columns.setdefault(key, [])
                check_size(name, height + 1, len(columns))
                cells += [None] * (height - len(cells))
            if type(value) is not str:
                if isinstance(value, list | dict):
                    nested.setdefault(key, []).append(height)
                try:
                    value = cell_text(value)
                except RecursionError:
                    raise InputError(TOO_DEEP, name, line_of(height)) from None
                if value in ("inf", "-inf"):
                    text.add(key)
            elif value:
                text.add(key)
            cells.append(value)
        height += 1
    check_size(name, height, len(columns))
    series = {_whole(key): _series(cells + [None] * (height - len(cells))) for key, cells in columns.items()}
    for key, places in nested.items():
        cells_with_values = series[_whole(key)]
        only = cells_with_values.clear(height).scatter(places, cells_with_values.gather(places))
        check_depth(only, name, line_of)
    return ColumnBuilder(pl.DataFrame(series), set(map(_whole, text)), line_of).table(name)


def _series(cells: list[str | None]) -> pl.Series:
    try:
        return pl.Series(cells, dtype=pl.String)
    except (TypeError, ValueError):
        return pl.Series([text and _whole(text) for text in cells], dtype=pl.String)
