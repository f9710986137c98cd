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
        _check_depth(text)
        for document in yaml.compose_all(text, yaml.CBaseLoader):
            if document.value not in _NULLS:
                writer.write(document)
    except yaml.YAMLError as error:
        cause = getattr(error, "problem", None) or "a control character"
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else None
        raise InputError(f"this is not valid YAML: {cause}", name, line) from None
    except RecursionError:
        raise InputError(TOO_DEEP, name) from None
    return "".join(writer.pieces)


def _check_depth(text: str) -> None:
    """The parser is a loop, while the composer recurses in C and would crash on what is nested too deeply."""
    depth = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > limits.NESTING:
            raise RecursionError


def _scalar_as_json(node: yaml.ScalarNode) -> str:
    is_bare = not node.style
    if is_bare and node.value in _NULLS:
        return "null"
    if is_bare and _VALUE.fullmatch(node.value):
        return str(node.value)
    return json_text(node.value)


class _JsonWriter:
    """`room` is how many characters may still be written. It stops aliases from expanding without end."""

    def __init__(self, name: str, room: int) -> None:
        self.name = name
        self.room = room
        self.line = 0
        self.pieces: list[str] = []

    def write(self, node: yaml.Node) -> None:
        self._go_to_line_of(node)
        if isinstance(node, yaml.ScalarNode):
            self._add(_scalar_as_json(node))
        elif isinstance(node, yaml.SequenceNode):
            self._write_list(node)
        else:
            self._write_object(node)

    def _write_list(self, node: yaml.SequenceNode) -> None:
        self._add("[")
        for place, item in enumerate(node.value):
            if place:
                self._add(",")
            self.write(item)
        self._add("]")

    def _write_object(self, node: yaml.Node) -> None:
        self._add("{")
        for place, (key, value) in enumerate(self._members(node)):
            if place:
                self._add(",")
            self._go_to_line_of(key)
            self._add(json_text(key.value) + ":")
            self.write(value)
        self._add("}")

    def _members(self, node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
        """A mapping's own keys and values, after those that it takes from others with `<<`."""
        has_text_keys = isinstance(node, yaml.MappingNode) and all(isinstance(key.value, str) for key, _ in node.value)
        if not has_text_keys:
            message = "each key must be text, and `<<` must name a mapping"
            raise InputError(message, self.name, node.start_mark.line + 1)
        self._add(" " * len(node.value))  # Merging takes time even where it adds nothing, so it uses room too.
        members = []
        merged = []
        for key, value in node.value:
            if key.value != "<<":
                members.append((key, value))
            elif isinstance(value, yaml.SequenceNode):
                merged += value.value
            else:
                merged.append(value)
        taken = {key.value for key, _ in members}
        for other in merged:
            more = [(key, value) for key, value in self._members(other) if key.value not in taken]
            taken |= {key.value for key, _ in more}
            members = more + members
        return members

    def _go_to_line_of(self, node: yaml.Node) -> None:
        if node.start_mark.line > self.line:
            self.pieces.append("\n" * (node.start_mark.line - self.line))
            self.line = node.start_mark.line

    def _add(self, text: str) -> None:
        self.room -= len(text)
        if self.room < 0:
            raise InputError(f"its aliases make the file more than {_MOST_GROWTH} times as large", self.name)
        self.pieces.append(text)
