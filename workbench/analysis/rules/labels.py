"""Which label each rule gives. The code beside a rule may name it, and the runs show it."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping

import polars as pl

from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.rounds import Outcome
from workbench.analysis.rules.trials import Trials

LEAST_CASES = 2
"""It takes this many cases to name a label, or to overrule the one that the code names."""
OWN_SHARE = 0.6
"""A rule gives a label if this share of the cases that it decides lose the label without it."""
ALIKE_SHARE = 0.7
"""The same for rules that differ only in their text, taken together."""
LIST_SHARE = 0.98
"""The same for a whole list of unlike records."""


def labels_decided(trials: Trials, changes: Mapping[Rule, Mapping[int, Outcome]]) -> dict[Rule, str | None]:
    """Each rule's label, or None if it gives several or none has been seen.

    Rules that differ only in their text, such as the items of a list or rows with the same tag, pool their evidence.
    """
    lost = _labels_lost(trials, changes)
    alike: dict[Hashable, list[Rule]] = defaultdict(list)
    lists: dict[Hashable, list[Rule]] = defaultdict(list)
    for rule in changes:
        alike[trials.rule_set.form_of(rule)].append(rule)
        lists[rule.series].append(rule)

    def pooled(rules: list[Rule], share: float) -> str | None:
        counts = Counter[str]()
        for rule in rules:
            counts.update(lost[rule])
        return _commonest(counts, sum(len(changes[rule]) for rule in rules), share)

    of_list = {series: pooled(rules, LIST_SHARE) for series, rules in lists.items()}
    labels: dict[Rule, str | None] = {}
    for rules in alike.values():
        # A record that is like no other has the label of its list, if nearly all that the list decides has one label.
        shared = pooled(rules, ALIKE_SHARE) if len(rules) > 1 else of_list[rules[0].series]
        for rule in rules:
            is_disproved = len(changes[rule]) >= LEAST_CASES and rule.label not in lost[rule]
            if rule.label is not None and not is_disproved:
                labels[rule] = rule.label
            else:
                labels[rule] = _commonest(lost[rule], len(changes[rule]), OWN_SHARE) or shared
    return labels


def _commonest(labels: Counter[str], cases: int, share: float) -> str | None:
    for label, number in labels.most_common(1):
        if number >= max(LEAST_CASES, share * cases):
            return label
    return None


def _labels_lost(trials: Trials, changes: Mapping[Rule, Mapping[int, Outcome]]) -> dict[Rule, Counter[str]]:
    """For each rule, how many answers lose each label when the rule is removed."""
    rule_set = trials.rule_set
    rules = list(changes)
    rows = []
    for number, rule in enumerate(rules):
        for case, outcome in changes[rule].items():
            rows.append((number, case, *outcome.answers))
    schema: dict[str, pl.DataType] = {"rule": pl.UInt32(), "case": pl.UInt32()}
    schema |= {field.given: pl.String() for field in rule_set.fields}
    after = pl.DataFrame(rows, schema=schema, orient="row")
    before = trials.base[after["case"]].with_columns(after["rule"])
    had = rule_set.labels_in(before, "rule")
    has = rule_set.labels_in(after, "rule")
    lost = had.join(has, on=["rule", "case", "label"], how="anti")

    showable = _showable_labels(trials)
    found: dict[Rule, Counter[str]] = defaultdict(Counter)
    counts = lost.group_by("rule", "label").len().sort("label")
    for number, label, cases in counts.iter_rows():
        if label in showable:
            found[rules[number]][label] = cases
    return found


def _showable_labels(trials: Trials) -> set[str]:
    """An answer is free text, so it may quote a holdout case."""
    run = trials.rule_set.run
    names = pl.Series(list(trials.rule_set.field_of), dtype=pl.String)
    quotes_nothing = names == run.holdout.redacted(names)
    return {*run.plan.classes.labels, *names.filter(quotes_nothing)}
