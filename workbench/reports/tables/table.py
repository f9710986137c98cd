"""The definition of a table: its columns, and how an item fills each. It knows nothing of terminals or files."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from workbench.reports.layout import ReportTable

T = TypeVar("T")
Tone = Literal["plain", "good", "bad", "warn", "muted", "strong", "accent"]
"""What a colour means. The screen's theme says which colour that is."""
TONES: dict[str, Tone] = {
    "pass": "good",
    "fail": "bad",
    "undecided": "warn",
    "skipped": "muted",
    "reported": "muted",
    "fixed": "good",
    "broken": "bad",
    "changed": "warn",
    "+": "good",
    "-": "bad",
}
"""The tones of verdicts, statuses, flips and diff lines. Their signs are in `reports.layout.SIGNS`."""
# Priorities. A narrow screen shows the essential columns, and a wider one adds the others in order.
ESSENTIAL = 9
USEFUL = 5
EXTRA = 1


class Cell(Struct, frozen=True):
    text: str
    tone: Tone = "plain"
    """Only the screen colours single cells. A report colours whole rows."""
    in_report: str = ""
    """What a report prints, if that is not the `text`."""


HIDDEN = Cell("(hidden)", "muted", "(veiled)")
"""It stands for a holdout case's text."""


class TableColumn(Struct, Generic[T], frozen=True):
    title: str
    cell: Callable[[T], Cell | str]
    kind: Literal["name", "number", "bar", "text"] = "name"
    """Numbers are aligned on the right. They and bars are never cut. Text gets the width that the others leave."""
    priority: int = USEFUL
    most: int = 28
    """The most cells of the screen that a name may take."""
    only: Literal["screen", "report", None] = None
    quoted: bool = False
    """The cells are users' text, which Markdown shows as code."""
    below: bool = False
    """A report in a terminal prints the cell under its row."""

    def text(self, item: T) -> str:
        cell = self.cell(item)
        if isinstance(cell, str):
            return cell
        return cell.in_report or cell.text


Table = Sequence[TableColumn[T]]
"""Both the screen and the reports leave out a column in which every cell is empty."""


def report_table(
    table: Table[T], items: Iterable[T], tones: Sequence[str | None] = (), longest_cell: int | None = None
) -> ReportTable:
    columns = [column for column in table if column.only != "screen"]

    def places(test: Callable[[TableColumn[T]], bool]) -> list[int]:
        return [at for at, column in enumerate(columns) if test(column)]

    return ReportTable(
        header=[column.title for column in columns],
        rows=[[column.text(item) for column in columns] for item in items],
        tones=tones,
        numbers=places(lambda column: column.kind == "number"),
        quoted=places(lambda column: column.quoted),
        long=places(lambda column: column.below),
        longest_cell=longest_cell,
    )


def tally(number: int, tone: Tone) -> Cell:
    """A count that is coloured unless it is zero."""
    if not number:
        tone = "muted"
    return Cell(f"{number:,}", tone)


def bar(share: float, width: int = 10) -> str:
    """A bar that fills this share of `width`. Any share above zero shows."""
    if share <= 0:
        return ""
    whole, half = divmod(max(1, round(min(share, 1) * width * 2)), 2)
    return "━" * whole + "╸" * half


def balance(loss: float, gain: float, half: int = 5) -> str:
    """Two bars on either side of an axis: the loss to the left and the gain to the right. Each is a share of `half`."""
    left = bar(loss, half)[::-1].replace("╸", "╺")
    return f"{left:>{half}}│{bar(gain, half)}"
