"""Where a new rule for a label goes: beside the rules that give that label now, and never into the engine."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from pathlib import PurePath
from typing import NamedTuple

from workbench.analysis.rules.edit import parts_of
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.rule_set import RuleSet

CODE_SUFFIXES = {".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"}
MOST_FORMS = 2


class Place(NamedTuple):
    rule: Rule
    """The rule to copy."""
    is_above: bool = False
    """Whether the copy goes above it, and not below."""


def places(rule_set: RuleSet, labels: Mapping[Rule, str | None], matches: Mapping[Rule, int]) -> dict[str, list[Place]]:
    """For each label, the rules that a new one may copy. The labels are in the order of their first rules.

    `matches` says how many cases each rule matches. An engine's own constants and branches match no input.
    """
    matching = [rule for rule in labels if matches[rule]]
    in_data = sum(not _is_code(rule) for rule in matching)
    code_is_engine = in_data > len(matching) / 2
    matching_in = Counter(rule.series for rule in matching)
    by_label: dict[str, list[Rule]] = defaultdict(list)
    with_label_cell = []
    for rule, label in labels.items():
        if not _can_be_copied(rule_set, rule) or (code_is_engine and _is_code(rule)):
            continue
        if label is not None:
            by_label[label].append(rule)
        if rule.slot and rule.slot.label:
            with_label_cell.append(rule)

    def best(rules: list[Rule]) -> list[Place]:
        sizes = Counter(rule.series for rule in rules)
        home = max(reversed(sizes), key=lambda series: (matching_in[series] > 0, sizes[series]))
        forms: dict[Hashable, list[Rule]] = defaultdict(list)
        for rule in rules:
            if rule.series is home:
                forms[rule_set.form_of(rule)].append(rule)
        # Rows with different tags or weights may give one label in different ways, so the commonest are each tried.
        commonest = sorted(forms.values(), key=lambda alike: -sum(1 + matches[rule] for rule in alike))
        chosen = [alike[-1] for alike in commonest[:MOST_FORMS]]
        # Where the first match wins, the label's first list may take cases that its longest list cannot.
        if rules[0].series is not home and matching_in[rules[0].series]:
            chosen.append(rules[0])
        return [Place(rule) for rule in chosen]

    found = {label: best(rules) for label, rules in by_label.items()}
    # In a table that has a cell for the label, a row can be written for a label that has none yet.
    if with_label_cell:
        for label in rule_set.field_of:
            found.setdefault(label, [Place(with_label_cell[-1])])
    return found


def _can_be_copied(rule_set: RuleSet, rule: Rule) -> bool:
    """A condition such as `"a" in text or "b" in text` is not copied whole, but grows by one more operand."""
    if rule.kind != "code":
        return rule.slot is not None
    return any(part.slot for part in parts_of(rule_set.sources, rule))


def _is_code(rule: Rule) -> bool:
    return PurePath(rule.file).suffix.lower() in CODE_SUFFIXES
