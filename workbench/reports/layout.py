"""Plain text in columns, with colour that the command strips where there is no terminal."""

from collections.abc import Sequence

from workbench.base.words import one_line

SIGNS = {
    "pass": "✓",
    "fail": "✗",
    "undecided": "?",
    "skipped": "–",
    "reported": "·",
    "fixed": "✓",
    "broken": "✗",
    "changed": "~",
    "warn": "!",
}
_NARROWEST_COLUMN = 24
_COLOURS = {
    "pass": "32",
    "fixed": "32",
    "fail": "31",
    "broken": "31",
    "undecided": "33",
    "changed": "33",
    "warn": "33",
    "dim": "2",
    "bold": "1",
}


def paint(text: str, tone: str | None) -> str:
    return f"\x1b[{_COLOURS[tone]}m{text}\x1b[0m" if tone in _COLOURS and text else text


def _width(text: str) -> int:
    if text.isascii() or all(
        ord(letter) < 0x300 or 0x2010 <= ord(letter) <= 0x22FF or letter in "✓✗" for letter in text
    ):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def table(
    header: Sequence[str],
    rows: Sequence[tuple[str | None, Sequence[str]]],
    right: Sequence[int] = (),
    most: int = 60,
    width: int | None = None,
) -> list[str]:
    """Rows are a tone and cells. Columns at `right` are aligned so, and columns with nothing in them are left out.

    With `width`, the last column is cut to the room that the others leave.
    """
    cells = [[one_line(cell, most) for cell in row] for row in (header, *(row for _, row in rows))]
    used = [at for at in range(len(header)) if any(row[at] for row in cells[1:])]
    widths = {at: max(_width(row[at]) for row in cells) for at in used}
    if width and used:
        room = max(_NARROWEST_COLUMN, width - sum(widths[at] + 2 for at in used[:-1]) - 2)
        for row, given in zip(cells, (header, *(row for _, row in rows)), strict=True):
            row[used[-1]] = one_line(given[used[-1]], room)
        widths[used[-1]] = max(_width(row[used[-1]]) for row in cells)

    def padded(row: list[str], at: int) -> str:
        room = " " * (widths[at] - _width(row[at]))
        return room + row[at] if at in right else row[at] + room

    lines = ["  ".join(padded(row, at) for at in used).rstrip() for row in cells]
    return [paint(f"  {line}", tone) for line, tone in zip(lines, ["dim", *(tone for tone, _ in rows)], strict=True)]
