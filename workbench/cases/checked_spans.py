"""Checks the spans of the cases' entities against the words that are stored with them."""

from typing import Any

import polars as pl
from msgspec import structs

from workbench.base.json_text import json_text
from workbench.cases.kinds.items import decoded
from workbench.cases.model import Cases, column_of, truth_column
from workbench.cases.spans import Span, places_of
from workbench.suite.model import Suite


def with_spans_checked(suite: Suite, cases: Cases) -> Cases:
    """The cases, with the spans corrected that were counted in another way. Spans that fit no way are noted."""
    given = suite.spec.input
    if not isinstance(given, str) or "{" in given or cases.structured:
        return cases  # It is not known which text the spans are in.
    meta = cases.meta
    misplaced = []
    for name in suite.spec.graded:
        if cases.field_table(name).kind != "entities":
            continue
        rows = _rows_with_other_words(cases, name)
        if rows.is_empty():
            continue
        cells = column_of(cases.values, name)
        recounted = pl.Series([_recounted(cells[row], cases.inputs[row]) for row in rows], dtype=pl.String)
        misplaced += cases.ids.gather(rows).filter(recounted.is_null()).to_list()
        recounted = recounted.fill_null(cells.gather(rows))
        values = cases.truth(name)
        corrected = values.clone().scatter(rows, cases.spelled(recounted, name, values.unique()))
        column = "label" if name == suite.spec.label else truth_column(name)
        meta = meta.with_columns(corrected.alias(column))
    return structs.replace(cases, meta=meta, misplaced_spans=tuple(dict.fromkeys(misplaced)))


def _rows_with_other_words(cases: Cases, field: str) -> pl.Series:
    """The cases in which some span covers other words than its entity's value."""
    items = cases.kind(field).items(cases.truth(field)).drop_nulls(["start", "value"])
    length = (pl.col("end") - pl.col("start")).clip(0)
    covered = pl.lit(cases.inputs.gather(items["row"])).str.slice(pl.col("start"), length)
    differs = covered.str.to_lowercase() != pl.col("value").str.to_lowercase()
    return items.filter(differs)["row"].unique().sort()


def _recounted(cell: str, text: str) -> str | None:
    """None if no way of counting covers an entity's `text`. A `value` need not be covered: it may be a synonym."""
    entities = decoded(cell)
    spanned = [entity for entity in entities if _has_span(entity)]
    places = places_of([_span_of(entity, ("text", "value", "word")) for entity in spanned], text)
    if places is None and not any("text" in entity for entity in spanned):
        return cell
    if not places:
        places = places_of([_span_of(entity, ("text",)) for entity in spanned], text)
    if places is None:
        return None
    for entity, (start, end) in zip(spanned, places, strict=True):
        entity.update(start=start, end=end)
    return json_text(entities, str)


def _has_span(entity: object) -> bool:
    return isinstance(entity, dict) and isinstance(entity.get("start"), int | float)


def _span_of(entity: dict[str, Any], word_keys: tuple[str, ...]) -> Span:
    """Its words are those under the first of the keys that holds a text."""
    words = next((entity[key] for key in word_keys if isinstance(entity.get(key), str)), None)
    return Span(int(entity["start"]), int(entity["end"]), words)
