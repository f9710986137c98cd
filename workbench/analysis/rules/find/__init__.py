"""Finds the rules in the text of a file, without running it."""

from collections.abc import Iterable, Mapping

from workbench.analysis.rules.find.code import CodeFinder
from workbench.analysis.rules.find.data import DataFinder
from workbench.analysis.rules.find.finder import Scope
from workbench.analysis.rules.model import Rule
from workbench.analysis.syntax.nodes import SyntaxTree, Unparsed
from workbench.analysis.syntax.parse import parse


def find_rules(file: str, text: str, labels: Iterable[str] = ()) -> list[Rule]:
    """The rules in the order of the file. A file that does not parse has none."""
    try:
        return rules_of(file, parse(file, text), labels)
    except Unparsed:
        return []


def rules_of(file: str, tree: SyntaxTree, labels: Iterable[str] = (), named: bool = False) -> list[Rule]:
    """`named` says that the suite names this file, so that its lists are rules even where they read as prose."""
    is_program = bool(tree.false)
    finder_class = CodeFinder if is_program else DataFinder
    finder = finder_class(file, tree, labels, named)
    try:
        found = finder.rules(tree.root, Scope(finder.label_of_file()))
    except RecursionError:
        raise Unparsed("it is nested too deeply") from None
    return sorted(found, key=lambda rule: rule.span)


def parts_of(sources: Mapping[str, str], rule: Rule) -> list[Rule]:
    """A rule's alternatives, phrases, or operands of `or`. They do not overlap, and each is a rule in its own right."""
    finder = CodeFinder(rule.file, parse(rule.file, sources[rule.file]), (), named=True)
    scope = Scope(rule.label, rule.section)
    parts = []
    for test in rule.tests:
        parts += finder.parts(test, scope, is_pattern=rule.kind == "pattern")
    return parts
