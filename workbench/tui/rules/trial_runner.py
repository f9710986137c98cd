"""What the pane and the case details share: one run's rules, and a way to try changes to them on a thread."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from workbench.analysis.rules.rule_set import RuleSet
from workbench.analysis.rules.trials import Trials
from workbench.analysis.variants import Variants
from workbench.systems.source import Job
from workbench.tui.shell import Shell

T = TypeVar("T")

_rule_sets: WeakKeyDictionary[Shell, RuleSet] = WeakKeyDictionary()


def with_trials(shell: Shell, work: Callable[[Trials], T]) -> Callable[[Job], T]:
    """Work on the rules of the run that is now on the screen."""
    run, session = shell.snapshot.run, shell.session
    assert run and session
    forks = session.pipeline.forks

    def job_of(job: Job) -> T:
        with Variants(run, forks) as variants:
            rule_set = _rule_sets.get(shell)
            if rule_set is None or rule_set.run is not run:
                rule_set = _rule_sets[shell] = RuleSet(run, variants.files)
            return work(Trials(rule_set, variants, job))

    return job_of


def is_current(shell: Shell, rule_set: RuleSet) -> bool:
    return rule_set.run is shell.snapshot.run and not shell.snapshot.stale
