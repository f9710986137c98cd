"""The rules that every format shares: column names, empty cells and rows, and the limits on size."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache

import polars as pl

from workbench.base import limits, storage
from workbench.base.errors import InputError, NeedsOption
from workbench.base.words import column_key, one_line
from workbench.cases.formats.grid import SAMPLE_ROWS, is_row_of_units
from workbench.cases.formats.totals import refuse_totals
from workbench.cases.table import Table

JSON_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
_NUMBER = re.compile(JSON_NUMBER)
_SPAN = r""""start(?:_offset)?":[0-9]|\[[0-9]+,[0-9]+,"|",[0-9]+,[0-9]+\]"""
_UNNAMED = re.compile(r"|unnamed:_\d+(\.\d+)?|_index_level_\d+_")


def empty_table(name: str) -> Table:
    return Table(name, pl.DataFrame(), {}, frozenset(), lambda row: 1)


def decode_text(data: bytes, name: str, encoding: str | None) -> str:
    """The text of a file that may be in a code page."""
    remedy = 'Save the file as UTF-8, or name its code page: encoding = "cp1252" in the suite, or --encoding cp1252.'
    try:
        return storage.decode(data, name, encoding, remedy)
    except InputError as error:
        proposal = None if encoding else "cp1252"
        raise NeedsOption(error.message, name, error.line, option="encoding", proposal=proposal) from None


def looks_compressed(data: bytes) -> bool:
    """Polars tries to unpack any text that starts as zlib's data does, as `x^2` happens to."""
    return data.startswith((b"x^", b"x\x01", b"x\xda"))


def text_lines(data: bytes) -> pl.DataFrame:
    """A column with a row for each line of a text."""
    if looks_compressed(data):
        return pl.read_lines(b"\n" + data).slice(1)
    return pl.read_lines(data)


def check_size(name: str, rows: int, columns: int, most: int = limits.CELLS) -> None:
    if columns > limits.COLUMNS:
        raise InputError(f"the file has more columns than the limit of {limits.COLUMNS:,}", name)
    if rows * columns > most:
        raise InputError(f"{rows:,} rows of {columns:,} columns are more cells than the limit of {most:,}", name)


def without_midnight(moments: pl.Series) -> pl.Series:
    """Timestamps as plain dates, if all of them are at midnight."""
    return moments.str.strip_suffix(" 00:00:00") if moments.str.ends_with(" 00:00:00").all() else moments


def check_unpacked(size: int, name: str) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(f"unpacked, the file is larger than the limit of {limits.size(limits.FILE_BYTES)}", name)


def check_header(header: str, name: str) -> None:
    """Refuses the column names that Polars would take for patterns."""
    key = column_key(header)
    if key == "*" or (key.startswith("^") and key.endswith("$")):
        raise InputError(f"a column cannot be named {one_line(header, 60)!r}. Rename it.", name)


def tidy(
    name: str,
    headers: Sequence[str],
    columns: Sequence[pl.Series],
    line_of: Callable[[int], int],
    typed: Collection[int] | None,
    *,
    may_have_crlf: bool = True,
) -> Table:
    """A table made of String `columns`, without unnamed filler columns, empty rows and repeated headers.

    `typed` has the indexes of the columns that hold JSON values. It is None for a grid of text, such as a CSV, where a
    column is typed if every cell looks like a number. `may_have_crlf` is False to save searching the cells for CRLF.
    """
    rows = len(columns[0]) if columns else 0
    check_size(name, rows, len(columns))
    replaces_crlf = may_have_crlf and _has_crlf_to_replace(columns, is_grid=typed is None)
    by_key: dict[str, pl.Series] = {}
    spellings: dict[str, str] = {}
    text_keys: set[str] = set()
    for index, (header, given) in enumerate(zip(headers, columns, strict=True)):
        check_header(header, name)
        cells = _cleaned(given, header, name, line_of)
        if replaces_crlf:
            cells = cells.str.replace_all("\r\n", "\n", literal=True)
        key = column_key(header)
        if _UNNAMED.fullmatch(key):
            if _is_filler(cells, may_number_rows=not by_key or bool(key)):
                continue
            key = f"column_{index + 1}"
        if key in by_key:
            cells = _merged(by_key[key], cells, header, name, line_of)
        by_key[key] = cells
        spellings.setdefault(key, header.strip() or key)
        if typed is not None and index not in typed and given.count():
            text_keys.add(key)
    if not by_key:
        return empty_table(name)

    frame = pl.DataFrame(by_key)
    skipped = _empty_rows(frame)
    if typed is None:
        skipped = skipped.scatter(_repeated_headers(frame, spellings), True)
    if skipped.any():
        frame = frame.filter(~skipped)
    kept_rows = cache(lambda: (~skipped).arg_true())

    def line_of_kept(row: int) -> int:
        return line_of(kept_rows()[row])

    filled = [cells for cells in frame if cells.count()]
    if typed is None:
        _refuse_units(frame, name, line_of_kept)
        refuse_totals(frame, name, line_of_kept)
        typed_keys = {cells.name for cells in filled if _all_numbers(cells)}
    else:
        typed_keys = {cells.name for cells in filled} - text_keys
    return Table(name, frame, spellings, frozenset(typed_keys), line_of_kept)


def _has_crlf_to_replace(columns: Sequence[pl.Series], is_grid: bool) -> bool:
    if not any(cells.str.contains("\r\n", literal=True).any() for cells in columns):
        return False
    if is_grid:
        return True
    # Spans count a text's characters as they are stored, so its line ends must then stay as they are.
    return not any(cells.str.contains(_SPAN).any() for cells in columns)


def _merged(first: pl.Series, second: pl.Series, header: str, name: str, line_of: Callable[[int], int]) -> pl.Series:
    """Two columns of one name as one. They must agree wherever both have a cell."""
    differing = (first.str.strip_chars() != second.str.strip_chars()).arg_true()
    if len(differing):
        message = f"two columns are named {one_line(header, 60)!r}, and they differ here. Rename or remove one."
        raise InputError(message, name, line_of(differing[0]))
    return first.fill_null(second)


def _refuse_units(frame: pl.DataFrame, name: str, line_of: Callable[[int], int]) -> None:
    """The row is not skipped, since it may be a case whose input is empty."""
    if frame.is_empty() or frame.width == 1:
        return
    first, *rows = frame.head(SAMPLE_ROWS).rows()
    if is_row_of_units(first, rows):
        message = "this looks like a row of units, which is not a case. Delete it. If it is a case, move it down."
        raise InputError(message, name, line_of(0))


def _cleaned(cells: pl.Series, header: str, name: str, line_of: Callable[[int], int]) -> pl.Series:
    sizes = cells.str.len_bytes()
    longest = sizes.arg_max()
    if longest is not None and sizes[longest] > limits.CELL_BYTES:
        message = f"a cell of {one_line(header, 60)!r} is larger than the limit of {limits.size(limits.CELL_BYTES)}"
        raise InputError(message, name, line_of(longest))
    if sizes.min() == 0:
        cells = cells.set(sizes == 0, None)
    return cells


def _is_filler(cells: pl.Series, may_number_rows: bool) -> bool:
    """Whether a column with no name is empty, or the row numbers that pandas and R put first."""
    pattern = r"^\s*(?:0|[1-9][0-9]*)?\s*$" if may_number_rows else r"^\s*$"
    return cells.str.contains(pattern).all()


def _empty_rows(frame: pl.DataFrame) -> pl.Series:
    """The fullest column comes first, since it alone usually shows that no row is empty."""
    is_empty = pl.repeat(True, frame.height, eager=True)
    for cells in sorted(frame, key=pl.Series.null_count):
        # A cell that sorts between these two starts with a visible ASCII sign, which is quick to see.
        is_empty &= ~((cells >= "!") & (cells <= "~")).fill_null(False)
        if not is_empty.any():
            break
        is_empty &= ~cells.str.contains(r"\S").fill_null(False)
    return is_empty


def _repeated_headers(frame: pl.DataFrame, headers: dict[str, str]) -> pl.Series:
    """The numbers of the rows that repeat the header, as where two files were joined."""
    named = {key: header for key, header in headers.items() if not re.fullmatch(r"column_\d+", header)}
    # In a single column, a cell that spells the header is as likely to be a case.
    if not named or frame.width == 1:
        return pl.Series(dtype=pl.UInt32)
    rows = pl.int_range(frame.height, dtype=pl.UInt32, eager=True)
    for place, (key, header) in enumerate(named.items()):
        if rows.is_empty():
            break
        words = r"[\s_-]+".join(pl.escape_regex(word) for word in re.split(r"[\s_-]+", header))
        cells = frame[key] if len(rows) == frame.height else frame[key].gather(rows)
        spells_header = cells.str.contains(rf"(?i)^[\s\x{{feff}}]*{words}\s*$")
        # A header further down lacks any column that was added later. Two names are enough to know it by.
        may_be_empty = place >= 2
        rows = rows.filter(spells_header.fill_null(may_be_empty))
    return rows


def _all_numbers(cells: pl.Series) -> bool:
    # The first cell rules out most columns, which spares searching the rest.
    first = cells[0]
    if first is not None and not _NUMBER.fullmatch(first):
        return False
    return cells.str.contains(f"^{JSON_NUMBER}$").all()
