"""The table of field kinds: how each one reads, compares, counts and shows a value.

Every value is kept as text in one spelling, so the rest of the package can store, group and veil it like a label.
That spelling is itself a valid cell: `bill`, `["bill","late"]` or `[{"type":"to","value":"home"}]`.
"""

import re
from collections.abc import Callable

import polars as pl

from workbench.cases.items import Item, decoded, entities_in, labels_in
from workbench.cases.spelling import respelled

col = pl.col
NONE = "(none)"
_PLAIN_TEXT = r'"[^"\\\s\x00-\x1f][^"\\\x00-\x1f]*"'
_PLAIN_LIST = rf"^\[(?:{_PLAIN_TEXT}(?:, ?{_PLAIN_TEXT})*)?\]$"
_ITEM = {"label": pl.String, "value": pl.String, "start": pl.Int64, "end": pl.Int64}


class Kind:
    """One label. The other kinds override what differs."""

    holds = answer = "one label"
    """What a cell holds and what a system gives, for messages."""
    single = True
    """A case has one label, so its value is also its class."""
    exclusive = True
    """An answer names one class, as chance-corrected metrics assume."""
    quotes_input = False
    """Its values are words from the input. They are veiled with it, and there are no true negatives."""
    joiner = ", "

    def spelled(
        self, cells: pl.Series, match_case: bool, separator: str | None = None, known: pl.Series | None = None
    ) -> pl.Series:
        """Cells in the one spelling, which is that of the `known` values if given. Null where a cell is unreadable."""
        return respelled(cells, match_case, known)

    def items(self, values: pl.Series) -> pl.DataFrame:
        """`row` and `label` for each label in each value."""
        return values.to_frame("label").with_row_index("row").drop_nulls()

    def labels(self, values: pl.Series) -> pl.Series:
        """The distinct labels or entity types, in order."""
        return self.items(values.unique())["label"].unique().sort()

    def having(self, values: pl.Series, labels: list[str]) -> pl.Series:
        """Whether each value has one of these labels."""
        if self.single:
            return values.is_in(labels).fill_null(False)
        distinct = values.unique()
        rows = self.items(distinct).filter(col("label").is_in(labels))["row"]
        return values.is_in(distinct.gather(rows).implode()).fill_null(False)

    def named(self, values: pl.Series) -> pl.Series:
        """Each value by its labels or entity types alone, which may be shown of a veiled case."""
        return values

    def rarest(self, values: pl.Series) -> pl.Series:
        """One label for each value, by which to balance the splits. The rarest is the hardest to get on both sides."""
        return values

    def rewritten(self, values: pl.Series, change: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.Series:
        """The values after a change to their `items`."""
        items = change(self.items(values))
        return values.clear(len(values)).scatter(items["row"], items["label"])

    def usable(self, answers: pl.Series) -> pl.Series:
        """Null for values that a case may hold but a system may not give."""
        return answers

    def ideal(self, truth: pl.Series) -> pl.Series:
        """A right answer."""
        return truth

    def right(self, truth: pl.Series, given: pl.Series) -> pl.Series:
        return truth.eq_missing(given)

    def marks(self, truth: pl.Series, given: pl.Series) -> pl.DataFrame:
        """The items of both sides: `row`, `label`, and whether each is `actual` (expected) and `called` (given)."""
        return _matched(self.items(truth), self.items(given))

    def parts(self, value: str) -> list[str]:
        return [value]

    def shown(self, value: str | None) -> str | None:
        return None if value is None else self.joiner.join(self.parts(value)) or NONE

    def difference(self, truth: str, given: str) -> tuple[list[str], list[str]]:
        """The missing items and the extra ones, for kinds whose answers can be partly right."""
        return [], []


def _numbered(items: pl.DataFrame, name: str = "label") -> pl.Series:
    """A number for each item, which orders items by row and then by name. Numbers sort and match faster than text."""
    names = pl.Enum(items[name].unique().sort())
    return items["row"].cast(pl.UInt64) * 2**32 + items[name].cast(names).to_physical()


def _matched(actual: pl.DataFrame, called: pl.DataFrame, name: str = "label") -> pl.DataFrame:
    """Each side must list an item only once."""
    both = pl.concat([actual.with_columns(actual=True), called.with_columns(actual=False)])
    numbers = _numbered(both, name)
    order = numbers.arg_sort()
    numbers = numbers.gather(order)
    twice, again = (numbers.eq_missing(numbers.shift(by)) for by in (-1, 1))
    both = both[order].with_columns(actual=twice | col("actual"), called=twice | ~col("actual"))
    return both.filter(~again)


class SetKind(Kind):
    holds = answer = "a list of labels"
    single = exclusive = False
    read: Callable[[str, str | None], list[Item] | None] = staticmethod(labels_in)

    def spelled(
        self, cells: pl.Series, match_case: bool, separator: str | None = None, known: pl.Series | None = None
    ) -> pl.Series:
        distinct = cells.drop_nulls().unique(maintain_order=True)
        items, readable = self._read_all(distinct, separator)
        usual = None if known is None else self.items(known)
        items = items.with_columns(
            respelled(items[name], match_case, None if usual is None else usual[name].unique(maintain_order=True))
            for name in (("label", "value") if self.quotes_input else ("label",))
        )
        values = self._written(items, readable)
        return cells.replace_strict(distinct, values, default=None, return_dtype=pl.String)

    def _read_all(self, cells: pl.Series, separator: str | None) -> tuple[pl.DataFrame, pl.Series]:
        """The cells' items, and which cells could be read. Polars reads plain JSON lists, many times faster."""
        plain = cells.str.contains(_PLAIN_LIST) & (not self.quotes_input)
        lists = cells.filter(plain).str.json_decode(pl.List(pl.String))
        quick = pl.DataFrame({"row": plain.arg_true(), "label": lists}).explode("label").drop_nulls()
        others = (~plain).arg_true()
        read = [self.read(cell, separator) if cell.strip() or separator else None for cell in cells.gather(others)]
        parts = list(zip(*(item for found in read for item in found or ()), strict=True)) or [() for _ in _ITEM]
        rows = others.gather([at for at, found in enumerate(read) for _ in found or ()])
        slow = pl.DataFrame(dict(zip(_ITEM, parts, strict=True)), _ITEM).with_columns(row=rows)
        readable = plain.scatter(others, pl.Series([found is not None for found in read], dtype=pl.Boolean))
        return pl.concat([slow, quick], how="diagonal"), readable

    def _written(self, items: pl.DataFrame, present: pl.Series) -> pl.Series:
        texts = self._texts(items).group_by("row").agg("text").with_columns(col("text").list.join(","))
        inner = pl.repeat("", len(present), eager=True).scatter(texts["row"], texts["text"])
        return pl.select(pl.when(present).then("[" + inner + "]")).to_series()

    def _texts(self, items: pl.DataFrame) -> pl.DataFrame:
        """Each item once as JSON `text`, in the order in which a value lists them."""
        return _quoted(items[_numbered(items).arg_sort()])

    def _decoded(self, values: pl.Series) -> pl.DataFrame:
        return values.str.json_decode(pl.List(pl.String)).to_frame("label").with_columns(text=values).explode("label")

    def items(self, values: pl.Series) -> pl.DataFrame:
        found = self._decoded(values.unique().drop_nulls()).drop_nulls("label")
        rows = values.to_frame("text").with_row_index("row")
        return rows.join(found, on="text", maintain_order="left_right").drop("text")

    def named(self, values: pl.Series) -> pl.Series:
        distinct = values.unique().drop_nulls()
        names = self.items(distinct).group_by("row").agg(col("label").unique(maintain_order=True).str.join(self.joiner))
        every = pl.repeat(NONE, len(distinct), eager=True).scatter(names["row"], names["label"])
        return values.replace_strict(distinct, every, default=None, return_dtype=pl.String)

    def rarest(self, values: pl.Series) -> pl.Series:
        items = self.items(values).sort(pl.len().over("label"), "label").filter(col("row").is_first_distinct())
        return values.clear(len(values)).scatter(items["row"], items["label"])

    def rewritten(self, values: pl.Series, change: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.Series:
        return self._written(change(self.items(values)), values.is_not_null())

    def parts(self, value: str) -> list[str]:
        return [label for label, *_ in self.read(value, None) or ()]

    def difference(self, truth: str, given: str) -> tuple[list[str], list[str]]:
        wanted, found = self.parts(truth), self.parts(given)
        return [part for part in wanted if part not in found], [part for part in found if part not in wanted]


def _quoted(items: pl.DataFrame) -> pl.DataFrame:
    text = pl.struct("label").struct.json_encode().str.strip_prefix('{"label":').str.strip_suffix("}")
    return items.filter(_numbered(items).is_first_distinct()).select("row", text=text)


class AnyKind(SetKind):
    """A right answer counts as that label. A wrong one counts as a miss of the first label listed."""

    holds = "a label, or a list of acceptable labels"
    answer = "one label"
    exclusive = True
    joiner = " or "

    def _texts(self, items: pl.DataFrame) -> pl.DataFrame:
        return _quoted(items)

    def _written(self, items: pl.DataFrame, present: pl.Series) -> pl.Series:
        lone = items.unique(["row", "label"]).filter(~col("row").is_duplicated(), ~col("label").str.starts_with("["))
        return super()._written(items, present).scatter(lone["row"], lone["label"])

    def _decoded(self, values: pl.Series) -> pl.DataFrame:
        lists = values.str.starts_with("[")
        lone = values.filter(~lists).to_frame("label").with_columns(text="label")
        return pl.concat([super()._decoded(values.filter(lists)), lone])

    def usable(self, answers: pl.Series) -> pl.Series:
        # A system that may hedge could pass by listing every label.
        distinct = answers.unique()
        hedged = distinct.gather(self.items(distinct).filter(col("row").is_duplicated())["row"])
        return answers.set(answers.is_in(hedged.implode()).fill_null(False), None)

    def ideal(self, truth: pl.Series) -> pl.Series:
        return self.rewritten(truth, lambda items: items.filter(col("row").is_first_distinct()))

    def right(self, truth: pl.Series, given: pl.Series) -> pl.Series:
        hits = self.items(truth).join(self.items(given), on=["row", "label"])["row"].sort()
        return truth.eq_missing(given).scatter(hits, True)

    def marks(self, truth: pl.Series, given: pl.Series) -> pl.DataFrame:
        accepted, called = self.items(truth), self.items(given)
        hits = called.join(accepted, on=["row", "label"], how="semi")
        return _matched(pl.concat([hits, accepted]).filter(col("row").is_first_distinct()), called)

    def parts(self, value: str) -> list[str]:
        return super().parts(value) if value.startswith("[") else [value]

    def difference(self, truth: str, given: str) -> tuple[list[str], list[str]]:
        return [], []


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
        found = values.str.json_decode(pl.List(entity)).to_frame("entity").with_columns(text=values)
        return found.explode("entity").unnest("entity").rename({"type": "label"})

    def right(self, truth: pl.Series, given: pl.Series) -> pl.Series:
        # Different texts can still match, as when only one side says where its entities are.
        unsure = (truth != given).fill_null(False).arg_true()
        wrong = self.marks(truth.gather(unsure), given.gather(unsure)).filter(col("actual") != col("called"))["row"]
        return truth.eq_missing(given).scatter(unsure, True).scatter(unsure.gather(wrong).sort(), False)

    def marks(self, truth: pl.Series, given: pl.Series) -> pl.DataFrame:
        sides = [self.items(truth), self.items(given)]
        by_value = pl.concat(side.filter(col("start").is_null())["row"] for side in sides)
        span = pl.format("\x1f{}:{}", "start", "end")
        key = pl.coalesce(pl.when(col("row").is_in(by_value.implode())).then("value"), span)
        actual, called = (side.select("row", "label", key=col("label") + "\x1f" + key).unique() for side in sides)
        return _matched(actual, called, "key").drop("key")

    def parts(self, value: str) -> list[str]:
        return [_entity_words(item) for item in entities_in(value, None) or ()]

    def difference(self, truth: str, given: str) -> tuple[list[str], list[str]]:
        wanted, found = entities_in(truth, None) or [], entities_in(given, None) or []
        by_span = all(start is not None for _, _, start, _ in (*wanted, *found))

        def lacking(items: list[Item], others: list[Item]) -> list[str]:
            def key(item: Item) -> object:
                return item[0], item[2:] if by_span or item[1] is None else item[1]

            keys = set(map(key, others))
            return [_entity_words(item) for item in items if key(item) not in keys]

        return lacking(wanted, found), lacking(found, wanted)


def _entity_words(item: Item) -> str:
    name, value, start, end = item
    place = "" if start is None else f"[{start}:{end}]"
    # A veiled value's number only tells it apart from the case's other values.
    return name + place + ("" if value is None else "=" + re.sub(r"^\(veiled \d+\)$", "(veiled)", value))


KINDS: dict[str, Kind] = {"label": Kind(), "set": SetKind(), "any": AnyKind(), "entities": EntitiesKind()}


def first_list(cells: pl.Series) -> int | None:
    """The first row whose cell is a list, which a field that holds one label would take for one odd class."""
    bracketed = cells.filter(cells.str.starts_with("[")).unique(maintain_order=True)
    listed = next((cell for cell in bracketed if isinstance(decoded(cell), list)), None)
    return None if listed is None else cells.index_of(listed)
