"""The conditions that a theme can be made of. They come in families, each of which counts all its members at once."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, Protocol

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from workbench.base.words import one_line
from workbench.cases.cells import numbers
from workbench.cases.model import Cases
from workbench.gate.slices import slices_by

Mask = NDArray[np.bool_]
Counts = NDArray[np.int64]

FEWEST_CASES = 3
"""Fewer cases than this have nothing in common that is worth saying."""
_MOST_CUTS = 300
_ROUND_NUMBERS = {10: 2.5, 5: 1.0, 50: 0.5}
"""The bonus that a cut gets for being a multiple of each number."""
_TOKEN = r"\w+|[^\w\s]"
_SCRIPTS = ("Cyrillic", "Greek", "Arabic", "Hebrew", "Han", "Hiragana", "Katakana", "Hangul", "Devanagari", "Thai")
_PATTERNS = {
    r"\d": ("a digit", "no digit"),
    r"\p{Lu}": ("a capital letter", "no capital letter"),
    r"^\s*\p{Lu}": ("a capital at the start", "no capital at the start"),
    r"\p{Lu}{2}": ("a word in capitals", "no word in capitals"),
    r"\p{Ll}": ("a small letter", "no small letter"),
    r"\p{P}": ("punctuation", "no punctuation"),
    r"\n": ("a line break", "no line break"),
    r"[^\x00-\x7f]": ("a character outside ASCII", "only ASCII characters"),
    r"[\p{Latin}--a-zA-Z]": ("an accented letter", "no accented letter"),
    r"\p{Emoji_Presentation}": ("an emoji", "no emoji"),
    **{rf"\p{{{script}}}": (f"{script} script", f"no {script} script") for script in _SCRIPTS},
}
"""What an input has if it matches each pattern, and what it has if it does not."""


class Condition(Struct, frozen=True):
    verb: Literal["is", "has"]
    words: str
    where: str
    columns: Sequence[str]
    """The columns that the filter reads."""
    scale: str = ""
    """Conditions that differ only in where they cut a number share a scale, such as `length(text) >`."""


class Family(Protocol):
    bonus: NDArray[np.float64] | float
    """How much better another condition must fit, as a log likelihood, to be chosen over this one."""

    def counts(self, among: Mask) -> Counts:
        """For each condition, how many of these rows meet it."""

    def mask(self, number: int) -> Mask: ...

    def condition(self, number: int) -> Condition: ...


class Values:
    """One condition for each value that rows can have. A row may have several, as it has several words."""

    def __init__(self, pairs: pl.DataFrame, size: int, describe: Callable[[str], Condition], bonus: float) -> None:
        """`pairs` has each `row` with each of its `value`s, once."""
        counts = pairs["value"].value_counts()
        common = counts.filter(pl.col("count") >= FEWEST_CASES)["value"].sort()
        numbered = pairs.join(common.to_frame().with_row_index("number"), on="value")
        self._rows = numbered["row"].to_numpy().astype(np.intp)
        self._numbers = numbered["number"].to_numpy().astype(np.intp)
        self._values = common
        self._size = size
        self._describe = describe
        self.bonus: NDArray[np.float64] | float = bonus

    def counts(self, among: Mask) -> Counts:
        return np.bincount(self._numbers[among[self._rows]], minlength=len(self._values))

    def mask(self, number: int) -> Mask:
        found = np.zeros(self._size, dtype=bool)
        found[self._rows[self._numbers == number]] = True
        return found

    def condition(self, number: int) -> Condition:
        return self._describe(self._values[number])


class Flags:
    """Conditions that are each given with their own mask."""

    def __init__(self, flags: Sequence[tuple[Condition, Mask]]) -> None:
        self._flags = flags
        # "A digit" is a plainer thing to say than a word that happens to go with digits.
        self.bonus: NDArray[np.float64] | float = 1.0

    def counts(self, among: Mask) -> Counts:
        counts = [np.count_nonzero(mask & among) for _, mask in self._flags]
        return np.array(counts, dtype=np.int64)

    def mask(self, number: int) -> Mask:
        return self._flags[number][1]

    def condition(self, number: int) -> Condition:
        return self._flags[number][0]


class Cuts:
    """Two conditions for each place at which a number can be cut: over it, and then up to it."""

    def __init__(self, values: pl.Series, describe: Callable[[str, bool], Condition]) -> None:
        """`describe` takes a cut, and whether the rows are over it."""
        self._values = values.cast(pl.Float64).to_numpy()
        self._known = ~np.isnan(self._values)
        self._cuts = _cuts_of(self._values[self._known])
        self._cuts_below = np.searchsorted(self._cuts, self._values, "left")
        self._describe = describe
        # The cases can seldom tell 50 from 52, and the limit in the code is more likely to be the round number.
        roundness = np.zeros(len(self._cuts))
        for divisor, bonus in _ROUND_NUMBERS.items():
            roundness += bonus * (self._cuts % divisor == 0)
        self.bonus: NDArray[np.float64] | float = np.tile(roundness, 2)

    def counts(self, among: Mask) -> Counts:
        places = self._cuts_below[among & self._known]
        running_total = np.bincount(places, minlength=len(self._cuts) + 1).cumsum()
        up_to = running_total[:-1]
        over = running_total[-1] - up_to
        return np.concatenate([over, up_to])

    def _cut(self, number: int) -> tuple[float, bool]:
        """The cut of a condition, and whether the condition is to be over it."""
        cut = float(self._cuts[number % len(self._cuts)])
        return cut, number < len(self._cuts)

    def mask(self, number: int) -> Mask:
        cut, over = self._cut(number)
        return self._values > cut if over else self._values <= cut

    def condition(self, number: int) -> Condition:
        cut, over = self._cut(number)
        return self._describe(f"{cut:.15g}", over)


def _cuts_of(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Values from all over the range, each also rounded to one and two figures."""
    distinct = np.unique(values)
    spread = distinct[:: len(distinct) // _MOST_CUTS + 1].tolist()
    rounded = [float(f"{value:.{figures}g}") for value in spread for figures in (1, 2, 4)]
    return np.unique(np.array(rounded, dtype=np.float64))


def _name(column: str) -> str:
    """A column as a filter spells it."""
    is_keyword = column in ("and", "or", "not", "null", "select", "true", "false")
    return column if re.fullmatch(r"[^\W\d][\w.]*", column) and not is_keyword else f'"{column}"'


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def text_families(cases: Cases, columns: list[str]) -> Iterator[Family]:
    """The conditions on the input's text: its length, the kinds of character in it, and its words."""
    texts = [cases.column(name).fill_null("") for name in columns]
    length = " + ".join(f"length({_name(name)})" for name in columns)

    def matching(pattern: str) -> str:
        tests = [f"{_name(name)} ~ {_quoted(pattern)}" for name in columns]
        return tests[0] if len(tests) == 1 else f"({' or '.join(tests)})"

    def long_or_short(cut: str, over: bool) -> Condition:
        if over:
            return Condition("is", f"longer than {cut} characters", f"{length} > {cut}", columns, f"{length} >")
        return Condition("is", f"at most {cut} characters long", f"{length} <= {cut}", columns, f"{length} <=")

    def having(token: str) -> Condition:
        if re.match(r"\w", token):
            return Condition("has", f"the word “{one_line(token, 40)}”", matching(rf"(?i)\b{token}\b"), columns)
        return Condition("has", f"the sign “{one_line(token)}”", matching(pl.escape_regex(token)), columns)

    lengths = pl.sum_horizontal(text.str.len_chars() for text in texts)
    yield Cuts(pl.select(lengths).to_series(), long_or_short)

    flags = []
    for pattern, (present, absent) in _PATTERNS.items():
        found = np.logical_or.reduce([text.str.contains(pattern).to_numpy() for text in texts])
        if found.any() and not found.all():
            flags.append((Condition("has", present, matching(pattern), columns), found))
            flags.append((Condition("has", absent, f"not {matching(pattern)}", columns), ~found))
    yield Flags(flags)

    whole_input = pl.concat_str(texts, separator=" ")
    tokens = whole_input.str.to_lowercase().str.extract_all(_TOKEN).list.unique()
    pairs = pl.select(value=tokens).with_row_index("row").explode("value").drop_nulls()
    yield Values(pairs, len(cases), having, bonus=0)


def number_family(cases: Cases, column: str) -> Family:
    def high_or_low(cut: str, over: bool) -> Condition:
        if over:
            words = f"{column} over {cut}"
            scale = f"{_name(column)} >"
        else:
            words = f"{column} up to {cut}"
            scale = f"{_name(column)} <="
        return Condition("has", words, f"{scale} {cut}", [column], scale)

    return Cuts(numbers(cases.column(column)), high_or_low)


def value_family(cases: Cases, column: str) -> Family:
    """The conditions on a column of few values, or on a right answer."""
    kind = cases.kind(column)

    def equal_to(value: str) -> Condition:
        if not value:
            return Condition("has", f"no {column}", f"{_name(column)} is null", [column])
        where = f"{_name(column)} = {_quoted(value)}"
        if cases.is_label(column):
            return Condition("is", f"labelled “{one_line(value, 40)}”", where, [column])
        return Condition("has", f"{column} “{one_line(value, 40)}”", where, [column])

    if kind.single:
        pairs = slices_by(cases, [column]).to_frame("value").with_row_index("row")
    else:
        pairs = kind.items(cases.column(column)).select("row", value="label").unique()
    return Values(pairs, len(cases), equal_to, bonus=1)
