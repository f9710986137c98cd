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

MOST_CASES, MOST_RULES, MOST_JOINT, MOST_PARTS = 300, 16, 10, 3
_WEIGHT = re.compile(r"(?<![\w.$\\])[-+]?\d+\.\d+(?![\w.])")


class Culprits:
    """The rules behind some failing cases of one draft."""

    def __init__(self, draft: Draft, targets: set[int], barred: set[int], whole_texts: set[str]) -> None:
        """`barred` are the cases that a narrower rule must no longer match, if it hurts them."""
        self.draft, self.rule_set, self.barred, self.whole_texts = draft, draft.rule_set, barred, whole_texts
        self.cases = sorted(targets)[:: len(targets) // MOST_CASES + 1]
        self.measurer = Measurer(draft.trials, cases=self.cases)
        for _ in self.measurer.rounds():
            pass
        self.mends = {
            rule: [case for case, outcome in changes.items() if outcome.ok]
            for rule, changes in self.measurer.findings.changes.items()
        }
        """For each rule, the cases that pass without it."""

    @property
    def worst(self) -> list[Rule]:
        """The rules that the patch has itself written are left as they are."""
        own = set(self.draft.original.rule_set.keys.values())
        rules = [rule for rule, key in self.rule_set.keys.items() if self.mends.get(rule) and key in own]
        return sorted(rules, key=lambda rule: -len(self.mends[rule]))[:MOST_RULES]

    def proposals(self, jointly: bool) -> list[Proposal]:
        """With `jointly`, also for the cases that stay wrong until several rules are out of the way."""
        sets = self._joint_sets() if jointly else []
        records = self._records([*([rule] for rule in self.worst), *(rules for rules, _ in sets)])
        found: list[Proposal] = []
        for rule in self.worst:
            steps = [*self._lesser(records[rule]), *self._moves(rule), *self._weights(rule), *self._parts(rule)]
            found += [(self._with_record(step, records[rule]),) for step in steps]
        for rules, case in sets:
            own = [replace(records[rule], barred=records[rule].barred | {case}) for rule in rules]
            found.append(tuple(self._with_record(self._lesser(it)[0], it) for it in own))
        return found

    def _lesser(self, record: Record) -> list[Step]:
        """The ways to narrow a rule, and last of all its removal."""
        removal = on_rule(self.rule_set, record.rule, "remove", _removed)
        return [*narrowed(self.rule_set, record, self.whole_texts), removal]

    def _acts_beyond_text(self, rule: Rule) -> bool:
        return not rule.needles or not set(self.measurer.matches[rule]).issuperset(self.mends[rule])

    def _with_record(self, step: Step, record: Record) -> Step:
        needles = () if self._acts_beyond_text(record.rule) else step.needles
        return replace(step, helped=record.helps, needles=needles)

    def _records(self, groups: Sequence[Sequence[Rule]]) -> dict[Rule, Record]:
        rules = list(dict.fromkeys(rule for group in groups for rule in group))
        matches, everything = self.rule_set.occurrences(rules), self.rule_set.cases["case"].to_list()
        cases = {rule: everything if self._acts_beyond_text(rule) else matches[rule] for rule in rules}
        seen = self.draft.trials.without([Removal([rule], cases[rule]) for rule in rules])
        records, passing = {}, self.draft.passing
        for rule, without_rule in zip(rules, seen, strict=True):
            changes = without_rule.changes
            helps = frozenset(case for case in changes if case in passing and not changes[case].ok)
            hurts = frozenset(case for case in changes if case not in passing and changes[case].ok)
            texts = dict(self.rule_set.among(united([matches[rule], changes])).iter_rows())
            right = frozenset(passing.intersection(texts))
            records[rule] = Record(rule, texts, helps, hurts, right, hurts & self.barred)
        return records

    def _joint_sets(self) -> list[tuple[list[Rule], int]]:
        """For each case that no one rule is behind, the fewest rules without which it passes."""
        explained = set(united(self.mends.values()))
        rules, matches = self.rule_set.rules, self.measurer.touched

        def suspects(case: int) -> list[int]:
            """The rules that match the case, but for those that give its right label."""
            matching = [at for at, rule in enumerate(rules) if case in matches[rule] and rule in self.mends]
            return [at for at in matching if case not in self.rule_set.cases_with(rules[at].label or "")]

        def passes(asked: dict[EditSet, list[int]]) -> dict[tuple[EditSet, int], bool]:
            seen = self.draft.trials.without([Removal([rules[at] for at in it], cases) for it, cases in asked.items()])
            return {
                (chosen, case): case in it.changes and it.changes[case].ok
                for (chosen, cases), it in zip(asked.items(), seen, strict=True)
                for case in cases
            }

        starts = {case: suspects(case) for case in [it for it in self.cases if it not in explained][:MOST_JOINT]}
        found = solved({case: smallest(start) for case, start in starts.items() if len(start) > 1}, passes)
        return [([rules[at] for at in sorted(chosen)], case) for case, chosen in found.items() if chosen]

    def _moves(self, rule: Rule) -> Iterator[Step]:
        """Where the first match wins, the rule can go below the later rules that match the cases that it hurts."""
        hurt, matches = set(self.mends[rule]), self.measurer.touched
        later = [it for it in self.rule_set.rules if it.series is rule.series and it.index > rule.index]
        rivals = [
            it for it in later if not hurt.isdisjoint(matches[it]) and (it.label is None or it.label != rule.label)
        ]
        for rival in dict.fromkeys([*_first_for_each_case(rivals, hurt, matches)[-1:], *rivals[:1]]):
            yield on_rule(self.rule_set, rule, "move", partial(_moved_below, self.rule_set.keys[rival]), (rival.text,))

    def _weights(self, rule: Rule) -> Iterator[Step]:
        """A weighted rule can count for less."""
        weight = _weight_of(self.rule_set, rule)
        for number in numbers_between(weight[0], "0") if weight else ():
            assert weight
            step = on_rule(self.rule_set, rule, "number", partial(_with_weight, number), (number,))
            yield replace(step, before=weight[0], label=rule.text)

    def _parts(self, rule: Rule) -> Iterator[Step]:
        """One alternative of a pattern, or one phrase of a condition, may be all that is wrong with it."""
        parts = self.rule_set.veiled(parts_of(self.rule_set.sources, rule))
        texts = self.rule_set.among(self.mends[rule][:20])["text"]
        guilt = Counter(at for at, part in enumerate(parts) for text in texts if matching_words(part, text))
        for at, _ in guilt.most_common(MOST_PARTS) if len(parts) > 1 else ():
            step = on_rule(self.rule_set, rule, "remove", partial(_without_part, parts[at].text))
            yield replace(step, before=parts[at].text, line=parts[at].line)


def _first_for_each_case(rules: Sequence[Rule], cases: set[int], matches: Matches) -> list[Rule]:
    firsts, left = [], set(cases)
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
    following = (it for it in rule_set.rules if it.series is rival.series and it.index > rival.index)
    return moved(rule_set.sources, rule, next(following, None))


def _weight_of(rule_set: RuleSet, rule: Rule) -> re.Match[str] | None:
    """The first number with a decimal point that follows the rule's text."""
    if rule.slot is None:
        return None
    return _WEIGHT.search(rule_set.sources[rule.file], rule.slot.string.span[1], rule.span[1])


def _with_weight(number: str, rule_set: RuleSet, rule: Rule) -> dict[str, str]:
    weight, source = _weight_of(rule_set, rule), rule_set.sources[rule.file]
    if weight is None:
        raise LookupError("the rule has lost its weight")
    return {rule.file: source[: weight.start()] + number + source[weight.end() :]}
