"""Reduces texts and files of any format to their letters and digits, so that one can be searched for in the other.

Letter case, spacing, punctuation, quoting and line wrapping then make no difference. Nor do the zero bytes of UTF-16.
"""

import bz2
import gzip
import lzma
import re
import string
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl
import polars.selectors as cs
from polars.exceptions import PolarsError

from workbench.base import limits

_BLOCK_BYTES = 8 * limits.MB
_OVERLAP_BYTES = 4096
"""Each block repeats the end of the one before it, so that no text is missed for lying in both."""
_SEPARATOR = "\x01"

# A character outside ASCII keeps only its continuation bytes. Each becomes a spare ASCII sign, since Polars searches
# only valid UTF-8.
_CONTINUATION = bytes(range(0x80, 0xC0))
_SPARE = (string.ascii_uppercase + string.punctuation + "\x02\x03\x04\x05\x06\x07").encode()
_TABLE = bytes.maketrans(string.ascii_uppercase.encode() + _CONTINUATION, string.ascii_lowercase.encode() + _SPARE)
_KEPT = (string.ascii_letters + string.digits).encode() + _CONTINUATION
_DROPPED = bytes(set(range(256)) - set(_KEPT))

_ESCAPED_SPACE = re.compile(rb"\\\\*[nrt]")
_ESCAPED_LETTERS = re.compile(rb"\\u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*")
_ENTITY = re.compile(rb"&(?:amp|lt|gt|quot|apos|#\d\d|#x[0-9a-fA-F]{2});")


def _unescaped(data: bytes) -> bytes:
    """Undoes the escapes of JSON, source code and XML, which would leave letters that the text does not have."""

    def letters(found: re.Match[bytes]) -> bytes:
        units = bytes.fromhex(found[0].replace(b"\\u", b"").decode())
        return units.decode("utf-16-be", "ignore").encode().replace(_SEPARATOR.encode(), b"")

    data = _ESCAPED_LETTERS.sub(letters, data)
    data = _ESCAPED_SPACE.sub(b"", data)
    return _ENTITY.sub(b"", data)


def letters_of_texts(texts: pl.Series) -> pl.Series:
    """The letters and digits of each text. The texts must not be null."""
    if texts.is_empty():
        return texts.cast(pl.String)
    # The texts are joined, so that one call translates them all.
    cleaned = texts.str.replace_all(_SEPARATOR, "", literal=True)
    joined = cleaned.str.join(_SEPARATOR).cast(pl.Binary).item()
    dropped = _DROPPED.replace(_SEPARATOR.encode(), b"")
    letters = pl.Series(texts.name, [_unescaped(joined).translate(_TABLE, dropped)])
    return letters.cast(pl.String).str.split(_SEPARATOR).explode()


def letters_of_file(path: Path) -> Iterator[str]:
    """The letters and digits of a file, block by block. A packed file is unpacked."""
    end = b""
    for block in _blocks(path):
        yield _unescaped(end + block).translate(_TABLE, _DROPPED).decode("ascii")
        end = block[-_OVERLAP_BYTES:]


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        start = file.read(8)
        unpack = next((reader for magic, reader in _PACKED.items() if start.startswith(magic)), _plain)
        file.seek(0)
        try:
            yield from unpack(file)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, PolarsError):
            file.seek(0)  # It only began like a packed file.
            yield from _plain(file)


def _plain(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, _BLOCK_BYTES), b"")


def _stream(unpacked: Callable[[IO[bytes]], Any], file: IO[bytes]) -> Iterator[bytes]:
    with unpacked(file) as opened:
        yield from _plain(opened)


def _zip_members(file: IO[bytes]) -> Iterator[bytes]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            with archive.open(member) as opened:
                yield from _plain(opened)


def _zlib_stream(file: IO[bytes]) -> Iterator[bytes]:
    """This is how joblib compresses a model."""
    stream = zlib.decompressobj()
    while not stream.eof:
        packed = stream.unconsumed_tail or file.read(_BLOCK_BYTES)
        if not packed:
            raise EOFError
        yield stream.decompress(packed, _BLOCK_BYTES)


def _table_text(table: pl.DataFrame) -> Iterator[bytes]:
    for rows in table.select(~cs.numeric() & ~cs.binary()).iter_slices():
        yield rows.write_ndjson().encode()


_PACKED: dict[bytes, Callable[[IO[bytes]], Iterator[bytes]]] = {
    b"PK\x03\x04": _zip_members,
    b"\x1f\x8b": partial(_stream, gzip.open),
    b"BZh": partial(_stream, bz2.open),
    b"\xfd7zXZ": partial(_stream, lzma.open),
    b"\x78": _zlib_stream,
    b"PAR1": lambda file: _table_text(pl.read_parquet(file.read())),
    b"ARROW1": lambda file: _table_text(pl.read_ipc(file.read())),
}
"""How each kind of packed file begins, and what unpacks it."""
