"""Finds nearly equal texts: a greeting added, a word dropped, inserted or mistyped, clauses reordered.

Texts come normalised and distinct. Those that share a key (see twin_keys) are compared. Where a crowd shares
one, as with texts from a template, each is compared with its neighbours in alphabetical order alone, so the
work stays linear: a crowd's members are found, though not every pair of them.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

import polars as pl
from rapidfuzz.distance import Indel

from workbench.hygiene.near_duplicate_keys import LookupKeys, words

_CROWD = 8
_SHORTLIST, _TELLING = 500, 12  # texts, and the words that pick them
# The share of their characters that twins have in common:
_ALIKE = 0.94  # whatever the edits
_MISTYPED = 0.88  # with one slip
_FILLED = 0.85  # where one only adds to the other
_GROWN = 0.6  # where it adds just a word, an opening or a courtesy
_BRIEF = 24  # characters; in less, an addition with a slip, or another number, makes another question
_LONG = 1000  # characters; from here on, aligning them is too slow, and pairs of words are compared
_LONG_ALIKE = 0.8
_COURTESY = re.compile(
    r"\b(hi|hello|hey|dear|good (morning|afternoon|evening|day)|please|pls|thanks?|thx|cheers|regards|sorry|help"
    r"|hallo|bitte|danke|bonjour|merci|hola|gracias|favor|olá|obrigad.|ciao|grazie)\b"
)
_NUMBERS = re.compile(r"\d+")
_KEY = pl.col("key")


def near_pairs(texts: pl.Series, kinds: pl.Series | None = None) -> pl.DataFrame:
    """The twins among `texts`: row indexes `a` < `b` in order, and their `similarity`, up to 1.

    With `kinds`, twins of one kind are left out. A null kind differs from every other.
    """
    texts = texts.cast(pl.String).fill_null("")
    order = texts.arg_sort()
    texts = texts.gather(order)
    keys = LookupKeys(texts)
    peers = keys.peers.filter(_KEY.is_duplicated()).unique().sort("key", "row").with_columns(size=pl.len().over("key"))
    met = [_uncrowded(keys.wholes).join(keys.parts, on="key").select("row", other="row_right")]
    for ahead in range(1, _CROWD):
        met.append(
            peers.select("row", other=pl.col("row").shift(-ahead)).filter(peers["key"].shift(-ahead) == peers["key"])
        )
        peers = peers.filter(pl.col("size").is_between(ahead + 2, _CROWD))
    pairs = _ordered(pl.concat(met), pl.col("row"), pl.col("other")).filter(pl.col("a") != pl.col("b")).unique()
    if kinds is not None:
        kinds = kinds.gather(order)
        pairs = pairs.filter((kinds.gather(pairs["a"]) != kinds.gather(pairs["b"])).fill_null(True))
    found = _confirmed(texts, pairs.sort("a", "b"))
    return _ordered(found, pl.lit(order).gather("a"), pl.lit(order).gather("b"), "similarity").sort("a", "b")


class Index:
    """Finds the twins of one text, as `near_pairs` would with that text among the others."""

    def __init__(self, texts: pl.Series) -> None:
        texts = texts.cast(pl.String).fill_null("")
        self._order = texts.arg_sort()
        self._texts = texts.gather(self._order)
        keys = LookupKeys(self._texts)
        self._wholes, self._parts, self._peers = (
            frame.sort("key") for frame in (_uncrowded(keys.wholes), keys.parts, keys.peers)
        )

    def near(self, text: str) -> list[tuple[int, float]]:
        """Row indexes and similarities, closest first. A text that is in the index finds itself too."""
        asked = pl.Series([text])
        keys = LookupKeys(asked)
        place = self._texts.search_sorted(asked, "left")[0]
        itself = {place} if place < len(self._texts) and self._texts[place] == text else set()
        rows = set(itself)
        for bucket in (*_buckets(self._wholes, keys.parts), *_buckets(self._parts, keys.wholes)):
            rows.update(bucket)
        for bucket in _buckets(self._peers, keys.peers):
            others = set(bucket) - itself if len(bucket) <= _CROWD * _CROWD else None
            if others is not None and len(others) < _CROWD:
                rows.update(others)
            else:
                before, after = bucket.filter(bucket < place), bucket.filter(bucket >= place + len(itself))
                rows.update(
                    side.sort(descending=last)[0] for side, last in ((before, True), (after, False)) if len(side)
                )
        met = pl.Series(sorted(rows), dtype=pl.UInt32)
        _, found = _twins_of(text, self._texts.gather(met))
        twins = zip(self._order.gather(met.gather(found["a"])), found["similarity"], strict=True)
        return sorted(twins, key=lambda twin: (-twin[1], twin[0]))


def near_in(texts: pl.Series, text: str) -> list[str]:
    """The twins of one text, without an index: the texts that share most of its longest words are compared."""
    if len(texts) > _SHORTLIST:
        longest = sorted(dict.fromkeys(words(pl.Series([text]))[0]), key=len, reverse=True)[:_TELLING]
        each = pl.col("text")
        shared = pl.sum_horizontal(0, *(each.str.contains(word, literal=True) * len(word) for word in longest))
        apart = (each.str.len_bytes().cast(pl.Int64) - len(text.encode())).abs()
        texts = texts.to_frame("text").top_k(_SHORTLIST, by=shared - apart / 4).to_series()
    return _twins_of(text, texts)[0].to_list() if len(texts) else []


def _twins_of(text: str, texts: pl.Series) -> tuple[pl.Series, pl.DataFrame]:
    """Those of `texts` that are its twins, and their rows `a` with their `similarity`."""
    pairs = pl.DataFrame({"a": pl.int_range(len(texts), eager=True)}).with_columns(b=len(texts))
    found = _confirmed(pl.concat([texts, pl.Series([text])]), pairs)
    return texts.gather(found["a"]), found


def _uncrowded(wholes: pl.DataFrame) -> pl.DataFrame:
    """A few of each set of texts with the same words, to stand for the rest."""
    return wholes.filter(pl.int_range(pl.len()).over("key") < _CROWD)


def _ordered(frame: pl.DataFrame, one: pl.Expr, other: pl.Expr, *rest: str) -> pl.DataFrame:
    return frame.select(pl.min_horizontal(one, other).alias("a"), pl.max_horizontal(one, other).alias("b"), *rest)


def _buckets(table: pl.DataFrame, asked: pl.DataFrame) -> list[pl.Series]:
    """The rows of a table sorted by key, for each asked key that it has."""
    keys, rows = table["key"], table["row"]
    spans = zip(keys.search_sorted(asked["key"], "left"), keys.search_sorted(asked["key"], "right"), strict=True)
    return [rows.slice(start, end - start) for start, end in set(spans) if end > start]


def _confirmed(texts: pl.Series, pairs: pl.DataFrame) -> pl.DataFrame:
    """Those pairs of rows that are twins, with their similarity."""
    plain, split = texts.to_list(), words(texts)
    # Polars sorts lists of text many times slower.
    shuffled = [" ".join(sorted(text.split(" "))) for text in split.list.head(_LONG).list.join(" ")]

    @lru_cache(maxsize=64)
    def word_pairs(row: int) -> set[int]:
        return set(map(hash, pairwise(split[row].to_list())))

    scores = (_similarity(a, b, plain, shuffled, word_pairs) for a, b in pairs.iter_rows())
    return pairs.with_columns(similarity=pl.Series(scores, dtype=pl.Float64)).filter(pl.col("similarity") > 0)


def _similarity(a: int, b: int, plain: list[str], shuffled: list[str], word_pairs: Callable[[int], set[int]]) -> float:
    """The share that two rows have in common, or 0 unless they are twins."""
    one, other = plain[a], plain[b]
    if one == other:
        return 1.0
    if max(len(one), len(other)) >= _LONG:
        share = 2 * len(word_pairs(a) & word_pairs(b)) / (len(word_pairs(a)) + len(word_pairs(b)) or 1)
        return share if share >= _LONG_ALIKE else 0.0
    brief = min(len(one), len(other)) < _BRIEF
    best = 0.0
    for left, right in ((one, other), (shuffled[a], shuffled[b])):
        edits = Indel.distance(left, right)
        share = 1 - edits / (len(left) + len(right))
        if share < _GROWN or share <= best:
            continue
        added = abs(len(left) - len(right))
        grown = edits - added <= (0 if brief else 2) and _adds_little(one, other, share)
        if grown or share >= (_MISTYPED if edits <= 2 else _ALIKE):
            best = share
    if best and brief:
        numbers = sorted(_NUMBERS.findall(one)), sorted(_NUMBERS.findall(other))
        if all(numbers) and numbers[0] != numbers[1]:
            return 0.0
    return best


def _adds_little(one: str, other: str, share: float) -> bool:
    """A clause added to a short question makes another question, but a greeting does not."""
    short, long = sorted((one, other), key=len)
    if share >= _FILLED:
        return True
    if " " not in short:
        return share >= 0.7 and (short in long or " " not in long)
    if short in long and _COURTESY.search(long.replace(short, " ", 1)):
        return True
    added = long.count(" ") - short.count(" ")
    return share >= 0.7 and (added == 1 or (added <= 3 and long.endswith(" " + short)))
