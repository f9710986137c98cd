"""The one reader, for cases, recorded answers and imports."""

import re
from importlib import import_module
from pathlib import PurePath

from msgspec import Struct

from workbench.base import limits, storage
from workbench.base.errors import InputError
from workbench.cases.formats.tidy import empty
from workbench.cases.table import Table


class Format(Struct, frozen=True):
    module: str
    """The module of `formats` whose `read` takes it: as UTF-8 if it is text, else as it is."""
    text: bool = True
    editable: bool = False


FORMATS = {
    ".jsonl": Format("jsonl", editable=True),
    ".ndjson": Format("jsonl", editable=True),
    ".json": Format("jsonl"),
    ".csv": Format("delimited", editable=True),
    ".tsv": Format("delimited", editable=True),
    ".txt": Format("delimited"),
    ".parquet": Format("parquet", text=False),
    ".xlsx": Format("sheets", text=False),
}

_OTHER_CONTENT = {
    b"version https://git-lfs": "this is a Git LFS pointer, not the file itself. Run `git lfs pull`.",
    b"PK\x03\x04": "this is a workbook or a zip archive, not text. If it is a workbook, name it .xlsx.",
    b"```": "the file starts with a Markdown code fence. Remove its first and last lines.",
    b"PAR1\x15": "this is a Parquet file, not text. Name it .parquet.",
    b"\x1f\x8b": "this file is compressed. Unpack it first.",
    b"\xd0\xcf\x11\xe0": "this is an old or password-protected workbook. Save it as .xlsx, with no password.",
}


def format_of(name: str) -> Format:
    suffix = PurePath(name).suffix.lower()
    if suffix not in FORMATS:
        kind = f"{suffix} files" if suffix else "a file with no suffix"
        raise InputError(f"cannot read {kind}. Save it as one of: {', '.join(FORMATS)}.", name)
    return FORMATS[suffix]


def read_table(data: bytes, name: str) -> Table:
    """The rows of a file, in the format that its name's suffix gives. Errors never quote a cell."""
    form = format_of(name)
    if len(data) > limits.FILE_BYTES:
        raise InputError(f"the file is larger than the limit of {limits.size(limits.FILE_BYTES)}", name)
    if not data:
        return empty(name)
    for start, message in _OTHER_CONTENT.items():
        if data.startswith(start) and (form.text or not start.startswith(b"P")):
            raise InputError(message, name)
    if form.text:
        data = _as_utf8(data, name)
        _refuse_conflict(data, name)
    try:
        table: Table = import_module(f"workbench.cases.formats.{form.module}").read(data, name)
    except UnicodeDecodeError:
        raise InputError("the file ends in the middle of a character: it may be cut short", name) from None
    except MemoryError:
        raise InputError("there is not enough memory to read the file", name) from None
    return table


def _as_utf8(data: bytes, name: str) -> bytes:
    encoding = storage.encoding_of(data, name)
    if encoding not in ("ascii", "utf-8"):
        data = storage.decode(data, name, encoding).encode()
    if ends_lines_with_return(data):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # A second byte order mark comes of saving twice, and Ctrl+Z of joining files with Windows' `copy`.
    return data.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\x1a")


def ends_lines_with_return(data: bytes) -> bool:
    """Whether lines end in a bare carriage return, as in Excel's "CSV (Macintosh)"."""
    return re.match(rb"[^\r\n]*+\r++(?!\n)", data[: 1 << 20]) is not None


def _refuse_conflict(data: bytes, name: str) -> None:
    if not any(marker[:1] in data and marker in data for marker in (b"<<<<<<< ", b">>>>>>> ")):
        return
    quoting, quotes, counted = format_of(name).module == "delimited", 0, 0
    for marker in re.finditer(rb"(?m)^(?:<{7}|>{7}) ", data):
        quotes, counted = quotes + data.count(b'"', counted, marker.start()), marker.start()
        # Inside a quoted cell it is the case's own text, as when the system under test works on code.
        if not (quoting and quotes % 2):
            message = "git left a merge conflict here. Keep the rows that you want, and remove its marker lines."
            raise InputError(message, name, data.count(b"\n", 0, counted) + 1)
