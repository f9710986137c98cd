"""Finds the rule that covers a redundant rule, and shows it by a run.

One rule covers another if it matches every case that the other matches, and the other begins to matter once it is gone.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.occurrences import Matches
from workbench.analysis.rules.rounds import Outcome, Removal
from workbench.analysis.rules.trials import Trials

FEWEST_RUNS = 2
BUDGET = 5000
"""Many pairs share a run, each on a case of its own. A pair that fits into no run within the budget is left out."""
MOST_SUSPECTS = 2


@dataclass
class _Run:
    """Pairs of a rule and its possible cover that can be removed at once, since no pair touches another's case."""

    pairs: dict[tuple[Rule, Rule], int] = field(default_factory=dict)
    removed: set[Rule] = field(default_factory=set)
    needed: set[Rule] = field(default_factory=set)
    """The other rules that touch one of the cases, and so must stay."""

    def add(self, pair: tuple[Rule, Rule], case: int, touching: list[Rule]) -> bool:
        others = set(touching).difference(pair)
        if not self.needed.isdisjoint(pair) or not self.removed.isdisjoint(others):
            return False
        self.pairs[pair] = case
        self.removed.update(pair)
        self.needed.update(others)
        return True


def find_covers(trials: Trials, touched: Matches, changes: Mapping[Rule, Mapping[int, Outcome]]) -> dict[Rule, Rule]:
    """`changes` says what removing each rule alone does. A rule is redundant if that is nothing."""
    most_runs = max(FEWEST_RUNS, BUDGET // trials.rule_set.start_cost)
    runs = _planned_runs(touched, changes, most_runs)
    removals = [Removal(list(run.removed), sorted(set(run.pairs.values()))) for run in runs]
    covers: dict[Rule, Rule] = {}
    for run, seen in zip(runs, trials.without(removals), strict=True):
        for (rule, suspect), case in run.pairs.items():
            without_suspect_alone = changes[suspect].get(case)
            if case not in seen.crashed and seen.changes.get(case) != without_suspect_alone:
                covers.setdefault(rule, suspect)
    return covers


def _planned_runs(touched: Matches, changes: Mapping[Rule, Mapping[int, Outcome]], most_runs: int) -> list[_Run]:
    cases_of = {rule: {*touched[rule], *changes[rule]} for rule in touched if rule in changes}
    touching: dict[int, list[Rule]] = defaultdict(list)
    for rule, cases in cases_of.items():
        for case in cases:
            touching[case].append(rule)

    runs = [_Run() for _ in range(most_runs)]
    for rule, cases in cases_of.items():
        is_redundant = cases and not changes[rule]
        if not is_redundant:
            continue
        case = min(cases, key=lambda case: (len(touching[case]), case))
        suspects = [other for other in touching[case] if other is not rule and cases <= cases_of[other]]
        # The likeliest cover decides the case, or else is the rule that matches least besides.
        suspects.sort(key=lambda other: (case not in changes[other], len(cases_of[other])))
        for suspect in suspects[:MOST_SUSPECTS]:
            for run in runs:
                if run.add((rule, suspect), case, touching[case]):
                    break
    return [run for run in runs if run.pairs]
