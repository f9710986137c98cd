"""Defines when two cases have the same input: their *keys* are equal.

A key starts with the input's words: its text in lower case, with each run of punctuation and spacing replaced by one
space. After them come the signs that change a text's meaning, such as a minus or a smiley.
"""

from contextlib import suppress
from itertools import pairwise

import polars as pl

from workbench.base.errors import InputError
from workbench.cases.kept_rows import KeptRows
from workbench.cases.model import Cases, column_of
from workbench.cases.spelling import folded
from workbench.suite.model import Suite
from workbench.suite.template import input_columns

# A lone space is left alone, which saves most of the replacing.
_GAP = r"[\p{P}\p{Z}\p{Cc}]{2,}|[\p{P}\p{Z}\p{Cc}--[ ]]"
_SIGNS = "|".join(
    (
        r"(?:\B[-–.]\p{Sc}?)?\d+(?:(?:[.,:*/-]| [*/-] )\d+)+%?",  # 1.5, 2*3, 10:30
        r"\B[-–.]\p{Sc}?\d+%?",  # -50, .5
        r"\d+%",
        r"\b\pL#\B",  # C#
        r"!=",
        r"[:;=]['-]?[()\[\]/]\B|\B[()]-?[:;]\B",  # Smileys, in either direction.
    )
)
_BEFORE_SIGNS = "\x1f"
REWORDS = "rewords"
"""The column that holds the id of the case which this one rewords."""
_BATCH_BYTES = 2_000_000


class Texts:
    """Reads a suite's input from rows of cells. A template's fixed words are left out, as all cases share them."""

    def __init__(self, suite: Suite, cases: Cases) -> None:
        self.columns = input_columns(suite.spec.input)
        self.structured = cases.structured
        self.prose = self.columns
        if self.structured:
            sample = cases.values.head(1000)
            self.prose = [name for name in self.columns if _has_prose(_cells(sample, name))]
        self.label_kind = cases.kind()
        self.all_prose = self.prose == self.columns and not self.label_kind.quotes_input
        """Whether similar inputs should share a label. In a record or among entities, one value may change it."""

    def raw(self, values: pl.DataFrame) -> pl.Series:
        if len(self.columns) == 1 and not self.structured:
            return _cells(values, self.columns[0])
        cells = [pl.lit(_cells(values, name)) for name in self.columns]
        if not cells:
            return _cells(values, "")
        if self.structured:
            # In a record, minus signs and cell boundaries matter. `−` and `|` are not punctuation, so keys keep them.
            cells = [each.str.replace_all(r"(^|[:,\[] ?)-(\d)", "${1}−${2}") for each in cells]
        separator = " | " if self.structured else " "
        return pl.select(pl.concat_str(cells, separator=separator)).to_series()

    def shown(self, values: pl.DataFrame) -> pl.Series:
        """The texts for people to read, with a mark between the columns."""
        if self.structured or len(self.columns) < 2:
            return self.raw(values)
        cells = [pl.lit(_cells(values, name)).replace("", None) for name in self.columns]
        return pl.select(pl.concat_str(cells, separator=" · ", ignore_nulls=True)).to_series()

    def keys(self, values: pl.DataFrame) -> pl.Series:
        """Equal for equal inputs, and null for an empty one."""
        return keys_of(self.raw(values))

    def wording(self, values: pl.DataFrame, keys: pl.Series) -> pl.Series:
        """The text to search for near-duplicates. Null for a record of numbers, where any change makes a new case."""
        if not self.structured:
            return words_of(keys)
        cells = [pl.lit(_cells(values, name)) for name in self.prose or [""]]
        return normalised(pl.select(pl.concat_str(cells, separator=" ")).to_series())


def _has_prose(cells: pl.Series) -> bool:
    return cells.str.contains(r"\pL[ ,]+\pL|\p{Lo}").any()


def _cells(values: pl.DataFrame, name: str) -> pl.Series:
    if name in values:
        return values[name].fill_null("")
    parent = name.split(".")[0]
    if parent in values:
        with suppress(InputError):
            return column_of(values, name).fill_null("")
    return pl.repeat("", values.height, dtype=pl.String, eager=True)


def batches(texts: pl.Series, size: int = _BATCH_BYTES) -> list[pl.Series]:
    """Slices of about `size` bytes. Each string operation copies its input, which for all texts takes gigabytes."""
    sizes = texts.str.len_bytes().cast(pl.Int64)
    if sizes.sum() < size:
        return [texts]
    numbers = sizes.fill_null(0).cum_sum() // size
    starts = [0, *(numbers != numbers.shift(1)).arg_true(), len(texts)]
    return [texts.slice(start, end - start) for start, end in pairwise(starts)]


def keys_of(texts: pl.Series) -> pl.Series:
    """Each text's key, or null for an empty text."""
    return pl.concat(map(_keys, batches(texts)), rechunk=True)


def _keys(texts: pl.Series) -> pl.Series:
    words = _normalised(texts)
    rows = texts.str.contains(_SIGNS).arg_true()
    if rows.is_empty():
        return words
    signs = texts.gather(rows).str.extract_all(_SIGNS).list.join("").str.to_lowercase()
    signs = signs.str.replace_many({"–": "-", " ": ""})
    return words.scatter(rows, words.gather(rows) + _BEFORE_SIGNS + signs)


def words_of(keys: pl.Series) -> pl.Series:
    """Keys without their signs, which is what `normalised` gives."""
    if not keys.str.contains(_BEFORE_SIGNS, literal=True).any():
        return keys
    return keys.str.replace(f"{_BEFORE_SIGNS}.*", "")


def normalised(texts: pl.Series) -> pl.Series:
    """Each text's words, or null for an empty text. A search for a text uses these, since it must find any copy."""
    return pl.concat(map(_normalised, batches(texts)), rechunk=True)


def _normalised(texts: pl.Series) -> pl.Series:
    lower = texts.str.to_lowercase()
    # Unicode folding is slow, and ASCII texts do not need it.
    beyond_ascii = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    if len(beyond_ascii):
        others = texts.gather(beyond_ascii).str.normalize("NFKC").str.to_lowercase()
        others = others.str.replace_many(["ß", "ς"], ["ss", "σ"]).str.replace_all(r"\p{Cf}", "")
        lower = lower.scatter(beyond_ascii, others)
    keys = lower.str.replace_all(_GAP, " ").str.strip_chars()
    # A text of nothing but punctuation is compared as it is.
    wordless = (keys == "").arg_true()
    if len(wordless):
        keys = keys.scatter(wordless, texts.gather(wordless).str.strip_chars().replace("", None))
    return keys.alias("key")


def groups_of(values: pl.DataFrame) -> pl.Series:
    """Each case's group. A rewording with no `group` is grouped with the case that it rewords."""
    group = folded(pl.lit(_cells(values, "group")), False)
    if REWORDS in values:
        ids = _cells(values, "id")
        is_reworded = ids.is_in(values[REWORDS].implode())
        source = pl.coalesce(values[REWORDS], pl.when(is_reworded).then(ids))
        group = pl.coalesce(group, "case " + source)
    return pl.select(group=group).to_series()


def on_both_sides(keys: pl.Series, holdout: pl.Series) -> pl.Series:
    """Marks the rows whose key occurs both in the holdout and outside it."""
    fewer = holdout if holdout.sum() * 2 <= len(holdout) else ~holdout
    others = keys.filter(~fewer)
    shared = others.filter(others.is_in(keys.filter(fewer).drop_nulls().implode()))
    return keys.is_in(shared.implode()).fill_null(False)


def _word_hashes(texts: pl.Series) -> pl.Series:
    """A hash of each text's words, or null for an empty text."""
    parts = map(_normalised, batches(texts))
    return pl.concat((words.hash().set(words.is_null(), None) for words in parts), rechunk=True)


def leaked(suite: Suite, cases: Cases, kept: KeptRows | None = None) -> pl.Series:
    """The holdout cases whose input or group is also in dev."""
    return in_leaks(suite, cases, kept) & cases.meta["holdout"]


def in_leaks(suite: Suite, cases: Cases, kept: KeptRows | None = None) -> pl.Series:
    """The cases, in either split, whose input or group is also in the other."""
    holdout = cases.meta["holdout"]
    found = pl.repeat(False, len(cases), eager=True)
    if holdout.all() or not holdout.any():
        return found
    if suite.spec.input is not None:
        texts = Texts(suite, cases).raw(cases.values)
        # Signs are looked for only where the words are the same, which spares a gate without leaks the search.
        hashes = (kept or KeptRows()).apply(_word_hashes, texts)
        rows = on_both_sides(hashes, holdout).arg_true()
        if len(rows):
            found = found.scatter(rows, on_both_sides(keys_of(texts.gather(rows)), holdout.gather(rows)))
    if "group" in cases.values or REWORDS in cases.values:
        found |= on_both_sides(groups_of(cases.values), holdout)
    return found
