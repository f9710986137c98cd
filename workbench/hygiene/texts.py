"""When two cases have the same input: letter case folded, and each run of punctuation and spacing one space."""

from contextlib import suppress
from itertools import pairwise

import polars as pl

from workbench.base.errors import InputError
from workbench.cases.model import Cases, column_of
from workbench.cases.spelling import folded
from workbench.suite.model import Suite
from workbench.suite.template import input_columns

# A lone space is left alone, which saves most of the replacing.
_GAP = r"[\p{P}\p{Z}\p{Cc}]{2,}|[\p{P}\p{Z}\p{Cc}--[ ]]"
_NOT_PLAIN = bytes(code for code in range(1, 128) if not chr(code).isalnum())
_LOWER = bytes(range(256)).lower()
REWORDS = "rewords"
"""The column that holds the id of the case which this one rewords."""
_BATCH_BYTES = 2_000_000
_FEW = 5_000


class Texts:
    """Reads a suite's input from rows of cells. A template's own words are left out: every case has them."""

    def __init__(self, suite: Suite, cases: Cases) -> None:
        self.columns, self.structured = input_columns(suite.spec.input), cases.structured
        self.prose = self.columns
        if self.structured:
            sample = cases.values.head(1000)
            self.prose = [
                name for name in self.columns if _cells(sample, name).str.contains(r"\pL[ ,]+\pL|\p{Lo}").any()
            ]
        self.label_kind = cases.kind()
        self.all_prose = self.prose == self.columns and not self.label_kind.quotes_input
        """Else a number beside the words, or another name among them, may rightly change the label."""

    def raw(self, values: pl.DataFrame) -> pl.Series:
        cells = [pl.lit(_cells(values, name)) for name in self.columns]
        if not cells:
            return _cells(values, "")
        if self.structured:
            # In a record, a sign and the place of each value matter. `−` and `|` are symbols, so they stay.
            cells = [each.str.replace_all(r"(^|[:,\[] ?)-(\d)", "${1}−${2}") for each in cells]
        return pl.select(pl.concat_str(cells, separator=" | " if self.structured else " ")).to_series()

    def keys(self, values: pl.DataFrame) -> pl.Series:
        """Equal for equal inputs, and null for an empty one."""
        return normalised(self.raw(values))

    def wording(self, values: pl.DataFrame, keys: pl.Series) -> pl.Series:
        """What is searched for near-duplicates. Null for a record of numbers, where any change makes a new case."""
        if not self.structured:
            return keys
        cells = [pl.lit(_cells(values, name)) for name in self.prose or [""]]
        return normalised(pl.select(pl.concat_str(cells, separator=" ")).to_series())


def _cells(values: pl.DataFrame, name: str) -> pl.Series:
    if name in values:
        return values[name].fill_null("")
    parent = name.split(".")[0]
    if parent in values:
        with suppress(InputError):
            return column_of(values, name).fill_null("")
    return pl.repeat("", values.height, dtype=pl.String, eager=True)


def batches(texts: pl.Series, size: int = _BATCH_BYTES) -> list[pl.Series]:
    """Slices of about `size` bytes. Each step of work on text copies it, which for all at once takes gigabytes."""
    sizes = texts.str.len_bytes().cast(pl.Int64)
    if sizes.sum() < size:
        return [texts]
    numbers = sizes.fill_null(0).cum_sum() // size
    starts = [0, *(numbers != numbers.shift(1)).arg_true(), len(texts)]
    return [texts.slice(start, end - start) for start, end in pairwise(starts)]


def normalised(texts: pl.Series) -> pl.Series:
    return pl.concat(map(_normalised, batches(texts)), rechunk=True)


def _normalised(texts: pl.Series) -> pl.Series:
    text, key = pl.col("text"), pl.col("key")
    if texts.str.contains(r"[^\x00-\x7f]").any():
        lower = text.str.normalize("NFKC").str.to_lowercase().str.replace_many(["ß", "ς"], ["ss", "σ"])
        lower = lower.str.replace_all(r"\p{Cf}", "")
    else:
        lower = text.str.to_lowercase()
    plain = lower.str.replace_all(_GAP, " ").str.strip_chars()
    # A text of nothing but punctuation is compared as it is.
    kept = pl.when(key != "").then(key).otherwise(text.str.strip_chars())
    frame = texts.to_frame("text").lazy().with_columns(key=plain).select(key=kept).select(pl.when(key != "").then(key))
    return frame.collect().to_series()


def groups_of(values: pl.DataFrame) -> pl.Series:
    """A rewording with no `group` is in one with the case that it rewords."""
    group = folded(pl.lit(_cells(values, "group")), False)
    if REWORDS in values:
        ids = _cells(values, "id")
        source = pl.coalesce(values[REWORDS], pl.when(ids.is_in(values[REWORDS].implode())).then(ids))
        group = pl.coalesce(group, "case " + source)
    return pl.select(group=group).to_series()


def on_both_sides(keys: pl.Series, holdout: pl.Series) -> pl.Series:
    """The rows whose key is both in the holdout and out of it."""
    fewer = holdout if holdout.sum() * 2 <= len(holdout) else ~holdout
    others = keys.filter(~fewer)
    shared = others.filter(others.is_in(keys.filter(fewer).drop_nulls().implode()))
    return keys.is_in(shared.implode()).fill_null(False)


class Sketches:
    """Remembers the last texts that it sketched, since an edit to the cases leaves most of them in their places."""

    def __init__(self) -> None:
        self._last = pl.DataFrame(schema={"text": pl.String, "sketch": pl.UInt64})

    def of(self, texts: pl.Series) -> pl.Series:
        last = self._last.head(len(texts))
        last = pl.concat([last, last.clear(len(texts) - last.height)], rechunk=True)
        new = texts.ne_missing(last["text"]).arg_true()
        found = last["sketch"].scatter(new, _sketches(texts.gather(new))) if len(new) else last["sketch"]
        self._last = pl.DataFrame({"text": texts, "sketch": found})
        return found


def leaked(suite: Suite, cases: Cases, sketches: Sketches | None = None) -> pl.Series:
    """The holdout cases whose input or group is also in dev."""
    return in_leaks(suite, cases, sketches) & cases.meta["holdout"]


def in_leaks(suite: Suite, cases: Cases, sketches: Sketches | None = None) -> pl.Series:
    """The cases, in either split, whose input or group is also in the other."""
    holdout = cases.meta["holdout"]
    found = pl.repeat(False, len(cases), eager=True)
    if holdout.all() or not holdout.any():
        return found
    if suite.spec.input is not None:
        texts, sketches = Texts(suite, cases).raw(cases.values), sketches or Sketches()
        rows = (on_both_sides(sketches.of(texts), holdout) if len(texts) > _FEW else ~found).arg_true()
        found = found.scatter(rows, on_both_sides(normalised(texts.gather(rows)), holdout.gather(rows)))
    if "group" in cases.values or REWORDS in cases.values:
        found |= on_both_sides(groups_of(cases.values), holdout)
    return found


def _sketches(texts: pl.Series) -> pl.Series:
    """A hash that equal inputs share, several times quicker to get than their keys: that of the letters and digits."""
    parts: list[pl.Series] = []
    for part in batches(texts):
        odd = part.str.contains(r"[^\x01-\x7f]")
        keys = normalised(part.filter(odd)).fill_null("")
        part = part.scatter(odd.arg_true(), keys.str.replace_all("\0", "", literal=True))
        joined = part.str.join("\0").cast(pl.Binary).item()
        letters = pl.Series([joined.translate(_LOWER, _NOT_PLAIN)]).cast(pl.String)
        parts.append(letters.str.split("\0")[0].hash())
    return pl.concat(parts)
