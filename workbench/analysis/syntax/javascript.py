"""Reads JavaScript and TypeScript."""

import re
from typing import ClassVar

from tree_sitter import Node as Syntax

from workbench.analysis.syntax.grammar import Grammar, extent
from workbench.analysis.syntax.nodes import Node, NodeKind
from workbench.analysis.syntax.quoting import BARE_KEY, Body, Quoting, Style, with_backslashes
from workbench.analysis.syntax.series import Series, TextSpan

_ESCAPE = r"u[dD][89abAB]\w\w\\u\w{4}|u\{\w+\}|u\w{4}|x\w\w|[^\r\n]"
_ESCAPE_OR_BREAK = re.compile(rf"\\(?:{_ESCAPE}|\r?\n)|\r\n")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": "", "\r\n": ""}


def _unescaped(found: re.Match[str]) -> str:
    if found[0] == "\r\n":
        return "\n"
    code = found[0][1:]
    if code[0] in "ux" and len(code) > 1:
        units = "".join(chr(int(number, 16)) for number in re.findall(r"[\da-fA-F]+", code))
        return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _CONTROLS.get(code, code)


def _in_regex(pattern: str) -> str:
    """Escapes each slash that is neither escaped yet nor in a character class."""
    return re.sub(r"\\.|\[(?:\\.|[^]\\])*\]|/", lambda found: r"\/" if found[0] == "/" else found[0], pattern)


_REGEX = Style(_in_regex, literal=lambda pattern: f"/{_in_regex(pattern)}/")


class JavaScript(Grammar):
    package = "tree_sitter_javascript"
    false = "(false)"
    layout = frozenset({"comment", "html_comment", "empty_statement"})
    kinds: ClassVar[dict[str, NodeKind]] = {
        "variable_declarator": "assignment",
        "assignment_expression": "assignment",
        "augmented_assignment_expression": "assignment",
        "function_declaration": "function",
        "method_definition": "function",
        **dict.fromkeys(("number", "true", "false", "null", "undefined"), "constant"),
        **dict.fromkeys(("identifier", "property_identifier", "type_identifier"), "name"),
        **dict.fromkeys(("shorthand_property_identifier", "shorthand_property_identifier_pattern"), "name"),
    }

    def plain(self, syntax: Syntax) -> Node:
        node = super().plain(syntax)
        if len(node.children) > 1 and node.children[-1].kind == "token" and node.children[-1].value == ";":
            # A formatter may add or drop the semicolon that ends a statement.
            return Node(node.kind, node.span, node.children[:-1], node.value)
        return node

    def _block(self, span: TextSpan, children: list[Node]) -> Node:
        series = Series([child.span for child in children], "\n", own_lines=True)
        if children:
            series.joiner += self.indentation(children[0].span[0])
        return Node("block", span, children, series=series)

    def read_program(self, syntax: Syntax) -> Node:
        return self._block((0, len(self.text)), self.nodes(syntax))

    def read_statement_block(self, syntax: Syntax) -> Node:
        return self._block(syntax.byte_range, self.nodes(syntax))

    def read_expression_statement(self, syntax: Syntax) -> Node:
        node = self.nodes(syntax)[0]
        node.span = syntax.byte_range
        return node

    def read_array(self, syntax: Syntax) -> Node:
        return self.bracketed("list", syntax, "[]")

    def read_object(self, syntax: Syntax) -> Node:
        return self.bracketed("map", syntax, "{}")

    def read_arguments(self, syntax: Syntax) -> Node:
        return self.bracketed("arguments", syntax, "()")

    read_formal_parameters = Grammar.parameters

    def read_pair(self, syntax: Syntax) -> Node:
        key, value = self.nodes(syntax)
        if key.kind == "name":
            key = self.string(key.span, key.value, (0, 0), BARE_KEY)
        return Node("pair", syntax.byte_range, [key, value])

    def read_call_expression(self, syntax: Syntax) -> Node:
        children = self.nodes(syntax)
        form = "new" if syntax.type == "new_expression" else ""
        return self.chained(Node("call", syntax.byte_range, children, form))

    read_new_expression = read_call_expression

    def read_unary_expression(self, syntax: Syntax) -> Node:
        return self.signed(syntax)

    def read_binary_expression(self, syntax: Syntax) -> Node:
        operator = self.field(syntax, "operator").type
        if operator == "||":
            return self.logical("either", syntax)
        if operator == "&&":
            return self.logical("both", syntax)
        if operator == "+":
            return self.added(syntax)
        return self.plain(syntax)

    def read_ternary_expression(self, syntax: Syntax) -> Node:
        return Node("choice", syntax.byte_range, self.nodes(syntax))

    def read_if_statement(self, syntax: Syntax) -> Node:
        """A branch spans from its condition to the end of its body, so the keyword `if` stays when it is removed."""
        branches = []
        otherwise = []
        clause = syntax
        while True:
            parts = [self.node(self.field(clause, name)) for name in ("condition", "consequence")]
            branches.append(Node("branch", extent(parts), parts, "if"))
            alternative = clause.child_by_field_name("alternative")
            if alternative is None:
                break
            clause = self.parts(alternative)[0]
            if clause.type != "if_statement":
                otherwise = [self.node(alternative)]
                break
        joiner = f"\n{self.indentation(syntax.start_byte)}else if "
        series = Series([it.span for it in branches], joiner, (extent(branches), "(false) {}"))
        children = [Node("branches", extent(branches), branches, series=series), *otherwise]
        return Node("code", (syntax.start_byte, children[-1].span[1]), children, "if")

    def read_switch_body(self, syntax: Syntax) -> Node:
        """Cases that share a body are one branch, since the first would fall through without the last."""
        branches: list[Node] = []
        labels: list[Node] = []
        clauses = self.parts(syntax)
        for clause in clauses:
            tokens = [self.node(child) for child in clause.children if child.type not in self.layout]
            # A label is `case`, a value and a colon, or `default` and a colon.
            size = 3 if clause.type == "switch_case" else 2
            labels.append(Node("code", extent(tokens[:size]), tokens[:size], "case"))
            body = tokens[size:]
            if body or clause == clauses[-1]:
                series = Series([label.span for label in labels], " ", (extent(labels), "case NaN:"), own_lines=True)
                children = [Node("either", extent(labels), labels, series=series)]
                if body:
                    children.append(self._block(extent(body), body))
                branches.append(Node("branch", extent(children), children, "case"))
                labels = []
        series = Series([branch.span for branch in branches], " ", own_lines=True)
        return Node("branches", syntax.byte_range, branches, series=series)

    def read_string(self, syntax: Syntax) -> Node:
        written = self.source(syntax)
        value = _ESCAPE_OR_BREAK.sub(_unescaped, written[1:-1])
        return self.string(syntax.byte_range, value, (1, 1), with_backslashes(written[0], _ESCAPE))

    def read_template_string(self, syntax: Syntax) -> Node:
        holes = [child for child in syntax.children if child.type == "template_substitution"]
        is_tagged = syntax.parent is not None and syntax.parent.type == "call_expression"
        if holes or is_tagged:
            return self.interpolated(syntax, holes, (1, 1))
        return self.read_string(syntax)

    def read_regex(self, syntax: Syntax) -> Node:
        pattern = self.field(syntax, "pattern")
        flags = self.text[pattern.end_byte + 1 : syntax.end_byte]
        quoting = Quoting([Body(pattern.start_byte, pattern.end_byte, _REGEX)], flags)
        return Node("string", syntax.byte_range, value=self.source(pattern), quoting=quoting)


class TypeScript(JavaScript):
    package = "tree_sitter_typescript"
    language = "language_typescript"


class TypeScriptWithMarkup(TypeScript):
    language = "language_tsx"
