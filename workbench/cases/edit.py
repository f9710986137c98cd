"""Edits to a file's bytes that keep its dialect and leave every other row as it is.

`row` is a row's index in `Table.frame`, and keys are column keys. Text is written as given, a bool is written the
way that its column writes flags, and None or "" empties the cell. JSONL also takes numbers, lists and objects.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

import polars as pl

from workbench.base import storage
from workbench.base.errors import InputError
from workbench.base.words import column_key
from workbench.cases.edit_csv import CsvWriter
from workbench.cases.edit_jsonl import JsonlWriter
from workbench.cases.edit_values import CannotHold
from workbench.cases.read import TableCache, ends_lines_with_return, format_of, is_editable
from workbench.suite.reading import PLAIN, ReadOptions

__all__ = ["CannotHold", "appended", "removed", "replaced_rows", "with_column"]


def appended(
    data: bytes,
    name: str,
    rows: Sequence[Mapping[str, object]],
    options: ReadOptions = PLAIN,
    cache: TableCache | None = None,
) -> bytes:
    """The file with `rows` after its last row."""
    file = _EditedFile(data, name, options, cache or TableCache())
    lines, cells = file.writer.new_lines([_keyed(row) for row in rows])
    if not all(any(row.values()) for row in cells):
        raise CannotHold("an empty row cannot be added", name)
    body = file.line_end.join(lines)
    # A file that has no line break at its end is left without one.
    if file.text and not file.text.endswith("\n"):
        text = file.text + file.line_end + body
    else:
        text = file.text + body + file.line_end
    schema = dict.fromkeys(chain.from_iterable(cells), pl.String)
    added = pl.DataFrame(cells, schema=schema)
    return file.verified(text, pl.concat([file.table.frame, added], how="diagonal"))


def replaced_rows(
    data: bytes,
    name: str,
    changes: Mapping[int, Mapping[str, object]],
    options: ReadOptions = PLAIN,
    cache: TableCache | None = None,
) -> bytes:
    """The file with some cells of some rows changed."""
    file = _EditedFile(data, name, options, cache or TableCache())
    rows = sorted(changes)
    pieces = []
    at = 0
    new_cells: dict[str, dict[int, str | None]] = {}
    for row, (start, end) in zip(rows, file.spans(rows), strict=True):
        line, cells = file.writer.changed(start, _keyed(changes[row]))
        pieces += [file.text[at:start], line]
        at = end
        for key, cell in cells.items():
            new_cells.setdefault(key, {})[row] = cell
    pieces.append(file.text[at:])
    return file.verified("".join(pieces), _with_cells(file.table.frame, new_cells))


def _with_cells(frame: pl.DataFrame, new_cells: dict[str, dict[int, str | None]]) -> pl.DataFrame:
    """`new_cells` are by column key, and then by row."""
    for key, by_row in new_cells.items():
        if key in frame:
            column = frame[key].clone()
        else:
            column = pl.Series(key, dtype=pl.String).clear(frame.height)
        cells = pl.Series(list(by_row.values()), dtype=pl.String)
        frame = frame.with_columns(column.scatter(list(by_row), cells))
    return frame


def removed(
    data: bytes, name: str, rows: Sequence[int], options: ReadOptions = PLAIN, cache: TableCache | None = None
) -> bytes:
    """The file without these rows."""
    file = _EditedFile(data, name, options, cache or TableCache())
    text = file.text
    kept = []
    at = 0
    for start, end in file.spans(rows):
        kept.append(text[at:start])
        at = text.find("\n", end) + 1 or len(text)
    rest = "".join(kept) + text[at:]
    if not text.endswith("\n") and at == len(text):
        rest = rest.removesuffix("\n").removesuffix("\r")
    is_removed = pl.int_range(pl.len()).is_in(list(rows))
    return file.verified(rest, file.table.frame.filter(~is_removed))


def with_column(data: bytes, name: str, column: str, options: ReadOptions, cache: TableCache) -> bytes:
    """A CSV or TSV file with one more header. Its rows stay as they are, so that other branches still merge."""
    file = _EditedFile(data, name, options, cache)
    if not isinstance(file.writer, CsvWriter) or options.columns or len(file.table.headers) < 2:
        raise CannotHold(f"the file has no column {column!r}", name)
    [(first_row_start, _)] = file.spans([0])
    end = len(file.text[:first_row_start].rstrip("\r\n"))
    dialect = file.writer.dialect
    added = f"{dialect.separator} {column}" if dialect.padded else dialect.separator + column
    return file.verified(file.text[:end] + added + file.text[end:], file.table.frame)


def _keyed(row: Mapping[str, object]) -> dict[str, object]:
    return {column_key(key): value for key, value in row.items()}


class _EditedFile:
    """A file decoded for editing. `head` and `tail` keep its byte order mark and Ctrl+Z, to be written back."""

    def __init__(self, data: bytes, name: str, options: ReadOptions, cache: TableCache) -> None:
        self.name = name
        self.options = options
        self.cache = cache
        self.table = cache.read(data, name, options)
        if not is_editable(self.table):
            raise CannotHold("only plain JSONL, CSV and TSV files can be edited", name)
        form = format_of(name)
        code_page = options.encoding if form.has_code_page else None
        self.codec = storage.codec_of(data, code_page)

        whole = data.decode(self.codec)
        text = whole.lstrip("\ufeff")
        self.head = whole[: len(whole) - len(text)]
        self.tail = "\x1a" if text.endswith("\x1a") else ""
        text = text.removesuffix(self.tail)
        self.has_cr_line_ends = ends_lines_with_return(text[: 1 << 20].encode())
        self.text = text.replace("\r", "\n") if self.has_cr_line_ends else text
        if self._bytes(self.text) != data:
            raise CannotHold("an edit would also change other rows. Save the file again as UTF-8.", name)

        first_break = self.text.find("\n")
        has_crlf = first_break > 0 and self.text[first_break - 1] == "\r"
        self.line_end = "\r\n" if has_crlf else "\n"
        self.writer: CsvWriter | JsonlWriter
        if form.has_header:
            self.writer = CsvWriter(self.text, self.table, options.columns)
        else:
            self.writer = JsonlWriter(self.text, self.table)

    def spans(self, rows: Sequence[int]) -> list[tuple[int, int]]:
        """Where in the text each row starts and ends, in the file's order."""
        found = []
        at = 0
        line = 1
        for row in sorted(set(rows)):
            if not 0 <= row < self.table.frame.height:
                raise IndexError(f"{self.name} has no row {row}")
            ahead = self.table.line_of(row) - line
            lines_between = re.compile(rf"(?:[^\n]*+\n){{{ahead}}}+").match(self.text, at)
            if lines_between:
                at = lines_between.end()
            line += ahead
            found.append((at, self.writer.end_of(at)))
        return found

    def _bytes(self, text: str) -> bytes:
        text = text.replace("\n", "\r") if self.has_cr_line_ends else text
        try:
            return (self.head + text + self.tail).encode(self.codec)
        except UnicodeError:
            raise CannotHold(f"the file's encoding, {self.codec}, lacks a character of this text", self.name) from None

    def verified(self, text: str, expected: pl.DataFrame) -> bytes:
        """The bytes of `text`, after checking that they read back as the expected table."""
        data = self._bytes(text)
        try:
            found = self.cache.read(data, self.name, self.options).frame
        except InputError as error:
            raise CannotHold(f"the file could not be read after this edit: {error.message}", self.name) from None
        if not _same(found, expected):
            raise CannotHold("this edit would not be stored exactly, so it was not made", self.name)
        return data


def _same(found: pl.DataFrame, expected: pl.DataFrame) -> bool:
    """Empty columns are ignored, since a JSONL file loses a column with its last value.

    So is the kind of line end inside a cell, which the reader keeps only in a file that has spans.
    """
    if found.equals(expected):
        return True
    if found.height != expected.height:
        return False
    found_columns = _comparable_columns(found)
    expected_columns = _comparable_columns(expected)
    if found_columns.keys() != expected_columns.keys():
        return False
    return all(cells.equals(expected_columns[key]) for key, cells in found_columns.items())


def _comparable_columns(frame: pl.DataFrame) -> dict[str, pl.Series]:
    return {cells.name: cells.str.replace_all("\r\n", "\n") for cells in frame if cells.count()}
