"""The fields of a record or row besides what it matches. A new rule copies only those that the candidate uses."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.rule_set import encoded
from workbench.analysis.rules.trials import Trials
from workbench.analysis.syntax.nodes import Node, SyntaxTree
from workbench.analysis.syntax.parse import parse
from workbench.analysis.syntax.series import Replacement, TextSpan, edited, replaced
from workbench.analysis.variants import Variant

MOST_FIELDS = 12
MOST_CASES = 500
_LONGEST_DASH = 10
"""A record is sought this many characters after the start of its item."""


@lru_cache(maxsize=4)
def _records(tree: SyntaxTree) -> dict[TextSpan, Node]:
    return {node.span: node for node in tree.root.walk() if node.kind in ("map", "row")}


def _record_of(source: str, rule: Rule) -> Node | None:
    """A YAML item's span starts at its dash, so the record is known by where it ends."""
    records = _records(parse(rule.file, source))
    start, end = rule.span
    for at in range(start, min(end, start + _LONGEST_DASH)):
        if (at, end) in records:
            return records[at, end]
    return None


def _extras(record: Node | None, rule: Rule) -> Iterator[tuple[str, int]]:
    """The name and position of each field that holds neither the rule's text, nor its label, nor its name."""
    if record is None:
        return
    own = list(rule.tests)
    if rule.slot:
        own += filter(None, (rule.slot.string, rule.slot.label, rule.slot.name))
    for position, field in enumerate(record.children):
        start, end = field.span
        if any(start <= node.span[0] and node.span[1] <= end for node in own):
            continue
        if field.kind == "pair":
            yield field.children[0].value, position
        else:
            yield str(position), position


def without_fields(source: str, rule: Rule, names: Collection[str]) -> list[Replacement]:
    """Takes these fields out of a record. In a row they are left empty, so that the other cells keep their places."""
    if not names:
        return []
    record = _record_of(source, rule)
    positions = [position for name, position in _extras(record, rule) if name in names]
    if record is None or not positions:
        return []
    if record.series is None:
        return [(record.children[position].span, "") for position in positions]
    return edited(source, record.series, positions)


def unused_fields(trials: Trials, rules: Sequence[Rule]) -> frozenset[str]:
    """The fields that can be taken out of all these rules, which are one list, without changing an answer."""
    file = rules[0].file
    source = trials.rule_set.sources[file]
    every_name = dict.fromkeys(name for rule in rules for name, _ in _extras(_record_of(source, rule), rule))
    names = list(every_name)[:MOST_FIELDS]
    cases = trials.rule_set.cases["case"]
    sample = cases.gather_every(len(cases) // MOST_CASES + 1)

    def variant(name: str) -> Variant:
        changes = [change for rule in rules for change in without_fields(source, rule, [name])]
        return Variant(encoded({file: replaced(source, changes)}), sample)

    unused = set()
    results = trials.run([variant(name) for name in names])
    for name, result in zip(names, results, strict=True):
        if not result.failure and trials.compared(result, trials.base).is_empty():
            unused.add(name)
    return frozenset(unused)
