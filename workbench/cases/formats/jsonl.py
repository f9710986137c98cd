"""JSON Lines, by Polars. A file that is not plainly one object a line is a JSON document, and is read as one."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from workbench.cases.formats import documents
from workbench.cases.formats.tidy import JSON_NUMBER, check_header, check_size
from workbench.cases.formats.values import ENCODER, ColumnBuilder, check_depth
from workbench.cases.table import Table
from workbench.suite.reading import ReadOptions

_SAMPLE_BYTES = 1 << 14
# A quote after a letter closes a key, so this NaN is a value and not part of a text.
_NAN = re.compile(rb'NaN(?:(?<=\w": NaN)|(?<=\w":NaN))')
_OBJECTS = msgspec.json.Decoder(dict[str, Any])
_REFUSED = (msgspec.MsgspecError, pl.exceptions.PolarsError, RecursionError, ValueError)


def read(data: bytes, name: str, options: ReadOptions) -> Table:
    """The table in UTF-8 JSON or JSON Lines. What the file holds decides, since exports mix the suffixes up."""
    filled_lines = cache(lambda: pl.read_lines(data).to_series().str.contains(r"\S").arg_true())
    listed_lines = cache(lambda: documents.row_lines(data.decode(), name))
    found = None
    with suppress(*_REFUSED):
        if re.match(rb"\s*\{[^\n]*\}\s*\n\{", data):
            found = _read_lines(_NAN.sub(b"null", data), name, lambda row: int(filled_lines()[row]) + 1)
        elif re.match(rb"\s*\[\s*\{", data):
            rows = b"\0".join(msgspec.json.decode(data, type=list[msgspec.Raw]))
            lines = rows.translate(bytes.maketrans(b"\0\r\n", b"\n  "))
            found = _read_lines(lines, name, lambda row: listed_lines()[row])
    return (
        found.table(name, returns=b"\\" in data)
        if found
        else documents.read_document(data.decode(), name, options.columns)
    )


def _read_lines(data: bytes, name: str, line_of: Callable[[int], int]) -> ColumnBuilder | None:
    """Polars needs the keys beforehand. The first rows mostly show them all, and else every row is searched."""
    keys: dict[str, set[type]] = {}
    for end in (1, len(data)):
        start = 0
        while start < end:
            stop = data.find(b"\n", start + _SAMPLE_BYTES) + 1 or len(data)
            for row in _OBJECTS.decode_lines(data[start:stop]):
                for key, value in row.items():
                    keys.setdefault(key, set()).update(() if value in (None, "") else (type(value),))
            start = stop
        check_size(name, data.count(b"\n") if len(keys) > 8 else 0, len(keys))
        for key in keys:
            check_header(key, name)
        frame = pl.read_ndjson(data, schema=dict.fromkeys(keys, pl.String))
        text = {key for key, types in keys.items() if str in types}
        frame = _with_nested(frame, data, text, name, line_of)
        # Polars gives `1` and `"1"` alike, so a column holds text if any of its cells can be nothing else.
        others = [cells.filter(cells != "") for cells in frame if cells.name not in text]
        value = rf"^(?:[\[{{]|(?:{JSON_NUMBER}|true|false)$)"
        text |= {cells.name for cells in others if not cells.str.contains(value).all()}
        if _is_whole(frame, data) and all(keys[cells.name] or cells.name in text for cells in others if len(cells)):
            return ColumnBuilder(frame, text, line_of)
    return None


def _with_nested(
    frame: pl.DataFrame, data: bytes, text: set[str], name: str, line_of: Callable[[int], int]
) -> pl.DataFrame:
    """Nested values afresh: Polars' text for them leaves keys and tabs unescaped, and reorders large objects."""
    opens = frame.select((pl.all().str.starts_with("{") | pl.all().str.starts_with("[")).any())
    fields = {f"f{place}": found.name for place, found in enumerate(opens) if found.item()}
    if not fields:
        return frame
    shape = msgspec.defstruct("Row", [(field, Any, None) for field in fields], rename=fields, gc=False)
    rows = msgspec.json.Decoder(shape).decode_lines(data)
    for field, key in fields.items():
        exact = pl.read_lines(ENCODER.encode_lines(map(attrgetter(field), rows))).to_series()
        check_depth(exact, name, line_of)
        if (exact.str.starts_with('"') & (exact != '""')).any():
            text.add(key)
        nested = exact.str.starts_with("{") | exact.str.starts_with("[")
        frame = frame.with_columns(exact.zip_with(nested, frame[key]).alias(key))
    return frame


def _is_whole(frame: pl.DataFrame, data: bytes) -> bool:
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
    if left and (gappy := [pl.escape_regex(cells.name) for cells in frame if cells.has_nulls()]):
        null = f'"(?:{"|".join(gappy)})" *: *null'
        left -= int(pl.read_lines(data).to_series().str.count_matches(null).sum())
        left += sum(int(frame[key].str.count_matches(null).sum()) for key, colons in inner.items() if colons)
    return left == 0
