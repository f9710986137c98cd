"""Compares free text as a person would: typography is ignored, and part of a number never matches."""

import polars as pl

from workbench.cases.cells import numbers

_TYPOGRAPHY = {
    **dict.fromkeys("‘’‚‛ʼ′´", "'"),
    **dict.fromkeys("“”„‟″«»", '"'),
    **dict.fromkeys("‐‑‒–—―−", "-"),
    **dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", ""),
    "…": "...",
}
# Greek has two small sigmas, and `to_lowercase` chooses one by what follows it.
_SIGMAS = dict.fromkeys("Σς", "σ")
# Normalising is slow, and it never changes Latin letters or these punctuation results.
_MAY_NEED_NORMALISING = r"[^\x00-\u02ff\u2002-\u206f]"
_SPACES = r"\s{2,}|[\s--[ ]]"
# A dash is a minus sign only where it starts a word: not in `ORD-12`, nor in `10%-30%`.
_MINUS = r"""(^|[\s(\[{=:,*"'\p{Sc}])-(\p{Sc}?)([0-9])"""
# A comma that separates two numbers, as in the list `1234,5678`.
_LIST_COMMA = r"([0-9]{4}),([0-9]{3})"
_DIGITS = r"(?:[0-9]{1,3}(?: [0-9]{3})+(?:[.,][0-9]+)?\b|[0-9]+(?:[.,][0-9]+)*|\B\.[0-9]+)"
_SCALES = {"k": 1e3, " thousand": 1e3, " million": 1e6, " billion": 1e9, " trillion": 1e12}
# A fraction, a power or a scale makes one number with the digits before it. So does a time of day.
_REST = rf"[eE][+-]?[0-9]+\b|(?:[/^][−-]?{_DIGITS})+|(?::[0-9]{{2}}\b)+|[¼-¾⅐-⅞²³]|(?i:{'|'.join(_SCALES)})\b"
_NUMBER = rf"−?{_DIGITS}(?:{_REST})?"
# The parts of a date stay numbers of their own, so its slashes become another character.
_DATE = r"\b([0-9]{1,4})/([0-9]{1,2})/([0-9]{2,4})\b"
# The power of a unit or a variable, as in `25 m^2`, `9.8 m/s**2` and `40 cm3`, is no number of its own.
_POWER_OF_A_WORD = (
    r"(\p{L}[})]*)(?:\^\(?|<sup>)[−-]?[0-9]+"
    r"|([0-9] ?(?:\p{L}{1,3}/)?(?:[kcdm]?m|ft|in|yd|mi|s))(?:\*\*)?[23]\b"
)
_LATEX = {
    r"\\[dt]?frac\{([0-9.]+)\}\{([0-9.]+)\}": "${1}/${2}",
    r"([0-9])(?:\{,\}|\\,|,\\!)([0-9]{3})": "${1},${2}",
    r"\^\{(-?[0-9]+)\}": "^${1}",
}


def plain_text(texts: pl.Series, match_case: bool = True) -> pl.Series:
    """The texts with straight quotes, plain dashes, single spaces, and accents joined to their letters."""
    rows = texts.str.contains(_MAY_NEED_NORMALISING).arg_true()
    if len(rows):
        texts = texts.clone().scatter(rows, texts.gather(rows).str.normalize("NFC"))
    replacements = _TYPOGRAPHY if match_case else _TYPOGRAPHY | _SIGMAS
    texts = texts.str.replace_many(replacements).str.replace_all(_SPACES, " ")
    return texts if match_case else texts.str.to_lowercase()


def _clarified(texts: pl.Series) -> pl.Series:
    """Rewrites LaTeX, dates, minus signs and list commas, so that `_NUMBER` finds each number whole."""
    if texts.str.contains_any(["\\", "{"]).any():
        for pattern, written in _LATEX.items():
            texts = texts.str.replace_all(pattern, written)
    texts = texts.str.replace_all(_DATE, "${1}\x04${2}\x04${3}")
    return texts.str.replace_all(_MINUS, "${1}${2}−${3}").str.replace_all(_LIST_COMMA, "${1}, ${2}")


def has_phrase(texts: pl.Series, phrases: pl.Series) -> pl.Series:
    """Whether each text contains its phrase, other than inside a number. Both must come from `plain_text`."""

    def contains(wholes: pl.Series, parts: pl.Series) -> pl.Series:
        has_part = pl.lit(wholes).str.contains(pl.lit(parts), literal=True)
        return pl.select(has_part).to_series()

    def numbers_marked(cells: pl.Series) -> pl.Series:
        return _clarified(cells).str.replace_all(_NUMBER, "\x02${0}\x03")

    found = contains(texts, phrases)
    rows = (found & phrases.str.contains("[0-9]")).arg_true()
    if rows.is_empty():
        return found
    wholes = numbers_marked(texts.gather(rows))
    parts = numbers_marked(phrases.gather(rows))
    return found.scatter(rows, contains(wholes, parts))


def numbers_in(texts: pl.Series) -> pl.Series:
    """For each text, a list of its numbers as they are written."""
    return _clarified(plain_text(texts)).str.replace_all(_POWER_OF_A_WORD, "${1}${2}").str.extract_all(_NUMBER)


def number_values(written: pl.Series) -> pl.Series:
    """The value of each number from `numbers_in`. Null if it has none, as for a time of day."""
    values = _decimal_values(written)
    if values.null_count() == written.null_count():
        return values
    parts = written.str.to_lowercase().str.extract_groups(rf"^(−?{_DIGITS})(?:([/^])([−-]?{_DIGITS})|(\D+))$")
    first, sign, second, scale = parts.struct.unnest()
    left = pl.lit(_decimal_values(first))
    right = pl.lit(_decimal_values(second))
    scaled = left * scale.replace_strict(_SCALES, default=None, return_dtype=pl.Float64)
    fraction = pl.when(sign == "/").then(left / right)
    value = fraction.when(sign == "^").then(left**right).otherwise(scaled)
    finite = pl.when(value.is_finite()).then(value)
    return values.fill_null(pl.select(finite).to_series())


def _decimal_values(written: pl.Series) -> pl.Series:
    """Reads `1,234` as over a thousand and `1.234` as a decimal, however the other rows write numbers."""
    text = written.str.replace("−", "-").str.replace(r"^(-?[1-9][0-9]{0,2}),([0-9]{3})$", "${1}${2}")
    return text.cast(pl.Float64, strict=False).fill_null(numbers(text))
