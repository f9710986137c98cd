"""Prepares work that tries changes to a run's rules. The Rules pane and the case details share one `RuleSet`."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from workbench.analysis.rules.rule_set import RuleSet
from workbench.analysis.rules.trials import Trials
from workbench.analysis.variants import Variants
from workbench.systems.forks import ForkPool
from workbench.tui.analysis import Study, Work

T = TypeVar("T")
_rule_sets: WeakKeyDictionary[ForkPool, RuleSet] = WeakKeyDictionary()
"""The latest of each session, which has one pool."""


def with_trials(work: Callable[[Trials], T]) -> Work[T]:
    def wrapped(study: Study) -> T:
        with Variants(study.run, study.forks) as variants:
            rule_set = _rule_sets.get(study.forks)
            if rule_set is None or rule_set.run is not study.run:
                rule_set = _rule_sets[study.forks] = RuleSet(study.run, variants.files)
            return work(Trials(rule_set, variants, study.job))

    return wrapped
