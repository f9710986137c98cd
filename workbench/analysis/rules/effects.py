"""What a rule author asks about each rule: how often it matches, how often it is right, and what it helps and hurts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from workbench.analysis.rules.model import Rule, Skipped
from workbench.analysis.rules.occurrences import Matches, united, whole_word_occurrences
from workbench.analysis.rules.trials import Trials

RuleStatus = Literal["harmful", "useful", "redundant", "unused", "waiting"]
"""In the order of the listing. A rule is waiting until its first run."""
STATUSES: tuple[RuleStatus, ...] = get_args(RuleStatus)

MOST_OVERLAPS = 3
CRASHES = "the candidate crashes without this rule, so its effect cannot be measured"
_EXPECTED_INSIDE_WORDS = 10
"""Phrases are taken to match whole words if this many cases should be decided inside longer words, and none is."""


class Section(NamedTuple):
    file: str
    name: str
    """Such as the key of a list of rules. It is empty for a file that has no sections."""


def section_of(rule: Rule) -> Section:
    return Section(rule.file, rule.section)


class RuleFacts(Struct, array_like=True):
    """Lists of cases, by their row numbers."""

    helps: list[int]
    hurts: list[int]
    decides: list[int]


class Facts(Struct):
    """All that the runs have shown. A rule is known by its position, so that the facts can be stored."""

    rules: dict[int, RuleFacts] = {}
    crashing: list[int] = []
    labels: dict[int, str | None] = {}
    covers: dict[int, int] = {}
    idle: list[Section] = []
    varying: list[int] = []
    unrecognised: list[Skipped] = []
    is_loose: bool = False
    is_checked: bool = False


class Effect(Struct):
    """What removing one rule does. Cases are row numbers."""

    rule: Rule
    status: RuleStatus
    label: str | None
    helps: list[int]
    hurts: list[int]
    decides: list[int]
    """The cases whose answer changes without the rule, even from one wrong answer to another."""
    matches: list[int] | None
    """The cases that have the rule's text, and any others that it decides. None for code with no text to look for."""
    right: float | None = None
    """The share of the matches whose right label is the rule's."""
    takes_from: list[tuple[str, int]] = []
    """The right labels of the cases that the rule hurts, commonest first."""
    overlaps: list[tuple[Rule, int]] = []
    """The rules that share most matches with this one, and how many."""
    covered_by: Rule | None = None

    @property
    def unguarded(self) -> bool:
        """Whether the rule neither helps nor hurts a case, so that no test would notice its deletion."""
        return self.status in ("redundant", "unused")


class Measurement(Struct, frozen=True):
    effects: list[Effect]
    """The harmful rules first, then the useful ones, and each kind with the largest effect first."""
    skipped: list[Skipped]
    idle: list[Section]
    """The sections whose removal as a whole changes no answer."""
    whole_words: list[Section]
    """The sections whose matches are counted as whole words, since the runs show that they act on nothing else."""
    varying: list[int]
    """The cases whose answer changes by itself. They count for no rule."""
    is_complete: bool
    """False while the rounds go on. Until then, a figure has been seen in a run but not yet checked by another."""


def listing_order(effect: Effect) -> tuple[int, ...]:
    helps = len(effect.helps)
    hurts = len(effect.hurts)
    harm = max(hurts - helps, 0)
    matches = len(effect.matches or ())
    return STATUSES.index(effect.status), -harm, -(helps + hurts), -hurts, -matches


def described(trials: Trials, rules: Sequence[Rule], facts: Facts, matches: Matches, touched: Matches) -> Measurement:
    """`matches` are the cases that have each rule's text. `touched` may add those that have it in another form."""
    whole_words = _as_whole_words(trials, rules, facts, matches) if facts.is_checked else {}
    crashing = set(facts.crashing)
    effects = []
    for number, rule in enumerate(rules):
        if number in crashing:
            continue
        label = facts.labels.get(number, rule.label)
        effect = Effect(rule, "waiting", label, helps=[], hurts=[], decides=[], matches=None)
        if rule.needles:
            effect.matches = whole_words.get(rule, matches[rule])
        if number in facts.rules:
            may_act = bool(whole_words.get(rule, touched[rule])) or not rule.needles
            _add_facts(effect, facts.rules[number], may_act)
            if number in facts.covers and may_act:
                effect.covered_by = rules[facts.covers[number]]
        effects.append(effect)
    _add_right_shares(trials, effects)
    _add_labels_taken(trials, effects)
    if facts.is_checked:
        _add_overlaps(trials, [effect for effect in effects if section_of(effect.rule) not in facts.idle])
    skipped = [Skipped(rules[number].file, rules[number].line, CRASHES) for number in facts.crashing]
    return Measurement(
        sorted(effects, key=listing_order),
        [*trials.rule_set.skipped, *facts.unrecognised, *skipped],
        facts.idle,
        sorted(set(map(section_of, whole_words))),
        facts.varying,
        facts.is_checked,
    )


def _add_facts(effect: Effect, known: RuleFacts, may_act: bool) -> None:
    effect.status = _status(known, may_act)
    effect.helps = known.helps
    effect.hurts = known.hurts
    effect.decides = known.decides
    if effect.matches is not None:
        effect.matches = united([effect.matches, known.decides])


def _status(known: RuleFacts, may_act: bool) -> RuleStatus:
    if len(known.hurts) > len(known.helps):
        return "harmful"
    if known.helps:
        return "useful"
    return "redundant" if may_act or known.decides else "unused"


def _as_whole_words(trials: Trials, rules: Sequence[Rule], facts: Facts, matches: Matches) -> Matches:
    """The matches of the phrases in each section that often could have acted inside a longer word, and never did."""
    decides = {}
    for number, known in facts.rules.items():
        rule = rules[number]
        has_pattern = any(needle.is_pattern for needle in rule.needles)
        if matches[rule] and not has_pattern:
            decides[rule] = known.decides
    whole = whole_word_occurrences(list(decides), trials.rule_set.cases)
    sections = defaultdict(list)
    for rule in decides:
        sections[section_of(rule)].append(rule)
    found: Matches = {}
    for members in sections.values():
        if any(set(decides[rule]).difference(whole[rule]) for rule in members):
            continue
        as_words = sum(len(whole[rule]) for rule in members)
        inside_words = sum(len(matches[rule]) for rule in members) - as_words
        decided = sum(len(decides[rule]) for rule in members)
        if decided and inside_words * decided / as_words >= _EXPECTED_INSIDE_WORDS:
            found.update({rule: whole[rule] for rule in members})
    return found


def _add_right_shares(trials: Trials, effects: list[Effect]) -> None:
    for effect in effects:
        if effect.matches and effect.label is not None:
            right = trials.rule_set.cases_with(effect.label).intersection(effect.matches)
            effect.right = len(right) / len(effect.matches)


def _add_labels_taken(trials: Trials, effects: list[Effect]) -> None:
    hurt = united(effect.hurts for effect in effects)
    if not hurt:
        return
    missed = defaultdict(list)
    for field in trials.rule_set.fields:
        labels = field.kind.named(field.expected.gather(hurt))
        right = trials.base[field.right].gather(hurt)
        for case, label, is_right in zip(hurt, labels, right, strict=True):
            if label is not None and is_right is False:
                missed[case].append(label)
    for effect in effects:
        if effect.hurts:
            taken = Counter(label for case in effect.hurts for label in missed[case])
            # Labels that are equally common stand in alphabetical order.
            effect.takes_from = sorted(sorted(taken.items()), key=itemgetter(1), reverse=True)


def _add_overlaps(trials: Trials, effects: list[Effect]) -> None:
    """Rules that give labels of different fields, such as a topic and a priority, do not overlap."""
    field_of = trials.rule_set.field_of
    fields = {effect.rule: field_of[effect.label].given for effect in effects if effect.label in field_of}
    matching = _rules_by_case(effects)
    for effect in effects:
        if not effect.matches:
            continue
        shared = Counter(rule for case in effect.matches for rule in matching[case])
        del shared[effect.rule]
        own_field = fields.get(effect.rule)
        if own_field is not None:
            for other in list(shared):
                if fields.get(other, own_field) != own_field:
                    del shared[other]
        effect.overlaps = shared.most_common(MOST_OVERLAPS)


def _rules_by_case(effects: list[Effect]) -> dict[int, list[Rule]]:
    # A list that no run has seen to act may be no rules at all, such as a table of file names.
    acting = {section_of(effect.rule) for effect in effects if effect.decides or effect.covered_by}
    matching: dict[int, list[Rule]] = defaultdict(list)
    for effect in effects:
        if effect.matches and section_of(effect.rule) in acting:
            for case in effect.matches:
                matching[case].append(effect.rule)
    return matching
