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
            places = tags.filter(~tags.str.contains(r' t="[^n]')).str.extract_groups(r' r="([A-Z]+)([0-9]+)"')
            for letters, rows in places.struct.unnest().drop_nulls().group_by("1").agg("2").rows():
                yield _column(letters), [int(row) - 1 for row in rows], code

    def refuse_unknown_values(self, name: str) -> None:
        """fastexcel would read a faulty formula as an empty cell."""
        for pattern, fault in _FAULTS.items():
            if tag := self.find(pattern):
                cell = re.search(r' r="([A-Z]+([0-9]+))"', tag)
                raise InputError(f"cell {cell[1]} {fault}" if cell else f"a cell {fault}", name, cell and int(cell[2]))


def checked_sheets(data: bytes, name: str) -> dict[str, SheetXml]:
    """Each worksheet's XML by its title, after checking that the workbook is within the limits."""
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
                # The file stores a text once, and fastexcel copies it into every cell that holds it.
                if len(sizes) and sizes[sizes.arg_max() or 0] * rows * columns > limits.FILE_BYTES // len(links):
                    uses = xml.str.extract_all(r't="s"[^>]*>\s*<(?:\w+:)?v>[0-9]+')[0].str.extract(r"([0-9]+)$")
                    unpacked += sizes.cast(pl.Int64).gather(uses.cast(pl.Int64).clip(0, len(sizes) - 1)).sum()
                    check_unpacked(unpacked, name)
        formats = _number_formats(part("xl/styles.xml")) if "xl/styles.xml" in paths else []
        return {title: SheetXml(xml, formats) for title, xml in parts.items()}


def _number_formats(styles: bytes) -> list[str]:
    tree = ElementTree.fromstring(styles)
    codes = {each.attrib["numFmtId"]: each.attrib["formatCode"] for each in tree.iterfind("{*}numFmts/{*}numFmt")}
    codes = _BUILT_IN_FORMATS | codes
    return [codes.get(style.get("numFmtId", ""), "") for style in tree.iterfind("{*}cellXfs/{*}xf")]


def _as_cell(xml: bytes) -> pl.Series:
    return pl.Series([xml.decode()])


def _extent(xml: pl.Series) -> tuple[int, int]:
    """The last row and column with content. fastexcel sets memory aside for every cell up to there."""
    places = xml.str.extract_all(r' r="[A-Z]+[0-9]+"[^>/]*>')[0]
    if places.is_empty():
        return 0, 0
    places = places.str.slice(4).str.splitn('"', 2).struct[0]
    rows = places.str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pl.Float64)
    return int(rows[rows.arg_max() or 0]), max(map(_column, places.str.strip_chars_end("0123456789").unique())) + 1


def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1
