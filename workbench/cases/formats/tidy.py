"""The rules that every format shares: column names, empty cells and rows, and the limits on size."""

import re
from collections.abc import Callable, Collection, Sequence

import polars as pl

from workbench.base import limits, storage
from workbench.base.errors import InputError, NeedsOption
from workbench.base.words import column_key, one_line
from workbench.cases.table import Table

JSON_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
_NUMBER = re.compile(JSON_NUMBER)
_UNNAMED = re.compile(r"|unnamed:_\d+(\.\d+)?|_index_level_\d+_")


def empty(name: str) -> Table:
    return Table(name, pl.DataFrame(), {}, frozenset(), lambda row: 1)


def decode_text(data: bytes, name: str, encoding: str | None) -> str:
    """The text of a file that may be in a code page."""
    remedy = 'Save the file as UTF-8, or name its code page: encoding = "cp1252" in the suite, or --encoding cp1252.'
    try:
        return storage.decode(data, name, encoding, remedy)
    except InputError as error:
        raise NeedsOption(
            error.message, name, error.line, option="encoding", proposal=None if encoding else "cp1252"
        ) from None


def check_size(name: str, rows: int, columns: int, most: int = limits.CELLS) -> None:
    if columns > limits.COLUMNS:
        raise InputError(f"the file has more columns than the limit of {limits.COLUMNS:,}", name)
    if rows * columns > most:
        raise InputError(f"{rows:,} rows of {columns:,} columns are more cells than the limit of {most:,}", name)


def without_midnight(moments: pl.Series) -> pl.Series:
    """A column of dates that was stored as moments, as dates again."""
    return moments.str.strip_suffix(" 00:00:00") if moments.str.ends_with(" 00:00:00").all() else moments


def check_unpacked(size: int, name: str) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(f"unpacked, the file is larger than the limit of {limits.size(limits.FILE_BYTES)}", name)


def check_header(header: str, name: str) -> None:
    """Polars takes these names for patterns."""
    if (key := column_key(header)) == "*" or (key.startswith("^") and key.endswith("$")):
        raise InputError(f"a column cannot be named {one_line(header, 60)!r}. Rename it.", name)


def tidy(
    name: str,
    headers: Sequence[str],
    columns: Sequence[pl.Series],
    line_of: Callable[[int], int],
    typed: Collection[int] | None,
    *,
    returns: bool = True,
) -> Table:
    """A table of String `columns`.

    `typed` holds the places of the columns of JSON values. It is None for a grid of text, where numbers are told by
    their look and the header may come again. `returns` is False where no cell can hold a carriage return.
    """
    check_size(name, len(columns[0]) if columns else 0, len(columns))
    kept: dict[str, pl.Series] = {}
    spelled: dict[str, str] = {}
    text: set[str] = set()
    for place, (header, cells) in enumerate(zip(headers, columns, strict=True)):
        key = column_key(header)
        check_header(header, name)
        cells = _cleaned(cells, header, name, line_of, returns)
        if _UNNAMED.fullmatch(key):
            if _is_filler(cells, leading=not kept or bool(key)):
                continue
            key = f"column_{place + 1}"
        if key in kept:
            if (differ := (kept[key].str.strip_chars() != cells.str.strip_chars()).arg_true()).len():
                message = f"two columns are named {one_line(header, 60)!r}, and they differ here. Rename or remove one."
                raise InputError(message, name, line_of(differ[0]))
            cells = kept[key].fill_null(cells)
        kept[key] = cells
        spelled.setdefault(key, header.strip() or key)
        if typed is not None and place not in typed and columns[place].null_count() < len(cells):
            text.add(key)
    if not kept:
        return empty(name)
    frame, lines = pl.DataFrame(kept), line_of
    if (idle := _idle_rows(frame, spelled if typed is None else None)) is not None:
        frame, rows = frame.filter(~idle), (~idle).arg_true()

        def lines(row: int) -> int:
            return line_of(rows[row])

    filled = [cells for cells in frame if cells.null_count() < len(cells)]
    values = (cells.name for cells in filled if (_all_numbers(cells) if typed is None else cells.name not in text))
    return Table(name, frame, spelled, frozenset(values), lines)


def _cleaned(cells: pl.Series, header: str, name: str, line_of: Callable[[int], int], returns: bool) -> pl.Series:
    sizes = cells.str.len_bytes()
    if (longest := sizes.arg_max()) is not None and sizes[longest] > limits.CELL_BYTES:
        message = f"a cell of {one_line(header, 60)!r} is larger than the limit of {limits.size(limits.CELL_BYTES)}"
        raise InputError(message, name, line_of(longest))
    if sizes.min() == 0:
        cells = cells.set(sizes == 0, None)
    if returns and cells.str.contains("\r\n", literal=True).any():
        cells = cells.str.replace_all("\r\n", "\n", literal=True)
    return cells


def _is_filler(cells: pl.Series, leading: bool) -> bool:
    """Whether a column with no name is empty, or the row numbers that pandas and R put first."""
    return bool(cells.str.contains(r"^\s*(?:0|[1-9][0-9]*)?\s*$" if leading else r"^\s*$").all())


def _idle_rows(frame: pl.DataFrame, headers: dict[str, str] | None) -> pl.Series | None:
    """Which rows are empty or repeat the header, if any do. One column mostly shows that none does."""
    blank: pl.Series | None = None
    for cells in sorted(frame, key=pl.Series.null_count):
        here = (cells.str.strip_chars_start().str.len_bytes() == 0).fill_null(True)
        blank = here if blank is None else blank & here
        if not blank.any():
            blank = None
            break
    # In a single column, a cell that spells the header is as likely to be a case.
    if headers is None or frame.width < 2:
        return blank
    rows = None
    for key, header in headers.items():
        if key == header and re.fullmatch(r"column_\d+", key):
            continue
        cells = frame[key] if rows is None else frame[key].gather(rows)
        words = r"[\s_-]+".join(pl.escape_regex(word) for word in re.split(r"[\s_-]+", header))
        found = cells.str.contains(rf"(?i)^[\s\x{{feff}}]*{words}\s*$").arg_true()
        rows = found if rows is None else rows.gather(found)
        if rows.is_empty():
            return blank
    if rows is None:
        return blank
    return (pl.repeat(False, frame.height, eager=True) if blank is None else blank).scatter(rows, True)


def _all_numbers(cells: pl.Series) -> bool:
    first = cells[0]
    return (first is None or bool(_NUMBER.fullmatch(first))) and bool(cells.str.contains(f"^{JSON_NUMBER}$").all())
