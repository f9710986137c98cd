"""What a system is given for each case, and other `{column}` templates filled in."""

from collections.abc import Callable

import polars as pl

from workbench.base.words import column_key
from workbench.cases.json_columns import as_json, json_object
from workbench.cases.model import column_of
from workbench.suite import template


def filled_template(
    text: str, column: Callable[[str], pl.Series], rows: int, each: Callable[[pl.Expr], pl.Expr] = lambda cells: cells
) -> pl.Series:
    """The template filled in for every case. An empty cell adds nothing. `each` can escape the cells."""
    parts = [pl.repeat("", rows)]
    for literal, name in template.parse(text):
        parts.append(pl.lit(literal))
        if name:
            cells = pl.lit(column(name)).fill_null("")
            parts.append(each(cells))
    return pl.select(pl.concat_str(parts)).to_series()


def inputs_of(
    values: pl.DataFrame, given: str | tuple[str, ...] | None, typed: frozenset[str]
) -> tuple[pl.Series, bool]:
    """Each case's input, and whether those are JSON text."""
    if given is None:
        return pl.repeat(None, values.height, dtype=pl.String, eager=True), False
    if not isinstance(given, str):
        return _as_objects(values, given, typed), True
    if "{" in given:
        return filled_template(given, lambda name: column_of(values, name), values.height), False
    cells = column_of(values, given)
    # A lone column of numbers is still text, as it would be in any other format. Lists and objects are values.
    if column_key(given) in typed and cells.str.contains(r"^[\[{]").all():
        return cells.fill_null("null"), True
    return cells.fill_null(""), False


def _as_objects(values: pl.DataFrame, names: tuple[str, ...], typed: frozenset[str]) -> pl.Series:
    fields = {}
    for name in names:
        cells = pl.lit(column_of(values, name))
        is_json_already = column_key(name) in typed
        fields[name] = cells if is_json_already else as_json(cells.fill_null(""))
    return pl.select(json_object(fields)).to_series()
