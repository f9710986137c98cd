"""The columns, cells and rows of a table, and how its columns share the width."""

from collections.abc import Callable, Sequence

import msgspec
from rich.cells import cell_len

from workbench.tui.text import Align, Tone, TonedText

GAP = 2


class Column(msgspec.Struct, frozen=True):
    title: str
    width: int = 0
    """In terminal cells. A flexible column is at least this wide. With 0, the column fits its title."""
    flex: int = 0  # The column's share of the width that is left over.
    align: Align = "left"
    priority: int = 0  # If not all columns fit, the lowest priority is dropped first. The highest never is.

    @property
    def least(self) -> int:
        return self.width or max(cell_len(self.title), 8 if self.flex else 1)


class Cell(msgspec.Struct, frozen=True):
    text: str
    tone: Tone = "plain"


class Span(msgspec.Struct, frozen=True):
    """A row of one text across all columns, such as a section's title or a fold."""

    text: str
    tone: Tone = "muted"


Row = Sequence[Cell | str] | Span | Callable[[int], list[TonedText]]
"""A function draws the whole row itself, for a given width."""


def share_width(columns: Sequence[Column], room: int) -> dict[int, int]:
    """The width of each column that is shown in `room` cells, by its index."""
    widths = {index: column.least for index, column in enumerate(columns)}
    spare = room - sum(widths.values()) - GAP * (len(widths) - 1)
    highest = max((column.priority for column in columns), default=0)
    for index in sorted(widths, key=lambda index: (columns[index].priority, -index)):
        if spare < 0 and columns[index].priority < highest:
            spare += widths.pop(index) + GAP
    while spare < 0 and widths:
        # Text columns are narrowed before number columns, which are aligned right.
        widest = max(widths, key=lambda index: (columns[index].align != "right" and widths[index] > 4, widths[index]))
        if widths[widest] > 1:
            widths[widest] -= 1
            spare += 1
        else:
            spare += widths.popitem()[1] + GAP
    shares = sum(columns[index].flex for index in widths)
    for index in widths:
        if flex := columns[index].flex:
            extra = spare * flex // shares
            widths[index] += extra
            spare -= extra
            shares -= flex
    return widths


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
