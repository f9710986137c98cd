"""Deals rules into random groups, so that no two rules of a group touch the same case."""

import random
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

R = TypeVar("R", bound=Hashable)
"""A rule. Nothing here depends on what a rule is."""

MOST_MOVED = 3
"""Up to this many rules are moved out of a group to make room for another. Each further group costs a whole run."""


@dataclass(eq=False)
class _Group(Generic[R]):
    rules: dict[R, None] = field(default_factory=dict)
    """A set that keeps its order."""
    rule_at: dict[int, R] = field(default_factory=dict)
    """The one rule that touches each case."""
    lists: Counter[Hashable] = field(default_factory=Counter)
    """How many of the rules come from each list."""
    last_groups: Counter[int | None] = field(default_factory=Counter)
    """The weight of the rules that come from each group of the last round."""


class Dealer(Generic[R]):
    """Makes one deal.

    No group has all the rules of a list, since an empty list may behave in its own way. Rules that were together in the
    last round are kept apart where possible, since one may have hidden the other.
    """

    def __init__(
        self,
        touched: Mapping[R, Sequence[int]],
        list_of: Callable[[R], Hashable],
        chance: random.Random,
        last_round: Sequence[Sequence[R]],
        changes: Mapping[R, Mapping[int, object]],
    ) -> None:
        """The more answers a rule `changes`, the likelier it is to have hidden another."""
        self.touched = touched
        self.list_of = list_of
        self.chance = chance
        self.changes = changes
        self.list_sizes = Counter(map(list_of, touched))
        self.last_group: dict[R, int] = {}
        for number, rules in enumerate(last_round):
            self.last_group.update(dict.fromkeys(rules, number))
        self.groups: list[_Group[R]] = []

    def deal(self, fewest_groups: int) -> list[list[R]]:
        rules = list(self.touched)
        self.chance.shuffle(rules)
        # The rules that touch most cases are the hardest to place, so they go first.
        rules.sort(key=lambda rule: -len(self.touched[rule]))
        self.groups = [_Group() for _ in range(fewest_groups)]
        for rule in rules:
            group = self._best_free_group(rule) or self._cleared_group(rule) or self._new_group()
            self._add(rule, group)
        return [list(group.rules) for group in self.groups if group.rules]

    def _fits(self, rule: R, group: _Group[R]) -> bool:
        own_list = self.list_of(rule)
        others_of_list = self.list_sizes[own_list] - 1
        if others_of_list and group.lists[own_list] == others_of_list:
            return False
        return group.rule_at.keys().isdisjoint(self.touched[rule])

    def _best_free_group(self, rule: R) -> _Group[R] | None:
        own_list = self.list_of(rule)
        last_group = self.last_group.get(rule)

        def crowding(group: _Group[R]) -> float:
            return group.lists[own_list] + group.last_groups[last_group] + self.chance.random()

        free = [group for group in self.groups if self._fits(rule, group)]
        return min(free, key=crowding, default=None)

    def _cleared_group(self, rule: R) -> _Group[R] | None:
        """Makes room for the rule in some group, by moving the rules in its way to other groups."""
        for group in self.chance.sample(self.groups, len(self.groups)):
            shared = sorted(group.rule_at.keys() & self.touched[rule])
            in_the_way = dict.fromkeys(group.rule_at[case] for case in shared)
            if len(in_the_way) > MOST_MOVED:
                continue
            for other in in_the_way:
                destination = self._best_free_group(other)
                if destination is None:
                    break
                self._remove(other, group)
                self._add(other, destination)
            if self._fits(rule, group):
                return group
        return None

    def _new_group(self) -> _Group[R]:
        self.groups.append(_Group())
        return self.groups[-1]

    def _add(self, rule: R, group: _Group[R]) -> None:
        group.rules[rule] = None
        for case in self.touched[rule]:
            group.rule_at[case] = rule
        self._count(rule, group, 1)

    def _remove(self, rule: R, group: _Group[R]) -> None:
        del group.rules[rule]
        for case in self.touched[rule]:
            del group.rule_at[case]
        self._count(rule, group, -1)

    def _count(self, rule: R, group: _Group[R], sign: int) -> None:
        group.lists[self.list_of(rule)] += sign
        if rule in self.last_group:
            weight = 1 + len(self.changes.get(rule, ()))
            group.last_groups[self.last_group[rule]] += sign * weight
