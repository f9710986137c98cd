import random

import pytest

from workbench.analysis.rules import dealing


def generated(seed):
    chance = random.Random(seed)
    touched = {rule: [] for rule in range(300)}
    for case in range(2000):
        for rule in chance.sample(range(300), chance.choice((1, 1, 2, 3))):
            touched[rule].append(case)
    return touched


def dealt(touched, seed, last_round=()):
    return dealing.Dealer(touched, lambda rule: 0, random.Random(seed), last_round, {}).deal(6)


@pytest.mark.parametrize("seed", range(5))
def test_each_rule_is_in_one_group_and_no_case_is_touched_twice_there(seed):
    touched = generated(seed)
    first = dealt(touched, seed)
    for groups in (first, dealt(touched, seed, first)):
        assert sorted(rule for group in groups for rule in group) == list(touched)
        for group in groups:
            cases = [case for rule in group for case in touched[rule]]
            assert len(cases) == len(set(cases))


def test_moving_rules_out_of_the_way_saves_groups(monkeypatch):
    with_moves = sum(len(dealt(generated(seed), seed)) for seed in range(5))
    monkeypatch.setattr(dealing, "MOST_MOVED", 0)
    assert with_moves < sum(len(dealt(generated(seed), seed)) for seed in range(5))


@pytest.mark.parametrize("seed", range(5))
def test_no_group_has_all_the_rules_of_a_list(seed):
    def list_of(rule):
        return rule // 2

    touched = generated(seed)
    groups = []
    for _ in range(3):
        groups = dealing.Dealer(touched, list_of, random.Random(seed), groups, {}).deal(6)
        assert all(len(set(map(list_of, group))) == len(group) for group in groups)
