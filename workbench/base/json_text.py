"""Turns values into text in the same way for cells and answers. The worker imports this, so it uses no dependency."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

_TEXT_OR_ODD_NUMBER = re.compile(r'"(?:[^"\\]|\\.)*"|NaN|-?Infinity|[\d.]+e[+-]\d+')


def json_text(value: object, default: Callable[[Any], Any] | None = None) -> str:
    """Compact JSON, as msgspec writes it. `default` converts objects that JSON cannot hold."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=default)
    if not re.search(r"NaN|Infinity|\de[+-]", text):
        return text
    return _TEXT_OR_ODD_NUMBER.sub(_as_msgspec, text)


def _as_msgspec(found: re.Match[str]) -> str:
    token = found[0]
    if token.startswith('"'):
        return token
    if not token[0].isdigit():
        return "null"
    if token.endswith("e-05"):  # Python starts to use an exponent one digit sooner than msgspec.
        return format(Decimal(token), "f")
    return re.sub(r"e\+?(-?)0*", r"e\1", token)


def cell_text(value: object, default: Callable[[Any], Any] | None = None) -> str | None:
    """Text as it is, a number as Polars spells it (1.0 is `1`), NaN as an empty cell, and the rest as JSON."""
    if value is None or isinstance(value, str):
        return value
    if not isinstance(value, float):
        return json_text(value, default)
    if math.isnan(value):
        return None
    text = float.__repr__(value)
    if "e" in text:
        text = format(Decimal(text), "f")
    return text.removesuffix(".0")
