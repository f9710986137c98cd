"""Reads rules from JSON, TOML and YAML. Tree-sitter locates each value, and the format's own reader decodes it."""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import PurePath
from typing import TYPE_CHECKING, Literal

import msgspec

from workbench.analysis.rules.find.collect import Collector
from workbench.analysis.rules.find.nodes import Node, character_offsets
from workbench.analysis.rules.model import Rule, Series, TextSpan

if TYPE_CHECKING:
    from tree_sitter import Node as Syntax

_BRACKETED: dict[str, Literal["list", "map"]] = {
    "array": "list",
    "flow_sequence": "list",
    "object": "map",
    "inline_table": "map",
    "flow_mapping": "map",
}
_BY_LINE: dict[str, Literal["list", "map"]] = {"block_sequence": "list", "block_mapping": "map"}
_PAIRS = {"pair", "flow_pair", "block_mapping_pair"}
_WRAPPERS = {"stream", "document", "block_node", "flow_node", "block_sequence_item"}
_KEYS = {"bare_key", "dotted_key"}
_STRINGS = {"string", "quoted_key", "plain_scalar", "double_quote_scalar", "single_quote_scalar", "block_scalar"}
_IGNORED = {"comment", "anchor", "tag"}


@dataclass(frozen=True)
class _Format:
    grammar: str
    decode: Callable[[str], object]
    """Gives the value of one scalar, as written."""
    final_comma: Literal["allowed", "refused"] = "allowed"


_YAML = _Format("tree_sitter_yaml", msgspec.yaml.decode)
_TOML = _Format("tree_sitter_toml", lambda value: tomllib.loads(f"it = {value}")["it"])
DOCUMENT_FORMATS = {
    ".json": _Format("tree_sitter_json", json.loads, "refused"),
    ".yaml": _YAML,
    ".yml": _YAML,
    ".toml": _TOML,
}


def read_document(collector: Collector) -> list[Rule]:
    from tree_sitter import Language, Parser

    path = PurePath(collector.file)
    form = DOCUMENT_FORMATS[path.suffix.lower()]
    root = Parser(Language(import_module(form.grammar).language())).parse(collector.text.encode()).root_node
    if root.has_error:
        raise SyntaxError(collector.file)
    document = _Document(collector.text, form)
    tree = document.toml_root(root) if form is _TOML else document.node(root)
    return collector.rules(tree, collector.label_in_name(path.stem))


class _Document:
    """Turns tree-sitter's syntax tree into `Node`s."""

    def __init__(self, text: str, form: _Format) -> None:
        self.text, self.form, self.offsets = text, form, character_offsets(text)

    def children(self, syntax: "Syntax") -> list["Syntax"]:
        return [child for child in syntax.named_children if child.type not in _IGNORED]

    def span(self, syntax: "Syntax") -> TextSpan:
        """A node's span, without the trailing comments and blank lines that the grammar includes."""
        last = syntax
        while last.type not in _STRINGS and (parts := [it for it in last.children if it.type != "comment"]):
            last = parts[-1]
        start, end = self.offsets[syntax.start_byte], self.offsets[last.end_byte]
        return start, start + len(self.text[start:end].rstrip())

    def node(self, syntax: "Syntax") -> Node:
        kind, span, children = syntax.type, self.span(syntax), self.children(syntax)
        if kind in _WRAPPERS and children:
            return self.node(children[-1])
        if kind in _PAIRS and len(children) == 2:
            return Node("pair", span, [self.node(child) for child in children])
        if shape := _BRACKETED.get(kind) or _BY_LINE.get(kind):
            joiner, empty = ", " if kind in _BRACKETED else "\n", "[]" if shape == "list" else "{}"
            series = Series([self.span(child) for child in children], joiner, (span, empty), own_lines=True)
            if kind in _BRACKETED:
                series.final_comma = "refused" if kind == "inline_table" else self.form.final_comma
            elif not syntax.start_point.column or self.text[: span[0]].rstrip().endswith(":"):
                # A list may stand at its key's own indentation, where `[]` may not.
                series.emptied = span, f"  {empty}"
            return Node(shape, span, [self.node(child) for child in children], series)
        if kind in _KEYS:
            name = self.text[slice(*span)]
            return Node("string", span, value=name.rpartition(".")[2].strip("\"' "), parts=[span])
        return self.string(kind, span) if kind in _STRINGS else Node("constant", span, value=self.text[slice(*span)])

    def string(self, kind: str, span: TextSpan) -> Node:
        written = self.text[slice(*span)]
        # Most strings are their own value, and decoding each would be most of the time taken.
        plain = re.fullmatch(r"""(["']?)([^\W\d][\w ]*)\1""", written)
        try:
            value = plain[2] if plain else self.form.decode(written)
        except (ValueError, msgspec.DecodeError):
            return Node("other", span)
        if not isinstance(value, str):
            return Node("constant", span, value=written)
        opening = re.match(r"[^\n]*\n" if kind == "block_scalar" else "\"\"\"|'''|\"|'|", written)
        assert opening
        quote = "" if kind == "block_scalar" else opening[0]
        escapes = {'"': (('"', '\\"'),), "'": (("'", "''"),)}.get(quote, ())
        body = (span[0] + opening.end(), span[1] - len(quote))
        return Node("string", span, value=value, parts=[body], backslashes='"' in quote, escapes=escapes)

    def toml_root(self, syntax: "Syntax") -> Node:
        """TOML's grammar lists tables one after another, so this nests them as the other formats do."""
        parts = self.children(syntax)
        root = self.table(syntax, [part for part in parts if part.type == "pair"])
        arrays: dict[str, Node] = {}
        for part in (part for part in parts if part.type != "pair"):
            name, *pairs = self.children(part)
            key, table = self.node(name), self.table(part, pairs)
            if part.type == "table":
                root.children.append(Node("pair", table.span, [key, table]))
                continue
            written = self.text[slice(*key.span)]
            if written not in arrays:
                arrays[written] = Node("list", table.span, [], Series([], "\n\n", own_lines=True))
                root.children.append(Node("pair", table.span, [key, arrays[written]]))
            array = arrays[written]
            assert array.series
            array.children.append(table)
            array.series.spans.append(table.span)
        assert root.series
        root.series.spans = [child.span for child in root.children]
        return root

    def table(self, syntax: "Syntax", pairs: list["Syntax"]) -> Node:
        children = [self.node(pair) for pair in pairs]
        return Node("map", self.span(syntax), children, Series([it.span for it in children], "\n", own_lines=True))
