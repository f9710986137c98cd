"""Parses JSON one value at a time, to learn where each value and each fault is. Edits need those positions too."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from workbench.base.errors import InputError
from workbench.cases.formats.documents import NOT_AN_OBJECT, RowFinder, ValuePath
from workbench.cases.formats.values import TOO_DEEP, RepeatedKey, object_of
from workbench.cases.table import Table

_GAP = re.compile(r"(?:[\s,\ufeff]+|(?:#|//)[^\n]*)*+")
_decode = json.JSONDecoder(object_pairs_hook=object_of).raw_decode


class JsonScanner:
    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self._is_series = False
        """The file is a series of objects with no brackets around them, as in JSON Lines."""
        self._children: dict[ValuePath, dict[Any, tuple[int, int]]] = {}
        """For each list or object that was looked into, what `_start_of` gives for each of its indexes or keys."""

    def table(self, columns: tuple[str, ...] | None) -> Table:
        return RowFinder(self.name, columns, self.line_at).table(self._document())

    def _document(self) -> Any:
        """What the file holds. Objects that follow each other make a list, and may have comments between them."""
        text, start = self.text, self.skip(0)
        is_list = text.startswith("[", start)
        items = list(self._items(start + 1 if is_list else start))
        if items and not is_list and text[start] != "{":
            raise self._error(NOT_AN_OBJECT, start)
        end = self.skip(items[-1][2] if items else start + 1 if is_list else start)
        if is_list and end == len(text):
            raise self._error("the list is not closed: the file may be cut short", len(text.rstrip()))
        if (rest := self.skip(end + 1) if is_list else end) < len(text):
            raise self._error("this is not valid JSON: more follows the end of the rows", rest)
        if len(items) == 1 and not is_list and not self.name.lower().endswith((".jsonl", ".ndjson")):
            return items[0][0]
        self._is_series = not is_list
        return [value for value, _, _ in items]

    def line_at(self, path: ValuePath) -> int:
        return self._line(self._start_of(path)[0])

    def _start_of(self, path: ValuePath) -> tuple[int, int]:
        """Where the key of a value starts, and where the value does. In a list, the two are the same."""
        if not path:
            return self.skip(0), self.skip(0)
        parent, at = path[:-1], self._start_of(path[:-1])[1]
        if parent not in self._children:
            if self._is_series and not parent:
                self._children[parent] = dict(enumerate((start, start) for _, start, _ in self._items(at)))
            elif self.text[at] == "{":
                self._children[parent] = {key: (key_at, start) for key, key_at, start, _ in self.members(at)}
            else:
                self._children[parent] = dict(enumerate((start, start) for _, start, _ in self._items(at + 1)))
        return self._children[parent].get(path[-1], (at, at))

    @cached_property
    def _line_breaks(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    def _line(self, at: int) -> int:
        return bisect_left(self._line_breaks, at) + 1

    def _error(self, message: str, at: int) -> InputError:
        return InputError(message, self.name, self._line(at))

    def skip(self, at: int) -> int:
        """The first position from `at` on that is no space, comma or comment."""
        return gap.end() if (gap := _GAP.match(self.text, at)) else at

    def value_at(self, at: int) -> tuple[Any, int]:
        """The value that starts at `at`, and where it ends."""
        try:
            return _decode(self.text, at)
        except json.JSONDecodeError as error:
            text, fault = self.text, error.pos
            # The parser notices an unclosed row only on the next line.
            if text[fault : fault + 1] in ("", "{"):
                fault = len(text[:fault].rstrip()) - 1
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            column = fault - text.rfind("\n", 0, fault)
            message = f"this is not valid JSON: {cause[0].lower()}{cause[1:]} at column {column}"
            raise self._error(message, max(fault, at)) from None
        except RepeatedKey as error:
            raise self._error(str(error), at) from None
        except RecursionError:
            raise self._error(TOO_DEEP, at) from None
        except ValueError:
            raise self._error("a number has too many digits. Put it in quotes.", at) from None

    def _items(self, at: int) -> Iterator[tuple[Any, int, int]]:
        """Each value from `at` on, with its start and end, up to a closing bracket or the end of the text."""
        while (at := self.skip(at)) < len(self.text) and self.text[at] != "]":
            value, end = self.value_at(at)
            yield value, at, end
            at = end

    def members(self, at: int) -> Iterator[tuple[str, int, int, int]]:
        """Each key of the valid object at `at`, with where the key starts and where its value starts and ends."""
        at += 1
        while self.text[at := self.skip(at)] != "}":
            key, end = self.value_at(at)
            start = self.skip(self.text.index(":", end) + 1)
            end = self.value_at(start)[1]
            yield key, at, start, end
            at = end
