"""A list of the cases that flipped. Readable ones come first, and veiled ones are folded into a row of counts."""

import polars as pl
from msgspec.structs import replace
from textual.content import Content

from workbench.analysis.history.store import Point
from workbench.reports.tables.cases import CHANGE, EXPECTED, FLIP, ID, INPUT, SPLIT
from workbench.result.case_table import CaseTable
from workbench.result.result import Result
from workbench.tui.cases.case_rows import Listing
from workbench.tui.cases.list_view import InPlaceList
from workbench.tui.text import TONES, toned


def _flip_counts(table: CaseTable, cases: pl.Series) -> dict[str, str]:
    """Words such as "3 broken", for each kind of flip that these cases have."""
    return {how: f"{number:,} {how}" for how, number in table.flip_counts(cases).items() if number}


def flips_listing(table: CaseTable, found: pl.Series, heading: str = "") -> Listing:
    readable = found & ~table.meta["veiled"]
    veiled = found & table.meta["veiled"]
    title = [toned(words, TONES[how]) for how, words in _flip_counts(table, found).items()]
    if heading:
        title.insert(0, toned(heading, "accent"))
    change = replace(CHANGE, title=" → ".join(table.side_names))
    empty = "No case differs." if heading else "No case differs from the baseline."
    return Listing(
        table,
        table.flipped(readable),
        Content(" · ").join(title),
        columns=(FLIP, INPUT, change, EXPECTED, ID, SPLIT),
        empty=empty,
        veiled=table.flipped(veiled),
        veiled_summary=", ".join(_flip_counts(table, veiled).values()),
    )


class FlipsBetween(InPlaceList):
    """The cases that flipped between two saves or commits. Without `new`, those that flipped since `old`."""

    def __init__(self, old: Point, new: Point | None) -> None:
        super().__init__()
        self._old = old
        self._new = new

    def points(self, result: Result) -> tuple[Point | None, Point | None]:
        return self._old, self._new

    def listing(self, table: CaseTable) -> Listing:
        new = self._new.title if self._new else "now"
        return flips_listing(table, self.matching(table), f"{self._old.title} → {new}")
