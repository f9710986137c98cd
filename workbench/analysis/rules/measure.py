"""Measures a rule set: what removing each rule does to the readable cases."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

import polars as pl

from workbench.analysis.rules import kept
from workbench.analysis.rules.covers import find_covers
from workbench.analysis.rules.effects import Facts, Measurement, RuleFacts, Section, described, section_of
from workbench.analysis.rules.labels import labels_decided
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.occurrences import Matches, loose_occurrences, united
from workbench.analysis.rules.rounds import START_COST, Findings, Removal, Rounds, batches
from workbench.analysis.rules.trials import Trials

LARGE_SECTION = 20
"""A section with this many rules, and a tenth of all the rules, is first removed whole to see whether it is in use."""
SMALLEST_FOLDED = 3
REPEATS = 8
PILOT_CASES, MOST_PILOTS = 100, 10


class Measurer:
    """One measurement. `so_far` may be called between its runs, and after it was interrupted."""

    def __init__(self, trials: Trials, rules: Sequence[Rule] | None = None, cases: Sequence[int] | None = None) -> None:
        """By default, every rule is measured on every readable case."""
        self.trials, self.rule_set = trials, trials.rule_set
        self.is_whole = rules is None and cases is None and not trials.overlay
        self.rules = self.rule_set.rules if rules is None else rules
        self.cases = self.rule_set.cases["case"].to_list() if cases is None else cases
        self.matches = self.rule_set.occurrences(rules, cases)
        self.touched = self.matches
        """The guess at where each rule acts."""
        self.findings = Findings[Rule]()
        self.is_idle: dict[Section, bool] = {}
        """For each section that was removed whole, whether every answer stayed the same."""
        self.engine: set[Section] = set()
        """The sections that act although they match no input. Their rules each run alone."""
        self.is_loose = False
        """Whether rules were seen to act on inputs that do not contain their text."""

    def measure(self, on_news: Callable[[], object] = lambda: None) -> Measurement:
        """Calls `on_news` whenever `so_far` may have more. A whole measurement is kept until a file changes."""
        facts = kept.load(self.trials) if self.is_whole else None
        if facts is None:
            on_news()
            for _ in self.rounds():
                on_news()
            facts = self._finished_facts()
            if self.is_whole and not facts.varying:
                kept.save(self.trials, facts)
        elif facts.is_loose:
            self._loosen()
        return described(self.trials, self.rules, facts, self.matches, self.touched)

    def so_far(self) -> Measurement:
        return described(self.trials, self.rules, self._facts(), self.matches, self.touched)

    def rounds(self) -> Iterator[None]:
        """Fills `findings`, and yields after each run."""
        if not self.rules:
            return
        planned = self._planned_rounds()
        self.trials.variants.check_allowed(sum(it.expected_calls for it in planned), self.trials.job)
        if not all(it.is_brute_force for it in planned):
            self._improve_guess()
            planned = self._planned_rounds()
        self._show_progress(planned)
        for rounds in planned:
            for _ in rounds.run():
                self._show_progress(planned)
                yield

    def _show_progress(self, planned: list[Rounds[Rule]]) -> None:
        """Counts in whole runs of the cases. One more is allowed for the runs that explain the redundant rules."""
        run_cost = START_COST + len(self.cases)
        done, total = sum(it.spent for it in planned), sum(it.expected_cost for it in planned)
        self.trials.job.progress("measuring rules", done // run_cost, total // run_cost + 1)

    def _planned_rounds(self) -> list[Rounds[Rule]]:
        guess: Matches = {}
        alone = []
        for rule in self.rules:
            if self._is_in_idle_section(rule):
                guess[rule] = []
            elif not rule.needles or section_of(rule) in self.engine:
                alone.append(rule)
            else:
                guess[rule] = self.touched[rule]
        planned = [self._rounds(dict.fromkeys(alone, self.cases), self.cases)] if alone else []
        parts = batches(guess, self.cases, self.rule_set.start_cost)
        if len(parts) == 1:
            return [self._rounds(guess, self.cases), *planned]
        for part in parts:
            inside = set(part)
            planned.append(self._rounds({rule: sorted(inside.intersection(own)) for rule, own in guess.items()}, part))
        return planned

    def _rounds(self, touched: Mapping[Rule, Sequence[int]], cases: Sequence[int]) -> Rounds[Rule]:
        return Rounds(self.trials, self.findings, touched, cases, list_of=lambda rule: rule.series)

    def _is_in_idle_section(self, rule: Rule) -> bool:
        return self.is_idle.get(section_of(rule), False)

    def _improve_guess(self) -> None:
        """Makes a few runs that can save many. They only choose what to try: the rounds still check every rule.

        A large section may not be in use at all. A small one that matches no input may be a part of the engine. And if
        removing many of the other rules changes a case that none of them matches, the candidate may be stemming words.
        """
        sections, pilots = self._sections(), dict[Section | None, Removal[Rule]]()
        smallest = max(LARGE_SECTION, len(self.rules) // 10)
        large = [name for name, rules in sections.items() if smallest <= len(rules) <= len(self.rules) - smallest]
        for name in large:
            pilots[name] = Removal(sections[name], self.cases)
        unmatched = [
            name
            for name, rules in sections.items()
            if len(rules) < LARGE_SECTION and all(rule.needles and not self.matches[rule] for rule in rules)
        ]
        for name in unmatched[:MOST_PILOTS]:
            pilots[name] = Removal(sections[name], _sample(self.cases))
        rare = self._rare_rules([rule for rule in self.rules if rule.needles and section_of(rule) not in unmatched])
        if rare.rules:
            pilots[None] = rare
        for piloted, seen in zip(pilots, self.trials.without(list(pilots.values())), strict=True):
            if piloted is None:
                self.is_loose = bool(seen.changes)
            elif piloted in large:
                self.is_idle[piloted] = not seen.changes and not seen.crashed
            elif seen.changes or seen.crashed:
                self.engine.add(piloted)
        if self.is_loose:
            self._loosen()

    def _rare_rules(self, rules: list[Rule]) -> Removal[Rule]:
        """As many rules as leave half of the cases unmatched, with a sample of those cases."""
        chosen, matched = [], set[int]()
        for rule in sorted(rules[::2], key=lambda rule: len(self.matches[rule])):
            if len(matched) + len(self.matches[rule]) > len(self.cases) / 2:
                break
            chosen.append(rule)
            matched.update(self.matches[rule])
        return Removal(chosen, _sample([case for case in self.cases if case not in matched]))

    def _loosen(self) -> None:
        loose = loose_occurrences(self.rules, self.rule_set.among(self.cases))
        self.touched = {rule: united([self.matches[rule], loose[rule]]) for rule in self.rules}
        self.is_loose = True

    def _sections(self) -> dict[Section, list[Rule]]:
        sections = defaultdict(list)
        for rule in self.rules:
            sections[section_of(rule)].append(rule)
        return sections

    def _finished_facts(self) -> Facts:
        changes = self.findings.changes
        if len(self.trials.variants.varying):
            self._keep_what_repeats()
        self._try_quiet_sections()
        in_use = {rule: cases for rule, cases in self.touched.items() if not self._is_in_idle_section(rule)}
        covers = find_covers(self.trials, in_use, changes)
        labels = labels_decided(self.trials, changes)
        numbers = {rule: number for number, rule in enumerate(self.rules)}
        facts = self._facts()
        facts.labels = {numbers[rule]: label for rule, label in labels.items()}
        facts.covers = {numbers[rule]: numbers[cover] for rule, cover in covers.items()}
        facts.is_checked = True
        return facts

    def _keep_what_repeats(self) -> None:
        """The control cannot catch every case that varies. So here an effect counts only if it is seen every time."""
        changes = self.findings.changes
        removals = [Removal([rule], sorted(own)) for rule, own in changes.items() if own for _ in range(REPEATS)]
        for removal, seen in zip(removals, self.trials.without(removals), strict=True):
            (rule,) = removal.rules
            changes[rule] = dict(changes[rule].items() & seen.changes.items())

    def _try_quiet_sections(self) -> None:
        """Removes each section whose rules match cases and decide none. Its rules may only be covering each other."""
        quiet = {
            name: rules
            for name, rules in self._sections().items()
            if name not in self.is_idle
            and len(rules) >= SMALLEST_FOLDED
            and any(self.touched[rule] for rule in rules)
            and all(self.findings.changes.get(rule) == {} for rule in rules)
        }
        seen = self.trials.without([Removal(rules, self.cases) for rules in quiet.values()])
        for name, without_section in zip(quiet, seen, strict=True):
            self.is_idle[name] = not without_section.changes and not without_section.crashed

    def _facts(self) -> Facts:
        facts = Facts(is_loose=self.is_loose, varying=sorted(self.trials.variants.varying))
        passing = set(self.trials.base.filter(pl.col("ok"))["case"]) if self.findings.changes else set()
        acting = set()
        for number, rule in enumerate(self.rules):
            if rule in self.findings.crashing:
                facts.crashing.append(number)
                acting.add(section_of(rule))
            elif (changes := self.findings.changes.get(rule)) is not None:
                decides = sorted(changes)
                helps = [case for case in decides if case in passing and not changes[case].ok]
                hurts = [case for case in decides if case not in passing and changes[case].ok]
                facts.rules[number] = RuleFacts(helps, hurts, decides)
                if decides:
                    acting.add(section_of(rule))
        # A rule and its exception may cancel out. Then each acts alone, though removing both changes nothing.
        facts.idle = [name for name, is_idle in self.is_idle.items() if is_idle and name not in acting]
        return facts


def _sample(cases: Sequence[int]) -> Sequence[int]:
    return cases[:: len(cases) // PILOT_CASES + 1]


def measure(trials: Trials) -> Measurement:
    return Measurer(trials).measure()
