"""The table of rewordings: ways to write an input that should not change its answer."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from zlib import crc32

import polars as pl
from msgspec import Struct

from workbench.cases.kinds.items import Item


class Rewording(Struct, frozen=True):
    summary: str
    apply: Callable[[pl.Expr], pl.Expr]
    every_text: bool = False
    """Where an input has several texts, such as a subject and a body, all are changed, and not only the longest."""


def _with_slip(text: str) -> str:
    """Swaps two letters inside one word. A hash of the text picks them, so every run makes the same slip."""
    places = []
    for word in re.finditer(r"[^\W\d_]{4,}", text):
        if word[0].lower() == word[0].upper():
            continue  # A script without capitals may not be typed letter by letter.
        inner = range(word.start() + 1, word.end() - 2)
        places += [at for at in inner if text[at] != text[at + 1]]
    if not places:
        return text
    at = places[crc32(text.encode()) % len(places)]
    return text[:at] + text[at + 1] + text[at] + text[at + 2 :]


def _other_ending(text: pl.Expr) -> pl.Expr:
    bare = text.str.replace(r"[.!?。！？]+\s*$", "")
    return pl.when(bare == text).then(text.str.strip_chars_end() + ".").otherwise(bare)


def _other_quotes(text: pl.Expr) -> pl.Expr:
    curly = text.str.replace_all('"([^"]*)"', "“${1}”").str.replace_all("'", "’")
    straight = text.str.replace_many(["‘", "’", "“", "”"], ["'", "'", '"', '"'])
    return pl.when(curly == text).then(straight).otherwise(curly)


REWORDINGS = {
    "typing slip": Rewording(
        "Two letters of one word are swapped", lambda text: text.map_elements(_with_slip, pl.String)
    ),
    "upper case": Rewording("Every letter is a capital", lambda text: text.str.to_uppercase(), every_text=True),
    "lower case": Rewording("No letter is a capital", lambda text: text.str.to_lowercase(), every_text=True),
    "punctuation": Rewording("The closing mark is dropped, or a full stop is added", _other_ending),
    "spacing": Rewording("Every space is doubled", lambda text: text.str.replace_all(" ", "  "), every_text=True),
    "greeting": Rewording("It starts with “Hello, ”", lambda text: "Hello, " + text),
    "signature": Rewording("It ends with “Thanks and best regards”", lambda text: text + "\n\nThanks and best regards"),
    "quotes": Rewording("Straight quotation marks become typographic, or the reverse", _other_quotes, every_text=True),
}


def with_spans_moved(entities: list[Item], old: str, new: str) -> list[Item]:
    """The entities of the text `old`, at their places in its rewording `new`."""
    before = [character.lower() for character in old]
    after = [character.lower() for character in new]
    # The last block is always an empty one.
    *blocks, _ = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()

    def moved(at: int) -> int:
        for block in reversed(blocks):
            if block.a <= at:
                return at + block.b - block.a
        return at

    found: list[Item] = []
    for name, value, start, end in entities:
        if start is None or end is None:
            found.append((name, value, start, end))
        else:
            found.append((name, value, moved(start), moved(end - 1) + 1))
    return found


def longest(values: pl.DataFrame, names: list[str]) -> str:
    return max(names, key=lambda name: values[name].str.len_bytes().sum())


def reworded(values: pl.DataFrame, texts: list[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every rewording that changes a row's `texts` columns, and a second frame with its `source` row and `kind`."""
    rows = []
    origins = []
    for kind, rewording in REWORDINGS.items():
        names = texts if rewording.every_text else [longest(values, texts)]
        changed = values.with_columns(rewording.apply(pl.col(name)).alias(name) for name in names)
        by_column = [changed[name].ne_missing(values[name]) for name in names]
        differs = pl.select(pl.any_horizontal(by_column)).to_series()
        rows.append(changed.filter(differs))
        origins.append(differs.arg_true().to_frame("source").with_columns(kind=pl.lit(kind)))
    return pl.concat(rows), pl.concat(origins)
