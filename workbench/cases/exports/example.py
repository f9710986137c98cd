"""What every export is turned into, and the helpers that their adapters share."""

from typing import Any

import polars as pl
from msgspec import Struct

from workbench.cases.spans import Span, places_of


class Example(Struct):
    cells: dict[str, Any]
    """The input, and what else is known about it."""
    answers: dict[str, Any] | None
    """The right answers by field. None where the record was rejected, skipped or never annotated."""


def entity(text: str | None, kind: str, start: int, end: int, value: object = None) -> dict[str, Any]:
    """An entity with both its text and its span, so that a system may answer with either."""
    if value is None:
        value = (text or "")[start:end]
    return {"type": kind, "value": value, "start": start, "end": end}


def entities(text: str, spans: list[tuple[str, Span]], *, counts_utf16: bool = False) -> list[dict[str, Any]]:
    """The entities for one text's types and spans, with their places counted in our way."""
    places = places_of([span for _, span in spans], text, counts_utf16=counts_utf16)
    found: list[dict[str, Any]] = []
    for index, (kind, span) in enumerate(spans):
        if places is None:
            # The span stays as it is, with its words, so that the gate can name the case.
            found.append({"type": kind, "text": span.text, "start": span.start, "end": span.end})
        else:
            found.append(entity(text, kind, *places[index]))
    return found


def without_keys(record: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}


def all_match(frame: pl.DataFrame, key: str, pattern: str) -> bool:
    """Whether the column has cells, and each of them matches."""
    if key not in frame:
        return False
    cells = frame[key].drop_nulls()
    # The first cell rules out most files, which spares searching the rest.
    if cells.is_empty() or not cells.head(1).str.contains(pattern).all():
        return False
    return cells.str.contains(pattern).all()
