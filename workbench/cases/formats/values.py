"""Turns JSON values into cells of text."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import msgspec
import polars as pl

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.json_text import cell_text
from workbench.base.words import one_line
from workbench.cases.formats.tidy import check_size, tidy
from workbench.cases.table import Table

TOO_DEEP = f"values are nested deeper than the limit of {limits.NESTING} levels"
_ENCODER = msgspec.json.Encoder(decimal_format="number")


class RepeatedKey(Exception):
    """One object gives a key two different values."""


def object_of(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A dict of the pairs. Parsers keep the last value of a repeated key, which could hide a label."""
    found = dict(pairs)
    if len(found) == len(pairs):
        return found
    found = {}
    for key, value in pairs:
        if found.get(key) is None:
            found[key] = value
        elif value is not None and value != found[key]:
            raise RepeatedKey(f"the key {one_line(key, 60)!r} appears twice in one object, with different values")
    return found


def json_cells(values: Iterable[Any]) -> pl.Series:
    return pl.read_lines(_ENCODER.encode_lines(values)).to_series()


def check_depth(cells: pl.Series, name: str, line_of: Callable[[int], int]) -> None:
    """Refuses JSON text that is nested past the limit. Each round removes the innermost pairs of brackets."""
    rows = (cells.str.len_bytes() > 2 * limits.NESTING).arg_true()
    rows = rows.filter(cells.gather(rows).str.count_matches(r"[\[{]") > limits.NESTING)
    brackets = cells.gather(rows).str.replace_all(r'(?:"(?:[^"\\]|\\.)*"|[^\[\]{}"])+', "")
    for _ in range(limits.NESTING):
        brackets = brackets.str.replace_all(r"\[\]|\{\}", "")
        left = (brackets != "").arg_true()
        if left.is_empty():
            return
    raise InputError(TOO_DEEP, name, line_of(rows[left[0]]))


def table_of(objects: Iterable[dict[str, Any]], name: str, line_of: Callable[[int], int]) -> Table:
    """A table with one row for each object."""
    rows = list(objects)
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    check_size(name, len(rows), len(keys))
    columns = []
    typed = set()
    for index, key in enumerate(keys):
        values = [row.get(key) for row in rows]
        types = set(map(type, values))
        texts = values if types == {str} else list(map(cell_text, values))
        cells = _series(texts)
        columns.append(cells)
        if types & {list, dict}:
            is_text = pl.Series([isinstance(value, str) for value in values])
            check_depth(cells.set(is_text, None), name, line_of)
        has_text = any(isinstance(value, str) and value for value in values)
        # JSON has no way to write an infinite number.
        if not has_text and not cells.is_in(["inf", "-inf"]).any():
            typed.add(index)
    return tidy(name, _series(keys).to_list(), columns, line_of, typed)


def _series(texts: list[Any]) -> pl.Series:
    try:
        return pl.Series(texts, dtype=pl.String)
    except (TypeError, ValueError):
        # Text that was cut in the middle of an emoji ends in half a surrogate pair, which Polars refuses.
        repaired = [text and text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in texts]
        return pl.Series(repaired, dtype=pl.String)
