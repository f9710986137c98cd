"""What each rule does: the cases that would fail without it, and those that would pass."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import polars as pl
from msgspec import Struct, structs

from workbench.analysis.rules.edit import without
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.redundancy import Redundancy, explain_redundant
from workbench.analysis.rules.rule_set import AnswerField, RuleSet
from workbench.analysis.rules.search import narrow_down
from workbench.analysis.rules.trials import Trials, broken, fixed
from workbench.base import limits
from workbench.base.errors import InputError

RuleStatus = Literal["harmful", "useful", "redundant", "unused"]

FEW_CALLS = 20_000
"""If rules times cases is at most this, each rule is simply run on every case."""
FIRST_ROWS, FIRST_CASES = 12, 300


class Effect(Struct, frozen=True):
    """What removing one rule does. Each Series holds the row numbers of cases."""

    rule: Rule
    label: str | None
    helps: pl.Series
    hurts: pl.Series
    decides: pl.Series
    """The cases whose answer changes without the rule, even from one wrong answer to another."""
    occurs: pl.Series
    takes_from: list[tuple[str, int]]
    """The right labels of the cases that the rule hurts, commonest first."""
    redundancy: Redundancy | None = None
    """For a redundant rule: why removing it changes no outcome."""

    @property
    def status(self) -> RuleStatus:
        if len(self.hurts) > len(self.helps):
            return "harmful"
        return "useful" if len(self.helps) else "redundant" if len(self.occurs) else "unused"

    @property
    def unguarded(self) -> bool:
        """Whether the rule neither helps nor hurts a case, so that no test would notice its deletion."""
        return not len(self.helps) and not len(self.hurts)


def worst_first(effect: Effect) -> tuple[int, int]:
    return -len(effect.hurts), len(effect.helps)


def _are_few(rule_set: RuleSet) -> bool:
    if (rules := len(rule_set.rules)) > limits.RULES:
        raise InputError(f"The candidate has {rules:,} rules, and at most {limits.RULES:,} can be measured.")
    return rules * rule_set.cases.height <= FEW_CALLS and not rule_set.suite.spec.candidate.is_paid


def preview_effects(trials: Trials) -> list[Effect]:
    """Measures a few often-matched rules, only on the cases with their text. This is shown while `measure` runs."""
    rule_set = trials.rule_set
    if _are_few(rule_set):
        return []
    quick = [rule for rule in rule_set.rules if len(rule_set.occurs[rule]) <= FIRST_CASES]
    busiest = sorted(quick, key=lambda rule: -len(rule_set.occurs[rule]))[:FIRST_ROWS]
    return sorted(_effects(trials, {rule: rule_set.occurs[rule] for rule in busiest}), key=worst_first)


def measure(trials: Trials) -> list[Effect]:
    """Every rule's effect, worst first."""
    rule_set, everything = trials.rule_set, trials.rule_set.cases["case"]
    if _are_few(rule_set):
        rows = dict.fromkeys(rule_set.rules, everything)
    else:
        found = narrow_down(trials, rule_set.rules, everything)
        rows = {rule: pl.concat([occurs, found.get(rule, occurs)]).unique() for rule, occurs in rule_set.occurs.items()}
    effects = {effect.rule: effect for effect in _effects(trials, rows)}
    decides = {rule: effects[rule].decides for rule in rule_set.rules if rule in effects}
    covered = explain_redundant(trials, [rule for rule in decides if effects[rule].status == "redundant"], decides)
    return sorted((structs.replace(effects[rule], redundancy=covered.get(rule)) for rule in decides), key=worst_first)


def _effects(trials: Trials, rows: Mapping[Rule, pl.Series]) -> Iterator[Effect]:
    """Runs each rule on its `rows`. A rule is left out if the candidate does not load without it."""
    rule_set = trials.rule_set
    rules = [rule for rule, among in rows.items() if len(among)]
    missed = [_labels_missed(field, trials.base) for field in rule_set.fields]
    for rule, changes in zip(rules, trials.without(([rule], rows[rule].sort()) for rule in rules), strict=True):
        if changes is not None:
            label, occurs, hurts = rule_set.label_of(rule), rule_set.occurs[rule], fixed(changes)
            yield Effect(rule, label, broken(changes), hurts, changes["case"], occurs, _labels_taken(missed, hurts))
    for rule, nothing in rows.items():
        if not len(nothing):
            yield Effect(rule, rule_set.label_of(rule), nothing, nothing, nothing, rule_set.occurs[rule], [])


def _labels_missed(field: AnswerField, base: pl.DataFrame) -> pl.Series:
    """Each case's right label, where the candidate gives another."""
    return pl.select(pl.when(~base[field.right]).then(field.kind.named(field.expected))).to_series()


def _labels_taken(missed: list[pl.Series], hurts: pl.Series) -> list[tuple[str, int]]:
    taken = Counter(label for labels in missed for label in labels[hurts].to_list() if label is not None)
    return sorted(taken.items(), key=lambda it: (-it[1], it[0]))


class Removal(Struct, frozen=True):
    texts: dict[str, str]
    breaks: pl.Series
    fixes: pl.Series


def removal(trials: Trials, rules: Sequence[Rule]) -> Removal:
    """Runs every readable case without these rules. Two redundant rules may cover each other, and so be needed."""
    (changes,) = trials.without([(rules, trials.rule_set.cases["case"])])
    if changes is None:
        raise InputError("The candidate would not load after that, so nothing was removed.")
    return Removal(without(trials.rule_set.sources, rules), broken(changes), fixed(changes))
