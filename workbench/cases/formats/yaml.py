"""YAML files. Each is rewritten as JSON text with every value on its original line, and then read as JSON."""

import re

import yaml

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.json_text import json_text
from workbench.cases.formats.scanning import JsonScanner
from workbench.cases.formats.values import TOO_DEEP
from workbench.cases.table import Table
from workbench.suite.reading import ReadOptions

# A scalar stays text unless JSON spells it the same. YAML 1.1 would make `no` false, `007` seven and `1.10` 1.1.
_VALUE = re.compile(r"true|false|0|-?[1-9][0-9]{0,17}|-?(?:0|[1-9][0-9]{0,6})\.[0-9]{0,7}[1-9]")
_NULLS = ("", "~", "null", "Null", "NULL")
_MOST_GROWTH = 50


def read(data: bytes, name: str, options: ReadOptions) -> Table:
    return JsonScanner(as_json_text(data.decode(), name), name).table(options.columns)


def as_json_text(text: str, name: str) -> str:
    writer = _JsonWriter(name, _MOST_GROWTH * len(text) + limits.MB)
    try:
        # The parser is a loop, while the composer recurses in C and would crash on what is nested too deeply.
        depth = 0
        for event in yaml.parse(text, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.NESTING:
                raise RecursionError
        for document in yaml.compose_all(text, yaml.CBaseLoader):
            if document.value not in _NULLS:
                writer.write(document)
    except yaml.YAMLError as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "a control character"
        raise InputError(f"this is not valid YAML: {cause}", name, mark and mark.line + 1) from None
    except RecursionError:
        raise InputError(TOO_DEEP, name) from None
    return "".join(writer.pieces)


class _JsonWriter:
    """`room` is how many characters may still be written. It stops aliases from expanding without end."""

    def __init__(self, name: str, room: int) -> None:
        self.name, self.room, self.line = name, room, 0
        self.pieces: list[str] = []

    def write(self, node: yaml.Node) -> None:
        self._go_to_line_of(node)
        if isinstance(node, yaml.ScalarNode):
            if not node.style and node.value in _NULLS:
                self._add("null")
            else:
                self._add(node.value if not node.style and _VALUE.fullmatch(node.value) else json_text(node.value))
        elif isinstance(node, yaml.SequenceNode):
            self._add("[")
            for place, item in enumerate(node.value):
                self._add("," if place else "")
                self.write(item)
            self._add("]")
        else:
            self._add("{")
            for place, (key, value) in enumerate(self._members(node)):
                self._add("," if place else "")
                self._go_to_line_of(key)
                self._add(json_text(key.value) + ":")
                self.write(value)
            self._add("}")

    def _members(self, node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
        """A mapping's own keys and values, after those that it takes from others with `<<`."""
        if not isinstance(node, yaml.MappingNode) or not all(isinstance(key.value, str) for key, _ in node.value):
            raise InputError("each key must be text, and `<<` must name a mapping", self.name, node.start_mark.line + 1)
        self._add(" " * len(node.value))  # Merging takes time even where it adds nothing, so it uses room too.
        own = [(key, value) for key, value in node.value if key.value != "<<"]
        taken = {key.value for key, _ in own}
        for merged in (value for key, value in node.value if key.value == "<<"):
            for other in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
                more = [(key, value) for key, value in self._members(other) if key.value not in taken]
                taken |= {key.value for key, _ in more}
                own = more + own
        return own

    def _go_to_line_of(self, node: yaml.Node) -> None:
        if node.start_mark.line > self.line:
            self.pieces.append("\n" * (node.start_mark.line - self.line))
            self.line = node.start_mark.line

    def _add(self, text: str) -> None:
        self.room -= len(text)
        if self.room < 0:
            raise InputError(f"its aliases make the file more than {_MOST_GROWTH} times as large", self.name)
        self.pieces.append(text)
