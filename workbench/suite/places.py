"""Finds the line on which a suite file sets a key. Error messages need it, and parsers do not report it."""

import re
from collections.abc import Sequence

from workbench.base.words import column_key

KeyPath = tuple[str | int, ...]
"""The way to a key in the file, such as `("line", 0, "min")`."""

_HEADER = re.compile(r"\s*(\[\[?)\s*([\w. -]+?)\s*\]\]?\s*(#.*)?$")
_KEY = re.compile(r"""(?:^|[{,])\s*["']?([\w. -]+?)["']?\s*[=:]""")


def line_of(text: str, key: Sequence[str | int]) -> int | None:
    """Where the key is set, or else where the nearest table around it starts."""
    wanted = [column_key(part) if isinstance(part, str) else part for part in key]
    table: list[str | int] = []
    entries: dict[str, int] = {}
    best, depth = None, 0
    for number, line in enumerate(text.split("\n"), 1):
        if header := _HEADER.match(line):
            first, *rest = [column_key(part) for part in header[2].split(".")]
            if header[1] == "[[" and not rest:
                entries[first] = entries.get(first, -1) + 1
            table = [first, *([entries[first]] if first in entries else []), *rest]
            paths = [table]
        else:
            paths = [table + list(map(column_key, found.split("."))) for found in _KEY.findall(line[:500])]
        for path in paths:
            if depth < len(path) and path == wanted[: len(path)]:
                best, depth = number, len(path)
    return best
