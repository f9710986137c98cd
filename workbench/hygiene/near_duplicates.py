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
        differ = kinds.gather(pairs["a"]) != kinds.gather(pairs["b"])
        pairs = pairs.filter(differ.fill_null(True))
    found = _confirmed(texts, pairs.sort("a", "b"))
    rows = [order.gather(found[side]).alias(side) for side in "ab"]
    return found.with_columns(a=pl.min_horizontal(rows), b=pl.max_horizontal(rows)).sort("a", "b")


def pairs_with_first(texts: pl.Series) -> pl.DataFrame:
    """Like `near_pairs`, but only for pairs with row 0, which is quick enough for every keystroke."""
    others = texts.to_frame("text").with_row_index("b").slice(1).drop_nulls()
    if others.height > _SHORTLIST:
        others = others.top_k(_SHORTLIST, by=_rough_likeness(texts[0]))
    pairs = others.select(a=pl.lit(0, pl.UInt32), b="b")
    return _confirmed(texts, pairs.sort("b"))


def _rough_likeness(first: str) -> pl.Expr:
    """High for a `text` that has the longest words of the first, and is about as long."""
    distinct = dict.fromkeys(words(pl.Series([first]))[0])
    longest = sorted(distinct, key=len, reverse=True)[:_SEARCH_WORDS]
    text = pl.col("text")
    shared = [text.str.contains(word, literal=True) * len(word) for word in longest]
    apart = (text.str.len_bytes().cast(pl.Int64) - len(first.encode())).abs()
    return pl.sum_horizontal(0, *shared) - apart / 4


def _confirmed(texts: pl.Series, pairs: pl.DataFrame) -> pl.DataFrame:
    """Those pairs of rows that are near-duplicates, with their similarity."""
    first_is_long = texts.gather(pairs["a"]).str.len_chars() >= _LONG
    second_is_long = texts.gather(pairs["b"]).str.len_chars() >= _LONG
    is_long = first_is_long | second_is_long
    scores = pl.zeros(pairs.height, pl.Float64, eager=True)
    for chosen, compare in ((is_long, _by_word_pairs), (~is_long, _by_characters)):
        rows = chosen.arg_true()
        if rows.is_empty():
            continue
        ones = pairs["a"].gather(rows)
        others = pairs["b"].gather(rows)
        compared = pl.concat([ones, others]).unique().sort()
        places = zip(compared.search_sorted(ones), compared.search_sorted(others), strict=True)
        similarities = compare(texts.gather(compared), places)
        scores = scores.scatter(rows, pl.Series(similarities, dtype=pl.Float64))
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
        one = word_pairs(a)
        other = word_pairs(b)
        share = 2 * len(one & other) / max(1, len(one) + len(other))
        if texts[a] == texts[b]:
            yield 1.0
        elif share >= _LONG_ALIKE:
            yield share
        else:
            yield 0.0


def _by_characters(texts: pl.Series, places: Iterable[tuple[int, int]]) -> Iterator[float]:
    plain = texts.to_list()
    # Polars sorts lists of text many times slower.
    sorted_words = []
    for part in batches(texts):
        spaced = words(part).list.join(" ")
        sorted_words += [" ".join(sorted(text.split(" "))) for text in spaced]
    return (_similarity(a, b, plain, sorted_words) for a, b in places)


def _similarity(a: int, b: int, plain: list[str], sorted_words: list[str]) -> float:
    """The share that two rows have in common, or 0 unless they are near-duplicates."""
    one = plain[a]
    other = plain[b]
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
        slips_allowed = 0 if is_short else 2
        only_adds = edits - added <= slips_allowed and _adds_little(one, other, share)
        least_share = _MISTYPED if edits <= 2 else _ALIKE
        if only_adds or share >= least_share:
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
