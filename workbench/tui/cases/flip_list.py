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


def flips_listing(table: CaseTable, found: pl.Series, heading: str = "") -> Listing:
    veiled = table.meta["veiled"]
    parts = [toned(f"{n:,} {how}", TONES[how]) for how, n in table.flip_counts(found).items() if n]
    title = Content(" · ").join([toned(heading, "accent"), *parts] if heading else parts)
    folded = ", ".join(f"{n:,} {how}" for how, n in table.flip_counts(found & veiled).items() if n)
    columns = (FLIP, INPUT, replace(CHANGE, title=" → ".join(table.side_names)), EXPECTED, ID, SPLIT)
    empty = "No case differs." if heading else "No case differs from the baseline."
    return Listing(table, table.flipped(found & ~veiled), title, columns, empty, table.flipped(found & veiled), folded)


class FlipsBetween(InPlaceList):
    """The cases that flipped between two saves or commits. Without `new`, those that flipped since `old`."""

    def __init__(self, old: Point, new: Point | None) -> None:
        super().__init__()
        self._old, self._new = old, new

    def points(self, result: Result) -> tuple[Point | None, Point | None]:
        return self._old, self._new

    def listing(self, table: CaseTable) -> Listing:
        heading = f"{self._old.title} → {self._new.title if self._new else 'now'}"
        return flips_listing(table, self.matching(table), heading)
