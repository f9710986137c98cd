"""Finds the line on which a suite file sets a key. Error messages need it, and parsers do not report it."""

import re
from collections.abc import Iterator, Sequence

from workbench.base.words import column_key

KeyPath = tuple[str | int, ...]
"""The way to a key in the file, such as `("line", 0, "min")`."""

_HEADER = re.compile(r"\s*(\[\[?)\s*([\w. -]+?)\s*\]\]?\s*(#.*)?$")
_KEY = re.compile(r"""(?:^|[{,])\s*["']?([\w. -]+?)["']?\s*[=:]""")


def line_of(text: str, key: Sequence[str | int]) -> int | None:
    """Where the key is set, or else where the nearest table around it starts."""
    wanted = list(map(_compared, key))
    best = None
    depth = 0
    for number, path in _keys_by_line(text):
        if len(path) > depth and path == wanted[: len(path)]:
            best = number
            depth = len(path)
    return best


def _compared(part: str | int) -> str | int:
    return column_key(part) if isinstance(part, str) else part


def _keys_by_line(text: str) -> Iterator[tuple[int, list[str | int]]]:
    """The way to each table and key in the file, with the number of its line."""
    table: list[str | int] = []
    latest_index: dict[str, int] = {}  # For each list of tables, such as [[line]].
    for number, line in enumerate(text.split("\n"), 1):
        header = _HEADER.match(line)
        if not header:
            for name in _KEY.findall(line[:500]):
                yield number, [*table, *map(column_key, name.split("."))]
            continue
        first, *rest = map(column_key, header[2].split("."))
        if header[1] == "[[" and not rest:
            latest_index[first] = latest_index.get(first, -1) + 1
        table = [first, *rest]
        if first in latest_index:
            table.insert(1, latest_index[first])
        yield number, table
