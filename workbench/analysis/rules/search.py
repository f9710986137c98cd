"""Narrows down which rules can change which cases, so that each rule need not be run on every case.

A rule's text says little: a stemmed rule acts on inputs that do not contain it. So the search asks the real system. It
removes a whole group of rules, and splits the group only for the cases whose answer changed. A group holds the rules of
one label, since these pull the same way: if removing them all changes nothing, then neither does removing one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from math import ceil
from typing import NamedTuple

import polars as pl

from workbench.analysis.rules.edit import without
from workbench.analysis.rules.model import Rule, Series
from workbench.analysis.rules.trials import Trials

PARTS = 5
"""A group is split in so many parts. Five take about as many calls as two would, in far fewer variants."""
SHORT_LIST = 12
"""Rules that give no label, such as a stemmer's endings, may pull different ways. So few are each run on every case."""

Group = tuple[Rule, ...]


class _Test(NamedTuple):
    removed: list[Group]
    rows: pl.Series
    then: list[Group]
    """What to remove next, one at a time, for the cases whose answer changes."""


def _of_group(group: Group, rows: pl.Series) -> _Test:
    size = 1 if len(group) <= PARTS + 2 else ceil(len(group) / PARTS)
    return _Test([group], rows, [group[start : start + size] for start in range(0, len(group), size)])


def suspects(trials: Trials, rules: Sequence[Rule], rows: pl.Series) -> dict[Rule, pl.Series]:
    """For each rule, the cases among `rows` that removing it alone may change. Rules that change none are left out."""
    rule_set = trials.rule_set
    found: dict[Rule, pl.Series] = {}
    by_label: dict[str, list[Rule]] = defaultdict(list)
    unlabelled: dict[Series, list[Rule]] = defaultdict(list)
    for rule in rules:
        label = rule_set.label_of(rule)
        (by_label[label] if label else unlabelled[rule.series]).append(rule)
    tests = list(_label_tests(trials, {label: tuple(listed) for label, listed in by_label.items()}, rows))
    for series, listed in unlabelled.items():
        if len(series.spans) <= SHORT_LIST:
            found |= dict.fromkeys(listed, rows)
        else:
            tests.append(_of_group(tuple(listed), rows))
    while tests:
        removals = [(without(rule_set.sources, chain(*test.removed)), test.rows) for test in tests]
        following: dict[Group, list[pl.Series]] = defaultdict(list)
        for index, changes in trials.changes(removals):
            changed = tests[index].rows if changes is None else changes["case"]
            for group in tests[index].then if len(changed) else ():
                following[group].append(changed)
        tests = []
        for group, lists in following.items():
            among = pl.concat(lists).unique()
            if len(group) > 1:
                tests.append(_of_group(group, among))
            else:
                found[group[0]] = pl.concat([found.get(group[0], among.clear()), among]).unique()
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

    An answer that no rule gives may come of a tie, which removing both sides would leave as it is.
    """
    for bit in range(len(groups).bit_length()):
        yield [group for number, group in enumerate(groups, 1) if number >> bit & 1]
