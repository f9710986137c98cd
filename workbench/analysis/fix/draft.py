"""A draft is the candidate with some steps applied, and its outcomes on the readable cases."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from workbench.analysis.blame.edits import undone_files
from workbench.analysis.fix.steps import Proposal, Step
from workbench.analysis.rules.occurrences import occurrences, united
from workbench.analysis.rules.rule_set import RuleSet, encoded
from workbench.analysis.rules.trials import Trials, broken, fixed, merged_outcomes
from workbench.analysis.syntax.nodes import Unparsed
from workbench.analysis.syntax.parse import decoded
from workbench.analysis.variants import Variant
from workbench.base.changeset import ChangeSet, FileContents


@dataclass(frozen=True)
class Counted:
    """A step, with what it did once the steps before it were in place. Cases are row numbers."""

    step: Step
    fixed: list[int]
    broke: list[int]
    with_next: bool = False
    """Whether it was tried together with the next step, which has the figures of both."""


@dataclass(frozen=True)
class Attempt:
    """What some steps would do to a draft."""

    steps: Proposal
    files: FileContents
    changes: pl.DataFrame
    """As `Trials.compared` gives them."""
    outcomes: pl.DataFrame
    """One row for each attempt at each case that was run."""

    @cached_property
    def fixed(self) -> list[int]:
        return fixed(self.changes).to_list()

    @cached_property
    def broke(self) -> list[int]:
        return broken(self.changes).to_list()

    @property
    def worth(self) -> float:
        return len(self.fixed) - len(self.broke) - sum(step.cost for step in self.steps)


@dataclass(frozen=True, eq=False)
class Draft:
    original: Trials
    earlier: FileContents
    """The files as they were before the change, which undoing an edit needs."""
    counted: tuple[Counted, ...]
    files: FileContents
    """The files that differ from the working tree's."""
    cases: pl.DataFrame
    """One row for each case, as in `Trials.base`."""
    outcomes: pl.DataFrame
    """One row for each attempt at each case, as the gate takes them."""

    @classmethod
    def unchanged(cls, trials: Trials, earlier: FileContents | None = None) -> Draft:
        return cls(trials, earlier or {}, (), {}, trials.base, trials.base_outcomes)

    @property
    def steps(self) -> list[Step]:
        return [counted.step for counted in self.counted]

    @cached_property
    def rule_set(self) -> RuleSet:
        return self._rules_in(self.files)

    @cached_property
    def trials(self) -> Trials:
        """For measuring the draft's own rules."""
        if not self.files:
            return self.original
        return self.original.after(self.files, self.rule_set, self.cases)

    @cached_property
    def passing(self) -> set[int]:
        readable = self.cases[self.original.rule_set.cases["case"]]
        return set(readable.filter("ok")["case"])

    def _rules_in(self, files: FileContents) -> RuleSet:
        rule_set = self.original.rule_set
        texts = {}
        for name, data in files.items():
            if name in rule_set.sources:
                texts[name] = decoded(data or b"")
        return rule_set.with_texts(texts) if texts else rule_set

    def files_with(self, steps: Sequence[Step]) -> FileContents | None:
        """The changed files once these steps are added. None if one of them has lost its rule."""
        files = self.files
        rule_set = self.rule_set
        try:
            if any(step.parts for step in steps):
                # An edit is known by its place in the working tree's text, so all edits are undone first.
                steps = [*self.steps, *steps]
                parts = [part for step in steps for part in step.parts]
                files = undone_files(self.earlier, self.original.variants.files, parts)
            for step in steps:
                if not step.rewrite:
                    continue
                if files is not self.files:
                    rule_set = self._rules_in(files)
                rule = rule_set.rule_with(step.rule)
                files = files | encoded(step.rewrite(rule_set, rule))
        except (LookupError, Unparsed):
            return None
        return files

    def cases_of(self, proposals: Sequence[Proposal]) -> list[list[int]]:
        """A guess at the cases on which each proposal acts."""
        cases = self.original.rule_set.cases
        found = occurrences([step for proposal in proposals for step in proposal], cases)
        every_case = cases["case"].to_list()
        guesses = []
        for steps in proposals:
            if all(step.needles for step in steps):
                guesses.append(united(found[step] for step in steps))
            else:
                guesses.append(every_case)
        return guesses

    def attempts(self, proposals: Sequence[Proposal], everywhere: bool = False) -> Iterator[Attempt]:
        """Runs each proposal on its own. One that does not load, or that crashes on a case, is left out."""
        every_case: list[int] = self.original.rule_set.cases["case"].to_list()
        asked = [every_case] * len(proposals) if everywhere else self.cases_of(proposals)
        planned = []
        for steps, rows in zip(proposals, asked, strict=True):
            files = self.files_with(steps)
            if files and len(rows):
                planned.append((steps, files, rows))
        return self._run(planned)

    def attempt(self, proposal: Proposal, everywhere: bool) -> Attempt | None:
        return next(self.attempts([proposal], everywhere), None)

    def attempt_with(self, files: FileContents, cases: Sequence[int]) -> Attempt | None:
        """What other files than the draft's own would do to these cases."""
        return next(self._run([((), files, cases)]), None)

    def _run(self, planned: Sequence[tuple[Proposal, FileContents, Sequence[int]]]) -> Iterator[Attempt]:
        results = self.original.run([Variant(files, rows) for _, files, rows in planned])
        attempts = []
        for (steps, files, _), result in zip(planned, results, strict=True):
            if result.failure:
                continue
            changes = self.original.compared(result, self.cases)
            if not changes["crashed"].any():
                attempts.append(Attempt(steps, files, changes, result.outcomes))
        return iter(attempts)

    def after(self, attempt: Attempt) -> Draft:
        """Of several steps that were tried together, the last one gets the figures."""
        *first, last = attempt.steps
        counted = (
            *self.counted,
            *(Counted(step, [], [], with_next=True) for step in first),
            Counted(last, attempt.fixed, attempt.broke),
        )
        cases = self.cases.update(attempt.changes.drop("was_ok"), on="case", include_nulls=True)
        outcomes = merged_outcomes(self.outcomes, attempt.outcomes)
        return replace(self, counted=counted, files=attempt.files, cases=cases, outcomes=outcomes)

    def change(self, what: str) -> ChangeSet:
        """The change that writes the draft into the user's files."""
        rule_set = self.original.rule_set
        now = {**rule_set.files, **rule_set.found.files}
        files = {name: data for name, data in self.files.items() if data != now.get(name)}
        before = {name: now.get(name) for name in files}
        return ChangeSet.to_source(rule_set.suite.root, before, files, what)

    def is_as_predicted(self) -> bool:
        """Runs every readable case. A step may act on inputs that do not contain its text."""
        every_case = self.original.rule_set.cases["case"]
        [result] = self.original.run([Variant(self.files, every_case)])
        return not result.failure and self.original.compared(result, self.cases).is_empty()

    def with_only(self, steps: Sequence[Step]) -> Draft:
        """Counts these steps afresh, in order. A step that cannot stand without a dropped one is dropped too."""
        draft = self._counted_afresh(steps, everywhere=False)
        if draft.is_as_predicted():
            return draft
        return self._counted_afresh(steps, everywhere=True)

    def _counted_afresh(self, steps: Sequence[Step], everywhere: bool) -> Draft:
        draft = Draft.unchanged(self.original, self.earlier)
        waiting: list[Step] = []
        for step in steps:
            attempt = draft.attempt((step,), everywhere)
            if attempt is None and waiting:
                # Two edits may load only if both are undone, so a step that fails is tried again with the next.
                attempt = draft.attempt((*waiting, step), everywhere)
            if attempt is None:
                waiting.append(step)
            else:
                draft = draft.after(attempt)
                waiting = []
        return draft
