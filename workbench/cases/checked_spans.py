"""Checks the spans of the cases' entities against the words that are stored with them."""

import polars as pl
from msgspec import structs

from workbench.base.json_text import json_text
from workbench.cases.kinds.items import decoded
from workbench.cases.model import Cases, column_of, truth_column
from workbench.cases.spans import Span, SpanMismatch, places_of
from workbench.suite.model import Suite


def with_spans_checked(suite: Suite, cases: Cases) -> Cases:
    """The cases, with the spans corrected that were counted in another way. A span that fits no way is refused."""
    given = suite.spec.input
    if not isinstance(given, str) or "{" in given or cases.structured:
        return cases  # It is not known which text the spans are in.
    meta = cases.meta
    for name in suite.spec.graded:
        if cases.field_table(name).kind != "entities":
            continue
        values, kind = cases.truth(name), cases.kind(name)
        items = kind.items(values)
        length = (pl.col("end") - pl.col("start")).clip(0)
        items = items.drop_nulls(["start", "value"])
        covered = pl.lit(cases.inputs.gather(items["row"])).str.slice(pl.col("start"), length)
        rows = items.filter(covered.str.to_lowercase() != pl.col("value").str.to_lowercase())["row"].unique().sort()
        if rows.is_empty():
            continue
        cells = column_of(cases.values, name)
        recounted = pl.Series([_recounted(cases, row, cells[row]) for row in rows], dtype=pl.String)
        corrected = values.clone().scatter(rows, cases.spelled(recounted, name, values.unique()))
        meta = meta.with_columns(corrected.alias("label" if name == suite.spec.label else truth_column(name)))
    return structs.replace(cases, meta=meta)


def _recounted(cases: Cases, row: int, cell: str) -> str:
    """A `text` must be covered by its span. A `value` need not be, since it may be a synonym or a date's number."""
    entities = decoded(cell)
    spanned = [it for it in entities if isinstance(it, dict) and isinstance(it.get("start"), int | float)]

    def spans(*keys: str) -> list[Span]:
        words = [next((it[key] for key in keys if isinstance(it.get(key), str)), None) for it in spanned]
        return [Span(int(it["start"]), int(it["end"]), text) for it, text in zip(spanned, words, strict=True)]

    try:
        places = places_of(spans("text", "value", "word"), cases.inputs[row])
    except SpanMismatch:
        if not any("text" in entity for entity in spanned):
            return cell
        try:
            places = places_of(spans("text"), cases.inputs[row])
        except SpanMismatch as error:
            raise cases.error(f"In this case, {error}.", row) from None
    for entity, (start, end) in zip(spanned, places, strict=True):
        entity.update(start=start, end=end)
    return json_text(entities, str)
