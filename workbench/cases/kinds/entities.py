"""Fields that hold slots or named entities."""

import re

import polars as pl
from polars import col

from workbench.cases.kinds.items import Item, entities_in
from workbench.cases.kinds.label import matched
from workbench.cases.kinds.lists import SetKind


class EntitiesKind(SetKind):
    """Entities match by type and span where both sides of a case give spans, and otherwise by type and value."""

    holds = answer = "entities: {name: value}, or a list of {type, value} or {type, start, end}"
    quotes_input = True
    read = staticmethod(entities_in)

    def _texts(self, items: pl.DataFrame) -> pl.DataFrame:
        text = pl.struct(col("label").alias("type"), "value", "start", "end").struct.json_encode()
        text = text.str.replace_many([',"value":null', ',"start":null,"end":null'], [""])
        return items.unique().sort("start", "label", "value", "end").with_columns(text=text)

    def _decoded(self, values: pl.Series) -> pl.DataFrame:
        entity = pl.Struct({"type": pl.String, "value": pl.String, "start": pl.Int64, "end": pl.Int64})
        values = values.filter(values.str.starts_with('[{"'))
        found = pl.DataFrame({"entity": values.str.json_decode(pl.List(entity)), "text": values})
        return found.explode("entity").unnest("entity").rename({"type": "label"})

    def right(self, truth: pl.Series, given: pl.Series) -> pl.Series:
        # Different texts can still match, as when only one side says where its entities are.
        unsure = (truth != given).fill_null(False).arg_true()
        marks = self._compared(truth.gather(unsure), given.gather(unsure))
        unmatched = marks.filter(col("actual") != col("called"))
        wrong = unsure.gather(unmatched["row"]).sort()
        return truth.eq_missing(given).scatter(unsure, True).scatter(wrong, False)

    def _compared(self, truth: pl.Series, given: pl.Series) -> pl.DataFrame:
        sides = [self.items(truth), self.items(given)]
        by_value = pl.concat(side.filter(col("start").is_null())["row"] for side in sides)
        span = pl.format("\x1f{}:{}", "start", "end")
        key = pl.coalesce(pl.when(col("row").is_in(by_value.implode())).then("value"), span)
        key = col("label") + "\x1f" + key
        actual, called = (side.select("row", "label", key=key).unique() for side in sides)
        return matched(actual, called, "key").drop("key")

    def parts(self, value: str) -> list[str]:
        return [_entity_words(item) for item in entities_in(value, None) or ()]

    def difference(self, truth: str, given: str) -> tuple[list[str], list[str]]:
        wanted = entities_in(truth, None) or []
        found = entities_in(given, None) or []
        by_span = all(start is not None for _, _, start, _ in (*wanted, *found))
        return _lacking(wanted, found, by_span), _lacking(found, wanted, by_span)


def _lacking(items: list[Item], others: list[Item], by_span: bool) -> list[str]:
    """The words for those of the entities that `others` do not have."""

    def key(item: Item) -> object:
        name, value, start, end = item
        if by_span or value is None:
            return name, start, end
        return name, value

    keys = set(map(key, others))
    return [_entity_words(item) for item in items if key(item) not in keys]


def _entity_words(item: Item) -> str:
    words, value, start, end = item
    if start is not None:
        words += f"[{start}:{end}]"
    if value is not None:
        # The number of a veiled value is only there to keep values distinct, so it is not shown.
        words += "=" + re.sub(r"^\(veiled \d+\)$", "(veiled)", value)
    return words
