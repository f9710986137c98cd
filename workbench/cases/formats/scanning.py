"""Parses JSON one value at a time, to learn where each value and each fault is. Edits need those positions too."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from workbench.base.errors import InputError
from workbench.cases.formats.documents import NOT_AN_OBJECT, RowFinder, ValuePath
from workbench.cases.formats.values import TOO_DEEP, RepeatedKey, object_of
from workbench.cases.table import Table

_GAP = re.compile(r"(?:[\s,\ufeff]+|(?:#|//)[^\n]*)*+")
_decode = json.JSONDecoder(object_pairs_hook=object_of).raw_decode


class Member(NamedTuple):
    """One key of an object. `start` and `end` are those of its value."""

    key: str
    key_at: int
    start: int
    end: int


class JsonScanner:
    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self.name = name
        self._is_series = False
        """The file is a series of objects with no brackets around them, as in JSON Lines."""
        self._children: dict[ValuePath, dict[Any, tuple[int, int]]] = {}
        """For each list or object that was looked into, what `_start_of` gives for each of its indexes or keys."""

    def table(self, columns: tuple[str, ...] | None) -> Table:
        return RowFinder(self.name, columns, self.line_at).table(self._document())

    def _document(self) -> Any:
        """What the file holds. Objects that follow each other make a list, and may have comments between them."""
        start = self.skip(0)
        if self.text.startswith("[", start):
            return self._list_at(start)
        items = list(self._items(start))
        if items and self.text[start] != "{":
            raise self._error(NOT_AN_OBJECT, start)
        end = items[-1][2] if items else start
        self._refuse_text_after(end)
        if len(items) == 1 and not self.name.lower().endswith((".jsonl", ".ndjson")):
            return items[0][0]
        self._is_series = True
        return [value for value, _, _ in items]

    def _list_at(self, start: int) -> list[Any]:
        items = list(self._items(start + 1))
        end = items[-1][2] if items else start + 1
        closing_bracket = self.skip(end)
        if closing_bracket == len(self.text):
            raise self._error("the list is not closed: the file may be cut short", len(self.text.rstrip()))
        self._refuse_text_after(closing_bracket + 1)
        return [value for value, _, _ in items]

    def _refuse_text_after(self, end: int) -> None:
        rest = self.skip(end)
        if rest < len(self.text):
            raise self._error("this is not valid JSON: more follows the end of the rows", rest)

    def line_at(self, path: ValuePath) -> int:
        return self._line(self._start_of(path)[0])

    def _start_of(self, path: ValuePath) -> tuple[int, int]:
        """Where the key of a value starts, and where the value does. In a list, the two are the same."""
        if not path:
            return self.skip(0), self.skip(0)
        parent = path[:-1]
        _, at = self._start_of(parent)
        if parent not in self._children:
            self._children[parent] = self._starts_within(parent, at)
        return self._children[parent].get(path[-1], (at, at))

    def _starts_within(self, parent: ValuePath, at: int) -> dict[Any, tuple[int, int]]:
        """What `_start_of` gives for each child of the list or object that starts at `at`."""
        if self._is_series and not parent:
            items = self._items(at)
        elif self.text[at] == "{":
            return {member.key: (member.key_at, member.start) for member in self.members(at)}
        else:
            items = self._items(at + 1)
        return {index: (start, start) for index, (_, start, _) in enumerate(items)}

    @cached_property
    def _line_breaks(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    def _line(self, at: int) -> int:
        return bisect_left(self._line_breaks, at) + 1

    def _error(self, message: str, at: int) -> InputError:
        return InputError(message, self.name, self._line(at))

    def skip(self, at: int) -> int:
        """The first position from `at` on that is no space, comma or comment."""
        gap = _GAP.match(self.text, at)
        return gap.end() if gap else at

    def value_at(self, at: int) -> tuple[Any, int]:
        """The value that starts at `at`, and where it ends."""
        try:
            return _decode(self.text, at)
        except json.JSONDecodeError as error:
            raise self._syntax_error(error, at) from None
        except RepeatedKey as error:
            raise self._error(str(error), at) from None
        except RecursionError:
            raise self._error(TOO_DEEP, at) from None
        except ValueError:
            raise self._error("a number has too many digits. Put it in quotes.", at) from None

    def _syntax_error(self, error: json.JSONDecodeError, value_start: int) -> InputError:
        text = self.text
        fault = error.pos
        # The parser notices an unclosed row only on the next line.
        if text[fault : fault + 1] in ("", "{"):
            fault = len(text[:fault].rstrip()) - 1
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        column = fault - text.rfind("\n", 0, fault)
        message = f"this is not valid JSON: {cause[0].lower()}{cause[1:]} at column {column}"
        return self._error(message, max(fault, value_start))

    def _items(self, at: int) -> Iterator[tuple[Any, int, int]]:
        """Each value from `at` on, with its start and end, up to a closing bracket or the end of the text."""
        at = self.skip(at)
        while at < len(self.text) and self.text[at] != "]":
            value, end = self.value_at(at)
            yield value, at, end
            at = self.skip(end)

    def members(self, at: int) -> Iterator[Member]:
        """The members of the valid object at `at`."""
        at = self.skip(at + 1)
        while self.text[at] != "}":
            key, key_end = self.value_at(at)
            start = self.skip(self.text.index(":", key_end) + 1)
            _, end = self.value_at(start)
            yield Member(key, at, start, end)
            at = self.skip(end)
