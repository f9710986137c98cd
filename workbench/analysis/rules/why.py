"""Why one case got its answer: the rules without which the answer would be another."""

from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress

import polars as pl
from msgspec import Struct

from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.occurrences import Matches, loose_occurrences, matching_words
from workbench.analysis.rules.rounds import Findings, Outcome, Removal, Rounds
from workbench.analysis.rules.rule_set import RuleSet
from workbench.analysis.rules.trials import Trials
from workbench.analysis.variants import Variants
from workbench.base.errors import InputError
from workbench.run.steps import Run
from workbench.systems.forks import ForkPool
from workbench.systems.job import Job


class Reason(Struct, frozen=True):
    rules: list[Rule]
    """One rule, or several that cover one another, so that only removing them all changes the answer."""
    otherwise: str
    """The answer without these rules."""
    words: list[str]
    """The parts of the input that the rules match."""


def reasons(trials: Trials, case: int) -> list[Reason] | None:
    """The list is empty if no rule decided the answer. It is None for no rules, no answer, or a holdout case."""
    rule_set = trials.rule_set
    one = rule_set.among([case])
    if one.is_empty() or not rule_set.rules or trials.base["crashed"][case]:
        return None
    exact, loose = rule_set.occurrences(cases=[case]), loose_occurrences(rule_set.rules, one)
    likely = {rule: [case] for rule in rule_set.rules if exact[rule] or loose[rule] or not rule.needles}
    others: Matches = {rule: [] for rule in rule_set.rules if rule not in likely}
    findings = Findings[Rule]()
    # Each likely rule runs alone. The rounds only have to find any other rule that acts, so two groups are enough.
    for touched in (likely, others):
        for _ in Rounds(trials, findings, touched, [case], lambda rule: rule.series, fewest_groups=2).run():
            pass
    alone = [([rule], findings.changes[rule][case]) for rule in rule_set.rules if findings.changes.get(rule)]
    matching = [rule for rule in likely if rule.needles and rule in findings.changes]
    together = _covering_each_other(trials, case, matching, [rules[0] for rules, _ in alone])
    text = one["text"].item()
    return [
        Reason(rules, _answer(rule_set, outcome), [word for rule in rules for word in matching_words(rule, text)])
        for rules, outcome in alone + together
    ]


def _covering_each_other(
    trials: Trials, case: int, matching: list[Rule], deciding: list[Rule]
) -> list[tuple[list[Rule], Outcome]]:
    """Several rules of one label may each be enough to give it. Then only removing them all changes the answer."""
    unexplained = set(trials.labels_given([case])["label"]) - {rule.label for rule in deciding}
    alike: dict[Hashable, list[Rule]] = defaultdict(list)
    for rule in matching:
        if rule.label in unexplained or (rule.label is None and not deciding):
            alike[rule.label or rule.series].append(rule)
    groups = [rules for rules in alike.values() if len(rules) > 1]
    found = []
    for rules, seen in zip(groups, list(trials.without([Removal(rules, [case]) for rules in groups])), strict=True):
        if not seen.changes:
            continue
        keeping_one = [Removal([other for other in rules if other is not rule], [case]) for rule in rules]
        kept = trials.without(keeping_one) if len(rules) > 2 else [None, None]
        enough = [rule for rule, it in zip(rules, kept, strict=True) if it is None or not (it.changes or it.crashed)]
        if len(enough) < len(rules):
            (seen,) = trials.without([Removal(enough, [case])])
        if seen.changes:
            found.append((enough, seen.changes[case]))
    return found


def _answer(rule_set: RuleSet, outcome: Outcome) -> str:
    shown = (field.kind.shown(answer) for field, answer in zip(rule_set.fields, outcome.answers, strict=True))
    given = "/".join(filter(None, shown))
    if given and given not in rule_set.field_of:
        given = rule_set.run.holdout.redacted(pl.Series([given])).item()
    return given or ("it passes" if outcome.ok else "it fails")


def reasons_for_input(run: Run, forks: ForkPool, job: Job) -> list[Reason] | None:
    """The reasons for the one input of a `try`. A paid system is asked nothing more."""
    if run.plan.suite.spec.candidate.is_paid:
        return None
    with suppress(InputError), Variants(run, forks) as variants:
        return reasons(Trials(RuleSet(run, variants.files), variants, job), 0)
    return None


def answer_without_rules(run: Run, forks: ForkPool, job: Job) -> str | None:
    """The candidate's fallback: the one label that all the run's inputs get once no rule can match, if there is one."""
    with suppress(InputError), Variants(run, forks) as variants:
        trials = Trials(RuleSet(run, variants.files), variants, job)
        rules, cases = trials.rule_set.rules, trials.rule_set.cases["case"].to_list()
        # An empty list of patterns may match everything, so the rules are silenced and not deleted.
        for rule in rules:
            trials.silence(rule)
        if not rules or trials.base["crashed"].any():
            return None
        (seen,) = trials.without([Removal(rules, cases)])
        labels = {seen.changes[it].answers[0] if it in seen.changes else trials.base["predicted"][it] for it in cases}
        if len(labels) == 1 and not seen.crashed:
            return labels.pop()
    return None
