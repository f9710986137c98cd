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
    exact = rule_set.occurrences(cases=[case])
    loose = loose_occurrences(rule_set.rules, one)
    likely: Matches = {}
    others: Matches = {}
    for rule in rule_set.rules:
        if exact[rule] or loose[rule] or not rule.needles:
            likely[rule] = [case]
        else:
            others[rule] = []

    findings = Findings[Rule]()
    # Each likely rule runs alone. The rounds only have to find any other rule that acts, so two groups are enough.
    for touched in (likely, others):
        rounds = Rounds(trials, findings, touched, [case], list_of=lambda rule: rule.series, fewest_groups=2)
        for _ in rounds.run():
            pass
    deciding = [rule for rule in rule_set.rules if findings.changes.get(rule)]
    alone = [([rule], findings.changes[rule][case]) for rule in deciding]
    matching = [rule for rule in likely if rule.needles and rule in findings.changes]
    together = _covering_each_other(trials, case, matching, deciding)

    text = one["text"].item()
    found = []
    for rules, outcome in alone + together:
        words = [word for rule in rules for word in matching_words(rule, text)]
        found.append(Reason(rules, _answer(rule_set, outcome), words))
    return found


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
    observations = list(trials.without([Removal(rules, [case]) for rules in groups]))
    found = []
    for rules, seen in zip(groups, observations, strict=True):
        if not seen.changes:
            continue
        enough = _each_enough(trials, case, rules)
        if len(enough) < len(rules):
            (seen,) = trials.without([Removal(enough, [case])])
        if seen.changes:
            found.append((enough, seen.changes[case]))
    return found


def _each_enough(trials: Trials, case: int, rules: list[Rule]) -> list[Rule]:
    """The rules that keep the answer as it is, even once all the others are gone."""
    if len(rules) == 2:
        # Each of the two has already been removed alone.
        return rules
    keeping_one = []
    for kept in rules:
        keeping_one.append(Removal([rule for rule in rules if rule is not kept], [case]))
    observations = trials.without(keeping_one)
    return [rule for rule, seen in zip(rules, observations, strict=True) if seen.is_unchanged]


def _answer(rule_set: RuleSet, outcome: Outcome) -> str:
    shown = (field.kind.shown(answer) for field, answer in zip(rule_set.fields, outcome.answers, strict=True))
    given = "/".join(filter(None, shown))
    if given and given not in rule_set.field_of:
        given = rule_set.run.holdout.redacted(pl.Series([given])).item()
    if given:
        return given
    return "it passes" if outcome.ok else "it fails"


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
        rules = trials.rule_set.rules
        cases = trials.rule_set.cases["case"].to_list()
        # An empty list of patterns may match everything, so the rules are silenced and not deleted.
        for rule in rules:
            trials.silence(rule)
        if not rules or trials.base["crashed"].any():
            return None
        (seen,) = trials.without([Removal(rules, cases)])
        labels = {outcome.answers[0] for outcome in seen.changes.values()}
        unchanged = [case for case in cases if case not in seen.changes]
        labels.update(trials.base["predicted"].gather(unchanged))
        if len(labels) == 1 and not seen.crashed:
            return labels.pop()
    return None
