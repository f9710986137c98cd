"""Small helpers for text and messages."""

from __future__ import annotations

import re
from collections.abc import Sequence

# C0 and C1 controls drive the terminal, and bidirectional overrides reorder what is around them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey. Line breaks stay."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n").replace("\t", "    "))


def one_line(text: str, most: int | None = None) -> str:
    """Users' text on one printable line, cut to `most` characters."""
    if most:
        text = text[: most * 4]  # This spares the work on the rest of a long text.
    line = printable(" ".join(text.split()))
    if most is None or len(line) <= most:
        return line
    return line[: most - 1] + "…"


def count(number: int, noun: str, plural: str | None = None) -> str:
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def some(names: Sequence[str], most: int = 8, total: int | None = None) -> str:
    """The first few names, and how many more there are."""
    if total is None:
        total = len(names)
    first = ", ".join(names[:most])
    rest = total - min(most, len(names))
    return f"{first} and {rest:,} more" if rest > 0 else first


def joined_with_and(words: Sequence[str]) -> str:
    """All the words, such as `a, b and c`."""
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def and_more(number: int, noun: str) -> str:
    """The end of a list that was cut short, such as `and 3 more rows`."""
    return f"and {count(number, 'more ' + noun)}"


def column_key(name: str) -> str:
    """The form in which column names are compared: `Must pass`, `must-pass` and `MUST_PASS` are one."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())
