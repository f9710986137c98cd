"""A grid of terminal cells to draw on, with characters or with braille dots, of which a cell has two by four."""

from textual.geometry import clamp

from workbench.tui.text import Tone, TonedText

_BRAILLE = 0x2800
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.width = width
        self.height = height
        self.cells: list[list[TonedText]] = [[(" ", "plain")] * width for _ in range(height)]

    def dot_at(self, x: float, y: float) -> tuple[int, int]:
        """The column and row of a dot. `x` and `y` run from 0 to 1, starting at the bottom left."""
        last_column = self.width * 2 - 1
        last_row = self.height * 4 - 1
        column = round(clamp(x, 0, 1) * last_column)
        row = round((1 - clamp(y, 0, 1)) * last_row)
        return column, row

    def dot(self, x: int, y: int, tone: Tone) -> None:
        row = self.cells[y // 4]
        character, _ = row[x // 2]
        lit = max(0, ord(character) - _BRAILLE)
        lit |= _DOTS[y % 4][x % 2]
        row[x // 2] = (chr(_BRAILLE + lit), tone)

    def put(self, x: float, y: float, mark: TonedText) -> None:
        across, down = self.dot_at(x, y)
        self.cells[down // 4][across // 2] = mark

    def rule(self, x: float) -> None:
        """Draws a vertical line behind what is there."""
        column = self.dot_at(x, 0)[0] // 2
        for row in self.cells:
            if row[column][0] == " ":
                row[column] = ("│", "plain")
