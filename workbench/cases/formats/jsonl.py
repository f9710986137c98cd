"""JSON and JSON Lines.

Polars reads a file that is plainly a series of objects. `JsonScanner`, which is several times slower, reads every other
shape and names every fault.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from io import BytesIO
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from workbench.cases.formats.scanning import JsonScanner
from workbench.cases.formats.tidy import JSON_NUMBER, check_header, check_size, tidy
from workbench.cases.formats.values import check_depth, json_cells
from workbench.cases.table import Table
from workbench.suite.reading import ReadOptions

_SAMPLE_BYTES = 1 << 14
# A quote after a letter closes a key, so this NaN is a value and not part of a text.
_NAN = re.compile(rb'NaN(?:(?<=\w": NaN)|(?<=\w":NaN))')
_OBJECT = msgspec.json.Decoder(dict[str, Any])
_NOT_TEXT = rf"^(?:[\[{{]|(?:{JSON_NUMBER}|true|false)$)"
_REFUSED = (msgspec.MsgspecError, pl.exceptions.PolarsError, RecursionError, ValueError)


def read(data: bytes, name: str, options: ReadOptions) -> Table:
    """The content decides between JSON and JSON Lines, since exports mix the suffixes up."""
    filled_lines = cache(lambda: pl.read_lines(data).to_series().str.contains(r"\S").arg_true())
    scanner = cache(lambda: JsonScanner(data.decode(), name))
    table = None
    with suppress(*_REFUSED):
        if re.match(rb"\s*\{[^\n]*\}\s*\n\{", data):
            table = _read_lines(_NAN.sub(b"null", data), name, lambda row: int(filled_lines()[row]) + 1)
        elif re.match(rb"\s*\[\s*\{", data):
            rows = b"\0".join(msgspec.json.decode(data, type=list[msgspec.Raw]))
            lines = rows.translate(bytes.maketrans(b"\0\r\n", b"\n  "))
            table = _read_lines(lines, name, lambda row: scanner().line_at((row,)))
    return table or scanner().table(options.columns)


def _read_lines(data: bytes, name: str, line_of: Callable[[int], int]) -> Table | None:
    """Polars needs the keys beforehand. The first rows usually show them all. If not, every row is searched."""
    for sample in (BytesIO(data).readlines(_SAMPLE_BYTES), BytesIO(data)):
        types: dict[str, set[type]] = {}
        for row in map(_OBJECT.decode, filter(bytes.strip, sample)):
            for key, value in row.items():
                types.setdefault(key, set()).update(() if value in (None, "") else (type(value),))
        check_size(name, data.count(b"\n") if len(types) > 8 else 0, len(types))
        for key in types:
            check_header(key, name)
        frame = pl.read_ndjson(data, schema=dict.fromkeys(types, pl.String))
        text_keys = {key for key in types if str in types[key]}
        for key, exact in _nested_columns(frame, data).items():
            check_depth(exact, name, line_of)
            if (exact.str.starts_with('"') & (exact != '""')).any():
                text_keys.add(key)
            frame = frame.with_columns(exact.zip_with(exact.str.contains(r"^[\[{]"), frame[key]).alias(key))
        # Polars gives `1` and `"1"` alike, so a column holds text if any of its cells can be nothing else.
        others = [cells.filter(cells != "") for cells in frame if cells.name not in text_keys]
        text_keys |= {cells.name for cells in others if not cells.str.contains(_NOT_TEXT).all()}
        knows_types = all(types[cells.name] or cells.name in text_keys for cells in others if len(cells))
        if knows_types and _has_every_key(frame, data):
            typed = {index for index, key in enumerate(types) if key not in text_keys}
            return tidy(name, frame.columns, frame.get_columns(), line_of, typed, may_have_crlf=b"\\" in data)
    return None


def _nested_columns(frame: pl.DataFrame, data: bytes) -> dict[str, pl.Series]:
    """The JSON of columns that hold lists or objects. Polars would reorder their keys, and leave tabs unescaped."""
    opens = frame.select((pl.all().str.starts_with("{") | pl.all().str.starts_with("[")).any())
    keys = {f"f{index}": found.name for index, found in enumerate(opens) if found.item()}
    if not keys:
        return {}
    row_type = msgspec.defstruct("Row", [(field, Any, None) for field in keys], rename=keys, gc=False)
    rows = msgspec.json.Decoder(row_type).decode_lines(data)
    return {key: json_cells(map(attrgetter(field), rows)) for field, key in keys.items()}


def _has_every_key(frame: pl.DataFrame, data: bytes) -> bool:
    """Whether the frame holds every key of the file, each once.

    A colon in JSON either ends a key or stands inside text. If the cells, their keys and the nulls account for all
    of the colons, no key was passed over.
    """
    # An escaped colon would upset the count, and Polars turns half a surrogate pair into NUL.
    if b"\\" in data and re.search(rb"\\u(?:003[aA]|[dD][89abAB]..(?!\\u))", data):
        return False
    left = data.count(b":") - sum(cells.count() * (1 + cells.name.count(":")) for cells in frame)
    if left:
        inner = frame.select(pl.all().str.count_matches(":", literal=True).sum()).row(0, named=True)
        left -= sum(inner.values())
    if left and (keys_with_nulls := [pl.escape_regex(cells.name) for cells in frame if cells.has_nulls()]):
        null = f'"(?:{"|".join(keys_with_nulls)})" *: *null'
        left -= int(pl.read_lines(data).to_series().str.count_matches(null).sum())
        left += sum(int(frame[key].str.count_matches(null).sum()) for key, colons in inner.items() if colons)
    return left == 0
