"""Checks the spans of the cases' entities against the words that are stored with them."""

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
    meta, misplaced = cases.meta, []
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
        recounted = pl.Series([_recounted(cells[row], cases.inputs[row]) for row in rows], dtype=pl.String)
        misplaced += cases.ids.gather(rows).filter(recounted.is_null()).to_list()
        recounted = recounted.fill_null(cells.gather(rows))
        corrected = values.clone().scatter(rows, cases.spelled(recounted, name, values.unique()))
        meta = meta.with_columns(corrected.alias("label" if name == suite.spec.label else truth_column(name)))
    return structs.replace(cases, meta=meta, misplaced_spans=tuple(dict.fromkeys(misplaced)))


def _recounted(cell: str, text: str) -> str | None:
    """None if no way of counting covers an entity's `text`. A `value` need not be covered: it may be a synonym."""
    entities = decoded(cell)
    spanned = [it for it in entities if isinstance(it, dict) and isinstance(it.get("start"), int | float)]

    def spans(*keys: str) -> list[Span]:
        words = [next((it[key] for key in keys if isinstance(it.get(key), str)), None) for it in spanned]
        return [Span(int(it["start"]), int(it["end"]), stored) for it, stored in zip(spanned, words, strict=True)]

    places = places_of(spans("text", "value", "word"), text)
    if places is None and not any("text" in entity for entity in spanned):
        return cell
    places = places or places_of(spans("text"), text)
    if places is None:
        return None
    for entity, (start, end) in zip(spanned, places, strict=True):
        entity.update(start=start, end=end)
    return json_text(entities, str)
