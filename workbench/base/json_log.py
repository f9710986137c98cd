"""Logs of JSON lines, such as the ledger and the queue, which branches merge by keeping both sides."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from workbench.base.errors import InputError
from workbench.base.merge_rules import keep_both_sides
from workbench.base.storage import locked, read_if_there, write_atomic

T = TypeVar("T")
LOGS = ("*.ledger.jsonl", "*.labels.jsonl", "*.queue.jsonl")
_CONFLICT_MARK = re.compile(rb"(<{7}|={7}|>{7}|\|{7})( .*)?")


def read_log(data: bytes, name: str, decoder: msgspec.json.Decoder[T], newest: int) -> Iterator[tuple[T, bytes]]:
    """Each record with its raw line. Skipping a damaged line could lose a label or a decision, so that is an error.

    `newest` is the highest `format` number of a record that this version can read.
    """
    for number, line in enumerate(data.removeprefix(BOM_UTF8).splitlines(), 1):
        if not (line := line.strip()) or _CONFLICT_MARK.fullmatch(line):
            continue
        try:
            record = decoder.decode(line)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"This line cannot be read: {error}. Restore it from git.", name, number) from None
        if getattr(record, "format", newest) > newest:
            raise InputError("A newer workbench wrote this line. Upgrade to read it.", name, number)
        yield record, line + b"\n"


def append_log(path: Path, name: str, records: Sequence[object]) -> None:
    """Once this returns, the records are on disk. If it is cut short, the log is as it was."""
    with locked(path):
        keep_both_sides(path, LOGS)
        data = read_if_there(path, name) or b""
        line_end = b"" if not data or data.endswith(b"\n") else b"\n"
        write_atomic(path, data + line_end + msgspec.json.Encoder().encode_lines(records))
