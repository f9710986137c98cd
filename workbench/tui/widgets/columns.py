"""The columns, cells and rows of a table, and how its columns share the width."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

import msgspec
from rich.cells import cell_len

from workbench.reports.tables.table import USEFUL, Cell, Table, TableColumn, Tone
from workbench.tui.text import Align, TonedText, widest

__all__ = ["GAP", "Cell", "Column", "Row", "Span", "share_width", "sized_columns", "whole_columns"]
T = TypeVar("T")
GAP = 2
# Widths of a column. Text gets a readable one before the useful columns appear, and a roomy one before the rest.
_NARROWEST = 6
_READABLE = 40
_ROOMY = 64
_WIDE = 80
_WIDEST = 400


class Column(msgspec.Struct, frozen=True):
    title: str
    width: int = 0
    """In terminal cells. With 0, the column fits its title."""
    flex: bool = False
    """It holds text, which gets the width before the other columns do."""
    align: Align = "left"
    priority: int = 0  # A narrow screen shows the highest priority, and a wider one adds the others in order.
    most: int = 0
    """The width of its longest cell, if that is known. It grows to this where there is room."""
    whole: bool = False
    """It is shown whole or not at all, as a column that is aligned on the right always is."""

    @property
    def least(self) -> int:
        if self.width:
            return self.width
        narrowest = 8 if self.flex else 1
        return max(cell_len(self.title), narrowest)


class Span(msgspec.Struct, frozen=True):
    """A row of one text across all columns, such as a section's title or a fold."""

    text: str
    tone: Tone = "muted"


Row = Sequence[Cell | str] | Span | Callable[[int], list[TonedText]]
"""A function draws the whole row itself, for a given width."""


def selection_mark(is_selected: bool) -> Cell:
    return Cell("●", "accent") if is_selected else Cell(" ", "accent")


def sized_columns(table: Table[T], sample: Sequence[T], whole: bool) -> list[tuple[Column, TableColumn[T]]]:
    """The columns that the screen shows, as wide as the sample's cells. `whole` says that the sample is every row."""
    sized = []
    for column in table:
        if column.only == "report":
            continue
        texts = [column.text(item) for item in sample]
        if whole and not any(texts):
            continue
        longest = widest([column.title, *texts], _WIDEST)
        sized.append((_sized(column, longest, whole), column))
    return sized


def _sized(column: TableColumn[T], longest: int, whole: bool) -> Column:
    if column.kind == "text":
        # Rows outside the sample may be longer.
        most = longest if whole else longest * 3 // 2
        return Column(column.title, min(longest, 16), flex=True, priority=column.priority, most=most)
    align: Align = "right" if column.kind == "number" else "left"
    return Column(
        column.title,
        min(longest, column.most),
        align=align,
        priority=column.priority,
        most=longest,
        whole=column.kind == "bar",
    )


def _growth(columns: Sequence[Column]) -> Iterator[tuple[int, int]]:
    """Each column's index and next width, in the one order in which a widening screen hands out its cells."""
    widths: dict[int, int] = {}

    def appear(index: int) -> Iterator[tuple[int, int]]:
        column = columns[index]
        # Half of a number reads as another number, so a number appears whole.
        if column.whole or column.align == "right":
            widths[index] = column.least
        else:
            widths[index] = min(column.least, _NARROWEST)
        yield index, widths[index]

    def grow(targets: dict[int, int]) -> Iterator[tuple[int, int]]:
        """The columns take turns to gain one cell, until each has its target."""
        while any(widths[index] < target for index, target in targets.items()):
            for index, target in targets.items():
                if widths[index] < target:
                    widths[index] += 1
                    yield index, widths[index]

    def grow_text(width: int) -> Iterator[tuple[int, int]]:
        texts = [index for index in widths if columns[index].flex]
        yield from grow({index: min(width, columns[index].most or _WIDEST) for index in texts})

    highest = max((column.priority for column in columns), default=0)
    by_priority = sorted(range(len(columns)), key=lambda index: -columns[index].priority)
    essential = [index for index in by_priority if columns[index].priority == highest]
    for index in essential:
        yield from appear(index)
    yield from grow({index: columns[index].least for index in essential})
    for index in by_priority[len(essential) :]:
        text_width = _READABLE if columns[index].priority >= USEFUL else _ROOMY
        yield from grow_text(text_width)
        yield from appear(index)
        yield from grow({index: columns[index].least})
    yield from grow_text(_WIDE)
    yield from grow({index: column.most for index, column in enumerate(columns)})
    yield from grow_text(_WIDEST)


@lru_cache(64)
def share_width(columns: tuple[Column, ...], room: int) -> dict[int, int]:
    """The width of each column that is shown in `room` cells, by its index. More room never narrows a column."""
    widths: dict[int, int] = {}
    spare = room + GAP
    for index, width in _growth(columns):
        spare -= width - widths.get(index, -GAP)
        if spare < 0:
            break
        widths[index] = width
    return dict(sorted(widths.items()))


def whole_columns(columns: Sequence[Column], first: int, room: int) -> dict[int, int]:
    """The widths of the columns from `first` on that fit whole, since half of a number reads as another number."""
    widths: dict[int, int] = {}
    for index in range(first, len(columns)):
        width = columns[index].least
        if width + GAP > room and widths:
            break
        widths[index] = min(width, room - GAP)
        room -= width + GAP
    return widths
