"""The filters of a case list. At most one of each kind is on."""

from collections.abc import Callable, Mapping

import polars as pl
from msgspec import Struct

from workbench.gate.diff import FLIP_KINDS
from workbench.result.case_table import CaseTable


class ListFilter(Struct, frozen=True):
    kind: str
    words: str
    mask: Callable[[CaseTable], pl.Series]


def matching_all(filters: Mapping[str, ListFilter], table: CaseTable) -> pl.Series:
    matching = pl.repeat(True, len(table.meta), eager=True)
    for active in filters.values():
        matching &= active.mask(table).fill_null(False)
    return matching


def _in_split(name: str) -> ListFilter:
    return ListFilter("split", name, lambda table: table.meta["split"] == name)


def _labelled(name: str) -> ListFilter:
    return ListFilter("label", name, lambda table: table.result.cases.kind().having(table.meta["label"], [name]))


def _flipped(how: str) -> ListFilter:
    return ListFilter("change", how, lambda table: table.flips == how)


_OUTCOMES = (
    ListFilter("outcome", "fails", lambda table: table.failing),
    ListFilter("outcome", "passes", lambda table: table.new["ok"]),
    ListFilter("outcome", "passes only sometimes", lambda table: table.result.gate.sometimes),
    ListFilter("outcome", "no answer", lambda table: table.unrun),
)
_MUST_PASS = ListFilter("split", "must-pass", lambda table: table.meta["must_pass"])


def offered_filters(table: CaseTable) -> list[ListFilter]:
    """The filters that let at least one case through."""
    general = [*_OUTCOMES, *map(_flipped, FLIP_KINDS), _MUST_PASS]
    useful = [option for option in general if option.mask(table).any()]
    splits = table.meta["split"].unique().drop_nulls().sort()
    labels = table.result.gate.evidence.classes.labels
    return [*useful, *map(_in_split, splits), *map(_labelled, labels)]
