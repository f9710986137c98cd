"""Writing a flag or a number the way that its column does."""

import math
from contextlib import suppress
from decimal import Decimal

import msgspec
import polars as pl

from workbench.base.errors import InputError
from workbench.base.json_text import cell_text
from workbench.cases.cells import YES_NO, flags
from workbench.cases.formats.values import TOO_DEEP
from workbench.cases.table import Table

ExpectedCells = dict[str, str | None]
"""What a row's cells must read as, by column key."""

_SAMPLE = 1_000


class CannotHold(InputError):
    """The file cannot take this edit as it is. A JSONL file of its own can hold the case."""


def as_read(text: str | None) -> str | None:
    return (text or "").replace("\r\n", "\n") or None


def as_value(value: object) -> object:
    """Text that spells a number, a flag, a list or an object, as that value. Anything else stays as it is."""
    if isinstance(value, str):
        with suppress(msgspec.MsgspecError, RecursionError, UnicodeError):
            parsed = msgspec.json.decode(value)
            return value if parsed is None or isinstance(parsed, str) else parsed
    return value


def spelled(value: object, table: Table, key: str) -> str:
    """The text of `value` in a column of text."""
    if value is None or isinstance(value, str):
        return value or ""
    column = table.frame[key] if key in table.frame.columns else pl.Series(dtype=pl.String)
    sample = column.drop_nulls().head(_SAMPLE).str.strip_chars()
    if isinstance(value, bool):
        return _flag(value, sample, column.has_nulls())
    text = text_of_value(value, table) or ""
    if not isinstance(value, int | float) or not math.isfinite(value) or sample.is_empty():
        return text
    if sample.str.contains(r"^[-0-9.,]+ ?%$").all():
        text = format(Decimal(text).scaleb(2), "f") + "%"
    elif "." not in text and sample.str.contains(r"^-?[0-9]+[.,]0$").all():
        text += ".0"
    return (
        text.replace(".", ",") if sample.str.contains(r"^-?[0-9]+,(?:[0-9]{1,2}|[0-9]{4,}) ?%?$|^-?0,").any() else text
    )


def text_of_value(value: object, table: Table) -> str | None:
    try:
        return cell_text(value)
    except RecursionError:
        raise CannotHold(TOO_DEEP, table.name) from None


def _flag(value: bool, sample: pl.Series, has_empty: bool) -> str:
    spellings = sample.filter(sample != "").unique(maintain_order=True)
    meanings = flags(spellings)
    if same := spellings.filter(meanings == value).to_list():
        return str(same[0])
    if other := spellings.filter(meanings != value).to_list():
        if has_empty and not value:
            return ""
        for pair in YES_NO:
            if pair[value] == other[0].lower():
                word = pair[not value]
                return word.upper() if other[0].isupper() else word.capitalize() if other[0].istitle() else word
    return "true" if value else "false"
