"""Finds the rules that make some cases fail, and the steps that would stop them: narrow, move, weaken or remove."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from workbench.analysis.blame.smallest import EditSet, smallest, solved
from workbench.analysis.fix.draft import Draft
from workbench.analysis.fix.narrowing import Record, narrowed
from workbench.analysis.fix.steps import Proposal, Step, on_rule
from workbench.analysis.fix.undoing import numbers_between
from workbench.analysis.rules.edit import moved, parts_of, without
from workbench.analysis.rules.measure import Measurer
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.occurrences import Matches, matching_words, united
from workbench.analysis.rules.rounds import Removal
from workbench.analysis.rules.rule_set import RuleKey, RuleSet

MOST_CASES = 300
"""Of more failing cases than this, an even sample is studied."""
MOST_RULES = 16
"""Steps are proposed for this many of the worst rules."""
MOST_JOINT = 10
"""For this many cases that no one rule is behind, a set of rules is sought."""
MOST_PARTS = 3
"""This many alternatives of a rule are tried for removal."""
_WEIGHT = re.compile(r"(?<![\w.$\\])[-+]?\d+\.\d+(?![\w.])")


class Culprits:
    """The rules behind some failing cases of one draft."""

    def __init__(self, draft: Draft, targets: set[int], barred: set[int], whole_texts: set[str]) -> None:
        """`barred` are the cases that a narrower rule must no longer match, if it hurts them."""
        self.draft = draft
        self.rule_set = draft.rule_set
        self.barred = barred
        self.whole_texts = whole_texts
        stride = len(targets) // MOST_CASES + 1
        self.cases = sorted(targets)[::stride]
        self.measurer = Measurer(draft.trials, cases=self.cases)
        for _ in self.measurer.rounds():
            pass
        self.mends: dict[Rule, list[int]] = {}
        """For each rule, the cases that pass without it."""
        for rule, changes in self.measurer.findings.changes.items():
            self.mends[rule] = [case for case, outcome in changes.items() if outcome.ok]

    @property
    def worst(self) -> list[Rule]:
        """The rules that the patch has itself written are left as they are."""
        own = set(self.draft.original.rule_set.keys.values())
        rules = [rule for rule, key in self.rule_set.keys.items() if key in own]
        guilty = [rule for rule in rules if self.mends.get(rule)]
        guilty.sort(key=lambda rule: -len(self.mends[rule]))
        return guilty[:MOST_RULES]

    def proposals(self, jointly: bool) -> list[Proposal]:
        """With `jointly`, also for the cases that stay wrong until several rules are out of the way."""
        sets = self._joint_sets() if jointly else []
        worst = self.worst
        studied = list(worst)
        for rules, _ in sets:
            studied += rules
        records = self._records(list(dict.fromkeys(studied)))

        found: list[Proposal] = []
        for rule in worst:
            record = records[rule]
            steps = [*self._lesser(record), *self._moves(rule), *self._weights(rule), *self._parts(rule)]
            found += [(self._with_record(step, record),) for step in steps]
        for rules, case in sets:
            found.append(tuple(self._away_from(case, records[rule]) for rule in rules))
        return found

    def _away_from(self, case: int, record: Record) -> Step:
        """The first way to narrow a rule so that it misses this case, or else its removal."""
        record = replace(record, barred=record.barred | {case})
        return self._with_record(self._lesser(record)[0], record)

    def _lesser(self, record: Record) -> list[Step]:
        """The ways to narrow a rule, and last of all its removal."""
        removal = on_rule(self.rule_set, record.rule, "remove", _removed)
        return [*narrowed(self.rule_set, record, self.whole_texts), removal]

    def _acts_beyond_text(self, rule: Rule) -> bool:
        if not rule.needles:
            return True
        matching = set(self.measurer.matches[rule])
        return not matching.issuperset(self.mends[rule])

    def _with_record(self, step: Step, record: Record) -> Step:
        needles = () if self._acts_beyond_text(record.rule) else step.needles
        return replace(step, helped=record.helps, needles=needles)

    def _records(self, rules: list[Rule]) -> dict[Rule, Record]:
        matches = self.rule_set.occurrences(rules)
        every_case = self.rule_set.cases["case"].to_list()
        removals = []
        for rule in rules:
            cases = every_case if self._acts_beyond_text(rule) else matches[rule]
            removals.append(Removal([rule], cases))
        seen = self.draft.trials.without(removals)
        passing = self.draft.passing
        records = {}
        for rule, without_rule in zip(rules, seen, strict=True):
            changes = without_rule.changes
            passing_without = frozenset(case for case in changes if changes[case].ok)
            failing_without = frozenset(changes) - passing_without
            helps = failing_without & passing
            hurts = passing_without - passing
            reached = united([matches[rule], changes])
            texts = dict(self.rule_set.among(reached).iter_rows())
            right = frozenset(passing.intersection(texts))
            records[rule] = Record(rule, texts, helps, hurts, right, hurts & self.barred)
        return records

    def _joint_sets(self) -> list[tuple[list[Rule], int]]:
        """For each case that no one rule is behind, the fewest rules without which it passes."""
        explained = set(united(self.mends.values()))
        unexplained = [case for case in self.cases if case not in explained]
        searches = {}
        for case in unexplained[:MOST_JOINT]:
            suspects = self._suspects(case)
            if len(suspects) > 1:
                searches[case] = smallest(suspects)
        sets = []
        for case, chosen in solved(searches, self._passes_without).items():
            if chosen:
                sets.append(([self.rule_set.rules[at] for at in sorted(chosen)], case))
        return sets

    def _suspects(self, case: int) -> list[int]:
        """The indexes of the rules that match the case, but for those that give its right label."""
        suspects = []
        for at, rule in enumerate(self.rule_set.rules):
            is_matching = case in self.measurer.guess.touched[rule] and rule in self.mends
            if is_matching and case not in self.rule_set.cases_with(rule.label or ""):
                suspects.append(at)
        return suspects

    def _passes_without(self, asked: dict[EditSet, list[int]]) -> dict[tuple[EditSet, int], bool]:
        """For each set of rules and each of its cases, whether the case passes without those rules."""
        removals = []
        for chosen, cases in asked.items():
            removals.append(Removal([self.rule_set.rules[at] for at in chosen], cases))
        answers = {}
        for chosen, seen in zip(asked, self.draft.trials.without(removals), strict=True):
            for case in asked[chosen]:
                answers[chosen, case] = case in seen.changes and seen.changes[case].ok
        return answers

    def _moves(self, rule: Rule) -> Iterator[Step]:
        """Where the first match wins, the rule can go below the later rules that match the cases that it hurts."""
        hurt = set(self.mends[rule])
        matches = self.measurer.guess.touched
        rivals = []
        for other in _later_rules(self.rule_set, rule):
            may_give_other_label = other.label is None or other.label != rule.label
            if may_give_other_label and not hurt.isdisjoint(matches[other]):
                rivals.append(other)
        if not rivals:
            return
        # Below the farthest rival, each hurt case meets a rival first. The nearest rival is the shortest move.
        farthest = _first_for_each_case(rivals, hurt, matches)[-1]
        for rival in dict.fromkeys([farthest, rivals[0]]):
            rewrite = partial(_moved_below, self.rule_set.keys[rival])
            yield on_rule(self.rule_set, rule, "move", rewrite, (rival.text,))

    def _weights(self, rule: Rule) -> Iterator[Step]:
        """A weighted rule can count for less."""
        weight = _weight_of(self.rule_set, rule)
        if weight is None:
            return
        for number in numbers_between(weight[0], "0"):
            step = on_rule(self.rule_set, rule, "number", partial(_with_weight, number), (number,))
            yield replace(step, before=weight[0], label=rule.text)

    def _parts(self, rule: Rule) -> Iterator[Step]:
        """One alternative of a pattern, or one phrase of a condition, may be all that is wrong with it."""
        parts = self.rule_set.veiled(parts_of(self.rule_set.sources, rule))
        if len(parts) < 2:
            return
        texts = self.rule_set.among(self.mends[rule][:20])["text"]
        guilt: Counter[int] = Counter()
        for at, part in enumerate(parts):
            guilt.update(at for text in texts if matching_words(part, text))
        for at, _ in guilt.most_common(MOST_PARTS):
            part = parts[at]
            step = on_rule(self.rule_set, rule, "remove", partial(_without_part, part.text))
            yield replace(step, before=part.text, line=part.line)


def _later_rules(rule_set: RuleSet, rule: Rule) -> Iterator[Rule]:
    """The rules that follow this one in its list."""
    for other in rule_set.rules:
        if other.series is rule.series and other.index > rule.index:
            yield other


def _first_for_each_case(rules: Sequence[Rule], cases: set[int], matches: Matches) -> list[Rule]:
    firsts = []
    left = set(cases)
    for rule in rules:
        if not left.isdisjoint(matches[rule]):
            firsts.append(rule)
            left.difference_update(matches[rule])
    return firsts


def _removed(rule_set: RuleSet, rule: Rule) -> dict[str, str]:
    return without(rule_set.sources, [rule])


def _without_part(text: str, rule_set: RuleSet, rule: Rule) -> dict[str, str]:
    parts = {part.text: part for part in reversed(parts_of(rule_set.sources, rule))}
    return without(rule_set.sources, [parts[text]])


def _moved_below(key: RuleKey, rule_set: RuleSet, rule: Rule) -> dict[str, str]:
    rival = rule_set.rule_with(key)
    following = _later_rules(rule_set, rival)
    return moved(rule_set.sources, rule, next(following, None))


def _weight_of(rule_set: RuleSet, rule: Rule) -> re.Match[str] | None:
    """The first number with a decimal point that follows the rule's text."""
    if rule.slot is None:
        return None
    _, text_end = rule.slot.string.span
    _, rule_end = rule.span
    return _WEIGHT.search(rule_set.sources[rule.file], text_end, rule_end)


def _with_weight(number: str, rule_set: RuleSet, rule: Rule) -> dict[str, str]:
    weight = _weight_of(rule_set, rule)
    source = rule_set.sources[rule.file]
    if weight is None:
        raise LookupError("the rule has lost its weight")
    return {rule.file: source[: weight.start()] + number + source[weight.end() :]}
