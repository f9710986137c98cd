"""Reads SQL. Its dialects are many, so what the grammar cannot read is kept as plain tokens."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import ClassVar

from tree_sitter import Node as Syntax

from workbench.analysis.syntax.grammar import Grammar, extent
from workbench.analysis.syntax.nodes import Node, NodeKind, SyntaxTree
from workbench.analysis.syntax.quoting import with_doubled
from workbench.analysis.syntax.series import Series

_DIALECT = re.compile(
    r"""'(?:[^']|'')*'|--.*
    | (?P<operator>\b(?:regexp|rlike|ilike|glob|match)\b(?!\s*\())
    | (?P<parameter>(?<![:\w])[:@$][a-z_]\w*|%s\b|%\(\w+\)s|\{\{.*?\}\}|\{\w+\})""",
    re.IGNORECASE | re.VERBOSE,
)


def _in_common_sql(found: re.Match[str]) -> str:
    """Text of the same length that the grammar knows. Values are still read from the file's own text."""
    if found["operator"]:
        return "like".rjust(len(found[0]))
    if found["parameter"]:
        return "p" * len(found[0])
    return found[0]


def _token_words(node: Node) -> list[str]:
    """The text of each child that is a token, and an empty string for each other child."""
    return [child.value if child.kind == "token" else "" for child in node.children]


def _when_branch(parts: Sequence[Node], words: list[str], form: str) -> Node:
    """`parts` run from a WHEN to the end of its result, and `words` are their `_token_words`."""
    then = words.index("then") if "then" in words else len(parts)
    tested = parts[1:then]
    condition = tested[0] if len(tested) == 1 else Node("code", extent(tested or parts), tested, "unread")
    return Node("branch", extent(parts), [condition, *parts[then + 1 :]], form)


def _statements(nodes: Sequence[Node]) -> list[Node]:
    """Each statement includes its semicolon."""
    groups: list[list[Node]] = [[]]
    for node in nodes:
        groups[-1].append(node)
        if node.kind == "token" and node.value == ";":
            groups.append([])
    return [Node("code", extent(group), group, "statement") for group in groups if group]


class Sql(Grammar):
    package = "tree_sitter_sql"
    false = "1 = 0"
    layout = frozenset({"comment", "marginalia"})
    kinds: ClassVar[dict[str, NodeKind]] = {"identifier": "name"}

    def tree(self) -> SyntaxTree:
        root = self.parsed(_DIALECT.sub(_in_common_sql, self.text))
        statements = _statements(self.plain(root).children)
        unread = self.error_line(root) if root.has_error else None
        series = Series([statement.span for statement in statements], "\n", own_lines=True)
        return SyntaxTree(self.text, Node("block", (0, len(self.text)), statements, series=series), self.false, unread)

    def plain(self, syntax: Syntax) -> Node:
        if syntax.type.startswith("keyword_"):
            start, end = syntax.byte_range
            while self.text[start - 1 : start].isalpha():
                start -= 1  # The keyword stands in for a longer one of a dialect.
            return Node("token", (start, end), value=self.text[start:end].lower())
        if syntax.is_error:
            words = re.compile(r"--.*|(\S+)").finditer(self.text, *syntax.byte_range)
            if not any(child.type == "case" or child.child_count for child in syntax.children):
                tokens = [Node("token", word.span(), value=word[0]) for word in words if word[1]]
                return Node("code", syntax.byte_range, tokens, "unread")
        node = super().plain(syntax)
        return node.children[0] if len(node.children) == 1 and syntax.parent else node

    def read_literal(self, syntax: Syntax) -> Node:
        written = self.source(syntax)
        if len(written) < 2 or not written.startswith("'"):
            return self.leaf("constant", syntax)
        return self.string(syntax.byte_range, written[1:-1].replace("''", "'"), (1, 1), with_doubled("'"))

    def read_list(self, syntax: Syntax) -> Node:
        node = self.bracketed("list", syntax, "(NULL)")
        assert node.series
        node.series.final_comma = "refused"
        return node

    def read_invocation(self, syntax: Syntax) -> Node:
        name, *arguments = self.plain(syntax).children
        values = [node for node in arguments if node.kind != "token" or node.value not in ("(", ",", ")")]
        return Node("call", syntax.byte_range, [name, Node("code", extent(arguments), values, "parameters")])

    def read_binary_expression(self, syntax: Syntax) -> Node:
        operator = syntax.child_by_field_name("operator")
        if operator is None or syntax.has_error:
            return self.plain(syntax)
        if operator.type == "keyword_or":
            return self.logical("either", syntax)
        if operator.type == "keyword_and":
            return self.logical("both", syntax)
        return self.plain(syntax)

    def read_values(self, syntax: Syntax) -> Node:
        """The rows after VALUES become one list."""
        node = self.plain(syntax)
        words = _token_words(node)
        if "values" not in words:
            return node
        first = words.index("values") + 1
        end = first
        while end < len(words) and (node.children[end].kind == "list" or words[end] == ","):
            end += 1
        rows = [child for child in node.children[first:end] if child.kind == "list"]
        if not rows:
            return node
        nulls = "(" + ", ".join("NULL" for _ in rows[0].children) + ")"
        series = Series([row.span for row in rows], ", ", (extent(rows), nulls), own_lines=True, final_comma="refused")
        table = Node("list", extent(rows), rows, series=series)
        return Node("code", node.span, [*node.children[:first], table, *node.children[end:]], node.value)

    read_insert = read_values

    def read_case(self, syntax: Syntax) -> Node:
        node = self.plain(syntax)
        words = _token_words(node)
        edges = [at for at, word in enumerate(words) if word in ("when", "else", "end")]
        starts = [at for at in edges if words[at] == "when"]
        if not starts or len(edges) == len(starts):
            return node
        if starts[0] == 1:
            form = "if"
            never = f"WHEN {self.false} THEN NULL"
        else:
            # After `CASE value`, each WHEN holds a value to compare it with, and no condition.
            form = "case"
            never = "WHEN NULL THEN NULL"
        branch_edges = edges[: len(starts) + 1]
        branches = []
        for start, end in pairwise(branch_edges):
            branches.append(_when_branch(node.children[start:end], words[start:end], form))
        series = Series([branch.span for branch in branches], " ", (extent(branches), never), own_lines=True)
        chain = Node("branches", extent(branches), branches, series=series)
        before = node.children[: starts[0]]
        after = node.children[branch_edges[-1] :]
        return Node("code", node.span, [*before, chain, *after], "case")
