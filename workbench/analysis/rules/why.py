"""Why one case got its answer: the rules without which the answer would be another."""

from contextlib import suppress

import polars as pl
from msgspec import Struct

from workbench.analysis.rules.matching import matching_words, occurrences, stems_in
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.rule_set import RuleSet
from workbench.analysis.rules.search import narrow_down
from workbench.analysis.rules.trials import Trials
from workbench.analysis.variants import Variants
from workbench.base import limits
from workbench.base.errors import InputError
from workbench.run.steps import Run
from workbench.systems.forks import ForkPool
from workbench.systems.source import Job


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
    one = rule_set.cases.filter(pl.col("case") == case)
    if one.is_empty() or not 0 < len(rule_set.rules) <= limits.RULES or trials.base["unrun"][case]:
        return None
    row, text = one["case"], one["text"].item()

    def tried(choices: list[list[Rule]]) -> list[Reason]:
        return [
            Reason(rules, _answer(rule_set, changes), [word for rule in rules for word in matching_words(rule, text)])
            for rules, changes in zip(choices, trials.without((rules, row) for rules in choices), strict=True)
            if changes is not None and changes.height and not changes["unrun"].item()
        ]

    # The rules that seem to match are each tried. The search has only to find any others that act on the case.
    likely = {rule for rule, rows in occurrences(rule_set.rules, one).items() if len(rows) or stems_in(rule, text)}
    found = narrow_down(trials, [rule for rule in rule_set.rules if rule not in likely], row)
    alone = tried([[rule] for rule in rule_set.rules if rule in likely or rule in found])
    # Several rules of one label may each be enough to give it. Then only removing them all changes the answer.
    answers = set(trials.labels_given(row)["label"])
    answers -= {rule_set.label_of(reason.rules[0]) for reason in alone}
    by_label = rule_set.grouped(rule for rule in rule_set.rules if rule in likely)
    return alone + tried([by_label[label] for label in sorted(answers) if len(by_label.get(label, ())) > 1])


def _answer(rule_set: RuleSet, outcome: pl.DataFrame) -> str:
    given = "/".join(filter(None, (field.kind.shown(outcome[field.given].item()) for field in rule_set.fields)))
    if given and given not in rule_set.field_of:
        given = rule_set.run.holdout.redacted(pl.Series([given])).item()
    return given or ("it passes" if outcome["ok"].item() else "it fails")


def reasons_for_input(run: Run, forks: ForkPool, job: Job) -> list[Reason] | None:
    """The reasons for the one input of a `try`. A paid system is asked nothing more."""
    if run.plan.suite.spec.candidate.is_paid:
        return None
    with suppress(InputError), Variants(run, forks) as variants:
        return reasons(Trials(RuleSet(run, variants.files), variants, job), 0)
    return None
