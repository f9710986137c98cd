"""Edits to a file's bytes that keep its dialect and leave every other row as it is.

`row` is a row's index in `Table.frame`, and keys are column keys. Text is written as given, a bool is written the
way that its column writes flags, and None or "" empties the cell. JSONL also takes numbers, lists and objects.
"""

import re
from collections.abc import Mapping, Sequence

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
    text = file.text
    body = file.line_end.join(lines)
    text += body + file.line_end if not text or text.endswith("\n") else file.line_end + body
    added = pl.DataFrame(cells, schema={key: pl.String for row in cells for key in row})
    if not all(any(row.values()) for row in cells):
        raise CannotHold("an empty row cannot be added", name)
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
    pieces, at = [], 0
    columns: dict[str, dict[int, str | None]] = {}
    for row, (start, end) in zip(sorted(changes), file.spans(list(changes)), strict=True):
        line, cells = file.writer.changed(start, _keyed(changes[row]))
        pieces += [file.text[at:start], line]
        at = end
        for key, cell in cells.items():
            columns.setdefault(key, {})[row] = cell
    frame = file.table.frame
    for key, new in columns.items():
        old = frame[key].clone() if key in frame.columns else pl.Series(key, dtype=pl.String).clear(frame.height)
        frame = frame.with_columns(old.scatter(list(new), pl.Series(list(new.values()), dtype=pl.String)))
    return file.verified("".join(pieces) + file.text[at:], frame)


def removed(
    data: bytes, name: str, rows: Sequence[int], options: ReadOptions = PLAIN, cache: TableCache | None = None
) -> bytes:
    """The file without these rows."""
    file = _EditedFile(data, name, options, cache or TableCache())
    text, kept, at = file.text, [], 0
    for start, end in file.spans(rows):
        kept.append(text[at:start])
        at = text.find("\n", end) + 1 or len(text)
    rest = "".join(kept) + text[at:]
    if not text.endswith("\n") and at == len(text):
        rest = rest.removesuffix("\n").removesuffix("\r")
    return file.verified(rest, file.table.frame.filter(~pl.int_range(pl.len()).is_in(list(rows))))


def with_column(data: bytes, name: str, column: str, options: ReadOptions, cache: TableCache) -> bytes:
    """A CSV or TSV file with one more header. Its rows stay as they are, so that other branches still merge."""
    file = _EditedFile(data, name, options, cache)
    if not isinstance(file.writer, CsvWriter) or options.columns or len(file.table.headers) < 2:
        raise CannotHold(f"the file has no column {column!r}", name)
    end = len(file.text[: file.spans([0])[0][0]].rstrip("\r\n"))
    dialect = file.writer.dialect
    added = f"{dialect.separator} {column}" if dialect.padded else dialect.separator + column
    return file.verified(file.text[:end] + added + file.text[end:], file.table.frame)


def _keyed(row: Mapping[str, object]) -> dict[str, object]:
    return {column_key(key): value for key, value in row.items()}


class _EditedFile:
    """A file decoded for editing. `head` and `tail` keep its byte order mark and Ctrl+Z, to be written back."""

    def __init__(self, data: bytes, name: str, options: ReadOptions, cache: TableCache) -> None:
        self.name, self.options, self.cache = name, options, cache
        self.table = cache.read(data, name, options)
        if not is_editable(self.table):
            raise CannotHold("only plain JSONL, CSV and TSV files can be edited", name)
        form = format_of(name)
        self.codec = storage.codec_of(data, options.encoding if form.has_code_page else None)
        whole = data.decode(self.codec)
        text = whole.lstrip("\ufeff")
        self.head, self.tail = whole[: len(whole) - len(text)], "\x1a" if text.endswith("\x1a") else ""
        text = text.removesuffix(self.tail)
        self.has_cr_line_ends = ends_lines_with_return(text[: 1 << 20].encode())
        self.text = text.replace("\r", "\n") if self.has_cr_line_ends else text
        if self._bytes(self.text) != data:
            raise CannotHold("an edit would also change other rows. Save the file again as UTF-8.", name)
        first = self.text.find("\n")
        self.line_end = "\r\n" if first > 0 and self.text[first - 1] == "\r" else "\n"
        self.writer = (
            CsvWriter(self.text, self.table, options.columns) if form.has_header else JsonlWriter(self.text, self.table)
        )

    def spans(self, rows: Sequence[int]) -> list[tuple[int, int]]:
        """Where in the text each row starts and ends, in the file's order."""
        found, at, line = [], 0, 1
        for row in sorted(set(rows)):
            if not 0 <= row < self.table.frame.height:
                raise IndexError(f"{self.name} has no row {row}")
            ahead = self.table.line_of(row) - line
            skipped = re.compile(rf"(?:[^\n]*+\n){{{ahead}}}+").match(self.text, at)
            at, line = skipped.end() if skipped else at, line + ahead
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
    if not found.equals(expected):
        found, expected = (it.with_columns(pl.all().str.replace_all("\r\n", "\n")) for it in (found, expected))
    ours, theirs = ({cells.name: cells for cells in frame if cells.count()} for frame in (found, expected))
    same_shape = found.height == expected.height and ours.keys() == theirs.keys()
    return same_shape and all(cells.equals(theirs[key]) for key, cells in ours.items())
