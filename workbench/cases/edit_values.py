"""What the CSV and JSONL writers share, such as writing a flag the way that its column does."""

from contextlib import suppress

import msgspec
import polars as pl

from workbench.base.errors import InputError
from workbench.base.json_text import cell_text
from workbench.cases.cells import YES_NO, flags
from workbench.cases.table import Table

ExpectedCells = dict[str, str | None]
"""The text that each cell of an edited row must have when the file is read back, by column key."""

_SAMPLE = 1_000


class CannotHold(InputError):
    """The file cannot take this edit as it is. The case can go to a JSONL side file instead."""


def as_read(text: str | None) -> str | None:
    """Text as the reader would give it back."""
    return (text or "").replace("\r\n", "\n") or None


def as_value(value: object) -> object:
    """Text that spells a number, a flag, a list or an object, as that value. Anything else stays as it is."""
    if isinstance(value, str):
        with suppress(msgspec.MsgspecError, RecursionError, UnicodeError):
            parsed = msgspec.json.decode(value)
            cell_text(parsed)  # A value that is nested too deeply to be written stays text.
            return value if parsed is None or isinstance(parsed, str) else parsed
    return value


def flag_text(value: bool, table: Table, key: str) -> str:
    """Yes or no in the words that the column uses, such as `WAHR` or `x`."""
    column = table.frame.get_column(key, default=pl.Series(dtype=pl.String))
    sample = column.drop_nulls().head(_SAMPLE).str.strip_chars()
    spellings = sample.filter(sample != "").unique(maintain_order=True)
    meanings = flags(spellings)
    same = spellings.filter(meanings == value)
    if len(same):
        return str(same[0])
    opposite = spellings.filter(meanings != value)
    if len(opposite):
        if column.has_nulls() and not value:
            return ""
        for yes, no in YES_NO:
            if value and no == opposite[0].lower():
                return _in_case_of(opposite[0], yes)
            if not value and yes == opposite[0].lower():
                return _in_case_of(opposite[0], no)
    return "true" if value else "false"


def _in_case_of(model: str, word: str) -> str:
    """The word in the letter case that `model` has."""
    if model.isupper():
        return word.upper()
    if model.istitle():
        return word.capitalize()
    return word
