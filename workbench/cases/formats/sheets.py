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
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    fastexcel.FastExcelError,
    EOFError,
    LookupError,
    RuntimeError,
    ValueError,
    OSError,
)
_LONG_NUMBER = r"v>(-?[0-9]+\.[0-9]{10}|[-0-9.]+[eE]-)"
"""A number in a sheet's XML that has ten decimals or more, or a negative exponent."""


class _Sheet(Struct):
    title: str
    table: Table
    hidden: bool
    fault: InputError | None = None
    """Why its rows cannot be read. That matters only if this sheet turns out to be the one with the cases."""

    @property
    def has_rows(self) -> bool:
        return self.fault is not None or self.table.frame.height > 0

    @property
    def is_one_column(self) -> bool:
        return len(self.table.headers) == 1

    @property
    def shown(self) -> str:
        title = repr(one_line(self.title, 40))
        return f"{title} (hidden)" if self.hidden else title


def read(data: bytes, name: str, options: ReadOptions) -> Table:
    """The chosen sheet, or the one that has rows. A row's line is its number in the sheet."""
    try:
        parts = _chosen(checked_sheets(data, name), options.sheet, name)
        book = fastexcel.read_excel(data)
        sheets = [_read_sheet(book, title, xml, name, options.columns) for title, xml in parts.items()]
    except _DAMAGE:
        raise InputError("this is not an .xlsx workbook, or it is damaged or cut short", name) from None
    with_rows = _without_notes([sheet for sheet in sheets if sheet.has_rows])
    if len(with_rows) > 1:
        titles = some([sheet.shown for sheet in with_rows])
        message = f"several sheets have rows: {titles}. Choose one with `sheet` in the suite, or with --sheet."
        raise NeedsOption(message, name, option="sheet", proposal=with_rows[0].title)
    remaining = with_rows or sheets
    for sheet in remaining:
        if sheet.fault:
            raise sheet.fault
        parts[sheet.title].refuse_unknown_values(name)
    for sheet in remaining:
        if sheet.table.headers:
            return sheet.table
    return empty_table(name)


def _without_notes(sheets: list[_Sheet]) -> list[_Sheet]:
    """Drops a sheet of one column if it is hidden (a drop-down's list) or if no table has that column (notes)."""
    tables = [sheet for sheet in sheets if not sheet.is_one_column]
    if not tables:
        return sheets
    keys = {key for sheet in tables for key in sheet.table.headers}
    kept = []
    for sheet in sheets:
        may_be_cases = not sheet.hidden and sheet.table.headers.keys() <= keys
        if may_be_cases or not sheet.is_one_column:
            kept.append(sheet)
    return kept


def _chosen(parts: dict[str, SheetXml], wanted: str | None, name: str) -> dict[str, SheetXml]:
    if wanted is None:
        return parts
    for title, xml in parts.items():
        if title.strip().casefold() == wanted.strip().casefold():
            return {title: xml}
    titles = some([repr(one_line(title, 40)) for title in parts])
    raise InputError(f"there is no sheet {wanted!r}. It has {titles}.", name)


def _read_sheet(
    book: fastexcel.ExcelReader, title: str, xml: SheetXml, name: str, names: tuple[str, ...] | None
) -> _Sheet:
    loaded = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
    grid = loaded.to_polars()
    sheet = _Sheet(title, empty_table(name), loaded.visible != "visible")
    top = _first_row_of_cases(grid, has_header=not names)
    if top is None:
        return sheet
    columns = grid.get_columns()
    if xml.find(_LONG_NUMBER):
        exact = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="float").to_polars()
        columns = [_unrounded(text, numbers) for text, numbers in zip(columns, exact, strict=True)]
    # fastexcel leaves out the empty columns on the left, so the sheet numbers its columns differently.
    places = {info.absolute_index: place for place, info in enumerate(loaded.selected_columns)}
    _pad_numbers(columns, places, xml)
    _fill_merged_cells(columns, places, xml, top)
    try:
        if names:
            check_width(names, len(columns), name)
        headers = names or [header or "" for header in grid.row(top - 1)]
        below_header = [_dates(cells.slice(top)) for cells in columns]
        sheet.table = tidy(name, headers, below_header, lambda row: top + row + 1, None)
    except InputError as fault:
        sheet.fault = fault
    return sheet


def _first_row_of_cases(grid: pl.DataFrame, has_header: bool) -> int | None:
    """None if the sheet is empty."""
    if grid.is_empty():
        return None
    filled_rows = grid.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true()
    if filled_rows.is_empty():
        return None
    start: int = filled_rows[0]
    sample = grid.slice(start, SAMPLE_ROWS).rows()
    header = header_row(sample)
    if header is None:
        return None
    if has_header:
        return start + header + 1
    return start + first_case_row(sample)


def _pad_numbers(columns: list[pl.Series], places: dict[int, int], xml: SheetXml) -> None:
    for index, formatted_rows, code in xml.padded_numbers():
        if index not in places:
            continue
        cells = columns[places[index]]
        rows = [row for row in formatted_rows if row < len(cells)]
        if rows:
            columns[places[index]] = cells.scatter(rows, _as_shown(cells.gather(rows), code))


def _fill_merged_cells(columns: list[pl.Series], places: dict[int, int], xml: SheetXml, top: int) -> None:
    """A cell that is merged down a column shows its value beside each of those rows."""
    for index, first, last in xml.merged_down():
        if index not in places:
            continue
        cells = columns[places[index]]
        end = min(last, len(cells))
        if top < first <= end:
            columns[places[index]] = cells.scatter(list(range(first, end)), cells[first - 1])


def _as_shown(numbers: pl.Series, code: str) -> pl.Series:
    """Numbers with the zeros that their format adds, as in 007 and 1.10. They are never rounded."""
    cell = pl.lit(numbers)
    code = code.partition(";")[0].removesuffix("_ ")
    fixed = re.fullmatch(r"[#,]*(0*)\.(0+)#*", code)
    pieces = re.findall(r'"[^"]*"|\\.|.', code)
    is_zeros_and_text = all(piece in "0- " or len(piece) > 1 for piece in pieces)
    if fixed:
        whole = cell.str.extract(r"^(-?\d+)(?:\.\d+)?$").str.zfill(len(fixed[1]))
        decimals = cell.str.extract(r"\.(\d+)$").fill_null("").str.pad_end(len(fixed[2]), "0")
        shown = whole + "." + decimals
    elif is_zeros_and_text and pieces.count("0") > 1:
        shown = _digits_among_text(cell, pieces)
    else:
        return numbers
    return pl.select(pl.coalesce(shown, cell)).to_series()


def _digits_among_text(cell: pl.Expr, pieces: list[str]) -> pl.Expr:
    """A whole number in a format such as "T"000 or 000-00. Any digits too many go to the first place."""
    width = pieces.count("0")
    digits = cell.str.extract(r"^(\d+)$").str.zfill(width)
    places_left = width
    parts = []
    for piece in pieces:
        if piece != "0":
            parts.append(pl.lit(piece.strip('"').removeprefix("\\")))
            continue
        if places_left == width:
            parts.append(digits.str.head(1 - places_left))
        else:
            parts.append(digits.str.slice(-places_left, 1))
        places_left -= 1
    return pl.concat_str(parts)


def _unrounded(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel's text for a number stops at nine decimals, which can move a score across its threshold."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)


def _dates(cells: pl.Series) -> pl.Series:
    """Excel stores a date as a timestamp at midnight, and a time as a timestamp on 1899-12-31."""
    if not cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$").any():
        return cells
    return without_midnight(cells.str.replace(r"^1899-12-31 (\d\d:\d\d:\d\d)", "$1"))
