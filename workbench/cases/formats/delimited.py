"""CSV, TSV and TXT: which dialect a file is in, where its header is, and its rows."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice, pairwise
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
from workbench.cases.formats.records import NO_SEPARATOR, Dialect, Record, records
from workbench.cases.formats.swallowed import SwallowedRows, refuse_swallowed
from workbench.cases.formats.tidy import check_size, empty, tidy
from workbench.cases.table import Table
from workbench.suite.reading import ReadOptions

SEPARATORS = ",\t;|"
_SAMPLE_BYTES = 1 << 18


class Layout(Struct, frozen=True):
    dialect: Dialect
    headers: list[str]
    start: int
    """Where in the text the rows begin."""
    line: int
    named: bool = False
    """The suite names the columns, and the file has no header."""

    @property
    def needs_two_cells(self) -> bool:
        """Whether a row of one cell is a fault. Under two headers, it is a row with no label."""
        return len(self.headers) > (1 if self.named else 2)


def read(data: bytes, name: str, options: ReadOptions) -> Table:
    """The table in UTF-8 text. Polars reads standard CSV, and any other file is split cell by cell."""
    head = data[: data.find(b"\n", _SAMPLE_BYTES) + 1 or len(data)].decode()
    table = None
    if layout := layout_of(head, name, options.columns):
        table = _read_regular(data, len(head[: layout.start].encode()), layout, name)
    return read_separated(data.decode(), name, options.columns)[0] if table is None else table


def read_separated(text: str, name: str, names: tuple[str, ...] | None) -> tuple[Table, Layout | None]:
    """The table, split cell by cell so that every fault is named, and the layout that it was read with."""
    layout = layout_of(text, name, names)
    if layout is None:
        return empty(name), None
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
    """Whether each line is one whole row, as programs write TSV that never quote."""
    if layout.dialect.separator != "\t" or '"' in text[: layout.start]:
        return False
    tabs = len(layout.headers) - 1
    return all(line.count("\t") == tabs for line in text[layout.start :].split("\n") if line.strip())


def layout_of(text: str, name: str, names: tuple[str, ...] | None) -> Layout | None:
    """The dialect and header that fit the first rows best. `names` stand in for a header. None if there is neither."""
    suffix = PurePath(name).suffix[1:].lower() or "txt"
    stated = re.match(r'"?sep=([^\r\n"])"?[,;\t]*\r?\n', text, re.IGNORECASE)
    start, line = (stated.end(), 2) if stated else (0, 1)
    order = stated[1] if stated else SEPARATORS if suffix == "csv" else "\t,;|"
    if names:
        dialect = _headless(text, order, names, name, start)
        sample = _sample(text, dialect, name, start, line)
        if place := first_case_row([dialect.values(record.raw) for record in sample]):
            start, line = sample[place].start, sample[place].line
        return Layout(dialect, list(names), start, line, named=True)
    best: tuple[float, Layout] | None = None
    for separator in order:
        if text.find(separator, start, _SAMPLE_BYTES) >= 0 and (fit := _fit(text, separator, name, start, line)):
            # Prose has commas too, so a .txt is a table only if it plainly is one.
            plain = fit[0] > 1 and looks_like_names(fit[1].headers) and not fit[1].dialect.padded
            if (suffix != "txt" or separator == "\t" or plain) and (best is None or fit[0] > best[0]):
                best = fit
    if best:
        return best[1]
    dialect = Dialect(NO_SEPARATOR, quotes=suffix != "txt")
    first = next((row for row in records(text, dialect, name, start, line) if row.raw[0].strip(" \t,;")), None)
    if first is None:
        return None
    header = dialect.value(first.raw[0])
    if suffix == "txt" and column_key(header) not in INPUT_NAMES:
        return Layout(dialect, ["text"], start, line)
    return _below(first, dialect, text)


def _headless(text: str, separators: str, names: tuple[str, ...], name: str, start: int) -> Dialect:
    """The dialect that gives most of the first rows one cell for each name."""
    if len(names) == 1:
        return Dialect(NO_SEPARATOR, quotes=PurePath(name).suffix.lower() not in ("", ".txt"))
    widths = {}
    for dialect in (Dialect(separator, quotes) for separator in separators for quotes in (True, False)):
        widths[dialect] = Counter[int]()
        with suppress(InputError):
            for record in islice(records(text, dialect, name, start), SAMPLE_ROWS):
                widths[dialect].update([_width(record.raw, len(names))] if count_filled(record.raw) else [])
    best = max(widths, key=lambda dialect: widths[dialect][len(names)])
    if not widths[best][len(names)] and (
        commonest := [max(counts, key=counts.__getitem__) for counts in widths.values() if counts]
    ):
        check_width(names, max(commonest), name)
    later = [
        cell for record in _sample(text, Dialect(best.separator), name, start, 1) for cell in record.raw[1:] if cell
    ]
    return Dialect(best.separator, padded=bool(later) and all(cell.startswith(" ") for cell in later))


def _width(cells: list[str], wanted: int) -> int:
    """Empty cells past the wanted ones do not count."""
    return wanted if len(cells) > wanted and not count_filled(cells[wanted:]) else len(cells)


def _fit(text: str, separator: str, name: str, start: int, line: int) -> tuple[float, Layout] | None:
    """How well a separator explains the first rows: they are as wide as the header, and it needs no title."""
    dialect = Dialect(separator)
    sample = _sample(text, dialect, name, start, line)
    rows = [dialect.values(record.raw) for record in sample]
    place = header_row(rows)
    if place is None or len(rows[place]) < 2:
        return None
    header, width = sample[place], len(rows[place])
    below = [len(row) for row in rows[place + 1 :] if count_filled(row)]
    share = sum(1 if size == width else 0.7 if size > 1 else 0 for size in below) / len(below) if below else 1
    padded = all(left.endswith(" ") or right.startswith(" ") for left, right in pairwise(header.raw) if right)
    score = share + min(count_filled(rows[place]), 20) / 100 - (0.3 if any(map(count_filled, rows[:place])) else 0)
    return score, _below(header, Dialect(separator, padded=padded and any(header.raw[1:])), text)


def _sample(text: str, dialect: Dialect, name: str, start: int, line: int) -> list[Record]:
    """The first records, up to any fault."""
    sample = []
    with suppress(InputError):
        for record in islice(_without_gaps(records(text, dialect, name, start, line)), SAMPLE_ROWS):
            sample.append(record)
    return sample


def _without_gaps(found: Iterator[Record]) -> Iterator[Record]:
    """Each run of empty records as one, so that a sample reaches past it."""
    gap = False
    for record in found:
        was, gap = gap, not any(record.raw)
        if not (was and gap):
            yield record


def _below(header: Record, dialect: Dialect, text: str) -> Layout:
    start = text.find("\n", header.end) + 1 or len(text)
    return Layout(dialect, dialect.values(header.raw), start, header.line + text.count("\n", header.start, start))


def _read_by_cell(text: str, layout: Layout, name: str) -> Table:
    dialect, width = layout.dialect, len(layout.headers)
    check_size(name, 0, width)
    cells: list[str] = []
    lines: list[int] = []
    usual = 0
    for record in records(text, dialect, name, layout.start, layout.line):
        row = dialect.values(record.raw)
        if len(row) != width or not usual:
            if not count_filled(row):
                continue
            check_size(name, len(lines), max(width, len(row)))
            usual = usual or len(row)
            # An empty cell too many is harmless on every row. On some rows only, it is what a shifted row looks like.
            if len(row) > width and (count_filled(row[width:]) or len(row) != usual):
                raise _ragged(record, layout, name)
            if len(row) == 1 and layout.needs_two_cells:
                raise _ragged(record, layout, name)
            row = (row + [""] * width)[:width]
        cells += row
        lines.append(record.line)
    columns = [pl.Series(cells[place::width], dtype=pl.String) for place in range(width)]
    refuse_swallowed(columns, dialect.separator, name, lines.__getitem__)
    return tidy(name, layout.headers, columns, lines.__getitem__, None, returns="\r" in text)


def _ragged(record: Record, layout: Layout, name: str) -> InputError:
    size, width = len(record.raw), len(layout.headers)
    cause = f"a {layout.dialect.separator!r}" if size > width else "a line break"
    source = "`columns`" if layout.named else "the header"
    message = f"this row has {count(size, 'cell')}, but {source} has {width}. A cell that holds {cause} needs quotes."
    return InputError(message, name, record.line)


def _read_regular(data: bytes, start: int, layout: Layout, name: str) -> Table | None:
    """The table by Polars, or None if the file has something that Polars would misread or fail to name."""
    dialect, width = layout.dialect, len(layout.headers)
    if not dialect.quotes or not dialect.separator.isascii() or dialect.separator == NO_SEPARATOR:
        return None
    if len(data) * width > limits.CELLS:
        check_size(name, data.count(b"\n"), width)
    quoted, returns = b'"' in data, b"\r" in data
    if data.startswith(b"\xef\xbb\xbf", start) or (returns and re.search(rb"\r(?!\n)", data)):
        return None
    schema = {str(place): pl.String for place in range(width)}
    try:
        # Polars drops the inner quotes of `"a "b" c"` without a word, so quoting is checked first.
        if quoted and (dialect.padded or not _well_quoted(data, dialect.separator)):
            return None
        frame = pl.read_csv(
            data, has_header=False, skip_lines=layout.line - 1, separator=dialect.separator, schema=schema
        )
    except pl.exceptions.PolarsError:
        return None
    columns = [cells.str.strip_chars(" ") for cells in frame] if dialect.padded else frame.get_columns()
    if layout.needs_two_cells and all(cells.has_nulls() for cells in columns[1:]):
        lone = frame.select(pl.all_horizontal(pl.exclude("0").is_null()) & pl.col("0").is_not_null())
        if lone.to_series().any():
            return None

    @cache
    def lines() -> pl.Series:
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        return frame.select((breaks + 1).cum_sum() - breaks - 1 + layout.line).to_series()

    if quoted:
        refuse_swallowed(columns, dialect.separator, name, lambda row: int(lines()[row]))
    return tidy(name, layout.headers, columns, lambda row: int(lines()[row]), None, returns=quoted and returns)


def _well_quoted(data: bytes, separator: str) -> bool:
    stop = rf"\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{stop}\r\n]*)'
    pattern = rf"\A(?:{cell}(?:{stop}|\r?\n))*{cell}\z"
    # Line by line uses every core, and is enough unless a cell holds a line break.
    if pl.scan_lines(data).select(pl.first().str.contains(pattern).all()).collect(engine="streaming").item():
        return True
    return bool(pl.Series([data]).cast(pl.String).str.contains(pattern)[0])
