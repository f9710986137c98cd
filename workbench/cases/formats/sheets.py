"""Excel workbooks."""

import re
import zipfile
import zlib
from xml.etree import ElementTree

import fastexcel
import polars as pl
from msgspec import Struct

from workbench.base.errors import InputError, NeedsOption
from workbench.base.words import one_line, some
from workbench.cases.formats.grid import SAMPLE_ROWS, check_width, first_case_row, header_row
from workbench.cases.formats.sheet_xml import SheetXml, checked_sheets
from workbench.cases.formats.tidy import empty_table, tidy, without_midnight
from workbench.cases.table import Table
from workbench.suite.reading import ReadOptions

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, ElementTree.ParseError, fastexcel.FastExcelError),
    *(EOFError, LookupError, RuntimeError, ValueError, OSError),
)


class _Sheet(Struct):
    title: str
    table: Table
    hidden: bool


def read(data: bytes, name: str, options: ReadOptions) -> Table:
    """The chosen sheet, or the one that has rows. A row's line is its number in the sheet."""
    try:
        parts = _chosen(checked_sheets(data, name), options.sheet, name)
        book = fastexcel.read_excel(data)
        sheets = [_read_sheet(book, title, xml, name, options.columns) for title, xml in parts.items()]
    except _DAMAGE:
        raise InputError("this is not an .xlsx workbook, or it is damaged or cut short", name) from None
    full = [sheet for sheet in sheets if sheet.table.frame.height]
    # A sheet of one column is skipped if it is hidden (a drop-down's list) or if no table has that column (notes).
    if keys := {key for sheet in full if len(sheet.table.headers) > 1 for key in sheet.table.headers}:
        full = [
            sheet
            for sheet in full
            if len(sheet.table.headers) > 1 or (not sheet.hidden and sheet.table.headers.keys() <= keys)
        ]
    if len(full) > 1:
        titles = some([repr(one_line(sheet.title, 40)) + (" (hidden)" if sheet.hidden else "") for sheet in full])
        message = f"several sheets have rows: {titles}. Choose one with `sheet` in the suite, or with --sheet."
        raise NeedsOption(message, name, option="sheet", proposal=full[0].title)
    for sheet in full or sheets:
        parts[sheet.title].refuse_unknown_values(name)
    return next((sheet.table for sheet in full or sheets if sheet.table.headers), empty_table(name))


def _chosen(parts: dict[str, SheetXml], wanted: str | None, name: str) -> dict[str, SheetXml]:
    if wanted is None:
        return parts
    for title, xml in parts.items():
        if title.strip().casefold() == wanted.strip().casefold():
            return {title: xml}
    raise InputError(f"there is no sheet {wanted!r}. It has {some([repr(one_line(it, 40)) for it in parts])}.", name)


def _read_sheet(
    book: fastexcel.ExcelReader, title: str, xml: SheetXml, name: str, names: tuple[str, ...] | None
) -> _Sheet:
    loaded = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
    grid = loaded.to_polars()
    sheet = _Sheet(title, empty_table(name), loaded.visible != "visible")
    if grid.is_empty():
        return sheet
    used = grid.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true()
    sample = grid.slice(used[0], SAMPLE_ROWS).rows() if used.len() else []
    if (place := header_row(sample)) is None:
        return sheet
    top = used[0] + (first_case_row(sample) if names else place + 1)
    columns = grid.get_columns()
    # Numbers with ten decimals or more, or with a negative exponent, must be read again.
    if xml.find(r"v>(-?[0-9]+\.[0-9]{10}|[-0-9.]+[eE]-)"):
        exact = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="float").to_polars()
        columns = [_unrounded(text, numbers) for text, numbers in zip(columns, exact, strict=True)]
    at = {info.absolute_index: place for place, info in enumerate(loaded.selected_columns)}
    for index, rows, code in xml.padded_numbers():
        if index in at and (rows := [row for row in rows if row < grid.height]):
            columns[at[index]] = columns[at[index]].scatter(rows, _as_shown(columns[at[index]].gather(rows), code))
    # A cell merged down a column shows its value beside each of those rows.
    for index, first, last in xml.merged_down():
        if index in at and top < first <= min(last, grid.height):
            rows = list(range(first, min(last, grid.height)))
            columns[at[index]] = columns[at[index]].scatter(rows, columns[at[index]][first - 1])
    if names:
        check_width(names, len(columns), name)
    headers = names or [header or "" for header in grid.row(top - 1)]
    sheet.table = tidy(name, headers, [_dates(cells.slice(top)) for cells in columns], lambda row: top + row + 1, None)
    return sheet


def _as_shown(numbers: pl.Series, code: str) -> pl.Series:
    """Numbers with the zeros that their format adds, as in 007 and 1.10. They are never rounded."""
    cell, code = pl.lit(numbers), code.partition(";")[0].removesuffix("_ ")
    pieces = re.findall(r'"[^"]*"|\\.|.', code)
    if fixed := re.fullmatch(r"[#,]*(0*)\.(0+)#*", code):
        whole, part = cell.str.extract(r"^(-?\d+)(?:\.\d+)?$"), cell.str.extract(r"\.(\d+)$").fill_null("")
        shown = whole.str.zfill(len(fixed[1])) + "." + part.str.pad_end(len(fixed[2]), "0")
    elif (width := pieces.count("0")) > 1 and all(piece in "0- " or len(piece) > 1 for piece in pieces):
        # Text may stand between the digits, as in "T"000 and 000-00. Any digits too many go to the first place.
        digits, left, parts = cell.str.extract(r"^(\d+)$").str.zfill(width), width, []
        for piece in pieces:
            if piece != "0":
                parts.append(pl.lit(piece.strip('"').removeprefix("\\")))
                continue
            parts.append(digits.str.head(1 - left) if left == width else digits.str.slice(-left, 1))
            left -= 1
        shown = pl.concat_str(parts)
    else:
        return numbers
    return pl.select(pl.coalesce(shown, cell)).to_series()


def _unrounded(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel's text for a number stops at nine decimals, which can move a score across its threshold."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)


def _dates(cells: pl.Series) -> pl.Series:
    """Excel stores a date as a timestamp at midnight, and a time as a timestamp on 1899-12-31."""
    if not cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$").any():
        return cells
    return without_midnight(cells.str.replace(r"^1899-12-31 (\d\d:\d\d:\d\d)", "$1"))
