"""What each rule does: the cases that would fail without it, and those that would pass."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import polars as pl
from msgspec import Struct, structs

from workbench.analysis.rules.edit import without
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.redundancy import Redundancy, covers
from workbench.analysis.rules.rule_set import AnswerField, RuleSet
from workbench.analysis.rules.search import suspects
from workbench.analysis.rules.trials import Trials, broken, fixed
from workbench.base import limits
from workbench.base.errors import InputError

RuleStatus = Literal["harmful", "useful", "redundant", "unused"]

FEW_CALLS = 20_000
"""Where rules times cases is no more than this, each rule is simply run on every case."""
FIRST_ROWS, FIRST_CASES = 12, 300


class Effect(Struct, frozen=True):
    """The cases are row numbers."""

    rule: Rule
    label: str | None
    helps: pl.Series
    hurts: pl.Series
    decides: pl.Series
    """The cases whose answer changes without the rule, even from one wrong answer to another."""
    occurs: pl.Series
    takes_from: list[tuple[str, int]]
    """The right labels of the cases that it hurts, commonest first."""
    redundancy: Redundancy | None = None
    """Why a redundant rule is not missed."""

    @property
    def status(self) -> RuleStatus:
        if len(self.hurts) > len(self.helps):
            return "harmful"
        return "useful" if len(self.helps) else "redundant" if len(self.occurs) else "unused"

    @property
    def unguarded(self) -> bool:
        """No case would fail if somebody deleted the rule, and no case speaks against it."""
        return not len(self.helps) and not len(self.hurts)


def worst_first(effect: Effect) -> tuple[int, int]:
    return -len(effect.hurts), len(effect.helps)


def _are_few(rule_set: RuleSet) -> bool:
    if (rules := len(rule_set.rules)) > limits.RULES:
        raise InputError(f"The candidate has {rules:,} rules, and at most {limits.RULES:,} can be measured.")
    return rules * rule_set.cases.height <= FEW_CALLS and not rule_set.suite.spec.candidate.is_paid


def preview_effects(trials: Trials) -> list[Effect]:
    """A few busy rules, on only the cases that hold their text: something to show while `measure` works."""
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
        found = suspects(trials, rule_set.rules, everything)
        rows = {rule: pl.concat([occurs, found.get(rule, occurs)]).unique() for rule, occurs in rule_set.occurs.items()}
    effects = {effect.rule: effect for effect in _effects(trials, rows)}
    decides = {rule: effects[rule].decides for rule in rule_set.rules if rule in effects}
    covered = covers(trials, [rule for rule in decides if effects[rule].status == "redundant"], decides)
    return sorted((structs.replace(effects[rule], redundancy=covered.get(rule)) for rule in decides), key=worst_first)


def _effects(trials: Trials, rows: Mapping[Rule, pl.Series]) -> Iterator[Effect]:
    """What cannot be removed and still load is no rule, and is left out."""
    rule_set = trials.rule_set
    rules = [rule for rule, among in rows.items() if len(among)]
    missed = [_labels_missed(field, trials.base) for field in rule_set.fields]
    for index, changes in trials.changes([(without(rule_set.sources, [rule]), rows[rule].sort()) for rule in rules]):
        if changes is not None:
            rule, hurts = rules[index], fixed(changes)
            taken = _labels_taken(missed, hurts)
            yield Effect(
                rule, rule_set.label_of(rule), broken(changes), hurts, changes["case"], rule_set.occurs[rule], taken
            )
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
    """What removing some rules together does on every readable case. Two that cover each other are each redundant."""
    texts = without(trials.rule_set.sources, rules)
    ((_, changes),) = trials.changes([(texts, trials.rule_set.cases["case"])])
    if changes is None:
        raise InputError("The candidate would not load after that, so nothing was removed.")
    return Removal(texts, broken(changes), fixed(changes))
