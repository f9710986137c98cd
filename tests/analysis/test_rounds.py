"""The rounds against brute force, on generated rule sets. The classifiers run in this process, so many seeds fit."""

import random
from collections import defaultdict

import pytest

from workbench.analysis.rules.rounds import Findings, Observation, Outcome, Removal, Rounds, batches

LABELS = ["a", "b", "c"]
ENDINGS = ["", "s", "ed"]


class Generated:
    """Weighted words, of which some are exceptions to a word and some cancel it. `stems` lets endings vary."""

    def __init__(self, seed, first_match, stems, rules=60, cases=80):
        chance = random.Random(seed)
        self.first_match, self.runs = first_match, 0
        endings = ENDINGS if stems else [""]
        self.rules = [(word, chance.choice(LABELS), chance.choice([1, 1, 2]), None) for word in range(rules)]
        for word, label, weight, _ in chance.sample(self.rules, rules // 10):
            self.rules.append((word, label, -weight, None))
        for word, label, _, _ in chance.sample(self.rules, rules // 10):
            self.rules.append((word, label, 0, chance.randrange(rules)))
        chance.shuffle(self.rules)
        self.cases = [
            {word: chance.choice(endings) for word in chance.sample(range(rules), chance.randrange(5))}
            for _ in range(cases)
        ]
        for (word, _, _, unless), case in zip(self.rules, self.cases, strict=False):
            if unless is not None:
                case.update({word: "", unless: ""})
        self.truth = [chance.choice(LABELS) for _ in self.cases]
        self.acting = [[at for at, rule in enumerate(self.rules) if rule[0] in case] for case in self.cases]
        self.base = [self.outcome(case, ()) for case in range(cases)]

    def outcome(self, number, removed):
        case = self.cases[number]
        rules = [self.rules[at] for at in self.acting[number] if at not in removed]
        excepted = {word for word, _, _, unless in rules if unless in case}
        votes = defaultdict(int)
        for word, label, weight, _ in rules:
            if weight and word not in excepted and not (self.first_match and votes):
                votes[label] += weight
        answer = max(sorted(votes), key=votes.get) if any(it > 0 for it in votes.values()) else "other"
        return Outcome(answer == self.truth[number], (answer,))

    def guess(self):
        """Only a word as it is written is seen to match."""
        return {
            at: [number for number, case in enumerate(self.cases) if case.get(rule[0]) == ""]
            for at, rule in enumerate(self.rules)
        }

    def without(self, removals):
        for removal in removals:
            self.runs += 1
            removed = set(removal.rules)
            now = {case: self.outcome(case, removed) for case in removal.cases}
            yield Observation({case: outcome for case, outcome in now.items() if outcome != self.base[case]})

    def silence(self, rule):
        return False

    def brute_force(self):
        removals = [Removal([rule], range(len(self.cases))) for rule in range(len(self.rules))]
        return {rule: seen.changes for rule, seen in enumerate(self.without(removals))}


def measured(system, touched):
    findings = Findings()
    rounds = Rounds(system, findings, touched, range(len(system.cases)), list_of=lambda rule: 0)
    for _ in rounds.run():
        assert rounds.spent <= rounds.expected_cost
    assert rounds.spent == rounds.expected_cost
    return findings


@pytest.mark.parametrize("first_match", [False, True])
@pytest.mark.parametrize("stems", [False, True])
def test_the_rounds_equal_brute_force(first_match, stems):
    for seed in range(25):
        system = Generated(seed, first_match, stems)
        assert measured(system, system.guess()).changes == system.brute_force(), seed


@pytest.mark.parametrize("seed", range(5))
def test_a_guess_that_misses_a_few_matches_is_corrected_in_fewer_runs_than_brute_force(seed):
    system = Generated(seed, first_match=seed % 2, stems=False, rules=600, cases=300)
    chance = random.Random(seed)
    touched = {rule: [case for case in cases if chance.random() > 0.01] for rule, cases in system.guess().items()}
    found = measured(system, touched)
    assert system.runs < len(system.rules) / 3
    assert found.changes == system.brute_force()


def test_a_right_guess_takes_two_rounds():
    system = Generated(0, first_match=False, stems=False, rules=600, cases=300)
    found = measured(system, system.guess())
    assert system.runs <= 2 * (max(map(len, system.acting)) + 1)
    assert found.changes == system.brute_force()


def test_a_rule_whose_deletion_crashes_is_silenced_or_left_out():
    class Fragile(Generated):
        silenced = frozenset()

        def without(self, removals):
            for removal in removals:
                if {3, 40} & (set(removal.rules) - self.silenced):
                    yield Observation({}, removal.cases)
                else:
                    yield from super().without([removal])

        def silence(self, rule):
            is_new = rule == 3 and not self.silenced
            self.silenced |= {3} & {rule}
            return is_new

    system, expected = Fragile(0, False, False), Generated(0, False, False).brute_force()
    found = measured(system, system.guess())
    del expected[40]
    assert (found.changes, found.crashing) == (expected, {40})


def test_a_few_cases_that_touch_many_rules_get_rounds_of_their_own():
    touched = {rule: [0, 1, rule + 2] for rule in range(200)}
    assert batches(touched, range(5000)) == [list(range(2, 5000)), [0, 1]]
    assert batches({rule: [rule] for rule in range(200)}, range(5000)) == [range(5000)]


@pytest.mark.parametrize("seed", range(3))
def test_what_only_several_rules_do_together_is_put_down_to_none_of_them(seed):
    class Brittle(Generated):
        """It gives one answer to every input once five rules are gone, as an engine with an emptied list may."""

        def outcome(self, number, removed):
            if len(removed) >= 5:
                return Outcome(self.truth[number] == "a", ("a",))
            return super().outcome(number, removed)

    system = Brittle(seed, first_match=False, stems=False)
    assert measured(system, system.guess()).changes == system.brute_force()
