"""Reads the labels or entities in one cell, in the forms that people and libraries write them."""

import ast
import re
from typing import Any

import msgspec

from workbench.base.json_text import cell_text

Item = tuple[str, str | None, int | None, int | None]
"""A label. An entity's label is its type, and it also has a value, or a start and an end, or all three."""

_TYPE_KEYS, _VALUE_KEYS = ("type", "entity", "label", "entity_group"), ("value", "text", "word")
_LONGEST_REPR = 100_000


def decoded(cell: str) -> Any:
    """The list or table that a cell spells in JSON, or as pandas and NumPy print one. Any other cell stays text."""
    text = cell.strip()
    if not text.startswith(("[", "{", "(", "set()")):
        return text
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        pass
    try:
        # NumPy leaves the commas out, and Python would join 'a' 'b' into one word.
        printed = re.sub(r"""(?<=['"])\s+(?=['"])""", ",", text)
        printed = re.sub(r"(?<=[\d.])\s+(?=\d)", ",", printed) if re.fullmatch(r"\[[\d.\s]*\]", text) else printed
        value = ast.literal_eval(printed) if len(text) <= _LONGEST_REPR else None
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    return list(value) if isinstance(value, tuple | set) else value if isinstance(value, list | dict) else text


def labels_in(cell: str, separator: str | None) -> list[Item] | None:
    """None if the cell is not a list of labels, or a table that says yes or no to each label."""
    value = decoded(cell)
    if isinstance(value, dict):
        if not all(flag in (0, 1) for flag in value.values()):
            return None
        value = [label for label, flag in value.items() if flag]
    labels = _listed(value, separator)
    # Read as labels, the flags [0, 1, 0] and [1, 0, 0] would be equal.
    if labels is None or (len(set(labels)) < len(labels) and set(labels) <= {0, 1}):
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
        return [
            (str(name), text, None, None)
            for name, values in value.items()
            for each in (values if isinstance(values, list) else [values])
            if (text := _value_text(each))
        ]
    if not isinstance(value, list):
        return None
    found = [entity for entity in map(_entity, value) if entity]
    return found if len(found) == len(value) else None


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
    name, text = _value_text(kind), _value_text(value)
    if name and start is None and end is None:
        return (name, text, None, None) if text else None
    first, last = (int(at) if isinstance(at, int | float) and 0 <= at < 2**53 else None for at in (start, end))
    return (name, text, first, last) if name and first is not None and last is not None else None
