"""JSON Lines at Polars' speed, a block at a time. A block that cannot be proved right is read the careful way."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import accumulate
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from workbench.base.errors import InputError
from workbench.cases.formats import documents
from workbench.cases.formats.tidy import JSON_NUMBER, SMALL_BYTES, check_header, check_size
from workbench.cases.formats.values import ENCODER, ColumnBuilder, check_depth
from workbench.cases.table import Table

BLOCK_BYTES = 8 << 20
_SAMPLE_BYTES = 1 << 14
_BETWEEN_ROWS = re.compile(rb"\}[\s,]*\n(?=\{)")
# A quote after a letter closes a key, so this NaN is a value and not part of a text.
_NAN = re.compile(rb'NaN(?:(?<=\w": NaN)|(?<=\w":NaN))')
_OBJECTS = msgspec.json.Decoder(dict[str, Any])
_UNPROVED = (msgspec.MsgspecError, pl.exceptions.PolarsError, RecursionError, ValueError)


def read(data: bytes, name: str) -> Table:
    """The table in UTF-8 JSON or JSON Lines. What the file holds decides, since exports mix the suffixes up."""
    if len(data) > SMALL_BYTES:
        if re.match(rb"\s*\{[^\n]*\}\s*\n\{", data):
            return _read_lines(data, name).table(name, returns=b"\\" in data)
        if re.match(rb"\s*\[\s*\{", data) and (table := _read_list(data, name)) is not None:
            return table
    return documents.read_text(data.decode(), name)


def _read_list(data: bytes, name: str) -> Table | None:
    """A list of objects, by way of one line for each. Lines and faults are left to the careful reader."""
    with suppress(InputError, *_UNPROVED):
        rows = b"\0".join(msgspec.json.decode(data, type=list[msgspec.Raw]))
        found = _read_lines(rows.translate(bytes.maketrans(b"\0\r\n", b"\n  ")), name)
        careful = cache(lambda: documents.read_text(data.decode(), name))
        table = found.table(name)
        return msgspec.structs.replace(table, line_of=lambda row: careful().line_of(row))
    return None


def _read_lines(data: bytes, name: str) -> ColumnBuilder:
    keys, parts, height = _Keys(name), list[ColumnBuilder](), 0
    for start, end in _blocks(data):
        block, lines = data[start:end], _lines_in(data, start, end)
        part = keys.proved(block, lines)
        if part is None and b"NaN" in block:
            part = keys.proved(_NAN.sub(b"null", block), lines)
        part = part or _careful(data, start, end, name)
        keys.add(part)
        parts.append(part)
        height += part.frame.height
        check_size(name, height, len(keys.known))
    firsts = [0, *accumulate(part.frame.height for part in parts)]

    def line_of(row: int) -> int:
        place = bisect_right(firsts, row) - 1
        return parts[place].line_of(row - firsts[place])

    return ColumnBuilder(pl.concat((part.frame for part in parts), how="diagonal"), keys.text, line_of)


def _blocks(data: bytes) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(data):
        end = gap.end() if (gap := _BETWEEN_ROWS.search(data, start + BLOCK_BYTES)) else len(data)
        yield start, end
        start = end


def _careful(data: bytes, start: int, end: int, name: str) -> ColumnBuilder:
    above = cache(lambda: data.count(b"\n", 0, start))
    try:
        found = documents.rows_from(data[start:end].decode(), 0, name)
    except InputError as error:
        raise InputError(error.message, name, error.line and error.line + above()) from None
    return ColumnBuilder(found.frame, found.text, lambda row: found.line_of(row) + above())


def _lines_in(data: bytes, start: int, end: int) -> Callable[[int], int]:
    @cache
    def lines() -> pl.Series:
        filled = pl.read_lines(data[start:end]).to_series().str.contains(r"\S").arg_true()
        return filled + (data.count(b"\n", 0, start) + 1)

    return lambda row: int(lines()[row])


class _Keys:
    """What the rows seen so far show of a file's keys."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.known: dict[str, None] = {}
        self.text: set[str] = set()
        self.valued: set[str] = set()
        """The keys seen with a number, a boolean or a nested value."""

    def add(self, part: ColumnBuilder) -> None:
        self.known |= dict.fromkeys(part.frame.columns)
        self.text |= part.text

    def survey(self, lines: bytes) -> None:
        for row in _OBJECTS.decode_lines(lines):
            for key, value in row.items():
                self.known[key] = None
                if value is not None and value != "":
                    (self.text if type(value) is str else self.valued).add(key)

    def proved(self, block: bytes, line_of: Callable[[int], int]) -> ColumnBuilder | None:
        """The block as Polars reads it with the known keys, or with all its own. None if neither is proved whole."""
        with suppress(*_UNPROVED):
            for lines in (block[: block.find(b"\n", _SAMPLE_BYTES) + 1 or None], block):
                self.survey(lines)
                if len(self.known) > 8:
                    check_size(self.name, block.count(b"\n"), len(self.known))
                for key in self.known:
                    check_header(key, self.name)
                frame = pl.read_ndjson(block, schema=dict.fromkeys(self.known, pl.String))
                frame = self._with_nested(frame, block, line_of)
                if _is_whole(frame, block) and self._kinds_known(frame):
                    return ColumnBuilder(frame, self.text, line_of)
        return None

    def _kinds_known(self, frame: pl.DataFrame) -> bool:
        """Whether it is clear which columns hold text. Polars gives `1` and `"1"` alike."""
        for cells in frame:
            if cells.name not in self.text and (filled := cells.filter(cells != "")).len():
                if not filled.str.contains(rf"^(?:[\[{{]|(?:{JSON_NUMBER}|true|false)$)").all():
                    self.text.add(cells.name)
                elif cells.name not in self.valued:
                    return False
        return True

    def _with_nested(self, frame: pl.DataFrame, block: bytes, line_of: Callable[[int], int]) -> pl.DataFrame:
        """Nested values afresh: Polars' text for them leaves keys and tabs unescaped, and reorders large objects."""
        opens = frame.select((pl.all().str.starts_with("{") | pl.all().str.starts_with("[")).any())
        keys = [found.name for found in opens if found.item()]
        if not keys:
            return frame
        fields = {f"f{place}": key for place, key in enumerate(keys)}
        shape = msgspec.defstruct("Row", [(field, Any, None) for field in fields], rename=fields, gc=False)
        rows = msgspec.json.Decoder(shape).decode_lines(block)
        for field, key in fields.items():
            exact = pl.read_lines(ENCODER.encode_lines(map(attrgetter(field), rows))).to_series()
            check_depth(exact, self.name, line_of)
            if (exact.str.starts_with('"') & (exact != '""')).any():
                self.text.add(key)
            nested = exact.str.starts_with("{") | exact.str.starts_with("[")
            frame = frame.with_columns(exact.zip_with(nested, frame[key]).alias(key))
        return frame


def _is_whole(frame: pl.DataFrame, block: bytes) -> bool:
    """Whether the frame holds every key of the block, each once.

    A colon in JSON either ends a key or stands inside text. If the cells, their keys and the nulls account for all
    of the block's colons, no key was passed over.
    """
    # An escaped colon would upset the count, and Polars turns half a surrogate pair into NUL.
    if b"\\" in block and re.search(rb"\\u(?:003[aA]|[dD][89abAB]..(?!\\u))", block):
        return False
    left = block.count(b":") - sum(cells.count() * (1 + cells.name.count(":")) for cells in frame)
    if left:
        inner = frame.select(pl.all().str.count_matches(":", literal=True).sum()).row(0, named=True)
        left -= sum(inner.values())
    if left and (gappy := [pl.escape_regex(cells.name) for cells in frame if cells.has_nulls()]):
        null = f'"(?:{"|".join(gappy)})" *: *null'
        left -= int(pl.read_lines(block).to_series().str.count_matches(null).sum())
        left += sum(int(frame[key].str.count_matches(null).sum()) for key, colons in inner.items() if colons)
    return left == 0
