"""Turns tree-sitter's syntax trees into ours. Each format has a subclass, with a method for each type that it knows."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import ClassVar

from tree_sitter import Language, Parser
from tree_sitter import Node as Syntax

from workbench.analysis.syntax.nodes import Node, NodeKind, SyntaxTree, Unparsed
from workbench.analysis.syntax.quoting import AS_WRITTEN, Body, Quoting, Style
from workbench.analysis.syntax.series import Series, TextSpan, line_start

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


class Grammar:
    """A node of the type `x` is read by the method `read_x`, or else kept as it is, with all its tokens."""

    package: ClassVar[str]
    language: ClassVar[str] = "language"
    """The function of the package that gives the grammar."""
    false: ClassVar[str] = ""
    layout: ClassVar[frozenset[str]] = frozenset({"comment"})
    """The types that mean nothing to a program."""
    kinds: ClassVar[dict[str, NodeKind]] = {}
    """Our kind for some of the types that have no method."""

    def __init__(self, text: str) -> None:
        self.text = text

    def tree(self) -> SyntaxTree:
        root = self.parsed(self.text)
        if root.has_error:
            raise Unparsed(f"line {self.error_line(root)} does not parse")
        return SyntaxTree(self.text, self.node(root), self.false)

    def parsed(self, text: str) -> Syntax:
        # The parser counts bytes, and we count characters. With one byte for each character, the two agree.
        if text.startswith("\ufeff"):
            text = "\n" + text[1:]
        grammar = getattr(import_module(self.package), self.language)()
        parser = Parser(Language(grammar))
        return parser.parse(_NOT_ASCII.sub("x", text).encode()).root_node

    def error_line(self, syntax: Syntax) -> int:
        while not syntax.is_error:
            faulty = [child for child in syntax.children if child.has_error]
            if not faulty:
                break
            syntax = faulty[0]
        return self.text.count("\n", 0, syntax.start_byte) + 1

    def node(self, syntax: Syntax) -> Node:
        read = getattr(self, f"read_{syntax.type}", None) if syntax.is_named else None
        node: Node = read(syntax) if read else self.plain(syntax)
        return node

    def plain(self, syntax: Syntax) -> Node:
        children = [self.node(child) for child in syntax.children if child.type not in self.layout]
        if not children:
            kind = self.kinds.get(syntax.type, "token") if syntax.is_named else "token"
            return self.leaf(kind, syntax)
        return Node(self.kinds.get(syntax.type, "code"), extent(children), children, syntax.type)

    def leaf(self, kind: NodeKind, syntax: Syntax) -> Node:
        return Node(kind, syntax.byte_range, value=self.source(syntax))

    def source(self, syntax: Syntax) -> str:
        return self.text[syntax.start_byte : syntax.end_byte]

    def parts(self, syntax: Syntax) -> list[Syntax]:
        """The children, without punctuation and comments."""
        return [child for child in syntax.named_children if child.type not in self.layout]

    def nodes(self, syntax: Syntax) -> list[Node]:
        return [self.node(child) for child in self.parts(syntax)]

    def field(self, syntax: Syntax, name: str) -> Syntax:
        child = syntax.child_by_field_name(name)
        assert child is not None
        return child

    def indentation(self, at: int) -> str:
        """The blank text that would put another line's text in the column of `at`."""
        return re.sub(r"\S", " ", self.text[line_start(self.text, at) : at])

    def string(self, span: TextSpan, value: str, quotes: tuple[int, int], style: Style) -> Node:
        """`quotes` has the lengths of what opens and what closes the string."""
        body = Body(span[0] + quotes[0], span[1] - quotes[1], style)
        return Node("string", span, value=value, quoting=Quoting([body]))

    def bracketed(self, kind: NodeKind, syntax: Syntax, empty: str) -> Node:
        """Members between brackets, with commas between them. `empty` is how it is written with none."""
        children = self.nodes(syntax)
        series = Series([child.span for child in children], ", ", (syntax.byte_range, empty), own_lines=True)
        return Node(kind, syntax.byte_range, children, empty, series)

    def parameters(self, syntax: Syntax) -> Node:
        return Node("code", syntax.byte_range, self.nodes(syntax), "parameters")

    def read_pair(self, syntax: Syntax) -> Node:
        children = self.nodes(syntax)
        return Node("pair", (syntax.start_byte, children[-1].span[1]), children)

    def read_parenthesized_expression(self, syntax: Syntax) -> Node:
        inner = self.nodes(syntax)
        if len(inner) != 1:
            return self.plain(syntax)
        inner[0].span = syntax.byte_range
        return inner[0]

    def operands(self, syntax: Syntax) -> list[Node]:
        """The operands of a chain of one operator, such as `a or b or c`."""
        operator = self.field(syntax, "operator").type
        found = []
        link = syntax
        while link.type == syntax.type and self.field(link, "operator").type == operator:
            found.append(self.node(self.field(link, "right")))
            link = self.field(link, "left")
        return [self.node(link), *reversed(found)]

    def logical(self, kind: NodeKind, syntax: Syntax) -> Node:
        children = self.operands(syntax)
        joiner = f" {self.source(self.field(syntax, 'operator'))} "
        series = Series([child.span for child in children], joiner, (extent(children), self.false))
        return Node(kind, extent(children), children, series=series)

    def added(self, syntax: Syntax) -> Node:
        """A sum. A sum of strings is one string."""
        children = self.operands(syntax)
        series = Series([child.span for child in children], " + ")
        return joined_strings(children) or Node("code", extent(children), children, "+", series)

    def chained(self, call: Node) -> Node:
        """Calls such as `router.on("a", 1).on("b", 2)` become the router and a block, as if each were a statement."""
        callee = call.children[0]
        if not _is_method_with_string(call):
            return call
        before = callee.children[0]
        if before.kind == "code" and before.value == "chain":
            receiver, links = before.children[0], list(before.children[1].children)
        elif _is_method_with_string(before):
            receiver, links = before.children[0].children[0], [_link(before)]
        else:
            return call
        if links[-1].last_name != call.last_name:
            return call
        links.append(_link(call))
        joiner = self.text[links[-2].span[1] : links[-1].span[0]]
        if "\n" in joiner:
            joiner = "\n" + self.indentation(links[-1].span[0])
        series = Series([link.span for link in links], joiner, own_lines=True)
        return Node("code", call.span, [receiver, Node("block", extent(links), links, series=series)], "chain")

    def signed(self, syntax: Syntax) -> Node:
        """A sign and its number are one constant."""
        node = self.plain(syntax)
        sign = node.children[0]
        operand = node.children[-1]
        if sign.value in ("-", "+") and operand.kind == "constant":
            return Node("constant", node.span, value=sign.value + operand.value)
        return node

    def interpolated(self, syntax: Syntax, holes: Sequence[Syntax], quotes: tuple[int, int]) -> Node:
        """A string with expressions in it. Each text between them is a string whose value is as it is written."""
        start = syntax.start_byte + quotes[0]
        children = []
        for hole in holes:
            children.append(self._as_written(start, hole.start_byte))
            children.append(self.node(hole))
            start = hole.end_byte
        end = syntax.end_byte - quotes[1]
        children.append(self._as_written(start, end))
        return Node("code", syntax.byte_range, children, f"template of {len(holes)}")

    def _as_written(self, start: int, end: int) -> Node:
        return self.string((start, end), self.text[start:end], (0, 0), AS_WRITTEN)


def _is_method_with_string(node: Node) -> bool:
    if node.kind != "call" or node.value or node.children[-1].kind != "arguments":
        return False
    callee = node.children[0].children
    is_method = len(callee) == 3 and callee[1].kind == "token" and callee[1].value == "."
    return is_method and any(argument.kind == "string" for argument in node.children[-1].children)


def _link(call: Node) -> Node:
    """A call of a method, from its dot to its closing bracket."""
    _, dot, name = call.children[0].children
    arguments = call.children[-1]
    return Node("call", (dot.span[0], arguments.span[1]), [name, arguments])


def extent(nodes: Sequence[Node]) -> TextSpan:
    return nodes[0].span[0], nodes[-1].span[1]


def joined_strings(nodes: Sequence[Node]) -> Node | None:
    """The one string that several make. None if any of them is something else."""
    bodies: list[Body] = []
    for node in nodes:
        if node.quoting is None or node.quoting.regex_flags is not None:
            return None
        bodies += node.quoting.bodies
    return Node("string", extent(nodes), value="".join(node.value for node in nodes), quoting=Quoting(bodies))
