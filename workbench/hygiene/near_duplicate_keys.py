"""Keys under which nearly equal texts meet, so that no text is compared with all the others.

A text's *whole* is the sum of its words' hashes, which ignores their order. Subtracting a few words gives the
whole of the text without them, so one edit is found for certain, however short the text. MinHash bands over
pairs of words find texts that differ in several places. The hashes hold for one process: never store them.
"""

import polars as pl

# Scripts without spaces count each character as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[{_UNSPACED}]|[^ {_UNSPACED}]+"
_SHORT = 48  # words; in a longer text one edit changes too little for the bands to miss it
_RUN = 3  # words dropped in one place
_GREETING = 6  # words dropped at either end
_BANDS, _BAND_SIZE = 12, 4


def words(texts: pl.Series) -> pl.Series:
    """Each text as a list of words."""
    text = pl.col("text")
    run_together = (text.str.len_chars() >= 16) & ~text.str.contains(" ", literal=True)
    spaced = pl.when(run_together).then(text.str.replace_all(r"\d+|.", "$0 ")).otherwise(text)
    return texts.to_frame("text").select(spaced.str.extract_all(_WORD)).to_series()


class LookupKeys:
    """Three frames of `row` and `key`.

    Two texts are compared if one's key in `wholes` is the other's in `parts`, or if they share a key in `peers`.
    """

    def __init__(self, texts: pl.Series) -> None:
        word, hashed, whole, place, size = map(pl.col, ("word", "hash", "whole", "place", "size"))
        frame = (
            pl.DataFrame({"word": words(texts)})
            .with_row_index("row")
            .with_columns(size=word.list.len().cast(pl.Int32))
            .filter(size > 0)
            .with_columns(place=pl.int_ranges(size, dtype=pl.Int32))
            .explode("word", "place")
            .with_columns(hash=word.hash())
            .with_columns(whole=hashed.sum().over("row"))
        )
        self.wholes = frame.filter(place == 0).select("row", key=whole)
        short = frame.filter(size <= _SHORT)
        self.parts = _parts(short)
        # A slip of the finger leaves a word's first letter or its last.
        mistyped = [
            short.select("row", key=whole - hashed + word.str.slice(end, 1).hash(seed))
            for seed, end in ((1, 0), (2, -1))
        ]
        respaced = pl.DataFrame({"key": texts.str.replace_all(" ", "", literal=True).hash(3)}).with_row_index("row")
        self.peers = pl.concat([self.wholes, respaced, *mistyped, _bands(frame)])


def _parts(frame: pl.DataFrame) -> pl.DataFrame:
    """The wholes that are left when a run of words goes, or a word or two at both ends."""
    hashed, whole, place, size, run = map(pl.col, ("hash", "whole", "place", "size", "run"))
    parts = []
    frame = frame.select("row", hashed, whole, place, size, run=hashed)
    for length in range(1, _GREETING + 1):
        first, last = place == length - 1, place == size - 1
        where = place >= length - 1 if length <= _RUN else first | last
        parts.append(frame.select("row", key=whole - run).filter(frame.select(where & (size > length)).to_series()))
        frame = frame.with_columns(run=hashed + run.shift(1))
    ends = frame.select("row", whole, place, size, one=hashed, two=hashed + hashed.shift(1)).filter(size > 4)
    for opening, at in (("one", 0), ("two", 1)):
        opened = ends.filter(place == at).select("row", key=whole - pl.col(opening))
        closings = ends.filter(place == size - 1)
        parts += [opened.with_columns(pl.col("key") - closings[closing]) for closing in ("one", "two")]
    return pl.concat(parts)


def _bands(frame: pl.DataFrame) -> pl.DataFrame:
    """One key per band: the sum of a few minima, each over the text's pairs of words under another hash."""
    pairs = frame.select("row", "place", pair=pl.col("hash").shift(1) * 3 + pl.col("hash")).filter(pl.col("place") > 0)
    bands = []
    for band in range(_BANDS):  # one at a time, to bound the memory
        hashes = {str(n): pl.col("pair").hash(band * _BAND_SIZE + n) for n in range(_BAND_SIZE)}
        least = pairs.select(pl.col("row").set_sorted(), **hashes).group_by("row").min()
        bands.append(least.select("row", key=pl.sum_horizontal(*hashes)))
    return pl.concat(bands)
