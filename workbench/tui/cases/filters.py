"""The filters of a case list. One of each kind holds at a time."""

from collections.abc import Callable, Mapping

import polars as pl
from msgspec import Struct

from workbench.gate.diff import KINDS
from workbench.result.case_table import CaseTable


class ListFilter(Struct, frozen=True):
    kind: str
    words: str
    mask: Callable[[CaseTable], pl.Series]


def matching_all(filters: Mapping[str, ListFilter], sheet: CaseTable) -> pl.Series:
    kept = pl.repeat(True, len(sheet.meta), eager=True)
    for chosen in filters.values():
        kept &= chosen.mask(sheet).fill_null(False)
    return kept


def _having(column: str, value: str) -> ListFilter:
    return ListFilter(column, value, lambda sheet: sheet.meta[column] == value)


def _flipped(how: str) -> ListFilter:
    return ListFilter("flip", how, lambda sheet: sheet.flips == how)


_OUTCOMES = (
    ListFilter("outcome", "fails", lambda sheet: sheet.failing),
    ListFilter("outcome", "passes", lambda sheet: sheet.new["ok"]),
    ListFilter("outcome", "passes only sometimes", lambda sheet: sheet.result.gate.sometimes),
    ListFilter("outcome", "unrun", lambda sheet: sheet.unrun),
)
_MUST_PASS = ListFilter("split", "must-pass", lambda sheet: sheet.meta["must_pass"])


def offered(sheet: CaseTable) -> list[ListFilter]:
    """Those that some case meets."""
    fixed = [found for found in (*_OUTCOMES, *map(_flipped, KINDS), _MUST_PASS) if found.mask(sheet).any()]
    splits = sheet.meta["split"].unique().drop_nulls().sort()
    labels = sheet.result.gate.evidence.classes.labels
    return [*fixed, *(_having("split", name) for name in splits), *(_having("label", name) for name in labels)]
