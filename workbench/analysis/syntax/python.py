"""Reads Python."""

import ast
import re
import warnings
from typing import ClassVar

from tree_sitter import Node as Syntax

from workbench.analysis.syntax.grammar import Grammar, extent, joined_strings
from workbench.analysis.syntax.nodes import Node, NodeKind
from workbench.analysis.syntax.quoting import verbatim, with_backslashes
from workbench.analysis.syntax.series import Series, line_start

_ESCAPE = r"""u\w{4}|U\w{8}|x\w\w|N\{[^}]*\}|[0-7]{1,3}|[abfnrtv\\'"]"""


class Python(Grammar):
    package = "tree_sitter_python"
    false = "False"
    layout = frozenset({"comment", "line_continuation"})
    kinds: ClassVar[dict[str, NodeKind]] = {
        "identifier": "name",
        "function_definition": "function",
        "assignment": "assignment",
        "augmented_assignment": "assignment",
        **dict.fromkeys(("integer", "float", "true", "false", "none"), "constant"),
    }

    def read_module(self, syntax: Syntax) -> Node:
        children = self.nodes(syntax)
        series = Series([child.span for child in children], "\n", own_lines=True)
        return Node("block", (0, len(self.text)), children, series=series)

    def read_block(self, syntax: Syntax) -> Node:
        children = self.nodes(syntax)
        if not children:
            return self.leaf("token", syntax)
        start = children[0].span[0]
        hangs = not self.text[line_start(self.text, start) : start].strip()
        joiner = "\n" + self.indentation(start) if hangs else "; "
        series = Series([child.span for child in children], joiner, (extent(children), "pass"), own_lines=hangs)
        is_match = children[0].kind == "branch"
        if is_match:
            series.emptied = extent(children), "case _: pass"
            return Node("branches", extent(children), children, series=series, hangs=hangs)
        return Node("block", extent(children), children, series=series, hangs=hangs)

    def read_expression_statement(self, syntax: Syntax) -> Node:
        children = self.nodes(syntax)
        return children[0] if len(children) == 1 else self.plain(syntax)

    def read_list(self, syntax: Syntax) -> Node:
        return self.bracketed("list", syntax, "[]")

    def read_set(self, syntax: Syntax) -> Node:
        return self.bracketed("list", syntax, "set()")

    def read_tuple(self, syntax: Syntax) -> Node:
        node = self.bracketed("list", syntax, "()")
        assert node.series
        node.series.final_comma = "needed by one"
        node.series.own_lines = syntax.type == "tuple"
        return node

    read_expression_list = read_tuple

    def read_dictionary(self, syntax: Syntax) -> Node:
        return self.bracketed("map", syntax, "{}")

    def read_argument_list(self, syntax: Syntax) -> Node:
        return self.bracketed("arguments", syntax, "()")

    read_parameters = Grammar.parameters

    def read_import_from_statement(self, syntax: Syntax) -> Node:
        return Node("code", self.plain(syntax).span, self.nodes(syntax), "import")

    def read_keyword_argument(self, syntax: Syntax) -> Node:
        return self.read_pair(syntax)

    def read_call(self, syntax: Syntax) -> Node:
        return self.chained(Node("call", syntax.byte_range, self.nodes(syntax)))

    def read_unary_operator(self, syntax: Syntax) -> Node:
        return self.signed(syntax)

    def read_binary_operator(self, syntax: Syntax) -> Node:
        if self.field(syntax, "operator").type == "+":
            return self.added(syntax)
        return self.plain(syntax)

    def read_boolean_operator(self, syntax: Syntax) -> Node:
        if self.field(syntax, "operator").type == "or":
            return self.logical("either", syntax)
        return self.logical("both", syntax)

    def read_conditional_expression(self, syntax: Syntax) -> Node:
        then, condition, otherwise = self.nodes(syntax)
        return Node("choice", syntax.byte_range, [condition, then, otherwise])

    def read_if_statement(self, syntax: Syntax) -> Node:
        """A branch spans from its condition to the end of its body, so the keyword `if` stays when it is removed."""
        clauses = [syntax, *syntax.children_by_field_name("alternative")]
        otherwise = []
        if clauses[-1].type == "else_clause":
            otherwise.append(self.node(clauses.pop()))
        branches = []
        for clause in clauses:
            parts = [self.node(self.field(clause, name)) for name in ("condition", "consequence")]
            branches.append(Node("branch", extent(parts), parts, "if"))
        indent = self.indentation(syntax.start_byte)
        series = Series([it.span for it in branches], f"\n{indent}elif ", (extent(branches), "False: pass"))
        children = [Node("branches", extent(branches), branches, series=series), *otherwise]
        return Node("code", (syntax.start_byte, children[-1].span[1]), children, "if")

    def read_case_clause(self, syntax: Syntax) -> Node:
        children = self.nodes(syntax)
        return Node("branch", (syntax.start_byte, children[-1].span[1]), children, "case")

    def read_case_pattern(self, syntax: Syntax) -> Node:
        node = self.plain(syntax)
        return node.children[0] if len(node.children) == 1 else node

    def read_union_pattern(self, syntax: Syntax) -> Node:
        node = self.plain(syntax)
        options = [child for child in node.children if child.value != "|" or child.kind != "token"]
        if any(option.kind == "token" for option in options):
            return node
        series = Series([option.span for option in options], " | ", (node.span, "None"))
        return Node("either", node.span, options, series=series)

    def read_concatenated_string(self, syntax: Syntax) -> Node:
        return joined_strings(self.nodes(syntax)) or self.plain(syntax)

    def read_string(self, syntax: Syntax) -> Node:
        opening = self.source(syntax.children[0])
        prefix = opening.rstrip("\"'").lower()
        quote = opening[len(prefix) :]
        quotes = len(opening), len(quote)
        if "b" in prefix:
            return self.leaf("constant", syntax)
        if "f" in prefix or "t" in prefix:
            holes = [child for child in syntax.children if child.type == "interpolation"]
            return self.interpolated(syntax, holes, quotes)
        written = self.source(syntax)
        value = written[len(opening) : -len(quote)]
        has_escapes = "\\" in value and "r" not in prefix
        if has_escapes or "\r" in value:
            try:
                with warnings.catch_warnings(action="ignore"):
                    value = ast.literal_eval(written)
            except (SyntaxError, ValueError):
                return self.leaf("constant", syntax)
        raw = verbatim(rf"{re.escape(quote[0])}|[\r\n]|\\\Z")
        style = raw if "r" in prefix else with_backslashes(quote, _ESCAPE)
        return self.string(syntax.byte_range, value, quotes, style)
