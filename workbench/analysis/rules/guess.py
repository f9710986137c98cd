"""The guess at where each rule acts, and a few pilot runs that improve it and so save many.

The guess only chooses what to try. The rounds still check every rule on every case.
"""

from collections import defaultdict
from collections.abc import Sequence

from workbench.analysis.rules.effects import Section, section_of
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.occurrences import Matches, loose_occurrences, united
from workbench.analysis.rules.rounds import Removal
from workbench.analysis.rules.trials import Trials

LARGE_SECTION = 20
"""A section with this many rules, and a tenth of all the rules, is first removed whole to see whether it is in use."""
PILOT_CASES = 100
MOST_PILOTS = 10


class Guess:
    def __init__(self, trials: Trials, rules: Sequence[Rule], cases: Sequence[int], matches: Matches) -> None:
        """`matches` are the cases that have each rule's text."""
        self._trials = trials
        self._rules = rules
        self._cases = cases
        self._matches = matches
        self.sections: dict[Section, list[Rule]] = defaultdict(list)
        for rule in rules:
            self.sections[section_of(rule)].append(rule)
        self.touched = matches
        """The cases on which each rule may act."""
        self.is_idle: dict[Section, bool] = {}
        """For each section that was removed whole, whether every answer stayed the same."""
        self.is_loose = False
        """Whether rules were seen to act on inputs that do not contain their text."""
        self._engine: set[Section] = set()
        """The sections that act although they match no input."""

    def is_in_idle_section(self, rule: Rule) -> bool:
        return self.is_idle.get(section_of(rule), False)

    def may_act_anywhere(self, rule: Rule) -> bool:
        return not rule.needles or section_of(rule) in self._engine

    def improve(self) -> None:
        """Makes the pilot runs.

        A large section may not be in use at all. A small one that matches no input may be a part of the engine. And if
        removing many of the other rules changes a case that none of them matches, the candidate may be stemming words.
        """
        large = self._large_sections()
        unmatched = self._small_unmatched_sections()
        pilots: dict[Section | None, Removal[Rule]] = {}
        for section in large:
            pilots[section] = Removal(self.sections[section], self._cases)
        for section in unmatched[:MOST_PILOTS]:
            pilots[section] = Removal(self.sections[section], _sample(self._cases))
        others = [rule for rule in self._rules if rule.needles and section_of(rule) not in unmatched]
        rare = self._rare_rules(others)
        if rare.rules:
            pilots[None] = rare

        observations = self._trials.without(list(pilots.values()))
        for piloted, seen in zip(pilots, observations, strict=True):
            if piloted is None:
                self.is_loose = bool(seen.changes)
            elif piloted in large:
                self.is_idle[piloted] = seen.is_unchanged
            elif not seen.is_unchanged:
                self._engine.add(piloted)
        if self.is_loose:
            self.loosen()

    def loosen(self) -> None:
        """Adds the cases that have a rule's text in another letter case, or with other endings."""
        loose = loose_occurrences(self._rules, self._trials.rule_set.among(self._cases))
        self.touched = {rule: united([self._matches[rule], loose[rule]]) for rule in self._rules}
        self.is_loose = True

    def _large_sections(self) -> list[Section]:
        smallest = max(LARGE_SECTION, len(self._rules) // 10)
        # A section that has nearly all the rules is surely in use.
        largest = len(self._rules) - smallest
        return [section for section, rules in self.sections.items() if smallest <= len(rules) <= largest]

    def _small_unmatched_sections(self) -> list[Section]:
        found = []
        for section, rules in self.sections.items():
            is_unmatched = all(rule.needles and not self._matches[rule] for rule in rules)
            if is_unmatched and len(rules) < LARGE_SECTION:
                found.append(section)
        return found

    def _rare_rules(self, rules: list[Rule]) -> Removal[Rule]:
        """As many rules as leave half of the cases unmatched, with a sample of those cases."""
        chosen = []
        matched: set[int] = set()
        for rule in sorted(rules[::2], key=lambda rule: len(self._matches[rule])):
            if len(matched) + len(self._matches[rule]) > len(self._cases) / 2:
                break
            chosen.append(rule)
            matched.update(self._matches[rule])
        unmatched = [case for case in self._cases if case not in matched]
        return Removal(chosen, _sample(unmatched))


def _sample(cases: Sequence[int]) -> Sequence[int]:
    return cases[:: len(cases) // PILOT_CASES + 1]
