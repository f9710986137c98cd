"""What each rule does: the cases that would fail without it, and those that would pass."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import polars as pl
from msgspec import Struct, structs

from workbench.analysis.rules.book import AnswerField, RuleBook
from workbench.analysis.rules.covers import Cover, covers
from workbench.analysis.rules.edit import without
from workbench.analysis.rules.model import Rule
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
    cover: Cover | None = None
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


def _are_few(book: RuleBook) -> bool:
    if len(book.rules) > limits.RULES:
        raise InputError(f"The candidate has {len(book.rules):,} rules, and at most {limits.RULES:,} can be measured.")
    return len(book.rules) * book.cases.height <= FEW_CALLS and not book.suite.spec.candidate.is_paid


def first_look(trials: Trials) -> list[Effect]:
    """A few busy rules, on only the cases that hold their text: something to show while `measure` works."""
    book = trials.book
    if _are_few(book):
        return []
    quick = [rule for rule in book.rules if len(book.occurs[rule]) <= FIRST_CASES]
    busiest = sorted(quick, key=lambda rule: -len(book.occurs[rule]))[:FIRST_ROWS]
    return sorted(_effects(trials, {rule: book.occurs[rule] for rule in busiest}), key=worst_first)


def measure(trials: Trials) -> list[Effect]:
    """Every rule's effect, worst first."""
    book, everything = trials.book, trials.book.cases["case"]
    if _are_few(book):
        rows = dict.fromkeys(book.rules, everything)
    else:
        found = suspects(trials, book.rules, everything)
        rows = {rule: pl.concat([occurs, found.get(rule, occurs)]).unique() for rule, occurs in book.occurs.items()}
    effects = {effect.rule: effect for effect in _effects(trials, rows)}
    decides = {rule: effects[rule].decides for rule in book.rules if rule in effects}
    covered = covers(trials, [rule for rule in decides if effects[rule].status == "redundant"], decides)
    return sorted((structs.replace(effects[rule], cover=covered.get(rule)) for rule in decides), key=worst_first)


def _effects(trials: Trials, rows: Mapping[Rule, pl.Series]) -> Iterator[Effect]:
    """What cannot be removed and still load is no rule, and is left out."""
    book = trials.book
    rules = [rule for rule, among in rows.items() if len(among)]
    missed = [_labels_missed(field, trials.base) for field in book.fields]
    for index, changes in trials.changes([(without(book.sources, [rule]), rows[rule].sort()) for rule in rules]):
        if changes is not None:
            rule, hurts = rules[index], fixed(changes)
            taken = _labels_taken(missed, hurts)
            yield Effect(rule, book.label_of(rule), broken(changes), hurts, changes["case"], book.occurs[rule], taken)
    for rule, nothing in rows.items():
        if not len(nothing):
            yield Effect(rule, book.label_of(rule), nothing, nothing, nothing, book.occurs[rule], [])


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
    texts = without(trials.book.sources, rules)
    ((_, changes),) = trials.changes([(texts, trials.book.cases["case"])])
    if changes is None:
        raise InputError("The candidate would not load after that, so nothing was removed.")
    return Removal(texts, broken(changes), fixed(changes))
