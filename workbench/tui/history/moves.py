"""How each line's value moved across the ledger's entries."""

from collections.abc import Sequence

from workbench.ledger.entry import BaseEntry
from workbench.ledger.gate_entries import Figure
from workbench.release.write_ledger import figures
from workbench.reports import ledger
from workbench.result.result import Result
from workbench.tui.history.detail import tone
from workbench.tui.text import toned, widest
from workbench.tui.widgets.rows import Cell, Column, Row, Rows

_MOST_COLUMNS = 100


class Moves(Rows):
    def fill(self, result: Result, entries: Sequence[BaseEntry]) -> None:
        judged = ledger.latest_judged(entries, _MOST_COLUMNS)
        moved = list(ledger.moves([*(entry.lines for _, entry in judged), figures(result.lines)]).items())
        titles = ["now", *(ledger.column_title(*numbered) for numbered in reversed(judged))]
        columns = [Column("line", widest((line for line, _ in moved), 40))]
        columns += [Column(title, max(9, len(title)), align="right") for title in titles]

        def row(move: tuple[str, Sequence[Figure | None]]) -> Row:
            line, cells = move
            return [line, *(Cell(ledger.value_text(cell), tone(cell.status if cell else None)) for cell in cells[::-1])]

        self.border_title = toned("each line's value, newest first")
        self.show_items(columns, moved, row)
