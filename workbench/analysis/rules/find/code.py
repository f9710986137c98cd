"""Finds the rules in a program: those in its data, and the branches that test an input for something."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from workbench.analysis.rules.find import matchers
from workbench.analysis.rules.find.data import DataFinder
from workbench.analysis.rules.find.finder import Scope
from workbench.analysis.rules.find.matchers import Matcher
from workbench.analysis.rules.find.records import Field, Record, fields_of, is_match_key
from workbench.analysis.rules.find.uses import NOT_RULES, Uses, arguments_of, tokens_of
from workbench.analysis.rules.model import Rule
from workbench.analysis.syntax.nodes import Node, SyntaxTree
from workbench.analysis.syntax.series import Series

_NO_RULES_IN = re.compile(r"(?:raise|throw|assert|import)\w*|template.*|decorator|type\w*|interface\w*|literal_type")
_EXPRESSIONS = ("code", "call", "either", "both", "function")
_SEVERAL_TARGETS = ("pattern_list", "tuple_pattern", "array_pattern")
_SUBSCRIPTS = ("subscript", "subscript_expression")
_EQUALITY = {"==", "!=", "===", "!==", "="}
_COMPARISONS = {"<", ">", "<=", ">=", "==", "===", "="}
_NEGATION = {"not", "not in", "!", "!=", "!==", "<>"}


class CodeFinder(DataFinder):
    def __init__(self, file: str, tree: SyntaxTree, labels: Iterable[str], named: bool) -> None:
        super().__init__(file, tree, labels, named)
        self.uses = Uses(tree.root)
        self.known_patterns = self.uses.patterns
        self.known_separators = self.uses.separators
        self.other_separators = self.uses.other_separators

    def rules(self, node: Node, scope: Scope) -> list[Rule]:
        if node.kind == "block":
            return self._of_block(node, scope)
        if node.kind == "branches":
            assert node.series
            found = []
            for index, branch in enumerate(node.children):
                found += self._of_branch(branch, node.series, index, scope)
            return found
        if node.kind == "choice":
            condition, then, otherwise = node.children
            gives = scope.under("", self._label_given(then))
            found = self._of_condition(condition, self._alone(condition), 0, gives)
            return found + self._of_value(then, gives) + self._of_value(otherwise, scope)
        if node.kind == "either" and any(map(self._is_test, node.children)):
            return self._of_operands(node, scope)
        if self._is_test(node):
            return self._of_condition(node, self._alone(node), 0, scope)
        if node.kind == "assignment":
            return self._of_assignment(node.children[0], node.children[-1], scope)
        if node.kind == "function":
            name = node.first_name
            return self.rules(node.children[-1], scope.under(name, self.label_in_name(name)))
        if node.kind == "call":
            return self._of_call(node, scope)
        if node.kind == "code" and node.value in _SUBSCRIPTS:
            return self.rules(node.children[0], scope)
        if node.kind == "code" and node.value == "return_statement":
            return self._of_value(node.children[-1], scope)
        if node.kind == "code" and _NO_RULES_IN.fullmatch(node.value):
            return []
        return super().rules(node, scope)

    def _of_value(self, value: Node, scope: Scope) -> list[Rule]:
        """The rules in what a function gives back. The strings that it gives back are answers."""
        if value.kind == "string":
            return []
        if value.kind == "map" or (value.kind == "list" and value.value == "()"):
            return [rule for field in fields_of(value) for rule in self._of_value(field.value, scope)]
        return self.rules(value, scope)

    def _of_assignment(self, target: Node, value: Node, scope: Scope) -> list[Rule]:
        if target.value in _SEVERAL_TARGETS and target.children and value.kind == "list":
            targets = [child for child in target.children if child.kind != "token"]
            pairs = zip(targets, value.children, strict=False)
            return [rule for pair in pairs for rule in self._of_assignment(*pair, scope)]
        name = target.last_name or target.first_name
        if name.startswith("__"):
            return []
        if name == "exports":
            return self.rules(value, scope)
        label = self._label_given(target) or self.label_in_name(name)
        return self.rules(value, scope.under(name, label))

    def _of_call(self, node: Node, scope: Scope) -> list[Rule]:
        found = self.rules(node.children[0], scope)
        if node.last_name in NOT_RULES:
            arguments = [it for it in arguments_of(node) if it.kind in ("call", "choice")]
        else:
            arguments = list(node.children[1:])
        label = next(filter(None, map(self.label, arguments_of(node))), None)
        inner = scope.under("", label)
        for argument in arguments:
            found += self.rules(argument, inner)
        return found

    def _of_block(self, block: Node, scope: Scope) -> list[Rule]:
        assert block.series
        calls: dict[int, list[Record]] = defaultdict(list)
        for index, statement in enumerate(block.children):
            if statement.kind == "call" and statement.last_name not in NOT_RULES:
                record = Record.of(self, index, list(fields_of(statement)))
                if statement.last_name in ("append", "push", "add") and len(record.fields) == 1 and not record.label:
                    # The list that it adds to has the label, as in `WORDS["billing"].append("refund")`.
                    callee = statement.children[0]
                    record.label = self._label_given(callee) or self.label_in_name(callee.first_name)
                if record.label and record.strings:
                    calls[statement.children[0].fingerprint].append(record)
        # Calls such as `add("refund", "billing")` are the rows of a table.
        found = []
        done: set[int] = set()
        for records in calls.values():
            if self._list_phrases(records, block):
                found += [rule for record in records for rule in self._of_arguments(record, block, scope)]
            else:
                found += self.of_records(records, block.series, scope)
            done.update(record.index for record in records)

        for index, statement in enumerate(block.children):
            if index in done or statement.kind == "string":
                continue
            is_if = statement.kind == "code" and statement.value == "if"
            if is_if and statement.first_name in ("__name__", "TYPE_CHECKING"):
                continue
            branch = _only_branch(statement) if is_if else None
            if branch:
                # An `if` with no `elif` and no `else` is removed, copied and moved as a statement.
                found += self._of_branch(branch, block.series, index, scope)
            else:
                found += self.rules(statement, scope)
        return found

    def _list_phrases(self, calls: list[Record], block: Node) -> bool:
        """Whether calls such as `add("billing", "refund", "card")` give a label and then any number of phrases."""
        if not all(call.label_field and call.label_field.key == "0" for call in calls):
            return False
        name = block.children[calls[0].index].last_name
        numbers = {sum(field.key.isdigit() for field in call.strings) for call in calls}
        return name in self.uses.take_any_number or len(numbers) > 1

    def _of_arguments(self, call: Record, block: Node, scope: Scope) -> list[Rule]:
        series = block.children[call.index].children[-1].series
        assert series
        phrases = [field for field in call.strings if field.key.isdigit()]
        are_patterns = matchers.are_patterns([field.value.value for field in phrases])
        inner = scope.under("", call.label)
        return [self.rule(matchers.of_string(it.value, are_patterns), inner, series, int(it.key)) for it in phrases]

    def _of_branch(self, branch: Node, series: Series, index: int, scope: Scope) -> list[Rule]:
        condition, *body = branch.children
        label = next(filter(None, map(self._label_given, body)), None)
        scope = scope.under("", label)
        below = [rule for part in body for rule in self._of_value(part, scope)]
        can_be_false = branch.value == "if"
        if not below:
            return self._of_condition(condition, series, index, scope, can_be_false)
        # The rules below stay, so this one is removed by making its condition false.
        if not can_be_false:
            return below
        return self._of_condition(condition, self._alone(condition), 0, scope) + below

    def _alone(self, condition: Node) -> Series:
        """A series with one member, for a condition that has no branch of its own to remove or to copy."""
        joiner = " || " if self.tree.false == "(false)" else " or "
        return Series([condition.span], joiner, (condition.span, self.tree.false))

    def _of_condition(
        self, condition: Node, series: Series, index: int, scope: Scope, can_be_false: bool = True
    ) -> list[Rule]:
        """The items of the lists in a condition. If it has none, the branch is one rule if it looks for something."""
        items = self._listed_in(condition, scope)
        if items and condition.kind == "either":
            return self._of_operands(condition, scope, can_be_false)
        if items:
            return items
        matcher = self._matcher_of(condition, scope)
        if matcher is None:
            return []
        never = (condition.span, self.tree.false) if can_be_false else None
        return [self.rule(matcher, scope, series, index, never=never)]

    def _of_operands(self, either: Node, scope: Scope, can_be_false: bool = True) -> list[Rule]:
        assert either.series
        found = []
        for index, operand in enumerate(either.children):
            found += self._of_condition(operand, either.series, index, scope, can_be_false)
        return found

    def _listed_in(self, node: Node, scope: Scope) -> list[Rule]:
        if node.kind in ("list", "map"):
            return self.rules(node, scope)
        if node.kind == "string":
            items = self.plainly_listed(node, scope)
            # A phrase may have one comma in it.
            is_list = len(items) > 2 or self.is_pattern(node) or node.span in self.known_separators
            return items if is_list else []
        return [rule for child in _searched(node) for rule in self._listed_in(child, scope)]

    def _looked_for(self, node: Node) -> Iterator[Node]:
        """The strings that a condition compares with the input. A label that it compares with an answer is not one."""
        if node.kind == "string" and node.value:
            yield node
        is_equality = not _EQUALITY.isdisjoint(tokens_of(node))
        for child in _searched(node):
            if not (is_equality and self.label(child)):
                yield from self._looked_for(child)

    def _matcher_of(self, condition: Node, scope: Scope) -> Matcher | None:
        strings = list(self._looked_for(condition))
        nodes = list(condition.walk())
        tokens = {node.value for node in nodes if node.kind == "token"}
        has_number = any(map(_is_nonzero_number, _reached(condition)))
        has_words = any(matchers.has_word(string.value) for string in strings)
        if not has_words:
            # Without a word, a condition is a rule only if it gives a label, and tests a string or a value.
            has_value = has_number or any(node.kind == "string" and self.label(node) for node in nodes)
            compares_value = has_value and not tokens.isdisjoint(_COMPARISONS) and condition.first_name
            if not scope.label or not (strings or compares_value):
                return None

        each = [self._of_compared(string) for string in strings]
        has_and = any(node.kind == "both" for node in nodes)
        has_negation = not tokens.isdisjoint(_NEGATION)
        has_or = len(_operands(condition)) != 1
        is_simple = not (has_and or has_or or has_negation or has_number)
        if len(each) == 1 and is_simple:
            return each[0]
        if each and condition.kind == "function":
            texts = ", ".join(matcher.text for matcher in each)
            return matchers.combined(texts, each, [condition])
        return matchers.combined(self._on_one_line(condition), each, [condition])

    def _on_one_line(self, condition: Node) -> str:
        """A condition's source, without the brackets that JavaScript needs around it."""
        unwrapped = re.sub(r"\\\r?\n", " ", self.tree.source(condition))
        code = " ".join(unwrapped.split())
        is_javascript = self.tree.false == "(false)"
        if is_javascript and code.startswith("(") and code.endswith(")"):
            return code[1:-1].strip()
        return code

    def _of_compared(self, string: Node) -> Matcher:
        wildcards = self.uses.wildcards.get(string.span)
        if wildcards:
            return matchers.of_like(string, wildcards)
        return matchers.of_string(string, self.is_pattern(string))

    def matcher(self, record: Record, fields: list[Field], are_patterns: bool, scope: Scope) -> Matcher | None:
        """In a program, a record may also match by a function, or may be a named step of a model."""
        keyed_first = sorted(record.fields, key=lambda field: not is_match_key(field.key))
        code = [field.value for field in keyed_first if field.value.kind in _EXPRESSIONS]
        inner = scope.under("", record.label)
        if not fields:
            found = self._matcher_of(code[0], inner) if code else None
            if found is None and record.coded_tests:
                text = " ".join(self.tree.source(code[0]).split())
                return matchers.combined(text, [], code[:1])
            return found
        found = super().matcher(record, fields, are_patterns, scope)
        is_step = any(node.kind == "call" for node in code) and not inner.label and not record.own_tests
        if is_step and found and found.kind != "pattern":
            return None
        return found

    def _is_test(self, node: Node) -> bool:
        """Whether this is an expression such as `"refund" in text`, which is a rule even outside a branch."""
        if node.kind == "call":
            is_method = node.last_name.lower() in ("includes", "startswith", "endswith", "count")
            return is_method and any(argument.kind == "string" for argument in arguments_of(node))
        if node.kind != "code" or not node.children:
            return False
        is_membership = node.children[0].kind == "string" and tokens_of(node) == ["in"]
        return is_membership or node.children[-1].span in self.uses.wildcards

    def _label_given(self, node: Node) -> str | None:
        """The first label that some code names, outside any branch of its own."""
        label = self.label(node)
        if label or node.kind == "branches":
            return label
        return next(filter(None, map(self._label_given, node.children)), None)

    def parts(self, test: Node, scope: Scope, is_pattern: bool) -> list[Rule]:
        """The parts of one of a rule's tests."""
        if test.kind == "string":
            return self.parts_of_string(test, scope, is_pattern)
        if test.kind == "either" and len(test.children) > 1:
            return self._of_operands(test, scope, can_be_false=False)
        if test.kind == "list":
            return [] if matchers.is_token_list(test) else self.rules(test, scope)
        parts = []
        for child in _searched(test):
            parts += self.parts(child, scope, self.is_pattern(child))
        return parts


def _only_branch(if_statement: Node) -> Node | None:
    """None if the statement has an `elif` or an `else`."""
    if len(if_statement.children) != 1:
        return None
    branches = if_statement.children[0].children
    return branches[0] if len(branches) == 1 else None


def _is_nonzero_number(node: Node) -> bool:
    return node.kind == "constant" and re.search(r"[1-9]", node.value) is not None


def _operands(condition: Node) -> list[Node]:
    return list(condition.children) if condition.kind == "either" else [condition]


def _reached(node: Node) -> Iterator[Node]:
    yield node
    for child in _searched(node):
        yield from _reached(child)


def _searched(node: Node) -> list[Node]:
    """The children that may hold what a condition looks for. A key, or a separator to split at, is not looked for."""
    if node.kind == "code" and node.value in _SUBSCRIPTS:
        return [node.children[0]]
    if node.kind == "code" and "typeof" in [it.children[0].value for it in node.children if it.children]:
        return []
    if node.kind == "code" and not _EQUALITY.isdisjoint(tokens_of(node)):
        # A list that is compared as a whole is one value.
        return [child for child in node.children if child.kind not in ("list", "map")]
    if node.kind == "code" and node.value.startswith("template"):
        return []
    if node.kind == "call" and node.last_name == "RegExp":
        return list(arguments_of(node)[:1])  # The second argument holds the flags.
    if node.kind == "call" and node.last_name == "join":
        return list(node.children[1:])
    if node.kind == "call" and node.last_name in NOT_RULES:
        return [node.children[0]]
    return list(node.children)
