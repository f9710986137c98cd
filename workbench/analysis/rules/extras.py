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

MOST_FIELDS, MOST_CASES = 12, 500


@lru_cache(maxsize=4)
def _records(tree: SyntaxTree) -> dict[TextSpan, Node]:
    return {node.span: node for node in tree.root.walk() if node.kind in ("map", "row")}


def _record_of(source: str, rule: Rule) -> Node | None:
    """A YAML item's span starts at its dash, so the record is known by where it ends."""
    records = _records(parse(rule.file, source))
    start, end = rule.span
    found = (records.get((at, end)) for at in range(start, min(end, start + 10)))
    return next(filter(None, found), None)


def _extras(record: Node, rule: Rule) -> Iterator[tuple[str, int]]:
    """The name and position of each field that holds neither the rule's text, nor its label, nor its name."""
    slot = rule.slot
    own = [*rule.tests, *(filter(None, (slot.string, slot.label, slot.name)) if slot else ())]
    for at, field in enumerate(record.children):
        if not any(field.span[0] <= node.span[0] and node.span[1] <= field.span[1] for node in own):
            yield (field.children[0].value if field.kind == "pair" else str(at)), at


def without_fields(source: str, rule: Rule, names: Collection[str]) -> list[Replacement]:
    """Takes these fields out of a record. In a row they are left empty, so that the other cells keep their places."""
    record = _record_of(source, rule) if names else None
    places = [at for name, at in _extras(record, rule) if name in names] if record else []
    if not (record and places):
        return []
    if record.series is None:
        return [(record.children[at].span, "") for at in places]
    return edited(source, record.series, places)


def unused_fields(trials: Trials, rules: Sequence[Rule]) -> frozenset[str]:
    """The fields that can be taken out of all these rules, which are one list, without changing an answer."""
    file, source = rules[0].file, trials.rule_set.sources[rules[0].file]
    records = {rule: _record_of(source, rule) for rule in rules}
    names = list(dict.fromkeys(name for rule, it in records.items() if it for name, _ in _extras(it, rule)))[
        :MOST_FIELDS
    ]
    cases = trials.rule_set.cases["case"]
    sample = cases.gather_every(len(cases) // MOST_CASES + 1)

    def variant(name: str) -> Variant:
        changes = [change for rule in rules for change in without_fields(source, rule, [name])]
        return Variant(encoded({file: replaced(source, changes)}), sample)

    results = zip(names, trials.run([variant(name) for name in names]), strict=True)
    return frozenset(name for name, it in results if not it.failure and trials.compared(it, trials.base).is_empty())
