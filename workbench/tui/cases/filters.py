"""The filters of a case list. One of each kind holds at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import polars as pl
from msgspec import Struct

from workbench.gate.diff import KINDS
from workbench.run.sheet import Sheet
from workbench.tui.dialogs import Choice, Option

if TYPE_CHECKING:
    from workbench.tui.app import Workbench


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
    Filter("outcome", "fails", lambda sheet: sheet.new["asked"] & ~sheet.new["ok"]),
    Filter("outcome", "passes", lambda sheet: sheet.new["ok"]),
    Filter("outcome", "passes only sometimes", lambda sheet: sheet.result.gate.sometimes),
    Filter("outcome", "unrun", lambda sheet: sheet.new["asked"] & sheet.new["unrun"]),
)
_MUST_PASS = Filter("split", "must-pass", lambda sheet: sheet.meta["must_pass"])


def offered(sheet: Sheet) -> list[Filter]:
    """Those that some case meets."""
    fixed = [found for found in (*_OUTCOMES, *map(_flipped, KINDS), _MUST_PASS) if found.mask(sheet).any()]
    splits = sheet.meta["split"].unique().drop_nulls().sort()
    labels = sheet.result.gate.evidence.classes.labels
    return [*fixed, *(_having("split", name) for name in splits), *(_having("label", name) for name in labels)]


async def choose_filters(app: Workbench, sheet: Sheet, held: Mapping[str, Filter]) -> dict[str, Filter] | None:
    """Choosing a filter that holds lifts it."""
    options: dict[Filter, Option] = {}
    for option in offered(sheet):
        on = option.kind in held and held[option.kind].words == option.words
        options[held[option.kind] if on else option] = Option(f"{'●' if on else ' '} {option.words}", option.kind)
    chosen = await app.ask(Choice("Show only", options))
    if chosen is None:
        return None
    others = {kind: kept for kind, kept in held.items() if kind != chosen.kind}
    return others if chosen in held.values() else others | {chosen.kind: chosen}
