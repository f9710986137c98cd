"""CSV, TSV and TXT: which dialect a file is in, where its header is, and its rows.

Polars reads standard CSV. `records`, which is over ten times slower, splits any other file and names its faults.
"""

import re
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import pairwise
from operator import add
from pathlib import PurePath

import polars as pl
from msgspec import Struct, structs

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.words import column_key, count
from workbench.cases.formats.grid import (
    INPUT_NAMES,
    SAMPLE_ROWS,
    check_width,
    count_filled,
    first_case_row,
    header_row,
    looks_like_names,
)
from workbench.cases.formats.lines import Lines
from workbench.cases.formats.records import NO_SEPARATOR, Dialect, Record, records
from workbench.cases.formats.swallowed import SwallowedRows, refuse_swallowed
from workbench.cases.formats.tidy import check_size, empty_table, tidy
from workbench.cases.table import Table
from workbench.suite.reading import ReadOptions

SEPARATORS = ",\t;|"
_UNUSED_SEPARATOR = "\x1f"
"""Polars needs a separator even for a file of one column."""
_SAMPLE_BYTES = 1 << 18


class Layout(Struct, frozen=True):
    dialect: Dialect
    headers: list[str]
    start: int
    """Where in the text the rows begin."""
    named_by_suite: bool = False
    """The suite's `columns` gives the headers, and the file has none."""

    @property
    def needs_two_cells(self) -> bool:
        """Whether a row of one cell is a fault. Under two headers, it is a row with no label."""
        return len(self.headers) > (1 if self.named_by_suite else 2)


def read(lines: Lines, name: str, options: ReadOptions) -> Table:
    data = lines.data
    head = data[: data.find(b"\n", _SAMPLE_BYTES) + 1 or len(data)].decode()
    table = None
    if layout := layout_of(head, name, options.columns):
        table = _read_by_polars(lines, len(head[: layout.start].encode()), layout, name)
    return table or read_separated(data.decode(), name, options.columns)[0]


def read_separated(text: str, name: str, names: tuple[str, ...] | None) -> tuple[Table, Layout | None]:
    """The table, split cell by cell so that every fault is named, and the layout that it was read with."""
    layout = layout_of(text, name, names)
    if layout is None:
        return empty_table(name), None
    try:
        return _read_by_cell(text, layout, name), layout
    except SwallowedRows:
        raise
    except InputError:
        if not (layout.dialect.quotes and _is_bare_tsv(text, layout)):
            raise
    layout = structs.replace(layout, dialect=Dialect("\t", False, layout.dialect.padded))
    return _read_by_cell(text, layout, name), layout


def _is_bare_tsv(text: str, layout: Layout) -> bool:
    """Whether each line is one whole row, as in a TSV whose writer never quotes cells."""
    if layout.dialect.separator != "\t" or '"' in text[: layout.start]:
        return False
    tabs = len(layout.headers) - 1
    return all(line.count("\t") == tabs for line in text[layout.start :].split("\n") if line.strip())


def layout_of(text: str, name: str, names: tuple[str, ...] | None) -> Layout | None:
    """The dialect and header that fit the first rows best. `names` stand in for a header. None if there is neither."""
    suffix = PurePath(name).suffix[1:].lower() or "txt"
    stated = re.match(r'"?sep=([^\r\n"])"?[,;\t]*\r?\n', text, re.IGNORECASE)
    start = stated.end() if stated else 0
    order = stated[1] if stated else SEPARATORS if suffix == "csv" else "\t,;|"
    if names:
        dialect = _dialect_without_header(text, order, names, name, start)
        sample = _sample(text, dialect, name, start)
        if first_case := first_case_row([dialect.values(record.raw) for record in sample]):
            start = sample[first_case].start
        return Layout(dialect, list(names), start, named_by_suite=True)
    best: tuple[float, Layout] | None = None
    for separator in order:
        if text.find(separator, start, _SAMPLE_BYTES) >= 0 and (fit := _fit(text, separator, name, start)):
            # Prose has commas too, so a .txt is a table only if it plainly is one.
            plain = fit[0] > 1 and looks_like_names(fit[1].headers) and not fit[1].dialect.padded
            if (suffix != "txt" or separator == "\t" or plain) and (best is None or fit[0] > best[0]):
                best = fit
    if best:
        return best[1]
    dialect = Dialect(NO_SEPARATOR, quotes=suffix != "txt")
    first = next(
        (row for row in records(text, dialect, name, start, 2 if stated else 1) if row.raw[0].strip(" \t,;")), None
    )
    if first is None:
        return None
    header = dialect.value(first.raw[0])
    if suffix == "txt" and column_key(header) not in INPUT_NAMES:
        return Layout(dialect, ["text"], start)
    return _layout_below(first, dialect, text)


def _dialect_without_header(text: str, separators: str, names: tuple[str, ...], name: str, start: int) -> Dialect:
    """The dialect that gives most of the first rows one cell for each name."""
    if len(names) == 1:
        return Dialect(NO_SEPARATOR, quotes=PurePath(name).suffix.lower() not in ("", ".txt"))
    dialects = [Dialect(separator, quotes) for separator in separators for quotes in (True, False)]
    samples = {it: [row.raw for row in _sample(text, it, name, start) if count_filled(row.raw)] for it in dialects}
    widths = {it: Counter(_width(row, len(names)) for row in rows) for it, rows in samples.items()}
    best = max(dialects, key=lambda dialect: widths[dialect][len(names)])
    commonest = [counts.most_common(1)[0][0] for counts in widths.values() if counts]
    if commonest and not widths[best][len(names)]:
        check_width(names, max(commonest), name)
    later = [cell for row in samples[Dialect(best.separator)] for cell in row[1:] if cell]
    return Dialect(best.separator, padded=bool(later) and all(cell.startswith(" ") for cell in later))


def _width(cells: list[str], wanted: int) -> int:
    """The number of cells in a row. Empty cells past the wanted ones do not count."""
    return wanted if len(cells) > wanted and not count_filled(cells[wanted:]) else len(cells)


def _fit(text: str, separator: str, name: str, start: int) -> tuple[float, Layout] | None:
    """A separator's score and layout. The score is highest if rows are as wide as the header, with no title."""
    dialect = Dialect(separator)
    sample = _sample(text, dialect, name, start)
    rows = [dialect.values(record.raw) for record in sample]
    place = header_row(rows)
    if place is None or len(rows[place]) < 2:
        return None
    header, width = sample[place], len(rows[place])
    below = [len(row) for row in rows[place + 1 :] if count_filled(row)]
    share = sum(1 if size == width else 0.7 if size > 1 else 0 for size in below) / len(below) if below else 1
    padded = all(left.endswith(" ") or right.startswith(" ") for left, right in pairwise(header.raw) if right)
    score = share + min(count_filled(rows[place]), 20) / 100 - (0.3 if any(map(count_filled, rows[:place])) else 0)
    return score, _layout_below(header, Dialect(separator, padded=padded and any(header.raw[1:])), text)


def _sample(text: str, dialect: Dialect, name: str, start: int) -> list[Record]:
    """The first records, up to any fault. A run of empty records counts as one, so that the sample reaches past it."""
    sample: list[Record] = []
    with suppress(InputError):
        for record in records(text, dialect, name, start):
            if any(record.raw) or not sample or any(sample[-1].raw):
                sample.append(record)
            if len(sample) == SAMPLE_ROWS:
                break
    return sample


def _layout_below(header: Record, dialect: Dialect, text: str) -> Layout:
    return Layout(dialect, dialect.values(header.raw), text.find("\n", header.end) + 1 or len(text))


def _read_by_cell(text: str, layout: Layout, name: str) -> Table:
    dialect, width = layout.dialect, len(layout.headers)
    check_size(name, 0, width)
    cells: list[str] = []
    lines: list[int] = []
    first_width = 0
    for record in records(text, dialect, name, layout.start, text.count("\n", 0, layout.start) + 1):
        row = dialect.values(record.raw)
        if len(row) != width or not first_width:
            if not count_filled(row):
                continue
            check_size(name, len(lines), max(width, len(row)))
            first_width = first_width or len(row)
            # An empty cell too many is harmless on every row. On some rows only, it is what a shifted row looks like.
            if len(row) > width and (count_filled(row[width:]) or len(row) != first_width):
                raise _wrong_width(record, layout, name)
            if len(row) == 1 and layout.needs_two_cells:
                raise _wrong_width(record, layout, name)
            row = (row + [""] * width)[:width]
        cells += row
        lines.append(record.line)
    columns = [pl.Series(cells[place::width], dtype=pl.String) for place in range(width)]
    refuse_swallowed(columns, dialect.separator, name, lines.__getitem__)
    return tidy(name, layout.headers, columns, lines.__getitem__, None, may_have_crlf="\r" in text)


def _wrong_width(record: Record, layout: Layout, name: str) -> InputError:
    size, width = len(record.raw), len(layout.headers)
    cause = f"a {layout.dialect.separator!r}" if size > width else "a line break"
    source = "`columns`" if layout.named_by_suite else "the header"
    message = f"this row has {count(size, 'cell')}, but {source} has {width}. A cell that holds {cause} needs quotes."
    return InputError(message, name, record.line)


def _read_by_polars(lines: Lines, start: int, layout: Layout, name: str) -> Table | None:
    """None if the file has something that Polars would misread or fail to name. The rows begin at byte `start`."""
    data = lines.data
    dialect = layout.dialect
    width = len(layout.headers)
    if start >= len(data) or not dialect.quotes or not dialect.separator.isascii():
        return None
    if dialect.separator == NO_SEPARATOR:
        if _UNUSED_SEPARATOR.encode() in data:
            return None
        dialect = structs.replace(dialect, separator=_UNUSED_SEPARATOR)
    if len(data) * width > limits.CELLS:
        check_size(name, lines.parsed("line breaks", lambda part: part.count(b"\n"), add), width)
    try:
        frame = lines.parsed(
            (start, dialect, width), lambda part: _cells_by_polars(part, start, dialect, width), _joined, start
        )
    except (_Irregular, pl.exceptions.PolarsError):
        return None
    columns = frame.get_columns()
    if layout.needs_two_cells and _has_row_of_one_cell(frame):
        return None
    if dialect.padded:
        columns = [cells.str.strip_chars(" ") for cells in columns]

    @cache
    def first_lines() -> pl.Series:
        inner_breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        last_lines = (inner_breaks + 1).cum_sum() + data.count(b"\n", 0, start)
        return frame.select(last_lines - inner_breaks).to_series()

    def line_of(row: int) -> int:
        return int(first_lines()[row])

    has_quotes = b'"' in data
    if has_quotes:
        refuse_swallowed(columns, dialect.separator, name, line_of)
    return tidy(name, layout.headers, columns, line_of, None, may_have_crlf=has_quotes and b"\r" in data)


class _Irregular(Exception):
    """The text has something that Polars would misread."""


def _cells_by_polars(data: bytes, start: int, dialect: Dialect, width: int) -> pl.DataFrame:
    has_bare_return = b"\r" in data and re.search(rb"\r(?!\n)", data)
    if has_bare_return or data.startswith(b"\xef\xbb\xbf", start):
        raise _Irregular
    if data.startswith((b"x^", b"x\x01")):  # Polars takes these for the start of compressed data.
        raise _Irregular
    if data.endswith(dialect.separator.encode()):
        data += b"\n"  # Polars would overlook an empty cell too many at the very end.
    # Polars drops the inner quotes of `"a "b" c"` silently, so quoting is checked first.
    if b'"' in data and (dialect.padded or not _well_quoted(data, dialect.separator)):
        raise _Irregular
    return pl.read_csv(
        data,
        has_header=False,
        skip_lines=data.count(b"\n", 0, start),
        separator=dialect.separator,
        schema={str(place): pl.String for place in range(width)},
        missing_columns="insert",
    )


def _joined(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([first, second], rechunk=True)


def _has_row_of_one_cell(frame: pl.DataFrame) -> bool:
    if not all(cells.has_nulls() for cells in frame.get_columns()[1:]):
        return False
    only_first = pl.all_horizontal(pl.exclude("0").is_null()) & pl.col("0").is_not_null()
    return frame.select(only_first).to_series().any()


def _well_quoted(data: bytes, separator: str) -> bool:
    stop = rf"\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{stop}\r\n]*)'
    pattern = rf"\A(?:{cell}(?:{stop}|\r?\n))*{cell}\z"
    # Line by line uses every core, and is enough unless a cell holds a line break.
    if pl.scan_lines(data).select(pl.first().str.contains(pattern).all()).collect(engine="streaming").item():
        return True
    return bool(pl.Series([data]).cast(pl.String).str.contains(pattern)[0])
