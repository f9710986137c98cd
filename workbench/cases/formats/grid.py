"""Finding the header in a grid of cells, below any title."""

from collections import Counter
from collections.abc import Sequence

SAMPLE_ROWS = 60


def filled(cells: Sequence[str | None]) -> int:
    return sum(1 for cell in cells if cell and not cell.isspace())


def header_row(rows: Sequence[Sequence[str | None]]) -> int | None:
    """Which of a grid's first rows names the columns. A title is a row well narrower than the table below it."""
    sizes = [filled(row) for row in rows]
    used = [place for place, size in enumerate(sizes) if size]
    for order, place in enumerate(used):
        size, below = sizes[place], [sizes[later] for later in used[order + 1 :]]
        if not below or size >= max(below):
            return place
        usual = max(Counter(below).items(), key=lambda item: (item[1], item[0]))[0]
        first = next(cell for cell in rows[place] if cell and not cell.isspace()).strip()
        set_apart = first.startswith("#") or first.endswith(":") or sizes[place + 1] == 0
        if not (size * 2 <= usual or (size < usual and (set_apart or not looks_like_names(rows[place])))):
            return place
        # Only a row of names may take over: else this is the header, and the rows below it are too wide.
        if not any(sizes[later] >= usual and looks_like_names(rows[later]) for later in used[order + 1 : order + 21]):
            return place
    return None


def looks_like_names(cells: Sequence[str | None]) -> bool:
    names = [cell.strip() for cell in cells if cell and not cell.isspace()]
    wordy = sum(1 for name in names if len(name.split()) > 5 or not any(map(str.isalpha, name)))
    return wordy * 4 < len(names)
