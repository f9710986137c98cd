"""Draws a table's header and rows."""

from collections.abc import Sequence

from msgspec import Struct
from rich.segment import Segment
from rich.style import Style

from workbench.tui.text import Tone, fit
from workbench.tui.widgets.columns import GAP, Cell, Column, Row, Span


class RowPainter(Struct, frozen=True):
    columns: Sequence[Column]
    widths: dict[int, int]
    """The widths of the visible columns, by index."""
    tones: dict[Tone, Style]
    room: int

    def header(self, current: int | None) -> list[Segment]:
        segments = []
        margin = " "
        for index, width in self.widths.items():
            column = self.columns[index]
            tone: Tone = "strong" if index == current else "muted"
            segments.append(Segment(margin + fit(column.title, width, column.align), self.tones[tone]))
            margin = " " * GAP
        return segments

    def row(self, row: Row, mark: str = " ", shade: Style | None = None, current: int | None = None) -> list[Segment]:
        """The cursor's row has a `mark` and a `shade`, and in a grid a `current` cell."""
        plain = self.tones["plain"] + shade
        segments = [Segment(mark, self.tones["accent"] + shade)]
        if isinstance(row, Span):
            segments.append(Segment(fit(row.text, self.room), self.tones[row.tone] + shade))
        elif callable(row):
            segments += [Segment(text, self.tones[tone] + shade) for text, tone in row(self.room)]
        else:
            for index, width in self.widths.items():
                cell = row[index] if index < len(row) else ""
                cell = Cell(cell) if isinstance(cell, str) else cell
                # Muted text would fade into the shade.
                style = plain if shade and cell.tone == "muted" else self.tones[cell.tone] + shade
                if index == current:
                    style += Style(reverse=True, bold=True)
                if len(segments) > 1:
                    segments.append(Segment(" " * GAP, plain))
                segments.append(Segment(fit(cell.text, width, self.columns[index].align), style))
        return [*segments, Segment(" " * (self.room + 2), plain)]
