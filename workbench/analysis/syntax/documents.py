"""Reads JSON, YAML and TOML. Tree-sitter finds each value, and the format's own library decodes what has escapes."""

import json
import re
import tomllib
from typing import ClassVar

import msgspec
from tree_sitter import Node as Syntax

from workbench.analysis.syntax.grammar import Grammar, extent
from workbench.analysis.syntax.nodes import Node, NodeKind
from workbench.analysis.syntax.quoting import BARE_KEY, Style, verbatim, with_backslashes, with_doubled
from workbench.analysis.syntax.series import Series, TextSpan

_JSON_ESCAPE = r"u[dD][89abAB]\w\w\\u\w{4}|u\w{4}|."
_ESCAPE = r"u\w{4}|U\w{8}|x\w\w|[^\r\n]"


def _without_final_comma(node: Node) -> Node:
    assert node.series
    node.series.final_comma = "refused"
    return node


class Json(Grammar):
    package = "tree_sitter_json"
    kinds: ClassVar[dict[str, NodeKind]] = dict.fromkeys(("number", "true", "false", "null"), "constant")

    def read_document(self, syntax: Syntax) -> Node:
        values = self.nodes(syntax)
        return values[0] if len(values) == 1 else self._by_line(values)

    def _by_line(self, values: list[Node]) -> Node:
        series = Series([value.span for value in values], "\n", own_lines=True)
        return Node("list", (0, len(self.text)), values, series=series)

    def read_array(self, syntax: Syntax) -> Node:
        return _without_final_comma(self.bracketed("list", syntax, "[]"))

    def read_object(self, syntax: Syntax) -> Node:
        return _without_final_comma(self.bracketed("map", syntax, "{}"))

    def read_string(self, syntax: Syntax) -> Node:
        written = self.source(syntax)
        try:
            value = json.loads(written) if "\\" in written else written[1:-1]
        except ValueError:
            return self.leaf("constant", syntax)
        return self.string(syntax.byte_range, value, (1, 1), with_backslashes('"', _JSON_ESCAPE))


class JsonLines(Json):
    def read_document(self, syntax: Syntax) -> Node:
        return self._by_line(self.nodes(syntax))


def _as_plain_scalar(value: str) -> str | None:
    """YAML reads some texts without quotes as numbers or booleans, and some as the start of something else."""
    if re.search(r"[,:#\[\]{}\r\n]", value):
        return None
    try:
        return value if msgspec.yaml.decode(value) == value else None
    except msgspec.DecodeError:
        return None


_PLAIN_SCALAR = Style(_as_plain_scalar)


class Yaml(Grammar):
    package = "tree_sitter_yaml"

    def read_stream(self, syntax: Syntax) -> Node:
        documents = self.nodes(syntax)
        if len(documents) == 1:
            return documents[0]
        return Node("code", (0, len(self.text)), documents, "documents")

    def read_flow_node(self, syntax: Syntax) -> Node:
        """A value, with any anchor or tag before it."""
        parts = self.nodes(syntax)
        if len(parts) == 1:
            return parts[0]
        if not parts:
            return self.leaf("constant", syntax)
        return Node("code", extent(parts), parts, "tagged")

    read_block_node = read_document = read_flow_node

    def read_flow_pair(self, syntax: Syntax) -> Node:
        children = self.nodes(syntax)
        if len(children) != 2:
            return self.plain(syntax)
        return Node("pair", (syntax.start_byte, children[1].span[1]), children)

    read_block_mapping_pair = read_flow_pair

    def read_flow_sequence(self, syntax: Syntax) -> Node:
        return self.bracketed("list", syntax, "[]")

    def read_flow_mapping(self, syntax: Syntax) -> Node:
        return self.bracketed("map", syntax, "{}")

    def read_block_mapping(self, syntax: Syntax) -> Node:
        children = self.nodes(syntax)
        return self._by_line("map", children, [child.span for child in children], "{}", "{}")

    def read_block_sequence(self, syntax: Syntax) -> Node:
        children = []
        spans = []
        for item in self.parts(syntax):
            dash = item.start_byte
            values = self.nodes(item) or [Node("constant", (dash + 1, dash + 1))]
            children.append(values[0])
            spans.append((dash, values[0].span[1]))
        # A list may stand in the column of its own key, where `[]` may not.
        owner = syntax.parent.parent if syntax.parent else None
        is_flush = owner is not None and owner.start_point.column == syntax.start_point.column
        empty = "  []" if is_flush else "[]"
        return self._by_line("list", children, spans, "[]", empty)

    def _by_line(self, kind: NodeKind, children: list[Node], spans: list[TextSpan], name: str, empty: str) -> Node:
        span = spans[0][0], spans[-1][1]
        series = Series(spans, "\n" + self.indentation(span[0]), (span, empty), own_lines=True)
        return Node(kind, span, children, name, series, hangs=True)

    def read_plain_scalar(self, syntax: Syntax) -> Node:
        if syntax.children[0].type != "string_scalar":
            return self.leaf("constant", syntax)
        return self._string(syntax, 0, _PLAIN_SCALAR, "\n")

    def read_single_quote_scalar(self, syntax: Syntax) -> Node:
        return self._string(syntax, 1, with_doubled("'"), "\n'")

    def read_double_quote_scalar(self, syntax: Syntax) -> Node:
        return self._string(syntax, 1, with_backslashes('"', _ESCAPE), "\n\\")

    def _string(self, syntax: Syntax, quote: int, style: Style, special: str) -> Node:
        """A string that has none of the `special` characters is its own value, which saves most of the time."""
        written = self.source(syntax)
        value = written[quote : len(written) - quote]
        if any(character in value for character in special):
            return self._decoded(syntax.byte_range, written, (quote, quote), style)
        return self.string(syntax.byte_range, value, (quote, quote), style)

    def read_block_scalar(self, syntax: Syntax) -> Node:
        written = self.source(syntax).rstrip()
        span = syntax.start_byte, syntax.start_byte + len(written)
        header = written.partition("\n")[0]
        # The line break that ends the text is outside the node, so `|` and `|-` are read alike.
        opening = min(len(header) + 1, len(written))
        return self._decoded(span, written, (opening, 0), verbatim(r"[\r\n]"))

    def _decoded(self, span: TextSpan, written: str, quotes: tuple[int, int], style: Style) -> Node:
        try:
            value = msgspec.yaml.decode(written)
        except (msgspec.DecodeError, UnicodeError):
            value = None
        if not isinstance(value, str):
            return Node("constant", span, value=written)
        return self.string(span, value, quotes, style)


class Toml(Grammar):
    package = "tree_sitter_toml"
    kinds: ClassVar[dict[str, NodeKind]] = dict.fromkeys(("integer", "float", "boolean"), "constant")

    def read_document(self, syntax: Syntax) -> Node:
        parts = self.parts(syntax)
        pairs = [self.node(part) for part in parts if part.type == "pair"]
        tables = self._tables([part for part in parts if part.type != "pair"], "")
        return self._map((0, len(self.text)), pairs + tables)

    def _tables(self, tables: list[Syntax], inside: str) -> list[Node]:
        """The grammar lists tables one after another. This nests them, and gathers each `[[name]]` into a list."""
        names = [self.source(self.parts(table)[0]) for table in tables]
        pairs = []
        at = 0
        while at < len(tables):
            name = names[at]
            first = tables[at]
            elements = []
            while at < len(tables) and names[at] == name:
                end = at + 1
                while end < len(tables) and names[end].startswith(f"{name}."):
                    end += 1
                members = self.nodes(tables[at])[1:] + self._tables(tables[at + 1 : end], f"{name}.")
                closing = next(child for child in tables[at].children if child.type in ("]", "]]"))
                last = members[-1].span[1] if members else closing.end_byte
                elements.append(self._map((tables[at].start_byte, last), members))
                at = end
            value = elements[0]
            if first.type == "table_array_element":
                series = Series([element.span for element in elements], "\n\n", own_lines=True)
                value = Node("list", extent(elements), elements, "[]", series)
            value.hangs = True
            # The name is in each element's header, so it cannot be changed apart from them.
            key = Node("token", value.span, value=name.removeprefix(inside).replace('"', ""))
            pairs.append(Node("pair", value.span, [key, value], "table"))
        return pairs

    def _map(self, span: TextSpan, pairs: list[Node]) -> Node:
        return Node("map", span, pairs, "{}", Series([pair.span for pair in pairs], "\n", own_lines=True))

    def read_array(self, syntax: Syntax) -> Node:
        return self.bracketed("list", syntax, "[]")

    def read_inline_table(self, syntax: Syntax) -> Node:
        return _without_final_comma(self.bracketed("map", syntax, "{}"))

    def read_bare_key(self, syntax: Syntax) -> Node:
        return self.string(syntax.byte_range, self.source(syntax), (0, 0), BARE_KEY)

    def read_dotted_key(self, syntax: Syntax) -> Node:
        return self.leaf("token", syntax)

    def read_string(self, syntax: Syntax) -> Node:
        written = self.source(syntax)
        quote = written[:3] if written[:3] in ('"""', "'''") else written[0]
        value = written[len(quote) : -len(quote)]
        if "\\" in value or "\n" in value:
            try:
                value = tomllib.loads(f"it = {written}")["it"]
            except tomllib.TOMLDecodeError:
                return self.leaf("constant", syntax)
        style = with_backslashes(quote, _ESCAPE) if '"' in quote else verbatim(r"['\r\n]")
        return self.string(syntax.byte_range, value, (len(quote), len(quote)), style)

    read_quoted_key = read_string
