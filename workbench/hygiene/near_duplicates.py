"""Finds nearly equal texts: a greeting added, a word dropped, inserted or mistyped, or clauses reordered.

The texts must be normalised and distinct. A quick search proposes pairs, and `_confirmed` decides which are alike.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import polars as pl
from rapidfuzz import distance

from workbench.hygiene.near_duplicate_keys import candidate_pairs, words
from workbench.hygiene.texts import batches

_SHORTLIST = 500  # texts that `pairs_with_first` compares
_SEARCH_WORDS = 12  # words by which it picks them
# The share of their characters that near-duplicates have in common:
_ALIKE = 0.94  # whatever the edits
_MISTYPED = 0.88  # with one typo
_EXTENDED = 0.85  # if one text only adds to the other
_GREETED = 0.6  # if it adds just a word, an opening or a courtesy
_SHORT = 24  # characters; in a shorter text, a small change or another number makes a different question
_LONG = 1000  # characters; longer texts are too slow to align, so their pairs of words are compared
_LONG_ALIKE = 0.8
_COURTESY = re.compile(
    r"\b(hi|hello|hey|dear|good (morning|afternoon|evening|day)|please|pls|thanks?|thx|cheers|regards|sorry|help"
    r"|hallo|bitte|danke|bonjour|merci|hola|gracias|favor|olá|obrigad.|ciao|grazie)\b"
)
_NUMBERS = re.compile(r"\d+")


def near_pairs(texts: pl.Series, kinds: pl.Series | None = None) -> pl.DataFrame:
    """The near-duplicates among `texts`: row indexes `a` < `b` in order, and their `similarity`, up to 1.

    With `kinds`, pairs of one kind are left out. A null kind differs from every other.
    """
    texts = texts.cast(pl.String).fill_null("")
    order = texts.arg_sort()
    texts = texts.gather(order)
    pairs = candidate_pairs(texts)
    if kinds is not None:
        kinds = kinds.gather(order)
        pairs = pairs.filter((kinds.gather(pairs["a"]) != kinds.gather(pairs["b"])).fill_null(True))
    found = _confirmed(texts, pairs.sort("a", "b"))
    rows = [order.gather(found[side]).alias(side) for side in "ab"]
    return found.with_columns(a=pl.min_horizontal(rows), b=pl.max_horizontal(rows)).sort("a", "b")


def pairs_with_first(texts: pl.Series) -> pl.DataFrame:
    """Like `near_pairs`, but only for pairs with row 0, which is quick enough for every keystroke."""
    others = texts.to_frame("text").with_row_index("b").slice(1).drop_nulls()
    if others.height > _SHORTLIST:
        longest = sorted(dict.fromkeys(words(texts.head(1))[0]), key=len, reverse=True)[:_SEARCH_WORDS]
        each = pl.col("text")
        shared = pl.sum_horizontal(0, *(each.str.contains(word, literal=True) * len(word) for word in longest))
        apart = (each.str.len_bytes().cast(pl.Int64) - len(texts[0].encode())).abs()
        others = others.top_k(_SHORTLIST, by=shared - apart / 4)
    return _confirmed(texts, others.select(a=pl.lit(0, pl.UInt32), b="b").sort("b"))


def _confirmed(texts: pl.Series, pairs: pl.DataFrame) -> pl.DataFrame:
    """Those pairs of rows that are near-duplicates, with their similarity."""
    long = (texts.gather(pairs["a"]).str.len_chars() >= _LONG) | (texts.gather(pairs["b"]).str.len_chars() >= _LONG)
    scores = pl.zeros(pairs.height, pl.Float64, eager=True)
    for rows, compare in ((long.arg_true(), _by_word_pairs), ((~long).arg_true(), _by_characters)):
        if len(rows):
            ones, others = (pairs[side].gather(rows) for side in "ab")
            compared = pl.concat([ones, others]).unique().sort()
            places = zip(compared.search_sorted(ones), compared.search_sorted(others), strict=True)
            scores = scores.scatter(rows, pl.Series(compare(texts.gather(compared), places), dtype=pl.Float64))
    return pairs.with_columns(similarity=scores).filter(pl.col("similarity") > 0)


def _by_word_pairs(texts: pl.Series, places: Iterable[tuple[int, int]]) -> Iterator[float]:
    """The share of their pairs of words that two rows have in common, or 0 unless they are near-duplicates."""
    hashed = pl.element().hash()
    distinct = (hashed.shift(1) * 3 + hashed).drop_nulls().unique()
    found = pl.concat(words(part).list.eval(distinct) for part in batches(texts))

    @lru_cache(maxsize=64)
    def word_pairs(row: int) -> set[int]:
        return set(found[row].to_list())

    for a, b in places:
        share = 2 * len(word_pairs(a) & word_pairs(b)) / (len(word_pairs(a)) + len(word_pairs(b)) or 1)
        yield 1.0 if texts[a] == texts[b] else share if share >= _LONG_ALIKE else 0.0


def _by_characters(texts: pl.Series, places: Iterable[tuple[int, int]]) -> Iterator[float]:
    plain = texts.to_list()
    # Polars sorts lists of text many times slower.
    sorted_words = [" ".join(sorted(text.split(" "))) for part in batches(texts) for text in words(part).list.join(" ")]
    return (_similarity(a, b, plain, sorted_words) for a, b in places)


def _similarity(a: int, b: int, plain: list[str], sorted_words: list[str]) -> float:
    """The share that two rows have in common, or 0 unless they are near-duplicates."""
    one, other = plain[a], plain[b]
    if one == other:
        return 1.0
    is_short = min(len(one), len(other)) < _SHORT
    best = 0.0
    for left, right in ((one, other), (sorted_words[a], sorted_words[b])):
        edits = distance.Indel.distance(left, right)
        share = 1 - edits / (len(left) + len(right))
        if share < _GREETED or share <= best:
            continue
        added = abs(len(left) - len(right))
        only_adds = edits - added <= (0 if is_short else 2) and _adds_little(one, other, share)
        if only_adds or share >= (_MISTYPED if edits <= 2 else _ALIKE):
            best = share
    if best and is_short:
        numbers = sorted(_NUMBERS.findall(one)), sorted(_NUMBERS.findall(other))
        if all(numbers) and numbers[0] != numbers[1]:
            return 0.0
    return best


def _adds_little(one: str, other: str, share: float) -> bool:
    """A clause added to a short question makes another question, but a greeting does not."""
    short, long = sorted((one, other), key=len)
    if share >= _EXTENDED:
        return True
    if " " not in short:
        return share >= 0.7 and (short in long or " " not in long)
    if short in long and _COURTESY.search(long.replace(short, " ", 1)):
        return True
    added = long.count(" ") - short.count(" ")
    return share >= 0.7 and (added == 1 or (added <= 3 and long.endswith(" " + short)))
