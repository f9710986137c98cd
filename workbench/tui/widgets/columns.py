"""What a table is made of, and how its columns share the width."""

from collections.abc import Sequence

import msgspec
from rich.cells import cell_len

from workbench.tui.text import Align, Tone

GAP = 2


class Column(msgspec.Struct, frozen=True):
    title: str
    width: int = 0  # in cells, and the least for a flexible column; 0 fits the title
    flex: int = 0  # its share of the width left over
    align: Align = "left"
    priority: int = 0  # where not all fit, the lowest drops out first, but never the table's highest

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


Row = Sequence[Cell | str] | Span


def share(columns: Sequence[Column], room: int) -> dict[int, int]:
    """The width of each column that is shown in `room` cells, by its index."""
    widths = {index: column.least for index, column in enumerate(columns)}
    spare = room - sum(widths.values()) - GAP * (len(widths) - 1)
    highest = max((column.priority for column in columns), default=0)
    for index in sorted(widths, key=lambda index: (columns[index].priority, -index)):
        if spare < 0 and columns[index].priority < highest:
            spare += widths.pop(index) + GAP
    while spare < 0 and widths:
        # Words give way before figures, which stand on the right.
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
