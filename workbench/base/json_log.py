"""Logs of JSON lines, such as the ledger and the queue, which branches merge by keeping both sides."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import TypeVar

import msgspec

from workbench.base.errors import InputError

T = TypeVar("T")
_CONFLICT_MARK = re.compile(rb"(<{7}|={7}|>{7}|\|{7})( .*)?")


def read_log(data: bytes, name: str, decoder: msgspec.json.Decoder[T], newest: int) -> Iterator[tuple[T, bytes]]:
    """Each record with its line. Skipping a damaged line could lose a label or a decision, so that is an error.

    A record has a `format`, and `newest` is the latest that this version can read.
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
