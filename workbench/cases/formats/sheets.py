"""Excel workbooks."""

import re
import zipfile
import zlib
from io import BytesIO
from xml.etree import ElementTree

import fastexcel
import polars as pl
from msgspec import Struct

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.words import one_line, some
from workbench.cases.formats.grid import SAMPLE_ROWS, header_row
from workbench.cases.formats.tidy import check_size, check_unpacked, empty, tidy, without_midnight
from workbench.cases.table import Table

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, ElementTree.ParseError, fastexcel.FastExcelError),
    *(EOFError, LookupError, RuntimeError, ValueError, OSError),
)


class _Sheet(Struct):
    title: str
    xml: pl.Series
    """The sheet's XML as one cell, for what fastexcel does not show."""
    table: Table
    hidden: bool

    def find(self, pattern: str) -> str | None:
        found: str | None = self.xml.str.extract(pattern)[0]
        return found


def read(data: bytes, name: str) -> Table:
    """The one sheet that has rows. A row's line is its number in the sheet."""
    try:
        parts = _checked_parts(data, name)
        book = fastexcel.read_excel(data)
        sheets = [_read_sheet(book, title, xml, name) for title, xml in parts.items()]
    except _DAMAGE:
        raise InputError("this is not an .xlsx workbook, or it is damaged or cut short", name) from None
    full = [sheet for sheet in sheets if sheet.table.frame.height]
    # Beside a table, a single column that the table lacks is a page of notes. Hidden, it is a drop-down's list.
    if keys := {key for sheet in full if len(sheet.table.headers) > 1 for key in sheet.table.headers}:
        full = [
            sheet
            for sheet in full
            if len(sheet.table.headers) > 1 or (not sheet.hidden and sheet.table.headers.keys() <= keys)
        ]
    if len(full) > 1:
        titles = some([repr(one_line(sheet.title, 40)) + " (hidden)" * sheet.hidden for sheet in full])
        raise InputError(f"several sheets have rows: {titles}. Save the one that you mean as a file of its own.", name)
    for sheet in full or sheets:
        _refuse_unknown_values(sheet, name)
    return next((sheet.table for sheet in full or sheets if sheet.table.headers), empty(name))


def _checked_parts(data: bytes, name: str) -> dict[str, pl.Series]:
    """Each worksheet's XML by its title, once it is known that the reader can hold them."""
    with zipfile.ZipFile(BytesIO(data)) as archive:
        paths = {info.filename.lower(): info for info in archive.infolist()}
        check_unpacked(sum(info.file_size for info in paths.values() if "/media/" not in info.filename), name)

        def part(path: str) -> bytes:
            with archive.open(info := paths[path.lower()]) as file:
                return file.read(info.file_size)

        links = {
            link.get("Id"): link.attrib["Target"]
            for link in ElementTree.fromstring(part("xl/_rels/workbook.xml.rels"))
            if link.get("Type", "").endswith("/worksheet")
        }
        shared = part("xl/sharedStrings.xml") if "xl/sharedstrings.xml" in paths else b""
        sizes = _as_cell(shared).str.extract_all(r"(?s)<(?:\w+:)?si(?:/>|>.*?</(?:\w+:)?si>)")[0].str.len_bytes()
        parts, unpacked, cells = {}, 0, 0
        for sheet in ElementTree.fromstring(part("xl/workbook.xml")).iterfind(".//{*}sheet"):
            if path := links.get(next((value for key, value in sheet.items() if key.endswith("}id")), None)):
                xml = parts[sheet.attrib["name"]] = _as_cell(part(path[1:] if path[0] == "/" else f"xl/{path}"))
                rows, columns = _extent(xml)
                check_size(name, rows, columns, limits.SHEET_CELLS - cells)
                cells += rows * columns
                # The file stores a text once, and the reader copies it into every cell that holds it.
                if len(sizes) and sizes[sizes.arg_max() or 0] * rows * columns > limits.FILE_BYTES // len(links):
                    uses = xml.str.extract_all(r't="s"[^>]*>\s*<(?:\w+:)?v>[0-9]+')[0].str.extract(r"([0-9]+)$")
                    unpacked += sizes.cast(pl.Int64).gather(uses.cast(pl.Int64).clip(0, len(sizes) - 1)).sum()
                    check_unpacked(unpacked, name)
        return parts


def _as_cell(xml: bytes) -> pl.Series:
    return pl.Series([xml.decode()])


def _extent(xml: pl.Series) -> tuple[int, int]:
    """The last row and column with content. The reader sets memory aside for every cell up to there."""
    places = xml.str.extract_all(r' r="[A-Z]+[0-9]+"[^>/]*>')[0]
    if places.is_empty():
        return 0, 0
    places = places.str.slice(4).str.splitn('"', 2).struct[0]
    rows = places.str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pl.Float64)
    return int(rows[rows.arg_max() or 0]), max(map(_column, places.str.strip_chars_end("0123456789").unique())) + 1


def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _read_sheet(book: fastexcel.ExcelReader, title: str, xml: pl.Series, name: str) -> _Sheet:
    loaded = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
    grid = loaded.to_polars()
    sheet = _Sheet(title, xml, empty(name), loaded.visible != "visible")
    if grid.is_empty():
        return sheet
    used = grid.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true()
    if used.is_empty() or (place := header_row(grid.slice(used[0], SAMPLE_ROWS).rows())) is None:
        return sheet
    top = used[0] + place + 1
    columns = grid.get_columns()
    if sheet.find(r"v>(-?[0-9]+\.[0-9]{10}|[-0-9.]+[eE]-)"):
        exact = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="float").to_polars()
        columns = [_unrounded(text, numbers) for text, numbers in zip(columns, exact, strict=True)]
    at = {info.absolute_index: place for place, info in enumerate(loaded.selected_columns)}
    # A cell merged down a column shows its value beside each of those rows.
    for merged in xml.str.extract_all(r'mergeCell ref="[A-Z]+[0-9]+:[A-Z]+[0-9]+"')[0]:
        (letters, first), (_, last) = re.findall(r"([A-Z]+)([0-9]+)", merged.partition('"')[2])
        if (column := at.get(_column(letters))) is not None and top < int(first) < min(int(last), grid.height) + 1:
            rows = range(int(first), min(int(last), grid.height))
            columns[column] = columns[column].scatter(list(rows), columns[column][int(first) - 1])
    headers = [header or "" for header in grid.row(top - 1)]
    sheet.table = tidy(name, headers, [_dates(cells.slice(top)) for cells in columns], lambda row: top + row + 1, None)
    return sheet


def _unrounded(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel's text for a number stops at nine decimals, which can move a score across its threshold."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)


def _dates(cells: pl.Series) -> pl.Series:
    """Excel stores a date as a moment at midnight, and a time as a moment on its day zero."""
    if not cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$").any():
        return cells
    return without_midnight(cells.str.replace(r"^1899-12-31 (\d\d:\d\d:\d\d)", "$1"))


def _refuse_unknown_values(sheet: _Sheet, name: str) -> None:
    """Both kinds would read as empty cells."""
    faults = {
        r'<(?:\w+:)?c (?:[^>]*\b)?r="([A-Z]+[0-9]+)"[^>]* t="e"': "holds a formula error. Correct or clear it.",
        r'<(?:\w+:)?c r="([A-Z]+[0-9]+)"(?: s="[0-9]+"| t="n")*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>': (
            "holds a formula that was never calculated. Open the file in a spreadsheet, and save it."
        ),
    }
    for pattern, fault in faults.items():
        if place := sheet.find(pattern):
            raise InputError(f"cell {place} {fault}", name, int(re.sub("[A-Z]", "", place)))
