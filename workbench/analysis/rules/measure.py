"""Measures a rule set: what removing each rule does to the readable cases."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from workbench.analysis.rules import kept
from workbench.analysis.rules.covers import find_covers
from workbench.analysis.rules.effects import Facts, Measurement, RuleFacts, Section, described, section_of
from workbench.analysis.rules.guess import Guess
from workbench.analysis.rules.labels import labels_decided
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.occurrences import Matches
from workbench.analysis.rules.rounds import START_COST, Findings, Outcome, Removal, Rounds, batches
from workbench.analysis.rules.trials import Trials
from workbench.analysis.rules.unrecognised import unrecognised_rules

SMALLEST_FOLDED = 3
REPEATS = 8


class Measurer:
    """One measurement. `so_far` may be called between its runs, and after it was interrupted."""

    def __init__(self, trials: Trials, rules: Sequence[Rule] | None = None, cases: Sequence[int] | None = None) -> None:
        """By default, every rule is measured on every readable case."""
        self.trials = trials
        self.rule_set = trials.rule_set
        self.is_whole = rules is None and cases is None and not trials.overlay
        self.rules = self.rule_set.rules if rules is None else rules
        self.cases = self.rule_set.cases["case"].to_list() if cases is None else cases
        self.matches = self.rule_set.occurrences(rules, cases)
        self.guess = Guess(trials, self.rules, self.cases, self.matches)
        self.findings = Findings[Rule]()
        self._also_varying: set[int] = set()
        """The cases that got past the control, and were later seen to vary."""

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
            self.guess.loosen()
        return described(self.trials, self.rules, facts, self.matches, self.guess.touched)

    def so_far(self) -> Measurement:
        return described(self.trials, self.rules, self._facts(), self.matches, self.guess.touched)

    def rounds(self) -> Iterator[None]:
        """Fills `findings`, and yields after each run."""
        if not self.rules:
            return
        planned = self._planned_rounds()
        calls = sum(rounds.expected_calls for rounds in planned)
        self.trials.variants.check_allowed(calls, self.trials.job)
        if not all(rounds.is_brute_force for rounds in planned):
            self.guess.improve()
            planned = self._planned_rounds()
        self._show_progress(planned)
        for rounds in planned:
            for _ in rounds.run():
                self._show_progress(planned)
                yield

    def _show_progress(self, planned: list[Rounds[Rule]]) -> None:
        """Counts in whole runs of the cases. One more is allowed for the runs that explain the redundant rules."""
        run_cost = START_COST + len(self.cases)
        done = sum(rounds.spent for rounds in planned)
        total = sum(rounds.expected_cost for rounds in planned)
        self.trials.job.progress("measuring rules", done // run_cost, total // run_cost + 1)

    def _planned_rounds(self) -> list[Rounds[Rule]]:
        touched: Matches = {}
        alone = []
        for rule in self.rules:
            if self.guess.is_in_idle_section(rule):
                touched[rule] = []
            elif self.guess.may_act_anywhere(rule):
                alone.append(rule)
            else:
                touched[rule] = self.guess.touched[rule]
        planned = []
        if alone:
            planned.append(self._rounds(dict.fromkeys(alone, self.cases), self.cases))
        parts = batches(touched, self.cases, self.rule_set.start_cost)
        if len(parts) == 1:
            return [self._rounds(touched, self.cases), *planned]
        for part in parts:
            inside = set(part)
            touched_inside = {rule: sorted(inside.intersection(cases)) for rule, cases in touched.items()}
            planned.append(self._rounds(touched_inside, part))
        return planned

    def _rounds(self, touched: Mapping[Rule, Sequence[int]], cases: Sequence[int]) -> Rounds[Rule]:
        return Rounds(self.trials, self.findings, touched, cases, list_of=lambda rule: rule.series)

    def _finished_facts(self) -> Facts:
        changes = self.findings.changes
        if len(self.trials.variants.varying):
            self.trials.variants.refuse_dependence_on_order(self.trials.job)
            self._keep_what_repeats()
        self._try_quiet_sections()
        in_use = {rule: cases for rule, cases in self.guess.touched.items() if not self.guess.is_in_idle_section(rule)}
        covers = find_covers(self.trials, in_use, changes)
        labels = labels_decided(self.trials, changes)
        numbers = {rule: number for number, rule in enumerate(self.rules)}
        facts = self._facts()
        facts.labels = {numbers[rule]: label for rule, label in labels.items()}
        facts.covers = {numbers[rule]: numbers[cover] for rule, cover in covers.items()}
        if self.is_whole:
            facts.unrecognised = unrecognised_rules(self.trials)
        facts.is_checked = True
        return facts

    def _keep_what_repeats(self) -> None:
        """The control cannot catch every case that varies. So here an effect counts only if it is seen every time,
        on a case that never changes with the rule in place."""
        changes = self.findings.changes
        decided = sorted({case for changed in changes.values() for case in changed})
        if not decided:
            return
        for seen in self.trials.without([Removal([], decided)] * REPEATS):
            self._also_varying.update(seen.changes)
        removals = []
        for rule, changed in changes.items():
            for case in self._also_varying.intersection(changed):
                del changed[case]
            if changed:
                removals += [Removal([rule], sorted(changed))] * REPEATS
        for removal, seen in zip(removals, self.trials.without(removals), strict=True):
            (rule,) = removal.rules
            changes[rule] = dict(changes[rule].items() & seen.changes.items())

    def _try_quiet_sections(self) -> None:
        """Removes each section whose rules match cases and decide none. Its rules may only be covering each other."""
        sections = self.guess.sections
        quiet = [section for section in sections if self._is_quiet(section)]
        removals = [Removal(sections[section], self.cases) for section in quiet]
        for section, seen in zip(quiet, self.trials.without(removals), strict=True):
            self.guess.is_idle[section] = seen.is_unchanged

    def _is_quiet(self, section: Section) -> bool:
        rules = self.guess.sections[section]
        if section in self.guess.is_idle or len(rules) < SMALLEST_FOLDED:
            return False
        matches_cases = any(self.guess.touched[rule] for rule in rules)
        decides_none = all(self.findings.changes.get(rule) == {} for rule in rules)
        return matches_cases and decides_none

    def _facts(self) -> Facts:
        varying = sorted(self._also_varying.union(self.trials.variants.varying))
        facts = Facts(is_loose=self.guess.is_loose, varying=varying)
        # Reading the outcomes may itself need a run, so it waits until there is something to compare.
        passing: set[int] = set()
        if self.findings.changes:
            passing = set(self.trials.base.filter("ok")["case"])
        acting = set()
        for number, rule in enumerate(self.rules):
            if rule in self.findings.crashing:
                facts.crashing.append(number)
                acting.add(section_of(rule))
            elif rule in self.findings.changes:
                facts.rules[number] = _rule_facts(self.findings.changes[rule], passing)
                if facts.rules[number].decides:
                    acting.add(section_of(rule))
        # A rule and its exception may cancel out. Then each acts alone, though removing both changes nothing.
        idle = [section for section, is_idle in self.guess.is_idle.items() if is_idle]
        facts.idle = [section for section in idle if section not in acting]
        return facts


def _rule_facts(changes: Mapping[int, Outcome], passing: set[int]) -> RuleFacts:
    decides = sorted(changes)
    helps = [case for case in decides if case in passing and not changes[case].ok]
    hurts = [case for case in decides if case not in passing and changes[case].ok]
    return RuleFacts(helps, hurts, decides)


def measure(trials: Trials) -> Measurement:
    return Measurer(trials).measure()
