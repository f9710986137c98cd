"""Reads a file of cases, recorded answers or imported rows into a `Table`, whatever its format."""

import gzip
import re
import zlib
from collections.abc import Collection
from importlib import import_module
from io import BytesIO
from pathlib import PurePath

from msgspec import Struct, structs

from workbench.base import limits, storage
from workbench.base.errors import InputError
from workbench.base.tracked_files import TrackedFiles
from workbench.cases.exports import adapted
from workbench.cases.formats import folders
from workbench.cases.formats.conll import is_conll
from workbench.cases.formats.lines import Lines
from workbench.cases.formats.tidy import check_unpacked, decode_text, empty_table
from workbench.cases.formats.values import TOO_DEEP
from workbench.cases.label_columns import with_label_lists
from workbench.cases.table import Table
from workbench.suite.reading import PLAIN, ReadOptions


class Format(Struct, frozen=True):
    module: str
    """The module in `formats` whose `read` function takes the file. Text is converted to UTF-8 first."""
    text: bool = True
    editable: bool = False
    has_code_page: bool = False
    """The suite's `encoding` applies. JSON and YAML are Unicode by their own standards."""
    has_header: bool = False
    """Its first row names the columns, unless the suite's `columns` does."""


_SEPARATED = Format("delimited", editable=True, has_code_page=True, has_header=True)
_TEXT = Format("delimited", has_code_page=True, has_header=True)
FORMATS = {
    ".jsonl": Format("jsonl", editable=True),
    ".ndjson": Format("jsonl", editable=True),
    ".json": Format("jsonl"),
    ".yaml": Format("yaml"),
    ".yml": Format("yaml"),
    ".csv": _SEPARATED,
    ".tsv": _SEPARATED,
    ".txt": _TEXT,
    "": _TEXT,
    ".parquet": Format("parquet", text=False),
    ".xlsx": Format("sheets", text=False, has_header=True),
    **dict.fromkeys((".train", ".valid", ".test"), Format("fasttext", has_code_page=True)),
    **dict.fromkeys((".conll", ".iob", ".iob2", ".bio"), Format("conll", has_code_page=True)),
}
GZIP = ".gz"
_FIRST_LINE_WITH_RETURN = re.compile(rb"[^\r\n]*+\r++(?!\n)")
_READ_BY_LINE = ("jsonl", "delimited")
"""The modules whose `read` takes `Lines`, and so can reuse the lines that it has read before."""

_WRONG_FILE_BY_FIRST_BYTES = {
    b"version https://git-lfs": "this is a Git LFS pointer, not the file itself. Run `git lfs pull`.",
    b"PK\x03\x04": "this is a workbook or a zip archive, not text. If it is a workbook, name it .xlsx.",
    b"```": "the file starts with a Markdown code fence. Remove its first and last lines.",
    b"PAR1\x15": "this is a Parquet file, not text. Name it .parquet.",
    b"\x1f\x8b": "this file is compressed. Add .gz to its name, or unpack it.",
    b"\xd0\xcf\x11\xe0": "this is an old or password-protected workbook. Save it as .xlsx, with no password.",
}


def format_of(name: str) -> Format:
    if name.lower().endswith(GZIP):
        return structs.replace(format_of(name[: -len(GZIP)]), editable=False)
    suffix = PurePath(name).suffix.lower()
    if suffix not in FORMATS:
        if suffix == ".spacy":
            raise InputError("cannot read spaCy's binary files. Save each Doc's `to_json()` as a line of JSONL.", name)
        raise InputError(f"cannot read {suffix} files. Save it as one of: {', '.join(filter(None, FORMATS))}.", name)
    return FORMATS[suffix]


def is_editable(table: Table) -> bool:
    return table.export is None and format_of(table.name).editable


class _Version(Struct, frozen=True):
    """A file as it was last read."""

    data: bytes
    options: ReadOptions
    table: Table
    lines: Lines


class TableCache:
    """`read_table`, which keeps each file's latest table. If lines were only added to a file, it parses just those."""

    def __init__(self) -> None:
        self._latest: dict[str, _Version] = {}

    def read(self, data: bytes, name: str, options: ReadOptions) -> Table:
        earlier = self._latest.get(name)
        if earlier is not None and earlier.data == data and earlier.options == options:
            return earlier.table
        earlier_lines = earlier.lines if earlier else None
        lines = Lines(_content(data, name, options), earlier_lines)
        table = _parsed(lines, name, options)
        self._latest[name] = _Version(data, options, table, lines)
        return table

    def keep_only(self, names: Collection[str]) -> None:
        self._latest = {name: version for name, version in self._latest.items() if name in names}


def read_path(tracked: TrackedFiles, name: str, options: ReadOptions = PLAIN, cache: TableCache | None = None) -> Table:
    """The rows of a file, or of a folder that holds a folder for each label."""
    if (tracked.root / name).is_dir():
        return folders.read(tracked, name, options)
    with tracked.reading(name) as data:
        if cache is None:
            return read_table(data, name, options)
        return cache.read(data, name, options)


def read_table(data: bytes, name: str, options: ReadOptions = PLAIN) -> Table:
    """The rows of a file, in the format that its name's suffix gives. Errors never quote a cell."""
    return _parsed(Lines(_content(data, name, options)), name, options)


def _content(data: bytes, name: str, options: ReadOptions) -> bytes:
    """A file's bytes, unpacked and, if they are text, in UTF-8. It refuses a file that is not what its name says."""
    form = format_of(name)
    if len(data) > limits.FILE_BYTES:
        raise InputError(f"the file is larger than the limit of {limits.size(limits.FILE_BYTES)}", name)
    if name.lower().endswith(GZIP) and data.startswith(b"\x1f\x8b"):
        data = _unpacked(data, name)
    for start, message in _WRONG_FILE_BY_FIRST_BYTES.items():
        # Workbooks and Parquet files rightly start with `PK` and `PAR1`.
        is_binary_format = not form.text and start.startswith(b"P")
        if data.startswith(start) and not is_binary_format:
            raise InputError(message, name)
    if form.text and data:
        data = _as_utf8(data, name, form, options.encoding)
        _refuse_conflict(data, name)
    return data


def _parsed(lines: Lines, name: str, options: ReadOptions) -> Table:
    if not lines.data:
        return empty_table(name)
    try:
        table = _read_format(lines, name, options)
        for field, labels in options.label_columns:
            table = with_label_lists(table, field, labels)
        return table if table.export else adapted(table, options)
    except RecursionError:
        raise InputError(TOO_DEEP, name) from None
    except MemoryError:
        raise InputError("there is not enough memory to read the file", name) from None


def _read_format(lines: Lines, name: str, options: ReadOptions) -> Table:
    """Each format's module is imported only when a file needs it, which keeps the start quick."""
    module = _module(lines.data, format_of(name), options)
    content = lines if module in _READ_BY_LINE else lines.data
    table: Table = import_module(f"workbench.cases.formats.{module}").read(content, name, options)
    return table


def _module(data: bytes, form: Format, options: ReadOptions) -> str:
    """fastText and CoNLL files come with many suffixes, so their content decides."""
    if not form.has_code_page:
        return form.module
    if re.match(rb"\s*+(?:[^\n]*[ \t])?__label__", data):
        return "fasttext"
    if not options.columns and is_conll(data):
        return "conll"
    return form.module


def _unpacked(data: bytes, name: str) -> bytes:
    """It stops at the limit, so that a small file cannot fill the memory."""
    unpacked = BytesIO()
    try:
        with gzip.GzipFile(fileobj=BytesIO(data)) as file:
            while block := file.read(limits.MB):
                unpacked.write(block)
                check_unpacked(unpacked.tell(), name)
    except (OSError, EOFError, zlib.error):
        raise InputError("this compressed file is damaged or cut short", name) from None
    return unpacked.getvalue()


def _as_utf8(data: bytes, name: str, form: Format, encoding: str | None) -> bytes:
    if b"\0" in data[:4] or not data.isascii() or encoding:
        text = decode_text(data, name, encoding) if form.has_code_page else storage.decode(data, name)
        data = text.encode()
    if ends_lines_with_return(data):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # A second byte order mark comes from saving twice, and Ctrl+Z from joining files with Windows' `copy`.
    return data.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\x1a")


def ends_lines_with_return(data: bytes) -> bool:
    """Whether lines end in a bare carriage return, as in Excel's "CSV (Macintosh)"."""
    return _FIRST_LINE_WITH_RETURN.match(data, 0, 1 << 20) is not None


def _refuse_conflict(data: bytes, name: str) -> None:
    # A single byte is far quicker to search for, and rules out most files.
    if not any(marker[:1] in data and marker in data for marker in (b"<<<<<<< ", b">>>>>>> ")):
        return
    has_quoted_cells = format_of(name).has_header
    quotes = 0
    at = 0
    for marker in re.finditer(rb"(?m)^(?:<{7}|>{7}) ", data):
        quotes += data.count(b'"', at, marker.start())
        at = marker.start()
        if has_quoted_cells and quotes % 2:
            continue  # Inside a quoted cell it is the case's own text, as when the system under test works on code.
        message = "git left a merge conflict here. Keep the rows that you want, and remove its marker lines."
        raise InputError(message, name, data.count(b"\n", 0, at) + 1)
