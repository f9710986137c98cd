"""Writes cells such as `meta.topic` into the JSON value of their parent column."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from workbench.base.errors import InputError
from workbench.base.json_text import json_text


def nested(
    cells: Mapping[str, str | None], columns: Collection[str], old: Mapping[str, str | None] | None = None
) -> dict[str, str | None]:
    """The cells by the file's own columns. `old` is the row that they change, whose other nested values stay."""
    found: dict[str, str | None] = {}
    # A parent's own cell comes first, so that a cell inside it is written into the new value.
    for name, value in sorted(cells.items(), key=lambda cell: "." in cell[0]):
        parent, *path = name.split(".")
        if name in columns or not path or parent not in columns:
            found[name] = value
            continue
        old_cell = old.get(parent) if old else None
        try:
            whole = json.loads(found.get(parent) or old_cell or "{}")
            _set_at(whole, path, value)
        except (ValueError, TypeError, LookupError, AttributeError):
            raise InputError(f"{name!r} cannot be set: {parent!r} is not JSON of that shape.") from None
        found[parent] = json_text(whole)
    return found


def _set_at(container: Any, path: list[str], value: str | None) -> None:
    *steps, last = path
    for step in steps:
        if isinstance(container, list):
            container = container[int(step)]
        else:
            container = container.setdefault(step, {})
    if isinstance(container, list):
        container[int(last)] = value
    else:
        container[last] = value
