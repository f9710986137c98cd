"""Prepares work that tries changes to a run's rules. The Rules pane and the case details share one `RuleSet`."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from workbench.analysis.rules.rule_set import RuleSet
from workbench.analysis.rules.trials import Trials
from workbench.analysis.variants import Variants
from workbench.run.steps import CurrentRun
from workbench.systems.source import Job
from workbench.tui.shell import Shell

T = TypeVar("T")

_rule_sets: WeakKeyDictionary[Shell, RuleSet] = WeakKeyDictionary()


def with_trials(shell: Shell, work: Callable[[Trials], T]) -> Callable[[CurrentRun, Job], T]:
    """Wraps `work` for `shell.analyse`."""
    assert shell.session
    forks = shell.session.pipeline.forks

    def wrapped(run: CurrentRun, job: Job) -> T:
        with Variants(run, forks) as variants:
            rule_set = _rule_sets.get(shell)
            if rule_set is None or rule_set.run is not run:
                rule_set = _rule_sets[shell] = RuleSet(run, variants.files)
            return work(Trials(rule_set, variants, job))

    return wrapped
