"""JSON values as cells."""

import json
import math
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import polars as pl

from workbench import limits
from workbench.cases.formats.tidy import check_size, tidy
from workbench.cases.table import Table
from workbench.errors import InputError

TOO_DEEP = f"values are nested deeper than the limit of {limits.NESTING} levels"
_quote = json.encoder.encode_basestring


def cell(value: object) -> str | None:
    """A value's text in a table, spelled as Polars spells it. NaN is how pandas leaves a cell empty."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return None if value is None else _json(value, 1)


def _json(value: object, depth: int) -> str:
    if isinstance(value, str):
        return _quote(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | Decimal):
        return str(value)
    if isinstance(value, float):
        text = repr(value) if math.isfinite(value) else "null"
        return (format(Decimal(text), "f") if "e" in text else text).removesuffix(".0")
    if value is None:
        return "null"
    if depth > limits.NESTING:
        raise RecursionError
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_quote(str(key))}: {_json(item, depth + 1)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(_json(item, depth + 1) for item in value) + "]"
    return _quote(str(value))


def table_of(rows: Iterable[dict[str, Any]], name: str, line_of: Callable[[int], int]) -> Table:
    """The table that holds one object a row."""
    columns: dict[str, list[str | None]] = {}
    text: set[str] = set()
    height = 0
    for row in rows:
        for key, value in row.items():
            if (cells := columns.get(key)) is None:
                check_size(name, height + 1, len(columns) + 1)
                cells = columns[key] = []
            if len(cells) < height:
                check_size(name, height + 1, len(columns))
                cells += [None] * (height - len(cells))
            if type(value) is not str:
                try:
                    value = cell(value)
                except RecursionError:
                    raise InputError(TOO_DEEP, name, line_of(height)) from None
                if value in ("inf", "-inf"):
                    text.add(key)
            elif value:
                text.add(key)
            cells.append(value)
        height += 1
    check_size(name, height, len(columns))
    series = [_series(cells, name, line_of).extend_constant(None, height - len(cells)) for cells in columns.values()]
    typed = {place for place, key in enumerate(columns) if key not in text}
    return tidy(name, [key.encode(errors="replace").decode() for key in columns], series, line_of, typed)


def _series(cells: list[str | None], name: str, line_of: Callable[[int], int]) -> pl.Series:
    try:
        return pl.Series(cells, dtype=pl.String)
    except (UnicodeError, TypeError, ValueError):
        # Text cut in the middle of an emoji leaves half a surrogate pair, which is no character.
        whole = [text and text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in cells]
        return pl.Series(whole, dtype=pl.String)
