"""Splits CSV text into records. The `csv` module will not do: edits need each cell as written, with its position."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct

from workbench.base import limits
from workbench.base.errors import InputError

NO_SEPARATOR = "\n"
_GAP = re.compile(r"[\r\n]*\n")
_QUOTED = r'"(?:[^"]++|"")*+"'
_QUOTED_CELL = re.compile(f" *+{_QUOTED} *+")


class Dialect(Struct, frozen=True):
    separator: str = ","
    quotes: bool = True
    """False where a quotation mark is a character like any other, as in many TSV files."""
    padded: bool = False
    """Spaces around the separators are not part of the cells."""

    def value(self, raw: str) -> str:
        """A cell's text, without its quotes and padding."""
        if self.quotes and '"' in raw and _QUOTED_CELL.fullmatch(raw):
            return raw.strip(" ")[1:-1].replace('""', '"')
        return raw.strip(" ") if self.padded else raw

    def values(self, raw: list[str]) -> list[str]:
        if self.padded:
            return [self.value(cell) for cell in raw]
        # Most cells have no quotes, and sparing them the call makes reading much quicker.
        return [self.value(cell) if '"' in cell else cell for cell in raw]


class Record(Struct, gc=False):
    line: int
    start: int
    end: int
    """Where its last cell ends, before the line break."""
    raw: list[str]
    """The cells as the file writes them, with any quotes and padding."""


@cache
def _cell_pattern(separator: str, padded: bool) -> re.Pattern[str]:
    stop = re.escape(separator)
    opening_quote = ' *"' if padded else '"'
    quoted = rf" *+{_QUOTED} *+(?=[{stop}\n]|\r+\n|\r*\Z)"
    bare = rf"(?!{opening_quote})[^{stop}\n]*+"
    return re.compile(f"{quoted}|{bare}")


def records(text: str, dialect: Dialect, name: str, start: int = 0, line: int = 1) -> Iterator[Record]:
    """Every record from `start` on, with one empty record for each run of empty lines."""
    size = len(text)
    while start < size:
        gap = _GAP.match(text, start) if text[start] in "\r\n" else None
        if gap:
            yield Record(line, start, start, [""])
            line += text.count("\n", start, gap.end())
            start = gap.end()
            continue
        stop = text.find("\n", start)
        if stop < 0:
            stop = size
        whole = text[start:stop].rstrip("\r")
        if dialect.quotes and '"' in whole:
            raw, stop = _quoted_record(text, start, dialect, name, line)
            raw[-1] = raw[-1].rstrip("\r")
            separators = len(raw) - 1
            yield Record(line, start, start + sum(map(len, raw)) + separators, raw)
            line += text.count("\n", start, stop)
        else:
            raw = whole.split(dialect.separator, limits.COLUMNS)
            yield Record(line, start, start + len(whole), raw)
        start = stop + 1
        line += 1


def _quoted_record(text: str, start: int, dialect: Dialect, name: str, line: int) -> tuple[list[str], int]:
    """A record's cells as they are written, and where its last line ends."""
    separator = dialect.separator
    cell_pattern = _cell_pattern(separator, dialect.padded)
    raw = []
    at = start
    while found := cell_pattern.match(text, at):
        raw.append(found[0])
        at = found.end()
        is_last_cell = separator == NO_SEPARATOR or not text.startswith(separator, at)
        if is_last_cell or len(raw) > limits.COLUMNS:
            stop = text.find("\n", at)
            if stop < 0:
                stop = len(text)
            return raw, stop
        at += 1
    closed = _QUOTED_CELL.match(text, at)
    if closed and "\n" not in closed[0]:
        cause = 'has a stray quotation mark. Put the whole cell in quotes, and write each one inside it twice ("").'
    else:
        cause = "opens a quotation mark that is not closed where the cell ends"
    raise InputError(f"cell {len(raw) + 1} {cause}", name, line + text.count("\n", start, at))
