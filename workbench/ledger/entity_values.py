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
    def changed(items: pl.DataFrame) -> pl.DataFrame:
        return items.with_columns(value=pl.Series([it and change(it) for it in items["value"]], dtype=pl.String))

    kind = cases.kind()
    return kind.rewritten(pl.Series([label]), changed)[0] if kind.quotes_input and '"value":' in label else label


def _substring_with_hash(cases: Cases, row: int, size: int, wanted: str) -> str | None:
    pieces = (text[at : at + size] for text in _texts(cases, row) for at in range(len(text) - size + 1))
    return next((piece for piece in pieces if _hash(piece) == wanted), None)


def for_ledger(cases: Cases, row: int, label: str) -> str:
    """Replaces each value with its digest. A value that is not in the case is kept, or it could never be restored."""

    def digest(value: str) -> str:
        return (
            f"(digest {len(value)}:{_hash(value)})"
            if _substring_with_hash(cases, row, len(value), _hash(value))
            else value
        )

    return _with_values(cases, label, digest)


def from_ledger(cases: Cases, row: int, label: str) -> str:
    """Restores each value. If the case no longer contains one, its digest remains, and matches no answer."""

    def value(stored: str) -> str:
        digest = DIGEST.fullmatch(stored)
        return (digest and _substring_with_hash(cases, row, int(digest[1]), digest[2])) or stored

    return _with_values(cases, label, value)
