"""Parses only the lines that were added to a file, once the bytes before them are shown to be unchanged."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Lines:
    """One version of a text file, with what has been parsed from it.

    Only the steps that treat each line by itself belong here. Whatever depends on the file as a whole, such as a
    column's type, is worked out from all the rows every time.
    """

    def __init__(self, data: bytes, earlier: "Lines | None" = None) -> None:
        self.data = data
        self._results: dict[Hashable, Any] = {}
        self._earlier_results: dict[Hashable, Any] = {}
        self._earlier_size = 0
        if earlier is not None and _only_adds_lines(earlier.data, data):
            self._earlier_results = earlier._results.copy()
            self._earlier_size = len(earlier.data)

    def parsed(self, key: Hashable, parse: Callable[[bytes], T], join: Callable[[T, T], T], header_size: int = 0) -> T:
        """What `parse` gives for the whole file.

        `key` must hold all that `parse` depends on, apart from the bytes. `join` takes the results for two runs of
        lines and gives the result for both, or raises if it cannot. Each run starts with the file's header.
        """
        if key in self._earlier_results:
            added = self.data[:header_size] + self.data[self._earlier_size :]
            # If anything is wrong with the new lines, parsing the whole file gives the right error.
            with suppress(Exception):
                self._results[key] = join(self._earlier_results.pop(key), parse(added))
        if key not in self._results:
            self._results[key] = parse(self.data)
        result: T = self._results[key]
        return result


def _only_adds_lines(before: bytes, after: bytes) -> bool:
    if len(after) <= len(before) or not before.endswith(b"\n"):
        return False
    # A parser drops a byte order mark at the start of its input, but keeps one in the middle.
    return after.startswith(before) and not after.startswith(_BYTE_ORDER_MARK, len(before))
