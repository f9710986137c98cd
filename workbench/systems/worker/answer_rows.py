"""Turns any answer into a row of text. Columns that start with a colon are ours, and the rest are its fields."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum
from functools import cache
from json.encoder import encode_basestring
from typing import Any, Optional

from ...base.json_text import cell_text
from ...base.limits import ANSWER_BYTES, size
from ...base.secrets import scrubbed
from ...base.words import column_key

BARE = ":bare"
"""An answer that is one plain value, with no named fields."""
LATENCY = ":latency"
MODEL = ":model"
REQUESTED = ":requested"
"""The model that was asked for. `MODEL` is the one that the server says it ran."""
ERROR = ":error"
"""Why there is no answer, in words that cannot quote the case."""
ANSWERED_NONE = "answered None"
DETAIL = ":detail"
"""More about the error, such as a traceback. It can quote the case, so it is veiled."""
OUTAGE = ":outage"
"""It is set if the server failed, so that the missing answer says nothing about the model."""
EXTRA = ":extra:"
"""The prefix of a key that the suite does not read, such as `rule`. Small values are shown with the case."""
MOST_EXTRAS = 12
EXTRA_CHARACTERS = 2000
EXTRA_ITEMS = 10

_LISTS = (list, tuple, set, frozenset)

AnswerRow = dict[str, Optional[str]]  # noqa: UP045


def failure(error: str, detail: str | None = None, outage: bool = False) -> AnswerRow:
    row = {ERROR: error, DETAIL: detail and scrubbed(detail)[-8000:]}
    return {**row, OUTAGE: "true"} if outage else row


class Unanswered(Exception):
    """There is no answer. Its arguments are those of `failure`."""


class AnswerReader:
    def __init__(self, fields: Iterable[str]) -> None:
        self.fields = set(fields)
        """With `BARE` among them, a list or a table of entities may be the whole answer."""
        self.others: set[str] = set()
        """The fields that answers had and that the suite does not read."""
        self._keys: dict[object, str] = {}
        self._extras: dict[str, str] = {}

    def row(self, answer: Any) -> AnswerRow:
        if type(answer) is not dict:
            answer = plain_value(answer)
        if answer is None:
            return failure(ANSWERED_NONE)
        is_whole_list = type(answer) in _LISTS and BARE in self.fields
        if is_whole_list or isinstance(answer, (str, int, float)):
            return _checked({BARE: _text(answer)}, {})
        if isinstance(answer, Mapping):
            row, extras = self._of_mapping(answer)
            if not row and BARE in self.fields:
                return _checked({BARE: _text(answer)}, {})
        else:
            row, extras = self._of_object(answer)
        if not row:
            wanted = ", ".join(sorted(self.fields))
            return failure(f"answered with a {type(answer).__name__} that has none of the fields {wanted}")
        return _checked(row, extras)

    def _of_mapping(self, answer: Mapping[Any, Any]) -> tuple[AnswerRow, AnswerRow]:
        """The fields that the suite reads, and the extras."""
        row: AnswerRow = {}
        extras: AnswerRow = {}
        for name in answer:
            key = self._keys.get(name) or self._key(name)
            if key in self.fields:
                row[key] = _text(answer[name])
            elif key in self._extras:
                self._add_extra(extras, key, answer[name])
        return row, extras

    def _of_object(self, answer: Any) -> tuple[AnswerRow, AnswerRow]:
        row: AnswerRow = {}
        extras: AnswerRow = {}
        stored = getattr(answer, "__dict__", {})
        for name in [*_class_attributes(answer.__class__), *stored]:
            key = self._keys.get(name) or self._key(name)
            if key in self.fields:
                row[key] = _text(getattr(answer, name, None))
            elif key in self._extras:
                # A property may be costly or may raise, so only stored values are kept as extras.
                self._add_extra(extras, key, stored.get(name))
        return row, extras

    def _add_extra(self, extras: AnswerRow, key: str, value: Any) -> None:
        text = _small(value)
        if text is not None:
            extras[self._extras[key]] = text

    def _key(self, name: object) -> str:
        key = column_key(str(name))
        if len(self._keys) < 1000:
            self._keys[name] = key
            if key not in self.fields:
                self.others.add(key)
                if len(self._extras) < MOST_EXTRAS and not key.startswith(("_", ":")):
                    self._extras[key] = EXTRA + key
        return key


def _checked(row: AnswerRow, extras: AnswerRow) -> AnswerRow:
    """The row with its extras, or a failure if it is too large."""
    if sum(len(text) for text in row.values() if text) > ANSWER_BYTES:
        return failure(f"the answer is larger than the limit of {size(ANSWER_BYTES)}")
    row.update(extras)
    return row


@cache
def _class_attributes(kind: type) -> list[str]:
    """The names of a class's public fields and properties."""
    public = [name for name in dir(kind) if not name.startswith("_")]
    return [name for name in public if not callable(getattr(kind, name, None))]


def plain_value(value: Any) -> Any:
    """An Enum, a NumPy scalar or a one-element tensor stands for its value."""
    if isinstance(value, Enum):
        return plain_value(value.value)
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    kind = type(value).__name__
    if kind in ("Decimal", "Fraction"):
        return float(value)
    if kind in ("float32", "float16"):
        return float(str(value))  # 0.7, and not 0.699999988
    if kind == "Series" and hasattr(value, "to_dict"):
        return value.to_dict()
    if hasattr(value, "tolist") and hasattr(value, "shape"):
        value = value.tolist()
        if isinstance(value, list) and len(value) == 1:
            return value[0]
    return value


def labels_text(labels: list[Any]) -> str | None:
    """A list of strings as `cell_text` spells it, at a tenth of the cost. None for any other list."""
    try:
        return f"[{','.join(map(encode_basestring, labels))}]"
    except TypeError:
        return None


def _text(value: Any) -> str | None:
    if type(value) is str:
        return value
    if type(value) is list:
        text = labels_text(value)
        if text:
            return text
    value = plain_value(value)
    if isinstance(value, str):
        return str.__str__(value)  # A subclass may print as something else.
    return cell_text(value, _as_data)


def _small(value: Any) -> str | None:
    """A plain value, or a short list or table of them, as text. None for anything bigger, such as an embedding."""
    if type(value) is not str:
        if getattr(value, "ndim", 0):
            return None
        value = plain_value(value)
        parts = value if isinstance(value, (list, tuple)) else [value]
        if isinstance(value, dict):
            parts = [*value, *value.values()]
        if len(parts) > EXTRA_ITEMS or not all(isinstance(part, (str, int, float)) for part in parts):
            return None
    text = _text(value)
    return text and text[:EXTRA_CHARACTERS]


def _as_data(value: Any) -> Any:
    """Turns an object that JSON lacks, such as an SDK's tool call in a trace, into plain data."""
    simple = plain_value(value)
    if simple is not value:
        return simple
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=str)
    if hasattr(value, "model_dump"):
        return value.model_dump()
    return getattr(value, "__dict__", None) or str(value)


def as_columns(rows: list[Any]) -> dict[str, list[str | None]]:
    """Turns rows into columns. A row that is a plain string is a bare answer."""
    if set(map(type, rows)) <= {str}:
        return {BARE: rows}
    rows = [{BARE: row} if type(row) is str else row for row in rows]
    columns = {}
    for key in set().union(*rows):
        columns[key] = [row.get(key) for row in rows]
    return columns
