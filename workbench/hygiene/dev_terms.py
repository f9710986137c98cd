"""Finds the terms that dev shows to be evidence for a label, and cuts other texts down to those terms.

A token is a word, a number or any other single sign. A term is a token, the beginning of a word, the shape of a
number, or a phrase of two or three tokens. So a rule about "?" or "how do i" is treated like a rule about a word.
"""

import polars as pl
from polars import col

_TOKEN = r"\s*(?:[\p{Lu}\p{Ll}]+|\d+|\S)"
_STEM_SIZES = range(3, 13)
_PHRASE_LENGTHS = (2, 3)
_SHAPE = 0
_WHOLE = 1 << 30

_FEWEST_CASES = 3
"""A term that is in no dev case which the change fixed must be in this many cases of a label."""
_LIFT = 3
"""A term is evidence for a label only if it makes the label this many times likelier, or halves the doubt."""
_COMMON = 0.2
"""Filler is made of tokens that are in at least this share of dev."""
_NONSENSE = "qz"


class Terms:
    """The terms of some texts."""

    def __init__(self, texts: pl.Series) -> None:
        self.texts = texts
        written = texts.str.extract_all(_TOKEN).to_frame("written").with_row_index("row")
        tokens = written.explode("written").drop_nulls().with_row_index("at")
        self.tokens = tokens.with_columns(token=col("written").str.strip_chars_start())
        """Each `token`, as `written` with the space before it, with its text's `row` and its own number, `at`."""
        self.places = _places(self.tokens)
        """Each `term`, with its `row`, where it starts (`at`), its `length` in tokens, and the `size` of each.

        The size is the number of characters that the term covers, or `_WHOLE`, or `_SHAPE` for a number's shape.
        """

    def reduced_to(self, places: pl.DataFrame, filler: list[str]) -> pl.Series:
        """The texts with only the terms at these places. One token of filler stands for each run of other tokens."""
        covered = places.select("size", at=pl.int_ranges("at", col("at") + col("length"), dtype=pl.UInt32))
        sizes = covered.explode("at").group_by("at").agg(col("size").max())
        tokens = self.tokens.join(sizes, on="at", how="left", maintain_order="left")

        is_kept = col("size").is_not_null()
        starts_text = col("row").ne_missing(col("row").shift())
        follows_kept = is_kept.shift(fill_value=False)
        touches_previous = follows_kept & (col("written") == col("token"))
        space = pl.when(touches_previous).then(pl.lit("")).otherwise(pl.lit(" "))
        piece = (
            pl.when(col("size") == _SHAPE)
            .then(space + _shape_of(col("token")))
            .when(is_kept)
            .then(space + col("token").str.head(col("size")))
            .when(starts_text | follows_kept)
            .then(" " + _one_of(filler, col("at")))
        )
        pieces = tokens.with_columns(piece=piece).group_by("row")
        joined = pieces.agg(col("piece").str.join().str.strip_chars()).sort("row")
        return self.texts.clone().scatter(joined["row"], joined["piece"])


def padded(texts: pl.Series, filler: list[str]) -> pl.Series:
    """Each text with some filler added before its closing punctuation, so that no table has an entry for it."""
    parts = texts.str.extract_groups(r"(?s)^(?<body>.*?)(?<end>\W*)$").struct.unnest()
    padding = _one_of(filler, pl.int_range(pl.len())) + f" {_NONSENSE}"
    return parts.select(col("body") + " " + padding + col("end")).to_series().alias(texts.name)


def evidence_in(dev: Terms, labels: pl.DataFrame) -> pl.DataFrame:
    """Each `term` that is evidence for a `label`, since it is in enough of that label's cases, and few others.

    `labels` has the `row` and each `label` of dev's texts, and whether the change `fixed` the case.
    """
    holders = dev.places.select("row", "term").unique().with_columns(holders=pl.len().over("term"))
    labels = labels.with_columns(usual=pl.len().over("label") / len(dev.texts))
    counts = (
        holders.join(labels, on="row")
        .group_by("term", "label")
        .agg(col("fixed").any(), col("holders", "usual").first(), cases=pl.len())
    )
    is_frequent = col("fixed") | (col("cases") >= _FEWEST_CASES)
    least_share = pl.min_horizontal(_LIFT * col("usual"), (1 + col("usual")) / 2)
    return counts.filter(is_frequent, col("cases") / col("holders") >= least_share).select("term", "label")


def filler_in(dev: Terms, evidence: pl.DataFrame) -> list[str]:
    """Dev's commonest tokens that are evidence for nothing. With them, a reduced text still looks like any other."""
    words = dev.tokens.select("row", term=col("token").str.to_lowercase()).unique()
    common = words.group_by("term").len().filter(col("len") >= _COMMON * len(dev.texts))
    neutral = common.join(evidence, on="term", how="anti")
    return sorted(neutral["term"]) or [_NONSENSE]


def _one_of(choices: list[str], number: pl.Expr) -> pl.Expr:
    return pl.lit(pl.Series(choices)).gather(number % len(choices))


def _shape_of(number: pl.Expr) -> pl.Expr:
    return number.str.replace_all(r"\d", "1")


def _places(tokens: pl.DataFrame) -> pl.DataFrame:
    words = tokens.select("row", "at", word=col("token").str.to_lowercase()).lazy()
    word = col("word")
    is_number = word.str.contains(r"^\d")

    def places(term: pl.Expr, where: pl.Expr, size: int = _WHOLE, length: int = 1) -> pl.LazyFrame:
        found = words.with_columns(term=term).filter(where)
        return found.select("row", "at", "term", length=pl.lit(length, pl.UInt32), size=pl.lit(size, pl.Int32))

    parts = [places(word, pl.lit(True)), places("#" + _shape_of(word), is_number, _SHAPE)]
    for size in _STEM_SIZES:
        parts.append(places(word.str.head(size), (word.str.len_chars() > size) & ~is_number, size))
    for length in _PHRASE_LENGTHS:
        phrase = pl.concat_str([word.shift(-ahead) for ahead in range(length)], separator=" ")
        parts.append(places(phrase, col("row").shift(1 - length) == col("row"), length=length))
    return pl.concat(parts).collect(engine="in-memory")
