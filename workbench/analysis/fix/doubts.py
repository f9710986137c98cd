"""Says when the cases may be what is wrong: two contradict each other, or a must-pass label looks mistaken."""

from collections.abc import Iterator

import rapidfuzz

from workbench.analysis.rules.rule_set import AnswerField
from workbench.analysis.rules.trials import Trials
from workbench.base.words import some

MOST_CASES = 20
NEIGHBOURS = 5
FEWEST_NEIGHBOURS = 3
SAME = 95
SIMILAR = 60
"""Similarities out of 100, of two texts' sorted words."""


def doubts_about(trials: Trials, failing: set[int]) -> Iterator[str]:
    """`failing` are the must-pass cases that the change fails."""
    rule_set = trials.rule_set
    rows = rule_set.cases["case"].to_list()
    texts = [_sorted_words(text) for text in rule_set.cases["text"]]
    for case in sorted(failing)[:MOST_CASES]:
        nearest = rapidfuzz.process.extract(
            texts[rows.index(case)],
            texts,
            scorer=rapidfuzz.fuzz.ratio,
            limit=NEIGHBOURS + 1,
            score_cutoff=SIMILAR,
        )
        neighbours = {rows[at]: score for _, score, at in nearest}
        neighbours.pop(case, None)
        for field in rule_set.fields:
            doubt = _doubt(trials, field, case, neighbours)
            if doubt:
                yield doubt


def _sorted_words(text: str) -> str:
    words = rapidfuzz.utils.default_process(text).split()
    return " ".join(sorted(words))


def _doubt(trials: Trials, field: AnswerField, case: int, neighbours: dict[int, float]) -> str | None:
    """`neighbours` has the similarity of the cases that are most like this one, nearest first."""
    rule_set = trials.rule_set
    own = field.expected[case]
    if own is None or trials.base[field.right][case]:
        return None
    [name] = rule_set.ids([case])
    label = field.kind.shown(own)

    for other, score in neighbours.items():
        if score >= SAME and field.expected[other] not in (own, None):
            [other_name] = rule_set.ids([other])
            other_label = field.kind.shown(field.expected[other])
            return (
                f"{name} and {other_name} contradict each other: their inputs are the same or nearly so, "
                f"but one is labelled {label} and the other {other_label}."
            )

    if len(neighbours) < FEWEST_NEIGHBOURS:
        return None
    given = trials.base[field.given][case]
    if not all(field.expected[other] == given for other in neighbours):
        return None
    names = some(rule_set.ids(list(neighbours)), 3)
    return (
        f"The must-pass label of {name} may be wrong. It is {label}, but the cases most like it "
        f"({names}) are all {field.kind.shown(given)}, as the candidate says."
    )
