"""Proposes the pairs of texts that are worth comparing, so that no text is compared with all the others.

Each text gets several hash keys, and texts that share a key are paired. A text's `total` is the sum of its words'
hashes, which ignores their order. Subtracting a few words gives the total of the text without them, so a single edit is
always found. MinHash bands over pairs of words find texts that differ in several places. The hashes are valid only in
this process: never store them.

If many texts share a key, as when they come from a template, each is paired only with its neighbour. That keeps the
work linear, and every such text is still in some pair.
"""

import random
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from workbench.hygiene.texts import batches

# Scripts without spaces count each character as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[{_UNSPACED}]|[^ {_UNSPACED}]+"
_SHORT = 48  # words; in a longer text one edit changes too little for the bands to miss it
_RUN = 3  # words dropped in one place
_GREETING = 6  # words dropped at either end
_BANDS = 12
_BAND_SIZE = 4
_MULTIPLIERS = [number | 1 for number in random.Random(0).sample(range(2**31, 2**32), _BANDS * _BAND_SIZE)]
_LARGEST_BUCKET = 8
_BATCH_BYTES = 1_000_000  # A row for each word of every text at once would take gigabytes.
_row = pl.col("row")
_key = pl.col("key")
_hash = pl.col("hash")
_total = pl.col("total")
_place = pl.col("place")
_size = pl.col("size")


def words(texts: pl.Series) -> pl.Series:
    """Each text as a list of words. Texts come normalised, with single spaces."""
    run_together = (texts.str.len_chars() >= 16) & ~texts.str.contains(" ", literal=True)
    rows = run_together.arg_true()
    if len(rows):
        spaced = texts.gather(rows).str.replace_all(r"\d+|.", "$0 ").str.strip_chars_end()
        texts = texts.clone().scatter(rows, spaced)
    if texts.str.contains(f"[{_UNSPACED}]").any():
        return texts.str.extract_all(_WORD)
    # Splitting is several times quicker than the pattern.
    return texts.str.split(" ")


def candidate_pairs(texts: pl.Series) -> pl.DataFrame:
    """Rows `a` < `b` of sorted texts that may be near-duplicates."""
    keys: dict[str, list[pl.DataFrame]] = defaultdict(list)
    short_words = []
    for batch in _batches(texts):
        found = _hashed_words(batch)
        short = found.filter(_size <= _SHORT)
        short_words.append(short.select(_row, _hash))
        for name, frame in _keys(batch, found, short):
            keys[name].append(frame)
    if not keys:
        return pl.DataFrame(schema={"a": pl.UInt32, "b": pl.UInt32})

    # Of many texts with the same words, a few are enough.
    totals = pl.concat(keys["total"]).filter(pl.int_range(pl.len()).over(_key) < _LARGEST_BUCKET)
    pairs: list[pl.DataFrame] = []
    for name in list(keys):
        pairs += _sharing_a_key(pl.concat(keys.pop(name)))
    for short in short_words:
        shortened = _partial_totals(_with_positions(short))
        pairs.append(totals.join(shortened, on="key").select(_row, other="row_right"))
    ordered = pl.concat(pairs).select(a=pl.min_horizontal(_row, "other"), b=pl.max_horizontal(_row, "other"))
    return ordered.filter(pl.col("a") != pl.col("b")).unique()


def _keys(batch: pl.DataFrame, found: pl.DataFrame, short: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each kind of key, by name. `found` has the words of the batch's texts, and `short` those of its short texts."""
    yield "total", found.filter(_place == 0).select(_row, key=_total)
    unspaced = pl.col("text").str.replace_all(" ", "", literal=True)
    yield "unspaced", batch.select(_row, key=unspaced.hash())
    # A typo leaves either a word's first letter or its last unchanged.
    for end in (0, -1):
        letter = pl.col("word").str.slice(end, 1)
        yield f"typo {end}", short.select(_row, key=_total - _hash + letter.hash(1))
    for band, frame in enumerate(_bands(found)):
        yield f"band {band}", frame


def _batches(texts: pl.Series) -> Iterator[pl.DataFrame]:
    first = 0
    for batch in batches(texts, _BATCH_BYTES):
        rows = batch.to_frame("text").with_row_index("row", first).filter(pl.col("text") != "")
        if rows.height:
            yield rows
        first += len(batch)


def _hashed_words(batch: pl.DataFrame) -> pl.DataFrame:
    found = batch.select(_row, word=words(batch["text"])).explode("word")
    return _with_positions(found.with_columns(hash=pl.col("word").hash()))


def _with_positions(found: pl.DataFrame) -> pl.DataFrame:
    """Adds to each word its `place` in its text, and that text's `size` and `total`."""
    found = found.with_columns(_row.set_sorted(), at=pl.int_range(pl.len(), dtype=pl.UInt32))
    by_text = found.group_by(_row, maintain_order=True)
    texts = by_text.agg(total=_hash.sum(), size=pl.len(), first=pl.col("at").first())
    found = found.hstack(texts.drop("row")[found["row"].rle_id()])
    return found.with_columns(place=pl.col("at") - pl.col("first")).drop("at", "first")


def _sharing_a_key(keys: pl.DataFrame) -> Iterator[pl.DataFrame]:
    ordered = keys["key"].sort()
    shared = ordered.filter(ordered == ordered.shift(1)).implode()
    rows = keys.filter(_key.is_in(shared)).sort(_key, _row)
    # Once they are sorted, this is quicker than `unique`.
    is_distinct = _key.ne_missing(_key.shift(1)) | (_row != _row.shift(1))
    rows = rows.filter(is_distinct).with_columns(size=pl.len().over(_key))
    for ahead in range(1, _LARGEST_BUCKET):
        has_same_key = rows["key"].shift(-ahead) == rows["key"]
        yield rows.select(_row, other=_row.shift(-ahead)).filter(has_same_key)
        rows = rows.filter(_size.is_between(ahead + 2, _LARGEST_BUCKET))


def _partial_totals(frame: pl.DataFrame) -> pl.DataFrame:
    """Each text's total without a run of words, or without a word or two at both ends."""
    return pl.concat([*_without_a_run(frame), *_without_both_ends(frame)])


def _without_a_run(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    # Each row stands for the run of words that ends with its word.
    run = pl.col("run")
    frame = frame.with_columns(run=_hash)
    for length in range(1, _GREETING + 1):
        if length <= _RUN:
            may_go = _place >= length - 1
        else:
            may_go = (_place == length - 1) | (_place == _size - 1)
        chosen = frame.select(may_go & (_size > length)).to_series()
        yield frame.select(_row, key=_total - run).filter(chosen)
        frame = frame.with_columns(run=_hash + run.shift(1))


def _without_both_ends(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    runs = frame.select(_row, _total, _place, _size, one=_hash, two=_hash + _hash.shift(1))
    runs = runs.filter(_size > 4)
    closings = runs.filter(_place == _size - 1)
    for opening, at in (("one", 0), ("two", 1)):
        opened = runs.filter(_place == at).select(_row, key=_total - pl.col(opening))
        for closing in ("one", "two"):
            yield opened.with_columns(_key - closings[closing])


def _bands(found: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """One MinHash key for each band. It combines a few minima over the text's pairs of words."""
    pair = (_hash.shift(1) * 3 + _hash).hash().cast(pl.UInt32, wrap_numerical=True)
    pairs = found.select(_row, _place, pair=pair).filter(_place > 0)
    texts = pairs.group_by(_row.set_sorted(), maintain_order=True).agg("pair")
    for start in range(0, len(_MULTIPLIERS), _BAND_SIZE):
        minima = []
        for number in _MULTIPLIERS[start : start + _BAND_SIZE]:
            shuffled = pl.col("pair") * pl.lit(number, pl.UInt32)
            minima.append(shuffled.list.min().hash().alias(str(number)))
        yield texts.select(_row, key=pl.sum_horizontal(minima))
