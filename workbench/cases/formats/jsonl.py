"""JSON and JSON Lines.

Polars reads a file that is plainly a series of objects. `JsonScanner`, which is several times slower, reads every other
shape and names every fault.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from io import BytesIO
from operator import add, attrgetter, or_
from typing import Any

import msgspec
import polars as pl

from workbench.cases.formats.lines import Lines
from workbench.cases.formats.scanning import JsonScanner
from workbench.cases.formats.tidy import JSON_NUMBER, check_header, check_size, tidy
from workbench.cases.formats.values import check_depth, json_cells
from workbench.cases.table import Table
from workbench.suite.reading import ReadOptions

_SAMPLE_BYTES = 1 << 14
_FEW_KEYS = 8
"""With more keys than this, the rows are counted first, so that too large a table is refused before it is built."""
# A quote after a letter closes a key, so this NaN is a value and not part of a text.
_NAN = re.compile(rb'NaN(?:(?<=\w": NaN)|(?<=\w":NaN))')
_OBJECT = msgspec.json.Decoder(dict[str, Any])
_NOT_TEXT = rf"^(?:[\[{{]|(?:{JSON_NUMBER}|true|false)$)"
_REFUSED = (msgspec.MsgspecError, pl.exceptions.PolarsError, RecursionError, ValueError)

_Types = dict[str, set[type]]
"""The types of each key's values, with the keys in the order in which they first occur."""


class _Cells(msgspec.Struct, frozen=True):
    """What Polars reads from some lines."""

    frame: pl.DataFrame
    nested: frozenset[str]
    """The keys with a cell that starts like a list or an object."""
    quoted: frozenset[str]
    """Those of the nested keys that have a string in some row."""
    has_every_key: bool


def read(lines: Lines, name: str, options: ReadOptions) -> Table:
    """The content decides between JSON and JSON Lines, since exports mix the suffixes up."""
    data = lines.data

    @cache
    def filled_lines() -> pl.Series:
        return pl.read_lines(data).to_series().str.contains(r"\S").arg_true()

    scanner = cache(lambda: JsonScanner(data.decode(), name))
    table = None
    with suppress(*_REFUSED):
        if re.match(rb"\s*\{[^\n]*\}\s*\n\{", data):
            table = _read_lines(_without_nan(lines), name, lambda row: int(filled_lines()[row]) + 1)
        elif re.match(rb"\s*\[\s*\{", data):
            table = _read_lines(_list_as_lines(data), name, lambda row: scanner().line_at((row,)))
    return table or scanner().table(options.columns)


def _without_nan(lines: Lines) -> Lines:
    has_nan = lines.parsed("NaN", lambda data: _NAN.search(data) is not None, or_)
    if has_nan:
        return Lines(_NAN.sub(b"null", lines.data))
    return lines


def _list_as_lines(data: bytes) -> Lines:
    """A JSON list, with each of its items on a line of its own."""
    items = b"\0".join(msgspec.json.decode(data, type=list[msgspec.Raw]))
    return Lines(items.translate(bytes.maketrans(b"\0\r\n", b"\n  ")))


def _read_lines(lines: Lines, name: str, line_of: Callable[[int], int]) -> Table | None:
    """Polars needs the keys beforehand. The first rows usually show them all. If not, every row is searched."""
    first_rows = b"".join(BytesIO(lines.data).readlines(_SAMPLE_BYTES))
    table = _read_with_types(lines, _types_in(first_rows), name, line_of)
    if table is not None:
        return table
    return _read_with_types(lines, lines.parsed("types", _types_in, _joined_types), name, line_of)


def _types_in(data: bytes) -> _Types:
    types: _Types = {}
    for row in map(_OBJECT.decode, filter(bytes.strip, BytesIO(data))):
        for key, value in row.items():
            of_key = types.setdefault(key, set())
            if value not in (None, ""):
                of_key.add(type(value))
    return types


def _joined_types(first: _Types, second: _Types) -> _Types:
    return {key: first.get(key, set()) | second.get(key, set()) for key in first | second}


def _read_with_types(lines: Lines, types: _Types, name: str, line_of: Callable[[int], int]) -> Table | None:
    """None if the file has a key that `types` lacks, or if they do not show whether a column holds text."""
    if len(types) > _FEW_KEYS:
        rows = lines.parsed("line breaks", lambda data: data.count(b"\n"), add)
        check_size(name, rows, len(types))
    keys = tuple(types)
    for key in keys:
        check_header(key, name)
    found = lines.parsed(keys, lambda data: _read_cells(data, keys, name, line_of), _joined_cells)
    if not found.has_every_key:
        return None
    typed = set()
    for index, cells in enumerate(found.frame):
        if str in types[cells.name] or cells.name in found.quoted:
            continue
        # Polars gives `1` and `"1"` alike, so a column holds text if any of its cells can be nothing else.
        filled = cells.filter(cells != "")
        if not filled.str.contains(_NOT_TEXT).all():
            continue
        if len(filled) and not types[cells.name]:
            return None
        typed.add(index)
    return tidy(name, keys, found.frame.get_columns(), line_of, typed, may_have_crlf=b"\\" in lines.data)


def _read_cells(data: bytes, keys: tuple[str, ...], name: str, line_of: Callable[[int], int]) -> _Cells:
    frame = pl.read_ndjson(data, schema=dict.fromkeys(keys, pl.String))
    nested = _nested_columns(frame, data)
    quoted = set()
    for key, exact in nested.items():
        check_depth(exact, name, line_of)
        is_string = exact.str.starts_with('"') & (exact != '""')
        if is_string.any():
            quoted.add(key)
        cells = exact.zip_with(exact.str.contains(r"^[\[{]"), frame[key])
        frame = frame.with_columns(cells.alias(key))
    return _Cells(frame, frozenset(nested), frozenset(quoted), _has_every_key(frame, data))


def _joined_cells(first: _Cells, second: _Cells) -> _Cells:
    quoted = first.quoted | second.quoted
    for one, other in ((first, second), (second, first)):
        for key in one.nested - other.nested - quoted:
            if other.frame[key].count():
                raise ValueError("Some cells of a nested column were not searched for strings.")
    frame = pl.concat([first.frame, second.frame], rechunk=True)
    return _Cells(frame, first.nested | second.nested, quoted, first.has_every_key and second.has_every_key)


def _nested_columns(frame: pl.DataFrame, data: bytes) -> dict[str, pl.Series]:
    """The JSON of columns that hold lists or objects. Polars would reorder their keys, and leave tabs unescaped."""
    opens = pl.all().str.starts_with("{") | pl.all().str.starts_with("[")
    nested = [found.name for found in frame.select(opens.any()) if found.item()]
    if not nested:
        return {}
    # A struct decodes only these keys. Its fields need names that are identifiers.
    keys = {f"f{index}": key for index, key in enumerate(nested)}
    fields = [(field, Any, None) for field in keys]
    row_type = msgspec.defstruct("Row", fields, rename=keys, gc=False)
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
    unexplained = data.count(b":")
    for cells in frame:
        unexplained -= cells.count() * (1 + cells.name.count(":"))
    if unexplained == 0:
        return True
    colons_in_cells = frame.select(pl.all().str.count_matches(":", literal=True).sum()).row(0, named=True)
    unexplained -= sum(colons_in_cells.values())
    if unexplained == 0:
        return True
    keys_with_colons = [key for key, colons in colons_in_cells.items() if colons]
    return unexplained == _count_nulls(frame, data, keys_with_colons)


def _count_nulls(frame: pl.DataFrame, data: bytes, keys_with_colons: list[str]) -> int:
    """How often a key of the frame has the value `null`. Such text inside a cell does not count."""
    keys = [pl.escape_regex(cells.name) for cells in frame if cells.has_nulls()]
    if not keys:
        return 0
    null = f'"(?:{"|".join(keys)})" *: *null'
    in_file = pl.read_lines(data).to_series().str.count_matches(null).sum()
    in_cells = sum(frame[key].str.count_matches(null).sum() for key in keys_with_colons)
    return int(in_file) - int(in_cells)
