"""What fastexcel does not show of a workbook: its size, merged cells, number formats and faulty formulas.

Polars searches each sheet's XML for these. Parsing it would make reading a workbook three times as slow with
ElementTree, and four times with openpyxl.
"""

import re
import zipfile
from collections.abc import Iterator
from io import BytesIO
from xml.etree import ElementTree

import polars as pl
from msgspec import Struct

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.cases.formats.tidy import check_size, check_unpacked

_BUILT_IN_FORMATS = {"2": "0.00", "4": "#,##0.00"}
_NS = r"(?:\w+:)?"
"""The namespace prefix that some programs put before each tag."""
_FAULTS = {
    rf'(<{_NS}c (?:[^>]* )?t="e"[^>]*)': "holds a formula error. Correct or clear it.",
    rf'(<{_NS}c(?: [rs]="\w+"| t="n")*)><{_NS}f[^>]*(?:/>|>[^<]*</{_NS}f>)(?:<{_NS}v(?: ?/|></{_NS}v)>)?</': (
        "holds a formula that was never calculated. Open the file in a spreadsheet, and save it."
    ),
}


class SheetXml(Struct):
    xml: pl.Series
    """The whole XML of the sheet, as a Series of one string."""
    number_formats: list[str]
    """The format code of each of the workbook's cell styles."""

    def find(self, pattern: str) -> str | None:
        found: str | None = self.xml.str.extract(pattern)[0]
        return found

    def merged_down(self) -> Iterator[tuple[int, int, int]]:
        """Each merged range's first column, counted from 0, and its first and last rows, counted from 1."""
        for merged in self.xml.str.extract_all(r'mergeCell ref="[A-Z]+[0-9]+:[A-Z]+[0-9]+"')[0]:
            (letters, first), (_, last) = re.findall(r"([A-Z]+)([0-9]+)", merged.partition('"')[2])
            yield _column(letters), int(first), int(last)

    def padded_numbers(self) -> Iterator[tuple[int, list[int], str]]:
        """The numbers whose format may add zeros: a column and its rows, counted from 0, and the format code."""
        for style, code in enumerate(self.number_formats):
            if "00" not in code and ".0" not in code:
                continue
            tags = self.xml.str.extract_all(rf'<(?:\w+:)?c [^>]*\bs="{style}"[^>]*>')[0]
            number_tags = tags.filter(~tags.str.contains(r' t="[^n]'))
            places = number_tags.str.extract_groups(r' r="(?<letters>[A-Z]+)(?<row>[0-9]+)"')
            rows_by_column = places.struct.unnest().drop_nulls().group_by("letters").agg("row")
            for letters, rows in rows_by_column.rows():
                yield _column(letters), [int(row) - 1 for row in rows], code

    def refuse_unknown_values(self, name: str) -> None:
        """fastexcel would read a faulty formula as an empty cell."""
        for pattern, fault in _FAULTS.items():
            tag = self.find(pattern)
            if not tag:
                continue
            cell = re.search(r' r="([A-Z]+([0-9]+))"', tag)
            if cell is None:
                raise InputError(f"a cell {fault}", name)
            raise InputError(f"cell {cell[1]} {fault}", name, int(cell[2]))


class _Archive:
    """The files inside a workbook. Programs differ in the letter case of their paths."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {info.filename.lower(): info for info in archive.infolist()}

    def size_without_pictures(self) -> int:
        return sum(info.file_size for info in self._members.values() if "/media/" not in info.filename)

    def has(self, path: str) -> bool:
        return path.lower() in self._members

    def read(self, path: str) -> bytes:
        info = self._members[path.lower()]
        with self._archive.open(info) as file:
            return file.read(info.file_size)


def checked_sheets(data: bytes, name: str) -> dict[str, SheetXml]:
    """Each worksheet's XML by its title, after checking that the workbook is within the limits."""
    with zipfile.ZipFile(BytesIO(data)) as file:
        archive = _Archive(file)
        check_unpacked(archive.size_without_pictures(), name)
        paths = _sheet_paths(archive)
        text_sizes = _shared_text_sizes(archive)
        longest_text = text_sizes[text_sizes.arg_max() or 0] if len(text_sizes) else 0
        sheets = {}
        cells = 0
        unpacked = 0
        for title, path in paths:
            xml = _as_cell(archive.read(path))
            rows, columns = _extent(xml)
            check_size(name, rows, columns, limits.SHEET_CELLS - cells)
            cells += rows * columns
            # The file stores a text once, and fastexcel copies it into every cell that holds it.
            if longest_text * rows * columns > limits.FILE_BYTES // len(paths):
                unpacked += _size_of_texts_used(xml, text_sizes)
                check_unpacked(unpacked, name)
            sheets[title] = xml
        formats = _number_formats(archive)
    return {title: SheetXml(xml, formats) for title, xml in sheets.items()}


def _sheet_paths(archive: _Archive) -> list[tuple[str, str]]:
    """Each worksheet's title, and its path in the archive."""
    targets = {}
    for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels")):
        if link.get("Type", "").endswith("/worksheet"):
            targets[link.get("Id")] = link.attrib["Target"]
    paths = []
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link_id = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        target = targets.get(link_id)
        if target:
            path = target[1:] if target.startswith("/") else f"xl/{target}"
            paths.append((sheet.attrib["name"], path))
    return paths


def _shared_text_sizes(archive: _Archive) -> pl.Series:
    """The size of each text in the list that the sheets' cells refer to."""
    path = "xl/sharedStrings.xml"
    xml = archive.read(path) if archive.has(path) else b""
    texts: pl.Series = _as_cell(xml).str.extract_all(rf"(?s)<{_NS}si(?:/>|>.*?</{_NS}si>)")[0]
    return texts.str.len_bytes().cast(pl.Int64)


def _size_of_texts_used(xml: pl.Series, text_sizes: pl.Series) -> int:
    cells = xml.str.extract_all(rf't="s"[^>]*>\s*<{_NS}v>[0-9]+')[0]
    indexes = cells.str.extract(r"([0-9]+)$").cast(pl.Int64)
    return int(text_sizes.gather(indexes.clip(0, len(text_sizes) - 1)).sum())


def _number_formats(archive: _Archive) -> list[str]:
    if not archive.has("xl/styles.xml"):
        return []
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = dict(_BUILT_IN_FORMATS)
    for custom in styles.iterfind("{*}numFmts/{*}numFmt"):
        codes[custom.attrib["numFmtId"]] = custom.attrib["formatCode"]
    return [codes.get(style.get("numFmtId", ""), "") for style in styles.iterfind("{*}cellXfs/{*}xf")]


def _as_cell(xml: bytes) -> pl.Series:
    return pl.Series([xml.decode()])


def _extent(xml: pl.Series) -> tuple[int, int]:
    """The last row and column with content. fastexcel sets memory aside for every cell up to there."""
    places = xml.str.extract_all(r' r="[A-Z]+[0-9]+"[^>/]*>')[0]
    if places.is_empty():
        return 0, 0
    places = places.str.slice(4).str.splitn('"', 2).struct[0]
    rows = places.str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pl.Float64)
    letters = places.str.strip_chars_end("0123456789").unique()
    last_row = int(rows[rows.arg_max() or 0])
    return last_row, max(map(_column, letters)) + 1


def _column(letters: str) -> int:
    """A column's index. A is 0, and AA is 26."""
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
