"""Narrows down which rules can change which cases, so that each rule need not be run on every case.

A rule's text says little: a stemmed rule acts on inputs that do not contain it. So the search asks the real system. It
removes a whole group of rules, and splits the group only for the cases whose answer changed. A group holds the rules of
one label, which do not cancel each other: if removing them all changes nothing, then neither does removing one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from math import ceil
from typing import NamedTuple

import polars as pl

from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.trials import Trials

PARTS = 5
"""How many parts a group is split into. Five take about as many calls as two would, in far fewer variants."""
SHORT_LIST = 12
"""Rules with no label, such as a stemmer's endings, may cancel out. In a list this short, each runs on every case."""

Group = tuple[Rule, ...]


class _Test(NamedTuple):
    removed: list[Group]
    rows: pl.Series
    then: list[Group]
    """The groups to remove next, one at a time, on the cases whose answer this test changes."""


def _of_group(group: Group, rows: pl.Series) -> _Test:
    size = 1 if len(group) <= PARTS + 2 else ceil(len(group) / PARTS)
    return _Test([group], rows, [group[start : start + size] for start in range(0, len(group), size)])


def narrow_down(trials: Trials, rules: Sequence[Rule], rows: pl.Series) -> dict[Rule, pl.Series]:
    """For each rule, the cases among `rows` that removing it alone may change. Rules that change none are left out."""
    found: dict[Rule, pl.Series] = {}
    by_label, tests = {}, []
    for key, group in trials.rule_set.grouped(rules).items():
        if isinstance(key, str):
            by_label[key] = tuple(group)
        elif len(key.spans) <= SHORT_LIST:
            found |= dict.fromkeys(group, rows)
        else:
            tests.append(_of_group(tuple(group), rows))
    tests += _label_tests(trials, by_label, rows)
    while tests:
        results = trials.without((list(chain(*test.removed)), test.rows) for test in tests)
        following: dict[Group, list[pl.Series]] = defaultdict(list)
        for test, changes in zip(tests, results, strict=True):
            changed = test.rows if changes is None else changes["case"]
            for part in test.then if len(changed) else ():
                following[part].append(changed)
        tests = []
        for part, lists in following.items():
            among = pl.concat(lists).unique()
            if len(part) > 1:
                tests.append(_of_group(part, among))
            else:
                found[part[0]] = pl.concat([found.get(part[0], among.clear()), among]).unique()
    return found


def _label_tests(trials: Trials, groups: dict[str, Group], rows: pl.Series) -> Iterator[_Test]:
    """A case is run without the rules of its own answer, and then without those of all other labels."""
    given = trials.labels_given(rows).filter(pl.col("label").is_in(list(groups))).unique()
    for (label,), own in given.group_by("label"):
        yield _of_group(groups[label], own["case"])
    answers = given.group_by("case").agg(pl.col("label").sort()).group_by("label").agg("case")
    for labels, answered in zip(answers["label"].to_list(), answers["case"], strict=True):
        if others := [group for label, group in groups.items() if label not in labels]:
            yield _Test(others, answered, others)
    by_default = rows.filter(~rows.is_in(given["case"].implode()))
    for chosen in _separating(list(groups.values())) if len(by_default) else ():
        yield _Test(chosen, by_default, list(groups.values()))


def _separating(groups: Sequence[Group]) -> Iterator[list[Group]]:
    """Choices of groups, such that for any two groups there is a choice that holds only one of them.

    The default answer may result from a tie between two labels, and removing both would leave the tie as it is.
    """
    for bit in range(len(groups).bit_length()):
        yield [group for number, group in enumerate(groups, 1) if number >> bit & 1]
