"""Finds the header in a grid of cells, below any title, and notices a row of units under it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from workbench.base.errors import InputError
from workbench.base.words import column_key, count

_Row = Sequence[str | None]

SAMPLE_ROWS = 60
INPUT_NAMES = {"text", "input", "query", "question", "prompt", "message", "sentence", "utterance", "body"}
_USUAL_NAMES = INPUT_NAMES | {"id", "label", "split", "must_pass", "category", "intent", "expected", "score", "output"}
_NO_VALUE = re.compile(r"\W*|\(.*\)")
"""A cell that is empty, or holds only signs or a remark in brackets."""
_FIGURE = re.compile(r"\W*\d[\d\W]*")
"""A number, an amount or a date: digits and signs, with no letter."""


def _texts(row: _Row) -> list[str]:
    return [cell.strip() for cell in row if cell and not cell.isspace()]


def count_filled(row: _Row) -> int:
    return len(_texts(row))


def looks_like_names(row: _Row) -> bool:
    texts = _texts(row)
    unlike_names = sum(map(_is_unlike_a_name, texts))
    return unlike_names * 4 < len(texts)


def _is_unlike_a_name(text: str) -> bool:
    return len(text.split()) > 5 or not any(map(str.isalpha, text))


def _count_usual_names(row: _Row) -> int:
    return sum(1 for name in _texts(row) if column_key(name) in _USUAL_NAMES)


def check_width(names: Sequence[str], width: int, name: str) -> None:
    if len(names) != width:
        raise InputError(f"`columns` has {count(len(names), 'name')}, but the rows have {count(width, 'cell')}", name)


def may_be_data(first: _Row, rows: Sequence[_Row]) -> bool:
    """Whether a first row could be a case as well as a header, given some of the rows below it."""
    has_phrase = any(_is_phrase(_folded(cell)) for cell in first)
    recurs_below = _recurs_below(first, rows)
    usual_names = _count_usual_names(first)
    if usual_names:
        return usual_names == 1 and recurs_below and has_phrase
    return recurs_below or has_phrase or not looks_like_names(first) or len(first) == 1


def _folded(cell: str | None) -> str:
    return (cell or "").strip().casefold()


def _recurs_below(first: _Row, rows: Sequence[_Row]) -> bool:
    """Whether any cell of a row is also in its column in one of the other rows."""
    for place, cell in enumerate(map(_folded, first)):
        if cell and any(_folded(row[place]) == cell for row in rows if place < len(row)):
            return True
    return False


def _is_phrase(cell: str) -> bool:
    return " " in cell or len(cell) > 30 or cell.endswith(tuple(".!?。！？"))


def header_row(rows: Sequence[_Row]) -> int | None:
    """The index of the row that names the columns."""
    sizes = [count_filled(row) for row in rows]
    for place, size in enumerate(sizes):
        if not size or _is_title(rows, sizes, place) or _names_groups(rows[place], rows[place + 1 :]):
            continue
        return place
    return None


def _names_groups(row: _Row, below: Sequence[_Row]) -> bool:
    """Whether a row is the upper of a header's two rows. It has no usual name, and the next row is plainly names."""
    if not below or _count_usual_names(row):
        return False
    lower, *cases = below
    usual_names = _count_usual_names(lower)
    if not usual_names or _recurs_below(lower, cases):
        return False
    return usual_names >= 2 or any(_heads_figures(cell, column) for cell, *column in zip_longest(lower, *cases))


def _heads_figures(cell: str | None, column: _Row) -> bool:
    """Whether a cell holds something other than a figure, and the cells below it hold only figures."""
    text = _folded(cell)
    if not text or _FIGURE.fullmatch(text):
        return False
    below = _texts(column)
    return len(below) > 1 and all(map(_FIGURE.fullmatch, below))


def is_row_of_units(first: _Row, rows: Sequence[_Row]) -> bool:
    """Whether a first row holds no figure where the rows below hold only figures, and lacks a value that they have."""
    has_unit = False
    lacks_value = False
    for cell, *column in zip(first, *rows, strict=True):
        is_unit = _heads_figures(cell, column)
        has_unit |= is_unit
        if _NO_VALUE.fullmatch(_folded(cell)):
            lacks_value |= count_filled(column) == len(column)
        elif not is_unit:
            return False
    return has_unit and lacks_value


def first_case_row(rows: Sequence[_Row]) -> int:
    """Where the cases begin in a grid with no header: below any lines of title, which fill only their first cell."""
    start = next((place for place, row in enumerate(rows) if count_filled(row[1:])), 0)
    if not start:
        return 0
    # Such a row may also be a text that has no label yet.
    lengths = [_total_length(column) for column in zip_longest(*rows[start:])]
    if lengths[0] == max(lengths):
        return 0
    # Or it may be a label whose text is empty.
    first_column = set()
    for row in rows[start:]:
        first_column.update(_texts(row[:1]))
    if any(first_column.intersection(_texts(row)) for row in rows[:start]):
        return 0
    return start


def _total_length(cells: _Row) -> int:
    return sum(len(cell or "") for cell in cells)


def _is_title(rows: Sequence[_Row], sizes: list[int], place: int) -> bool:
    """A title is narrower than the table, and has a better header below it. A doubtful row counts as the header."""
    row = rows[place]
    size = sizes[place]
    sizes_below = Counter(later for later in sizes[place + 1 :] if later)
    if not sizes_below or size >= max(sizes_below):
        return False
    nearby = range(place + 1, min(len(rows), place + 40))
    wider_rows = [rows[later] for later in nearby if sizes[later] > size]

    own_names = _count_usual_names(row)
    most_names_below = max(map(_count_usual_names, wider_rows), default=0)
    if own_names or most_names_below >= 2:
        return most_names_below > own_names

    usual_size = max(sizes_below, key=lambda width: (sizes_below[width], width))
    if size == usual_size - 1 == len(row) - 1 and not row[0]:  # Every column is named but the index.
        return False
    is_half_as_wide = size * 2 <= usual_size
    is_narrow_and_apart = size < usual_size and _stands_apart(row, sizes[place + 1])
    if not (is_half_as_wide or is_narrow_and_apart):
        return False
    return any(count_filled(later) >= usual_size and looks_like_names(later) for later in wider_rows)


def _stands_apart(row: _Row, size_of_next_row: int) -> bool:
    """Whether a row is written like a comment or a caption, or has an empty row under it."""
    first = _texts(row)[0]
    if first.startswith("#") or first.endswith(":"):
        return True
    return size_of_next_row == 0 or not looks_like_names(row)
