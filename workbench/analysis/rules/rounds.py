"""Finds what removing each rule alone does to each case, in far fewer runs than there are rules.

A round deals the rules into groups, so that no two rules of a group seem to touch the same case. It removes each group
and runs every case. In the first round, a changed answer goes to the rule that touches the case. Later rounds use new
groups, and predict every answer. Wherever a prediction fails, the group is split until one rule is left.

Which rule touches which case is only a guess. A poor guess costs more runs, and the predictions expose it.
"""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol

from workbench.analysis.rules.dealing import Dealer, R

FEWEST_GROUPS = 6
"""With fewer groups, two rules would too often share a group in every round, where one can hide the other's effect."""
PARTS = 4
"""A group is split into this many parts. Four take as many calls as halving twice does, in fewer runs."""
WIDE_SHARE = 0.05
START_COST = 500
"""Costs are counted in cases. Starting the candidate is taken to cost as much as answering this many."""


class Outcome(NamedTuple):
    ok: bool
    answers: tuple[str | None, ...]
    """One for each graded field."""


@dataclass(frozen=True)
class Removal(Generic[R]):
    """Some rules to take out together, and the cases to run without them."""

    rules: Sequence[R]
    cases: Sequence[int]

    @property
    def cost(self) -> int:
        return START_COST + len(self.cases)


class Observation(NamedTuple):
    changes: dict[int, Outcome]
    """The cases whose outcome differs from the one that they have with every rule in place."""
    crashed: Sequence[int] = ()
    """The cases on which the candidate now raises or hangs. If it does not load, these are all the cases."""

    @property
    def is_unchanged(self) -> bool:
        return not self.changes and not self.crashed


class Remover(Protocol[R]):
    def without(self, removals: Sequence[Removal[R]]) -> Iterator[Observation]:
        """Runs the removals, and yields what each did, in order."""

    def silence(self, rule: R) -> bool:
        """From now on, makes the rule match nothing rather than delete it. False if that is impossible, or done."""


@dataclass
class Findings(Generic[R]):
    changes: dict[R, dict[int, Outcome]] = field(default_factory=dict)
    """What removing each rule alone does. A rule has no entry until it has been removed once."""
    crashing: set[R] = field(default_factory=set)
    """The rules that cannot be taken out without a crash. They have no entry in `changes`."""


class Rounds(Generic[R]):
    """Measures all the rules on one set of cases, and writes what it learns into `findings`."""

    def __init__(
        self,
        remover: Remover[R],
        findings: Findings[R],
        touched: Mapping[R, Sequence[int]],
        cases: Sequence[int],
        list_of: Callable[[R], Hashable],
        fewest_groups: int = FEWEST_GROUPS,
    ) -> None:
        """`touched` guesses, for every rule, which of the `cases` it acts on. `list_of` says which list holds it."""
        self.remover = remover
        self.findings = findings
        self.cases = cases
        self.list_of = list_of
        self.fewest_groups = fewest_groups
        self.chance = random.Random(0)
        self.touched = {rule: list(own) for rule, own in touched.items()}
        """The rules that still have to be checked. A rule leaves once it has run alone on every case."""
        self.changes: dict[R, dict[int, Outcome]] = {}
        """The part of `findings.changes` that concerns these cases."""
        self.spent = 0
        self.queued = 0
        self.groups = self._dealt([])
        self.rounds_left = 2
        """The rounds still to start if nothing surprises: the first, and one that checks it."""

    @property
    def expected_cost(self) -> int:
        """The cost so far, and that of the runs still to come if nothing surprises."""
        rounds = min(self.rounds_left, 1) if self.is_brute_force else self.rounds_left
        return self.spent + self.queued + rounds * len(self.groups) * (START_COST + len(self.cases))

    @property
    def expected_calls(self) -> int:
        """How many cases it will run if nothing surprises."""
        rounds = 1 if self.is_brute_force else 2
        return rounds * len(self.groups) * len(self.cases)

    @property
    def is_brute_force(self) -> bool:
        return all(len(group) == 1 for group in self.groups)

    def run(self) -> Iterator[None]:
        """Yields after each run, when `findings` may hold more."""
        while self.rounds_left:
            self.rounds_left = 0 if self.is_brute_force else self.rounds_left - 1
            removals = []
            for group in self.groups:
                rules = [rule for rule in group if rule not in self.findings.crashing]
                if rules:
                    removals.append(Removal(rules, self.cases))
            yield from self._settle(removals)
            if self.rounds_left:
                self.groups = self._dealt(self.groups)

    def _settle(self, removals: list[Removal[R]]) -> Iterator[None]:
        """Runs the removals, and then smaller ones for whatever these leave unexplained."""
        self.queued = sum(removal.cost for removal in removals)
        while removals:
            following: list[Removal[R]] = []
            for removal, seen in zip(removals, self.remover.without(removals), strict=True):
                if len(removal.rules) == 1:
                    smaller = self._take_alone(removal, seen)
                else:
                    smaller = self._take_group(removal, seen)
                following += smaller
                self.spent += removal.cost
                self.queued += sum(part.cost for part in smaller) - removal.cost
                yield
            removals = following

    def _take_group(self, removal: Removal[R], seen: Observation) -> list[Removal[R]]:
        """If any answer was not the predicted one, returns the parts of the group, to find out why."""
        gave_answers = len(seen.crashed) < len(removal.cases)
        predicted: dict[int, Outcome] = {}
        for rule in removal.rules:
            if gave_answers and rule not in self.changes:
                changed = [case for case in self.touched[rule] if case in seen.changes]
                self._record(rule, {case: seen.changes[case] for case in changed})
            predicted.update(self.changes.get(rule, {}))
        surprising = {case for case, _ in predicted.items() ^ seen.changes.items()}
        surprising.update(seen.crashed)
        if surprising.isdisjoint(removal.cases):
            return []
        # The cause may be several rules together. Then the changes that did look right may be its doing too.
        cases = [case for case in removal.cases if case in surprising or case in predicted]
        parts = min(PARTS, len(removal.rules))
        return [Removal(removal.rules[start::parts], cases) for start in range(parts)]

    def _take_alone(self, removal: Removal[R], seen: Observation) -> list[Removal[R]]:
        """What one rule did alone is a fact, and replaces whatever was believed about those cases."""
        (rule,) = removal.rules
        if seen.crashed:
            if self.remover.silence(rule):
                return [Removal([rule], self.cases)]
            self.findings.crashing.add(rule)
            self.findings.changes.pop(rule, None)
            del self.touched[rule]
            return []
        asked = set(removal.cases)
        believed = self.changes.get(rule, {})
        known = {case: outcome for case, outcome in believed.items() if case not in asked} | seen.changes
        if rule in self.changes and known != believed and not self.is_brute_force:
            # The guess has proved poor, so a single round without a surprise could be luck.
            self.rounds_left = 2
        self._record(rule, known)
        if len(asked) == len(self.cases):
            del self.touched[rule]
            return []
        unforeseen = len(known.keys() - self.touched[rule])
        self.touched[rule] = sorted({*self.touched[rule], *known})
        # A rule that acts far beyond the guess, such as a constant of the engine, would spoil any group that it is in.
        if unforeseen > WIDE_SHARE * len(self.cases):
            return [Removal([rule], self.cases)]
        return []

    def _record(self, rule: R, changes: dict[int, Outcome]) -> None:
        shared = self.findings.changes.setdefault(rule, {})
        for case in self.changes.get(rule, {}):
            del shared[case]
        shared.update(changes)
        self.changes[rule] = changes

    def _dealt(self, earlier: Sequence[Sequence[R]]) -> list[list[R]]:
        """Random groups in which no case is touched twice, or each rule alone where rounds would not pay."""
        size = max(self.fewest_groups, self._groups_needed())
        rounds_have_failed = self.spent > len(self.touched) * (START_COST + len(self.cases))
        if len(self.touched) <= 3 * size or rounds_have_failed:
            return [[rule] for rule in self.touched]
        return Dealer(self.touched, self.list_of, self.chance, earlier, self.changes).deal(size)

    def _groups_needed(self) -> int:
        load = _rules_per_case(self.touched)
        most = max(load.values(), default=0)
        busiest = sum(rules == most for rules in load.values())
        # A group that should leave a case as it is checks the guess best. All but the very busiest cases get one.
        if busiest < len(self.cases) // 100:
            return most
        return most + 1


def _rules_per_case(touched: Mapping[R, Sequence[int]]) -> Counter[int]:
    return Counter(case for cases in touched.values() for case in cases)


def batches(
    touched: Mapping[R, Sequence[int]], cases: Sequence[int], start_cost: int = START_COST
) -> list[Sequence[int]]:
    """The cases as one batch, or as two if that is cheaper.

    A round needs more groups than any case has rules that touch it. So a few long documents, which touch hundreds of
    rules, get rounds of their own.
    """
    load = _rules_per_case(touched)
    cases_with = Counter(load[case] for case in cases)
    most = max(cases_with)

    def cost(limit: int) -> int:
        heavy = sum(number for rules, number in cases_with.items() if rules > limit)
        light_cost = max(FEWEST_GROUPS, limit + 1) * (start_cost + len(cases) - heavy)
        return light_cost + (most + 1) * (start_cost + heavy) if heavy else light_cost

    limit = min(cases_with, key=cost)
    # The costs are rough, so a small saving is not worth more starts.
    if cost(limit) > 0.7 * cost(most):
        return [cases]
    light = [case for case in cases if load[case] <= limit]
    heavy = [case for case in cases if load[case] > limit]
    return [light, heavy]
