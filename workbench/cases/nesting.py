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
    for name, value in sorted(cells.items(), key=lambda cell: "." in cell[0]):
        parent, *path = name.split(".")
        if name in columns or not path or parent not in columns:
            found[name] = value
            continue
        try:
            whole = place = json.loads(found.get(parent) or (old or {}).get(parent) or "{}")
            for step in path[:-1]:
                place = place[int(step)] if isinstance(place, list) else place.setdefault(step, {})
            key: Any = int(path[-1]) if isinstance(place, list) else path[-1]
            place[key] = value
        except (ValueError, TypeError, LookupError, AttributeError):
            raise InputError(f"{name!r} cannot be set: {parent!r} is not JSON of that shape.") from None
        found[parent] = json_text(whole)
    return found
