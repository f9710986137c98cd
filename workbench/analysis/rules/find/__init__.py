"""Finds the rules in the text of a file, without running it."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from workbench.analysis.rules.find.code import CodeFinder
from workbench.analysis.rules.find.data import DataFinder
from workbench.analysis.rules.find.finder import Scope
from workbench.analysis.rules.model import Rule
from workbench.analysis.syntax.nodes import SyntaxTree, Unparsed
from workbench.analysis.syntax.parse import parse


class FileRules(NamedTuple):
    rules: list[Rule]
    prose_lines: list[int]
    """The lines of the long texts that were not taken as rules."""


def find_rules(file: str, text: str, labels: Iterable[str] = ()) -> list[Rule]:
    """The rules in the order of the file. A file that does not parse has none."""
    try:
        return rules_of(file, parse(file, text), labels).rules
    except Unparsed:
        return []


def rules_of(file: str, tree: SyntaxTree, labels: Iterable[str] = (), named: bool = False) -> FileRules:
    """`named` says that the suite names this file, so that its lists are rules even where they read as prose."""
    is_program = bool(tree.false)
    finder_class = CodeFinder if is_program else DataFinder
    finder = finder_class(file, tree, labels, named)
    try:
        found = finder.rules(tree.root, Scope(finder.label_of_file()))
    except RecursionError:
        raise Unparsed("it is nested too deeply") from None
    found.sort(key=lambda rule: rule.span)
    outside = [start for start, _ in finder.prose if not _is_in_a_rule(start, found)]
    return FileRules(found, sorted(set(map(finder.line_at, outside))))


def _is_in_a_rule(offset: int, rules: list[Rule]) -> bool:
    """The rules are in the order of the file."""
    before = bisect_right(rules, offset, key=lambda rule: rule.span[0])
    return before > 0 and offset < rules[before - 1].span[1]


def parts_of(sources: Mapping[str, str], rule: Rule) -> list[Rule]:
    """A rule's alternatives, phrases, or operands of `or`. They do not overlap, and each is a rule in its own right."""
    finder = CodeFinder(rule.file, parse(rule.file, sources[rule.file]), (), named=True)
    scope = Scope(rule.label, rule.section)
    parts = []
    for test in rule.tests:
        parts += finder.parts(test, scope, is_pattern=rule.kind == "pattern")
    return parts
