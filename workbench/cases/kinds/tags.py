"""Fields that hold one tag for each token, in the BIO, BIOES or BILOU scheme."""

import re
from collections.abc import Callable
from itertools import groupby

import polars as pl
from polars import col

from workbench.cases.json_columns import as_json
from workbench.cases.kinds.items import decoded
from workbench.cases.kinds.label import matched
from workbench.cases.kinds.lists import SetKind
from workbench.cases.spelling import respelled

TAG = r"(?:[Oo]|[BIESLUbieslu](?:-.+)?)"
"""A pattern for one tag."""
_PLAIN_LIST = r'^\[(?:"[^"\\\x00-\x1f]*"(?:, ?"[^"\\\x00-\x1f]*")*)?\]$'
_RUN = re.compile(r"[Oo][×x*](\d{1,4})")
_UNTYPED = "entity"


class TagsKind(SetKind):
    """Tags are graded by entity, as conlleval and seqeval do: the type, the first token and the last must be right.

    The canonical form is BIO with a B on every entity, so two values are equal just if they mark the same entities.
    """

    holds = answer = "a list of tags such as B-PER, I-PER and O"
    quotes_input = True

    def spelled(
        self, cells: pl.Series, match_case: bool, separator: str | None = None, known: pl.Series | None = None
    ) -> pl.Series:
        distinct = cells.unique(maintain_order=True).drop_nulls()
        lists = _tag_lists(distinct, separator)
        entities = _entities(lists)
        usual = None if known is None else self.items(known)["label"].unique(maintain_order=True)
        entities = entities.with_columns(respelled(entities["label"], match_case, usual))
        values = _tagged(entities, lists.list.len())
        return cells.replace_strict(distinct, values, default=None, return_dtype=pl.String)

    def lengths(self, values: pl.Series) -> pl.Series:
        """How many tokens each value is for."""
        return _as_lists(values).list.len()

    def items(self, values: pl.Series) -> pl.DataFrame:
        """`start` and `end` count tokens. No `value` is known, since a value of this kind does not hold the tokens."""
        return _entities(_as_lists(values)).with_columns(value=pl.lit(None, pl.String))

    def rewritten(self, values: pl.Series, change: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.Series:
        return _tagged(change(self.items(values)), self.lengths(values))

    def _compared(self, truth: pl.Series, given: pl.Series) -> pl.DataFrame:
        key = pl.format("{}\x1f{}:{}", "label", "start", "end")
        actual, called = (self.items(side).select("row", "label", key=key) for side in (truth, given))
        return matched(actual, called, "key").drop("key")

    def parts(self, value: str) -> list[str]:
        """It is plain Python, since views call it for each cell that they draw. The value is canonical."""
        found: list[tuple[str, int, int]] = []
        for at, tag in enumerate(tags_in(value, None) or ()):
            if tag.startswith("B-"):
                found.append((tag[2:], at, at + 1))
            elif tag.startswith("I-") and found:
                found[-1] = (tag[2:], found[-1][1], at + 1)
        return [f"{name}[{start}:{end}]" for name, start, end in found]

    def shown(self, value: str | None) -> str | None:
        """The tags, with a run of O written as `O×9` so that the entities fit in a table. It can be typed back."""
        tags = tags_in(value, None) if value else None
        if not tags:
            return value
        words = []
        for tag, run in groupby(tags):
            size = len(list(run))
            words += [f"O×{size}"] if tag == "O" and size > 2 else [tag] * size
        return " ".join(words)


def tags_in(cell: str, separator: str | None) -> list[str] | None:
    """The texts in a list, or in a cell with spaces or commas between them. They may not be valid tags."""
    value = decoded(cell)
    if isinstance(value, list):
        return value if all(isinstance(tag, str) for tag in value) else None
    if not isinstance(value, str) or not value:
        return None
    tags = []
    words = value.split(separator) if separator else value.replace(",", " ").split()
    for word in words:
        run = _RUN.fullmatch(word)
        tags += ["O"] * int(run[1]) if run else [word]
    return tags


def _as_lists(values: pl.Series) -> pl.Series:
    """JSON lists of texts as lists. Any other value, such as a placeholder, becomes null."""
    only_lists = pl.select(pl.when(values.str.starts_with("[")).then(values)).to_series()
    return only_lists.str.json_decode(pl.List(pl.String))


def _tag_lists(cells: pl.Series, separator: str | None) -> pl.Series:
    """Each cell's tags, or null if it holds anything else. Polars reads plain JSON lists, many times faster."""
    is_plain = cells.str.contains(_PLAIN_LIST)
    others = (~is_plain).arg_true()
    read = pl.Series([tags_in(cell, separator) for cell in cells.gather(others)], dtype=pl.List(pl.String))
    as_text = pl.select(pl.when(read.is_not_null()).then(as_json(pl.lit(read)))).to_series()
    lists = _as_lists(cells.clone().scatter(others, as_text))
    lists = lists.list.eval(pl.element().str.strip_chars())
    is_valid = lists.list.eval(pl.element().str.contains(f"^{TAG}$")).list.all()
    return pl.select(pl.when(is_valid).then(lists)).to_series()


def _entities(lists: pl.Series) -> pl.DataFrame:
    """`row`, `label`, `start` and `end` for each entity. As in conlleval, an I or an E may open one."""
    tag = col("tag")
    tokens = (
        lists.to_frame("tag")
        .with_row_index("row")
        .with_columns(at=pl.int_ranges(tag.list.len()))
        .explode("tag", "at")
        .filter(~tag.is_in(["O", "o"]))
        .with_columns(
            place=tag.str.head(1).str.to_uppercase(),
            label=tag.str.slice(2).replace("", _UNTYPED),
        )
    )
    same_row = col("row") == col("row").shift()
    is_next_token = col("at") == col("at").shift() + 1
    same_label = col("label") == col("label").shift()
    goes_on = col("place").is_in(["I", "E", "L"]) & col("place").shift().is_in(["B", "I"])
    continues = (same_row & is_next_token & same_label & goes_on).fill_null(False)
    tokens = tokens.with_columns(is_first=~continues)
    is_last = tokens["is_first"].shift(-1, fill_value=True)
    ends = tokens["at"].filter(is_last) + 1
    return tokens.filter("is_first").select("row", "label", start="at").with_columns(end=ends)


def _tagged(entities: pl.DataFrame, lengths: pl.Series) -> pl.Series:
    """The canonical values that mark these entities. A value is null where its length is."""
    outside = pl.lit('"O",')
    same_row = col("row") == col("row").shift()
    previous_end = pl.when(same_row).then(col("end").shift()).otherwise(0)
    gap = _repeated(outside, col("start") - previous_end)
    first_tag = as_json("B-" + col("label")) + ","
    later_tags = _repeated(as_json("I-" + col("label")) + ",", col("end") - col("start") - 1)
    pieces = entities.sort("row", "start").select("row", "end", text=gap + first_tag + later_tags)

    marked = pieces.group_by("row").agg(col("text").str.join(""), col("end").last())
    rows = lengths.to_frame("length").with_row_index("row")
    rows = rows.join(marked, on="row", how="left", maintain_order="left")
    last_gap = _repeated(outside, col("length") - col("end").fill_null(0))
    tags = col("text").fill_null("") + last_gap
    return rows.select("[" + tags.str.strip_suffix(",") + "]").to_series()


def _repeated(text: pl.Expr, times: pl.Expr) -> pl.Expr:
    return text.repeat_by(times.cast(pl.UInt32)).list.join("")
