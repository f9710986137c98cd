"""Finds the header in a grid of cells, below any title."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from workbench.base.errors import InputError
from workbench.base.words import column_key, count

_Row = Sequence[str | None]

SAMPLE_ROWS = 60
INPUT_NAMES = {"text", "input", "query", "question", "prompt", "message", "sentence", "utterance", "body"}
_USUAL_NAMES = INPUT_NAMES | {"id", "label", "split", "must_pass", "category", "intent", "expected", "score", "output"}


def _texts(row: _Row) -> list[str]:
    return [cell.strip() for cell in row if cell and not cell.isspace()]


def count_filled(row: _Row) -> int:
    return len(_texts(row))


def looks_like_names(row: _Row) -> bool:
    names = _texts(row)
    wordy = sum(1 for name in names if len(name.split()) > 5 or not any(map(str.isalpha, name)))
    return wordy * 4 < len(names)


def _count_usual_names(row: _Row) -> int:
    return sum(1 for name in _texts(row) if column_key(name) in _USUAL_NAMES)


def check_width(names: Sequence[str], width: int, name: str) -> None:
    if len(names) != width:
        raise InputError(f"`columns` has {count(len(names), 'name')}, but the rows have {count(width, 'cell')}", name)


def may_be_data(first: _Row, rows: Sequence[_Row]) -> bool:
    """Whether a first row could be a case as well as a header, given some of the rows below it."""
    columns = [
        {(row[place] or "").strip().casefold() for row in rows if place < len(row)} for place in range(len(first))
    ]
    cells = [(cell or "").strip().casefold() for cell in first]
    repeats = [cell in below for cell, below in zip(cells, columns, strict=True) if cell]
    if _count_usual_names(first):
        return any(repeats) and _count_usual_names(first) < 2 and any(map(_is_phrase, cells))
    return any(repeats) or not looks_like_names(first) or any(map(_is_phrase, cells)) or len(first) == 1


def _is_phrase(cell: str) -> bool:
    return " " in cell or len(cell) > 30 or cell.endswith(tuple(".!?。！？"))


def header_row(rows: Sequence[_Row]) -> int | None:
    """The index of the row that names the columns."""
    sizes = [count_filled(row) for row in rows]
    return next((place for place, size in enumerate(sizes) if size and not _is_title(rows, sizes, place)), None)


def first_case_row(rows: Sequence[_Row]) -> int:
    """Where the cases begin in a grid with no header: below any lines of title, which fill only their first cell."""
    start = next((place for place, row in enumerate(rows) if count_filled(row[1:])), 0)
    sizes = [sum(len(cell or "") for cell in column) for column in zip_longest(*rows[start:])]
    below = {cell for row in rows[start:] for cell in _texts(row[:1])}
    # Such a row may also be a text that has no label yet, or a label whose text is empty.
    is_case = not start or sizes[0] == max(sizes) or any(below.intersection(_texts(row)) for row in rows[:start])
    return 0 if is_case else start


def _is_title(rows: Sequence[_Row], sizes: list[int], place: int) -> bool:
    """A title is narrower than the table, and has a better header below it. A doubtful row counts as the header."""
    row, size = rows[place], sizes[place]
    below = Counter(later for later in sizes[place + 1 :] if later)
    if not below or size >= max(below):
        return False
    wider = [rows[later] for later in range(place + 1, min(len(rows), place + 40)) if sizes[later] > size]
    own, best = _count_usual_names(row), max(map(_count_usual_names, wider), default=0)
    if best >= 2 or own:
        return best > own
    usual = max(below, key=lambda width: (below[width], width))
    if size == usual - 1 == len(row) - 1 and not row[0]:  # Every column is named but the index.
        return False
    first = _texts(row)[0]
    set_apart = first.startswith("#") or first.endswith(":") or sizes[place + 1] == 0 or not looks_like_names(row)
    narrow = size * 2 <= usual or (size < usual and set_apart)
    return narrow and any(count_filled(later) >= usual and looks_like_names(later) for later in wider)
