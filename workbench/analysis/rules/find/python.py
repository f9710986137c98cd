"""Reads rules from Python: its lists, sets, dicts and strings, and the branches that test for something."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from workbench.analysis.rules.find.collect import Collector
from workbench.analysis.rules.find.nodes import Node, character_offsets
from workbench.analysis.rules.model import Rule, Series, TextSpan

_STRING = re.compile(
    r"""#[^\n]*|(?P<prefix>[rRuU]?)(?P<quote>'''|\"\"\"|'|")(?P<body>(?:\\.|[^\\])*?)(?P=quote)""", re.S
)
# The arguments of these are messages, paths or settings.
_NO_RULES = {"print", "open", "Path", "debug", "info", "warning", "error", "warn", "format", "strip", "split", "getenv"}
_SKIPPED = (ast.Raise, ast.Assert, ast.JoinedStr, ast.Import, ast.ImportFrom, ast.arguments)


def read_python(collector: Collector) -> Iterator[Rule]:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(collector.text.removeprefix("\ufeff"))
    return _PythonReader(collector, tree).rules(tree, None)


def _name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _is_string(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


class _PythonReader:
    def __init__(self, collector: Collector, tree: ast.Module) -> None:
        self.collector, self.text = collector, collector.text
        self.offsets = character_offsets(self.text)
        self.line_starts = list(accumulate(map(len, self.text.encode().splitlines(keepends=True)), initial=0))
        self.line_starts[0] = 3 if self.text.startswith("\ufeff") else 0
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and not node.args]
        self.split_at_spaces = {
            _name(call.func.value)
            for call in calls
            if isinstance(call.func, ast.Attribute) and call.func.attr == "split"
        }
        blocks = [getattr(node, part, None) for node in ast.walk(tree) for part in ("body", "orelse", "finalbody")]
        self.ends_block = {block[-1] for block in blocks if isinstance(block, list) and block}

    def span(self, node: ast.expr | ast.stmt | ast.keyword) -> TextSpan:
        assert node.end_lineno and node.end_col_offset is not None
        start = self.line_starts[node.lineno - 1] + node.col_offset
        return self.offsets[start], self.offsets[self.line_starts[node.end_lineno - 1] + node.end_col_offset]

    def with_brackets(self, node: ast.expr, within: TextSpan) -> TextSpan:
        """An expression's span with the brackets around it, which `ast` leaves out."""
        start, end = self.span(node)
        while (closes := re.compile(r"\s*\)").match(self.text, end, within[1])) and (
            opens := re.search(r"\(\s*\Z", self.text[max(within[0], start - 200) : start])
        ):
            start, end = start - len(opens[0]), closes.end()
        return start, end

    def rules(self, node: ast.AST, label: str | None) -> Iterator[Rule]:
        """The rules in and under a node, given the label that the code around it names."""
        collector = self.collector
        if isinstance(node, _SKIPPED) or (isinstance(node, ast.Expr) and _is_string(node.value)):
            return
        if isinstance(node, ast.If):
            yield from self.branches(node, label)
        elif isinstance(node, ast.IfExp):
            gives = self.label_in(node.body) or label
            series = Series([self.span(node.test)], " or ", (self.span(node.test), "False"))
            yield from self.condition(node.test, gives, series, 0)
            yield from self.rules(node.orelse, label)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            key = self.label_in(target.slice) if isinstance(target, ast.Subscript) else None
            if not _name(target).startswith("__"):
                named = key or collector.label_in_name(_name(target))
                yield from self.assigned(_name(target), node.value, named or label)
        elif isinstance(node, ast.Return) and isinstance(node.value, ast.Constant | ast.Dict | ast.Tuple):
            for value in ast.iter_child_nodes(node.value):
                yield from () if isinstance(value, ast.Constant) else self.rules(value, label)
        elif isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict):
            yield from collector.rules(self.node(node), label)
        elif isinstance(node, ast.Constant | ast.Call) and (string := self.node(node)).kind == "string":
            yield from collector.rules(string, label)
        elif isinstance(node, ast.Subscript) or (isinstance(node, ast.Call) and _name(node.func) in _NO_RULES):
            yield from self.rules(node.value if isinstance(node, ast.Subscript) else node.func, label)
        else:
            if isinstance(node, ast.Call):
                label = next(filter(None, (self.label_in(it) for it in node.args if _is_string(it))), label)
            elif isinstance(node, ast.FunctionDef):
                label = collector.label_in_name(node.name) or label
            for child in ast.iter_child_nodes(node):
                yield from self.rules(child, label)

    def assigned(self, name: str, value: ast.expr, label: str | None) -> list[Rule]:
        if _is_string(value) and name and name in self.split_at_spaces:
            return self.collector.phrases(replace(self.node(value), split_at_spaces=True), label)
        if isinstance(value, ast.Call) and _name(value.func) == "compile" and value.args and _is_string(value.args[0]):
            return self.collector.alternatives(self.node(value.args[0]), label, alone=label is not None)
        return list(self.rules(value, label))

    def label_in(self, *code: ast.AST) -> str | None:
        strings = (it.value for part in code for it in ast.walk(part) if isinstance(it, ast.Constant))
        return next(filter(None, (self.collector.label_named(it) for it in strings if isinstance(it, str))), None)

    def branches(self, first: ast.If, label: str | None) -> Iterator[Rule]:
        """An `if` and its `elif`s. Each spans from its test to the end of its body."""
        if any(_name(it) in ("__name__", "TYPE_CHECKING") for it in ast.walk(first.test)):
            return
        chain = [first]
        while len(rest := chain[-1].orelse) == 1 and isinstance(rest[0], ast.If):
            if not self.text.startswith("elif", self.span(rest[0])[0]):
                break
            chain.append(rest[0])
        starts = [re.compile(r"(?:el)?if\s*").match(self.text, self.span(it)[0]) for it in chain]
        spans = [(start.end(), self.span(it.body[-1])[1]) for start, it in zip(starts, chain, strict=True) if start]
        start, end = self.span(first)
        indent = self.text[self.text.rfind("\n", 0, start) + 1 : start]
        if rest:
            emptied = (spans[0][0], spans[-1][1]), f"False:\n{indent}    pass"
        elif first in self.ends_block:
            emptied = (start, end), "pass"
        else:
            emptied = (start - len(indent), self.text.index("\n", end) + 1), ""
        series = Series(spans, f"\n{indent}{'elif' if first.orelse else 'if'} ", emptied)
        for index, branch in enumerate(chain):
            gives = self.label_in(*(it for it in branch.body if not isinstance(it, ast.If | ast.For))) or label
            yield from self.condition(branch.test, gives, series, index)
            for statement in branch.body:
                yield from self.rules(statement, gives)
        for statement in rest:
            yield from self.rules(statement, label)

    def condition(self, test: ast.expr, label: str | None, series: Series, index: int) -> Iterator[Rule]:
        """The rules inside a test, or else the test as one rule if it looks for some value."""
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or):
            whole = self.span(test)
            either = Series([self.with_brackets(value, whole) for value in test.values], " or ", (whole, "False"))
            for number, value in enumerate(test.values):
                yield from self.condition(value, label, either, number)
            return
        inner = list(self.rules(test, label))
        keys = {node.slice for node in ast.walk(test) if isinstance(node, ast.Subscript)}
        constants = [node for node in ast.walk(test) if isinstance(node, ast.Constant) and node not in keys]
        strings = [self.node(it) for it in constants if _is_string(it) and re.search(r"\w", str(it.value))]
        negated = any(isinstance(node, ast.Not | ast.NotIn | ast.NotEq) for node in ast.walk(test))
        if inner:
            yield from inner
        elif len(strings) == 1 and not negated and not isinstance(test, ast.BoolOp):
            yield self.collector.rule(strings[0].value, "branch", label, series, index, self.collector.slot(strings[0]))
        elif label and (strings or any(type(it.value) in (int, float) and it.value for it in constants)):
            yield self.collector.rule(ast.unparse(test), "branch", label, series, index, None)

    def node(self, code: ast.expr) -> Node:
        span = self.span(code)
        if isinstance(code, ast.Constant) and isinstance(code.value, str):
            return self.string(code.value, span)
        if isinstance(code, ast.Constant):
            return Node("constant", span, value=str(code.value))
        if isinstance(code, ast.UnaryOp) and isinstance(code.operand, ast.Constant):
            return Node("constant", span)
        inside = (span[0] + 1, span[1] - 1)
        if isinstance(code, ast.List | ast.Tuple | ast.Set):
            series = Series([self.with_brackets(item, inside) for item in code.elts], ", ", own_lines=True)
            if isinstance(code, ast.Tuple):
                series.final_comma = "needed by one"
            series.emptied = span, {ast.List: "[]", ast.Tuple: "()", ast.Set: "set()"}[type(code)]
            return Node("list", span, [self.node(item) for item in code.elts], series)
        if isinstance(code, ast.Dict) and all(code.keys):
            pairs = []
            for key, value in zip(filter(None, code.keys), code.values, strict=True):
                whole = self.span(key)[0], self.with_brackets(value, inside)[1]
                pairs.append(Node("pair", whole, [self.node(key), self.node(value)]))
            return Node("map", span, pairs, Series([pair.span for pair in pairs], ", ", (span, "{}"), own_lines=True))
        if isinstance(code, ast.Call):
            if isinstance(code.func, ast.Attribute) and code.func.attr == "split" and _is_string(code.func.value):
                return replace(self.node(code.func.value), span=span, split_at_spaces=not code.args)
            named = [
                Node("pair", self.span(it), [Node("string", span, value=it.arg or ""), self.node(it.value)])
                for it in code.keywords
            ]
            return Node("record", span, [*map(self.node, code.args), *named])
        return Node("other", span)

    def string(self, value: str, span: TextSpan) -> Node:
        parts = [part for part in _STRING.finditer(self.text, *span) if part["quote"]]
        raw = {part["prefix"].lower() == "r" for part in parts}
        if len(raw) != 1:
            return Node("other", span)
        escapes = tuple({(part["quote"], "\\" + part["quote"]) for part in parts})
        bodies = [part.span("body") for part in parts]
        return Node("string", span, value=value, parts=bodies, backslashes=raw == {False}, escapes=escapes)
