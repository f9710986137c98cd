"""Flags and numbers as people write them in cells."""

import re
from unicodedata import normalize

import polars as pl

YES_NO = (
    ("true", "false"),
    ("yes", "no"),
    ("y", "n"),
    ("t", "f"),
    ("1", "0"),
    ("1.0", "0.0"),
    ("1,0", "0,0"),
    ("x", ""),
    ("✓", ""),
    ("✔", ""),
    ("✔\ufe0f", ""),
    ("✅", "❌"),
    ("☑", "☐"),
    ("on", "off"),
    ("ja", "nein"),
    ("oui", "non"),
    ("sí", "no"),
    ("si", "no"),
    ("sim", "não"),
    # Excel saves these for TRUE and FALSE, in its most used languages.
    ("wahr", "falsch"),
    ("vrai", "faux"),
    ("verdadero", "falso"),
    ("vero", "falso"),
    ("verdadeiro", "falso"),
    ("waar", "onwaar"),
    ("sant", "falskt"),
    ("sand", "falsk"),
    ("sann", "usann"),
    ("tosi", "epätosi"),
    ("prawda", "fałsz"),
    ("pravda", "nepravda"),
    ("igaz", "hamis"),
    ("doğru", "yanliş"),
    ("истина", "ложь"),
)
_FLAGS = {yes: True for yes, _ in YES_NO} | {no: False for _, no in YES_NO} | {"-": False}

_PLAIN = r"^[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?$"
_AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_GROUPED = r"^[+-]?[1-9][0-9]{0,2}(%s[0-9]{3})+(%s[0-9]+)?$"


def flags(cells: pl.Series) -> pl.Series:
    """The cells as Booleans. An empty cell is False, and a cell that is neither yes nor no is null."""
    cells = cells.cast(pl.String)
    yeses = []
    unknown = []
    for text in cells.drop_nulls().unique().to_list():
        meaning = _FLAGS.get(normalize("NFKC", text).strip().lower())
        if meaning is None:
            unknown.append(text)
        elif meaning:
            yeses.append(text)
    found = cells.is_in(yeses).fill_null(False)
    if unknown:
        return found.set(cells.is_in(unknown).fill_null(False), None)
    return found


def numbers(cells: pl.Series) -> pl.Series:
    """The cells as Float64, with null where a cell holds no finite number. `0,5` and `50%` are both 0.5.

    `1,234` is a number only where the column's other cells show which sign is the decimal one.
    """
    plain = cells.cast(pl.Float64, strict=False)
    if not cells.count():
        return plain
    if cells.dtype == pl.String and plain.null_count() > cells.null_count():
        plain = _written_numbers(cells)
    finite = plain.is_finite()
    return plain if finite.all() else plain.set(~finite.fill_null(False), None)


def number(text: str | None) -> float | None:
    """One number as a person typed it, by the rules of `numbers`."""
    found: float | None = numbers(pl.Series([text], dtype=pl.String))[0]
    return found


def _written_numbers(cells: pl.Series) -> pl.Series:
    """`english` marks the cells that are grouped like 1,234.5, `german` like 1.234,5 and `spaced` like 1 234."""
    text = cells.str.normalize("NFKC").str.strip_chars()
    percent = text.str.ends_with("%")
    text = text.str.strip_suffix("%").str.strip_chars_end().str.replace("−", "-", literal=True)
    ambiguous = text.str.contains(_AMBIGUOUS)
    plain = text.str.contains(_PLAIN)
    english = text.str.contains(_GROUPED % (",", r"\.")) & ~ambiguous
    german = text.str.contains(_GROUPED % (r"\.", ",")) & ~ambiguous
    spaced = text.str.contains(_GROUPED % ("[ '’]", "[.,]"))
    sure = (plain | spaced) & ~ambiguous

    # The other cells may show which sign is the decimal one in a cell such as 1,234.
    has_comma = text.str.contains(",", literal=True)
    has_point = text.str.contains(".", literal=True)
    uses_decimal_comma = ((sure & has_comma) | german).any()
    uses_decimal_point = ((sure & has_point) | english).any()
    if uses_decimal_comma and not uses_decimal_point:
        german |= ambiguous
    elif uses_decimal_point and not uses_decimal_comma:
        english |= ambiguous
    elif not uses_decimal_comma:
        sure |= ambiguous & ~has_comma
    cell = pl.lit(text)
    digits = (
        pl.when(english)
        .then(cell.str.replace_all(",", "", literal=True))
        .when(german)
        .then(cell.str.replace_all(".", "", literal=True))
        .when(sure)
        .then(cell.str.replace_all("[ '’]", ""))
        .str.replace(",", ".", literal=True)
    )
    # Shifting the exponent keeps 7% exactly 0.07, which a division does not promise.
    digits = pl.when(percent).then(digits + "e-2").otherwise(digits)
    return pl.select(digits.cast(pl.Float64, strict=False).alias(cells.name)).to_series()


def is_formula(text: str) -> bool:
    """Whether a spreadsheet that opens a CSV would take this cell for a formula. A signed number is not one."""
    start = text.lstrip()
    if len(start) < 2 or start[0] not in "=+-@＝＋－＠":
        return False
    return not re.match(_PLAIN, start.rstrip().removesuffix("%"))


def csv_cell(text: str) -> str:
    """Text for a CSV export, which a spreadsheet shows and never runs. The CSV writer still has to quote it."""
    return "'" + text if is_formula(text) or text.startswith(("\t", "\r")) else text
