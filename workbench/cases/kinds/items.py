"""Reads the labels or entities in one cell, in the forms that people and libraries write them."""

import ast
import re
from typing import Any

import msgspec

from workbench.base.json_text import cell_text

Item = tuple[str, str | None, int | None, int | None]
"""A label. An entity's label is its type, and it also has a value, or a start and an end, or all three."""

_TYPE_KEYS = ("type", "entity", "label", "entity_group")
_VALUE_KEYS = ("value", "text", "word")
_LONGEST_REPR = 100_000


def decoded(cell: str) -> Any:
    """The list or table that a cell spells in JSON, or as pandas and NumPy print one. Any other cell stays text."""
    text = cell.strip()
    if not text.startswith(("[", "{", "(", "set()")):
        return text
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return _as_printed(text)


def _as_printed(text: str) -> Any:
    """The list or table that Python printed as this text, or else the text."""
    if len(text) > _LONGEST_REPR:
        return text
    # NumPy leaves the commas out, and Python would join 'a' 'b' into one word.
    printed = re.sub(r"""(?<=['"])\s+(?=['"])""", ",", text)
    if re.fullmatch(r"\[[\d.\s]*\]", text):
        printed = re.sub(r"(?<=[\d.])\s+(?=\d)", ",", printed)
    try:
        value = ast.literal_eval(printed)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    if isinstance(value, tuple | set):
        return list(value)
    return value if isinstance(value, list | dict) else text


def labels_in(cell: str, separator: str | None) -> list[Item] | None:
    """None if the cell is not a list of labels, or a table that says yes or no to each label."""
    value = decoded(cell)
    if isinstance(value, dict):
        if not all(flag in (0, 1) for flag in value.values()):
            return None
        value = [label for label, flag in value.items() if flag]
    labels = _listed(value, separator)
    if labels is None:
        return None
    # Read as labels, the flags [0, 1, 0] and [1, 0, 0] would be equal.
    distinct = set(labels)
    if len(distinct) < len(labels) and distinct <= {0, 1}:
        return None
    return _as_items(labels)


def votes_in(cell: str, separator: str | None) -> list[Item] | None:
    """An item for each vote. A null is an annotator who gave none. None if the cell holds no vote."""
    value = decoded(cell)
    if isinstance(value, list):
        value = [vote for vote in value if vote is not None]
    return _as_items(_listed(value, separator) or []) or None


def _listed(value: Any, separator: str | None) -> list[Any] | None:
    """The labels in a decoded cell. None if it holds anything else, or is a list that could not be decoded."""
    if isinstance(value, str):
        if re.fullmatch(r"""\[.*[,'"].*""", value, re.DOTALL):
            return None
        return value.split(separator) if separator else [value]
    if isinstance(value, list) and all(isinstance(label, str | int | float) for label in value):
        return value
    return None


def _as_items(labels: list[Any]) -> list[Item]:
    texts = [(cell_text(label) or "").strip() for label in labels]
    return [(text, None, None, None) for text in texts if text]


def entities_in(cell: str, separator: str | None) -> list[Item] | None:
    """None where the cell holds no entities in a form that we know."""
    value = decoded(cell)
    if isinstance(value, dict):
        return _slots(value)
    if not isinstance(value, list):
        return None
    found = [entity for entity in map(_entity, value) if entity]
    return found if len(found) == len(value) else None


def _slots(table: dict[Any, Any]) -> list[Item]:
    """The entities in `{name: value}`. A list gives a name several values."""
    found: list[Item] = []
    for name, given in table.items():
        values = given if isinstance(given, list) else [given]
        for text in map(_value_text, values):
            if text:
                found.append((str(name), text, None, None))
    return found


def _value_text(value: object) -> str | None:
    if isinstance(value, dict | list):
        return msgspec.json.encode(value, order="sorted", enc_hook=str).decode()
    return (cell_text(value, str) or "").strip() or None


def _entity(written: object) -> Item | None:
    match written:
        case [int(start), int(end), str(name)] | [str(name), int(start), int(end)]:
            return _checked(name, None, start, end)
        case [str(name), value]:
            return _checked(name, value, None, None)
        case dict():
            kind = next((written[key] for key in _TYPE_KEYS if key in written), None)
            value = next((written[key] for key in _VALUE_KEYS if key in written), None)
            return _checked(_with_role(kind, written), value, written.get("start"), written.get("end"))
    return None


def _with_role(kind: object, entity: dict[str, Any]) -> str | None:
    """An entity's role and group are part of its type, as in `city.origin` and `topping#2`."""
    name = _value_text(kind)
    for key, sign in (("role", "."), ("group", "#")):
        detail = _value_text(entity.get(key))
        if name and detail:
            name += sign + detail
    return name


def _checked(kind: object, value: object, start: object, end: object) -> Item | None:
    """None unless the entity has a type, and a value or a whole span."""
    name = _value_text(kind)
    text = _value_text(value)
    if not name:
        return None
    if start is None and end is None:
        return (name, text, None, None) if text else None
    first = _as_place(start)
    last = _as_place(end)
    if first is None or last is None:
        return None
    return name, text, first, last


def _as_place(at: object) -> int | None:
    if isinstance(at, int | float) and 0 <= at < 2**53:
        return int(at)
    return None
