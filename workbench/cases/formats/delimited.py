"""CSV, TSV and TXT: which dialect a file is in, where its header is, and its rows.

Polars reads standard CSV. `records`, which is over ten times slower, splits any other file and names its faults.
"""

import re
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import pairwise, product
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
from workbench.cases.formats.tidy import check_size, empty_table, looks_compressed, tidy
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
        if self.named_by_suite:
            return len(self.headers) > 1
        return len(self.headers) > 2


class _Fit(Struct, frozen=True):
    layout: Layout
    score: float
    """It is highest if the rows are as wide as the header, with no title above it."""

    @property
    def is_plainly_a_table(self) -> bool:
        return self.score > 1 and looks_like_names(self.layout.headers) and not self.layout.dialect.padded


def read(lines: Lines, name: str, options: ReadOptions) -> Table:
    data = lines.data
    sample_end = data.find(b"\n", _SAMPLE_BYTES) + 1 or len(data)
    sample = data[:sample_end].decode()
    layout = layout_of(sample, name, options.columns)
    if layout is not None:
        start = len(sample[: layout.start].encode())
        table = _read_by_polars(lines, start, layout, name)
        if table is not None:
            return table
    return read_separated(data.decode(), name, options.columns)[0]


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
    separators = SEPARATORS if suffix == "csv" else "\t,;|"
    start = 0
    stated = re.match(r'"?sep=([^\r\n"])"?[,;\t]*\r?\n', text, re.IGNORECASE)
    if stated:
        separators = stated[1]
        start = stated.end()
    if names:
        return _layout_without_header(text, separators, names, name, start)
    is_txt = suffix == "txt"
    layout = _best_layout(text, separators, name, start, is_txt)
    return layout or _layout_of_one_column(text, name, start, is_txt)


def _layout_without_header(text: str, separators: str, names: tuple[str, ...], name: str, start: int) -> Layout:
    dialect = _dialect_without_header(text, separators, names, name, start)
    sample = _sample(text, dialect, name, start)
    first_case = first_case_row([dialect.values(record.raw) for record in sample])
    if first_case:
        start = sample[first_case].start
    return Layout(dialect, list(names), start, named_by_suite=True)


def _best_layout(text: str, separators: str, name: str, start: int, is_txt: bool) -> Layout | None:
    """Of separators that fit equally well, the first wins. None if none of them makes a table."""
    fits = []
    for separator in separators:
        if text.find(separator, start, _SAMPLE_BYTES) < 0:
            continue
        fit = _fit(text, separator, name, start)
        if fit is None:
            continue
        # Prose has commas too, so a .txt is a table only if it plainly is one.
        if is_txt and separator != "\t" and not fit.is_plainly_a_table:
            continue
        fits.append(fit)
    if not fits:
        return None
    return max(fits, key=lambda fit: fit.score).layout


def _layout_of_one_column(text: str, name: str, start: int, is_txt: bool) -> Layout | None:
    dialect = Dialect(NO_SEPARATOR, quotes=not is_txt)
    first_line = text.count("\n", 0, start) + 1
    for record in records(text, dialect, name, start, first_line):
        if not record.raw[0].strip(" \t,;"):
            continue
        header = dialect.value(record.raw[0])
        if is_txt and column_key(header) not in INPUT_NAMES:
            return Layout(dialect, ["text"], start)
        return _layout_below(record, dialect, text)
    return None


def _dialect_without_header(text: str, separators: str, names: tuple[str, ...], name: str, start: int) -> Dialect:
    """The dialect that gives most of the first rows one cell for each name."""
    wanted = len(names)
    if wanted == 1:
        is_txt = PurePath(name).suffix.lower() in ("", ".txt")
        return Dialect(NO_SEPARATOR, quotes=not is_txt)
    samples = {}
    widths = {}
    for separator, quotes in product(separators, (True, False)):
        dialect = Dialect(separator, quotes)
        sample = _sample(text, dialect, name, start)
        samples[dialect] = [record.raw for record in sample if count_filled(record.raw)]
        widths[dialect] = Counter(_width(row, wanted) for row in samples[dialect])
    best = max(widths, key=lambda dialect: widths[dialect][wanted])
    commonest = [counts.most_common(1)[0][0] for counts in widths.values() if counts]
    if commonest and not widths[best][wanted]:
        check_width(names, max(commonest), name)
    return Dialect(best.separator, padded=_are_padded(samples[Dialect(best.separator)]))


def _are_padded(rows: list[list[str]]) -> bool:
    """Whether a space follows every separator."""
    later_cells = []
    for row in rows:
        later_cells += [cell for cell in row[1:] if cell]
    return bool(later_cells) and all(cell.startswith(" ") for cell in later_cells)


def _width(cells: list[str], wanted: int) -> int:
    """The number of cells in a row. Empty cells past the wanted ones do not count."""
    if len(cells) > wanted and not count_filled(cells[wanted:]):
        return wanted
    return len(cells)


def _fit(text: str, separator: str, name: str, start: int) -> _Fit | None:
    """None if the separator gives no header of two cells or more."""
    dialect = Dialect(separator)
    sample = _sample(text, dialect, name, start)
    rows = [dialect.values(record.raw) for record in sample]
    place = header_row(rows)
    if place is None or len(rows[place]) < 2:
        return None
    score = _share_as_wide(rows[place + 1 :], len(rows[place]))
    score += min(count_filled(rows[place]), 20) / 100
    has_title = any(map(count_filled, rows[:place]))
    if has_title:
        score -= 0.3
    header = sample[place]
    dialect = Dialect(separator, padded=_is_padded_header(header.raw))
    return _Fit(_layout_below(header, dialect, text), score)


def _share_as_wide(rows: list[list[str]], width: int) -> float:
    """The share of the rows that have this many cells. A row that is split in some other way counts in part."""
    widths = [len(row) for row in rows if count_filled(row)]
    if not widths:
        return 1
    points = 0.0
    for size in widths:
        if size == width:
            points += 1
        elif size > 1:
            points += 0.7
    return points / len(widths)


def _is_padded_header(cells: list[str]) -> bool:
    if not any(cells[1:]):
        return False
    return all(left.endswith(" ") or right.startswith(" ") for left, right in pairwise(cells) if right)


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
    start = text.find("\n", header.end) + 1 or len(text)
    return Layout(dialect, dialect.values(header.raw), start)


def _read_by_cell(text: str, layout: Layout, name: str) -> Table:
    dialect = layout.dialect
    width = len(layout.headers)
    check_size(name, 0, width)
    cells: list[str] = []
    lines: list[int] = []
    first_width = 0
    first_line = text.count("\n", 0, layout.start) + 1
    for record in records(text, dialect, name, layout.start, first_line):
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
    size = len(record.raw)
    width = len(layout.headers)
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
    if looks_compressed(data):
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
    by_line = pl.scan_lines(data).select(pl.first().str.contains(pattern).all())
    if by_line.collect(engine="streaming").item():
        return True
    return bool(pl.Series([data]).cast(pl.String).str.contains(pattern)[0])
