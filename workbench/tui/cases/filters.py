"""The filters of a case list. One of each kind holds at a time."""

from collections.abc import Callable, Mapping

import polars as pl
from msgspec import Struct

from workbench.gate.diff import KINDS
from workbench.run.sheet import Sheet


class Filter(Struct, frozen=True):
    kind: str
    words: str
    mask: Callable[[Sheet], pl.Series]


def matching_all(filters: Mapping[str, Filter], sheet: Sheet) -> pl.Series:
    kept = pl.repeat(True, len(sheet.meta), eager=True)
    for chosen in filters.values():
        kept &= chosen.mask(sheet).fill_null(False)
    return kept


def _having(column: str, value: str) -> Filter:
    return Filter(column, value, lambda sheet: sheet.meta[column] == value)


def _flipped(how: str) -> Filter:
    return Filter("flip", how, lambda sheet: sheet.flips == how)


_OUTCOMES = (
    Filter("outcome", "fails", lambda sheet: sheet.failing),
    Filter("outcome", "passes", lambda sheet: sheet.new["ok"]),
    Filter("outcome", "passes only sometimes", lambda sheet: sheet.result.gate.sometimes),
    Filter("outcome", "unrun", lambda sheet: sheet.unrun),
)
_MUST_PASS = Filter("split", "must-pass", lambda sheet: sheet.meta["must_pass"])


def offered(sheet: Sheet) -> list[Filter]:
    """Those that some case meets."""
    fixed = [found for found in (*_OUTCOMES, *map(_flipped, KINDS), _MUST_PASS) if found.mask(sheet).any()]
    splits = sheet.meta["split"].unique().drop_nulls().sort()
    labels = sheet.result.gate.evidence.classes.labels
    return [*fixed, *(_having("split", name) for name in splits), *(_having("label", name) for name in labels)]
