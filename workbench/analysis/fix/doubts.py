"""Says when the cases may be what is wrong: two contradict each other, or a must-pass label looks mistaken."""

from collections.abc import Iterator

import rapidfuzz

from workbench.analysis.rules.trials import Trials
from workbench.base.words import some

MOST_CASES, NEIGHBOURS, FEWEST_NEIGHBOURS = 20, 5, 3
SAME, SIMILAR = 95, 60
"""Similarities out of 100, of two texts' sorted words."""


def doubts_about(trials: Trials, failing: set[int]) -> Iterator[str]:
    """`failing` are the must-pass cases that the change fails."""
    rule_set = trials.rule_set
    rows = rule_set.cases["case"].to_list()
    texts = [" ".join(sorted(rapidfuzz.utils.default_process(text).split())) for text in rule_set.cases["text"]]
    for case in sorted(failing)[:MOST_CASES]:
        nearest = rapidfuzz.process.extract(
            texts[rows.index(case)], texts, scorer=rapidfuzz.fuzz.ratio, limit=NEIGHBOURS + 1, score_cutoff=SIMILAR
        )
        others = {rows[at]: score for _, score, at in nearest if rows[at] != case}
        for field in rule_set.fields:
            own, given = field.expected[case], trials.base[field.given][case]
            if own is None or trials.base[field.right][case]:
                continue
            name, label = rule_set.ids([case])[0], field.kind.shown(own)
            twins = [it for it, score in others.items() if score >= SAME and field.expected[it] not in (own, None)]
            if twins:
                other, other_label = rule_set.ids(twins[:1])[0], field.kind.shown(field.expected[twins[0]])
                yield (
                    f"{name} and {other} contradict each other: their inputs are the same or nearly so, "
                    f"but one is labelled {label} and the other {other_label}."
                )
            elif len(others) >= FEWEST_NEIGHBOURS and all(field.expected[it] == given for it in others):
                yield (
                    f"The must-pass label of {name} may be wrong. It is {label}, but the cases most like it "
                    f"({some(rule_set.ids(list(others)), 3)}) are all {field.kind.shown(given)}, as the candidate says."
                )
