"""Keeps entity values out of the ledger, since each is a piece of a case's text.

The ledger stores a value's length and hash. The value is found again by hashing the case's substrings of that length.
"""

import re
from collections.abc import Callable
from hashlib import sha256

import polars as pl

from workbench.cases.model import Cases

DIGEST = re.compile(r"\(digest (\d+):([0-9a-f]{12})\)")
"""The value's length, and the start of its hash."""


def _hash(text: str) -> str:
    return sha256(text.casefold().encode()).hexdigest()[:12]


def _texts(cases: Cases, row: int) -> list[str]:
    """The texts in which to look for a value: the values in the case's label, then the case's cells."""
    values = cases.kind().items(cases.meta["label"][row : row + 1])["value"]
    return [text for text in (*values, *cases.values.row(row)) if text]


def _with_values(cases: Cases, label: str, change: Callable[[str], str]) -> str:
    """The label, with a function applied to each entity's value."""
    kind = cases.kind()
    if not kind.quotes_input or '"value":' not in label:
        return label

    def changed(items: pl.DataFrame) -> pl.DataFrame:
        values = [value and change(value) for value in items["value"]]
        return items.with_columns(value=pl.Series(values, dtype=pl.String))

    return str(kind.rewritten(pl.Series([label]), changed)[0])


def _substring_with_hash(cases: Cases, row: int, size: int, wanted: str) -> str | None:
    for text in _texts(cases, row):
        for start in range(len(text) - size + 1):
            piece = text[start : start + size]
            if _hash(piece) == wanted:
                return piece
    return None


def for_ledger(cases: Cases, row: int, label: str) -> str:
    """Replaces each value with its digest. A value that is not in the case is kept, or it could never be restored."""

    def digest(value: str) -> str:
        if not _substring_with_hash(cases, row, len(value), _hash(value)):
            return value
        return f"(digest {len(value)}:{_hash(value)})"

    return _with_values(cases, label, digest)


def from_ledger(cases: Cases, row: int, label: str) -> str:
    """Restores each value. If the case no longer contains one, its digest remains, and matches no answer."""

    def value(stored: str) -> str:
        digest = DIGEST.fullmatch(stored)
        if not digest:
            return stored
        return _substring_with_hash(cases, row, int(digest[1]), digest[2]) or stored

    return _with_values(cases, label, value)
