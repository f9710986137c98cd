"""Fields that list labels: all are needed (`set`), any one will do (`any`), or the majority is right (`votes`)."""

from collections.abc import Callable

import polars as pl
from polars import col

from workbench.base.json_text import json_text
from workbench.cases.kinds.items import Item, labels_in, votes_in
from workbench.cases.kinds.label import NONE, Kind, matched, numbered
from workbench.cases.spelling import respelled

_PLAIN_TEXT = r'"[^"\\\s\x00-\x1f][^"\\\x00-\x1f]*"'
_PLAIN_LIST = rf"^\[(?:{_PLAIN_TEXT}(?:, ?{_PLAIN_TEXT})*)?\]$"
_ITEM = {"label": pl.String, "value": pl.String, "start": pl.Int64, "end": pl.Int64}


class SetKind(Kind):
    holds = answer = "a list of labels"
    single = exclusive = False
    read: Callable[[str, str | None], list[Item] | None] = staticmethod(labels_in)

    def spelled(
        self, cells: pl.Series, match_case: bool, separator: str | None = None, known: pl.Series | None = None
    ) -> pl.Series:
        distinct = cells.unique(maintain_order=True).drop_nulls()
        items, readable = self._read_all(distinct, separator)
        known_items = None if known is None else self.items(known)
        parts = ["label", "value"] if self.quotes_input else ["label"]
        for part in parts:
            usual = None if known_items is None else known_items[part].unique(maintain_order=True)
            items = items.with_columns(respelled(items[part], match_case, usual))
        values = self._written(self._counted(items), readable)
        return cells.replace_strict(distinct, values, default=None, return_dtype=pl.String)

    def _counted(self, items: pl.DataFrame) -> pl.DataFrame:
        """The items of the cells that become part of their values."""
        return items

    def _read_all(self, cells: pl.Series, separator: str | None) -> tuple[pl.DataFrame, pl.Series]:
        """The cells' items, and which cells could be read. Polars reads plain JSON lists, many times faster."""
        is_plain = cells.str.contains(_PLAIN_LIST) & (not self.quotes_input)
        lists = cells.filter(is_plain).str.json_decode(pl.List(pl.String))
        plain_items = pl.DataFrame({"row": is_plain.arg_true(), "label": lists}).explode("label").drop_nulls()
        others = (~is_plain).arg_true()
        other_items, readable = self._read_each(cells, others, separator)
        return pl.concat([other_items, plain_items], how="diagonal"), is_plain.scatter(others, readable)

    def _read_each(self, cells: pl.Series, rows: pl.Series, separator: str | None) -> tuple[pl.DataFrame, pl.Series]:
        """The items in some rows of the cells, and for each of those rows, whether it could be read."""
        items: list[Item] = []
        item_rows = []
        readable = []
        for row, cell in zip(rows.to_list(), cells.gather(rows).to_list(), strict=True):
            found = self.read(cell, separator) if cell.strip() or separator else None
            readable.append(found is not None)
            if found:
                items += found
                item_rows += [row] * len(found)
        columns = {name: [item[at] for item in items] for at, name in enumerate(_ITEM)}
        frame = pl.DataFrame(columns, _ITEM).with_columns(row=pl.Series(item_rows, dtype=rows.dtype))
        return frame, pl.Series(readable, dtype=pl.Boolean)

    def _written(self, items: pl.DataFrame, present: pl.Series) -> pl.Series:
        """The items as canonical values. A row that is not `present` is null."""
        texts = self._texts(items).group_by("row").agg("text")
        texts = texts.with_columns(col("text").list.join(","))
        inner = pl.repeat("", len(present), eager=True).scatter(texts["row"], texts["text"])
        return pl.select(pl.when(present).then("[" + inner + "]")).to_series()

    def _texts(self, items: pl.DataFrame) -> pl.DataFrame:
        """Each item once as JSON `text`, in the order in which a value lists them."""
        return _quoted(items.select("row", "label")[numbered(items).arg_sort()])

    def _decoded(self, values: pl.Series) -> pl.DataFrame:
        """One row for each item, with its value's `text`. A value that is not a list is one label."""
        is_list = values.str.starts_with('["') | (values == "[]")
        lists = values.filter(is_list)
        labels = lists.str.json_decode(pl.List(pl.String))
        in_lists = pl.DataFrame({"label": labels, "text": lists}).explode("label")
        alone = values.filter(~is_list).to_frame("label").with_columns(text="label")
        return pl.concat([in_lists, alone])

    def items(self, values: pl.Series) -> pl.DataFrame:
        found = self._decoded(values.unique().drop_nulls()).drop_nulls("label")
        rows = values.to_frame("text").with_row_index("row")
        return rows.join(found, on="text", maintain_order="left_right").drop("text")

    def named(self, values: pl.Series) -> pl.Series:
        distinct = values.unique().drop_nulls()
        joined = col("label").unique(maintain_order=True).str.join(self.joiner)
        names = self.items(distinct).group_by("row").agg(joined)
        every = pl.repeat(NONE, len(distinct), eager=True).scatter(names["row"], names["label"])
        return values.replace_strict(distinct, every, default=None, return_dtype=pl.String)

    def rarest(self, values: pl.Series) -> pl.Series:
        rarest_first = self.items(values).sort(pl.len().over("label"), "label")
        items = rarest_first.filter(col("row").is_first_distinct())
        return values.clear(len(values)).scatter(items["row"], items["label"])

    def rewritten(self, values: pl.Series, change: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.Series:
        return self._written(change(self.items(values)), values.is_not_null())

    def parts(self, value: str) -> list[str]:
        return [label for label, *_ in self.read(value, None) or ()]

    def difference(self, truth: str, given: str) -> tuple[list[str], list[str]]:
        wanted = self.parts(truth)
        found = self.parts(given)
        missing = [part for part in wanted if part not in found]
        extra = [part for part in found if part not in wanted]
        return missing, extra


def _quoted(items: pl.DataFrame) -> pl.DataFrame:
    labels = items["label"].unique()
    texts = pl.Series([json_text(label) for label in labels], dtype=pl.String)
    once = items.select("row", "label").filter(numbered(items).is_first_distinct())
    return once.select("row", text=once["label"].replace_strict(labels, texts, return_dtype=pl.String))


class AnyKind(SetKind):
    """A right answer counts as that label. A wrong one counts as a miss of the first label listed."""

    holds = "a label, or a list of acceptable labels"
    answer = "one label"
    exclusive = True
    joiner = " or "

    def _texts(self, items: pl.DataFrame) -> pl.DataFrame:
        return _quoted(items)

    def _written(self, items: pl.DataFrame, present: pl.Series) -> pl.Series:
        """A value with one label is that label alone, unless it could then be taken for a list."""
        is_alone = ~col("row").is_duplicated()
        lone = items.unique(["row", "label"]).filter(is_alone, ~col("label").str.starts_with("["))
        return super()._written(items, present).scatter(lone["row"], lone["label"])

    def usable(self, answers: pl.Series) -> pl.Series:
        # If an answer could be a list, a system could pass by listing every label.
        distinct = answers.unique()
        lists = distinct.gather(self.items(distinct).filter(col("row").is_duplicated())["row"])
        return answers.set(answers.is_in(lists.implode()).fill_null(False), None)

    def ideal(self, truth: pl.Series) -> pl.Series:
        return self.rewritten(truth, lambda items: items.filter(col("row").is_first_distinct()))

    def right(self, truth: pl.Series, given: pl.Series) -> pl.Series:
        hits = self.items(truth).join(self.items(given), on=["row", "label"])["row"].sort()
        return truth.eq_missing(given).scatter(hits, True)

    def _compared(self, truth: pl.Series, given: pl.Series) -> pl.DataFrame:
        accepted = self.items(truth)
        called = self.items(given)
        hits = called.join(accepted, on=["row", "label"], how="semi")
        return matched(pl.concat([hits, accepted]).filter(col("row").is_first_distinct()), called)

    def difference(self, truth: str, given: str) -> tuple[list[str], list[str]]:
        return [], []


class VotesKind(AnyKind):
    """The label with the most votes is right. Where several labels tie, each of them is."""

    holds = "a list of votes, each of them one label"
    read = staticmethod(votes_in)

    def _counted(self, items: pl.DataFrame) -> pl.DataFrame:
        votes = items.drop_nulls("label").with_columns(votes=pl.len().over("row", "label"))
        return votes.filter(col("votes") == col("votes").max().over("row")).drop("votes")
