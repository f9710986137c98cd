"""The search for a patch. It proposes many steps, runs each, takes the best few, and checks those on every case."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from workbench.analysis.fix.adding import Adder, is_mostly_new
from workbench.analysis.fix.culprits import Culprits
from workbench.analysis.fix.draft import Attempt, Draft
from workbench.analysis.fix.goal import Faults, Goal, Stage
from workbench.analysis.fix.steps import Proposal, Step
from workbench.analysis.fix.undoing import Undoer

FEW_TARGETS = 40
"""Up to this many urgent cases, phrases are sought for each single one."""


class Search:
    """It may be stopped at any time, since the figures of `best` have always been checked on every readable case."""

    def __init__(self, start: Draft, goal: Goal, undoer: Undoer | None = None) -> None:
        self.draft = start
        self.goal = goal
        self.undoer = undoer
        self.undone: Draft | None = None
        """The patch that only undoes edits."""
        self.adder = Adder(start)
        self.everywhere = False
        """Whether a step has acted on inputs that do not contain its text. Each is then run on every case."""

    def run(self) -> Iterator[None]:
        """Yields whenever the draft has changed."""
        if self.undoer:
            yield from self._undo_only()
        for stage in self.goal.stages():
            yield from self.complete(stage)
        while self.undoer and self.goal.failing_rows(self.draft) and self._undo_blindly(self.undoer):
            yield
        yield from self._drop_needless()

    @property
    def best(self) -> Draft:
        """The search's own draft, unless plain undoing has done better so far."""
        if self.undone is None:
            return self.draft

        def rank(draft: Draft) -> tuple[Faults, int, int]:
            return self.goal.faults(draft), -len(draft.passing), len(draft.counted)

        return min(self.draft, self.undone, key=rank)

    def _undo_only(self) -> Iterator[None]:
        """Undoing the guilty edits is quick, and so gives a first patch in case the time runs out."""
        start = self.draft
        try:
            for stage in self.goal.stages():
                if stage.steps == "add":
                    continue
                for _ in self.complete(replace(stage, steps="undo")):
                    self.undone = self.draft
                    yield
        finally:
            self.draft = start

    def complete(self, stage: Stage) -> Iterator[None]:
        while len(self.draft.counted) < stage.most_steps:
            targets = stage.targets(self.draft)
            if not targets or not self._take(stage, self.ranked(stage, targets)):
                return
            yield

    def ranked(self, stage: Stage, targets: set[int]) -> list[Attempt]:
        """What can be done about these cases, best first."""
        tried = list(self.draft.attempts(self._proposals(stage, targets)))
        for attempt in tried:
            self.adder.learn(attempt)

        def value(attempt: Attempt) -> float:
            """Of steps that cost cases, the best is the one that pays least for each case that it mends."""
            worth = attempt.worth
            if stage.is_urgent:
                # A step that mends what the change broke is preferred to one that gains somewhere else.
                worth -= len(self.goal.failed_before.intersection(attempt.fixed) - targets)
            if worth >= 0:
                return worth
            return worth / len(targets.intersection(attempt.fixed))

        helpful = [attempt for attempt in tried if self.may_help(stage, attempt, targets)]
        return sorted(helpful, key=value, reverse=True)

    def _proposals(self, stage: Stage, targets: set[int]) -> list[Proposal]:
        draft = self.draft
        found: list[Proposal] = []
        if self.undoer and stage.steps != "add":
            found += self.undoer.proposals(draft, targets)
        if stage.steps == "undo" or not draft.rule_set.rules:
            return found
        if stage.steps == "add":
            return self.adder.for_many(draft, targets)
        is_pressing = stage.is_urgent and len(targets) <= FEW_TARGETS
        barred = self.goal.must_pass | targets if is_pressing else self.goal.must_pass
        culprits = Culprits(draft, targets, barred, self.adder.whole_texts)
        found += culprits.proposals(jointly=stage.is_urgent)
        if is_pressing:
            return found + self.adder.for_each(draft, targets, culprits.worst)
        return found + self.adder.for_many(draft, targets)

    def may_help(self, stage: Stage, attempt: Attempt, targets: set[int]) -> bool:
        must_pass = self.goal.must_pass
        if targets.isdisjoint(attempt.fixed):
            return False
        # A narrower rule that keeps nothing is only a removal in disguise.
        if any(step.kind == "narrow" and step.helped.issubset(attempt.broke) for step in attempt.steps):
            return False
        if stage.is_urgent:
            return len(must_pass.intersection(attempt.broke)) <= len(must_pass.intersection(attempt.fixed))
        return attempt.worth >= stage.least_worth and must_pass.isdisjoint(attempt.broke)

    def _take(self, stage: Stage, ranked: Sequence[Attempt]) -> bool:
        """Adds the best steps to the draft, and says whether there were any."""
        draft = self._extended(stage, ranked)
        if draft is not self.draft and not self.everywhere and not draft.is_as_predicted():
            self.everywhere = True
            draft = self._extended(stage, ranked)
        is_new = draft is not self.draft
        self.draft = draft
        return is_new

    def _extended(self, stage: Stage, ranked: Sequence[Attempt]) -> Draft:
        """Each step is run again with the earlier ones in place, and is taken only if it is still as good."""
        draft = self.draft
        taken: set[int] = set()
        most_steps = stage.most_steps
        if not stage.is_urgent:
            most_steps = min(most_steps, len(draft.counted) + stage.at_once)
        targets = stage.targets(draft)
        for first in ranked:
            if len(draft.counted) >= most_steps or not targets:
                break
            if targets.isdisjoint(first.fixed):
                continue
            if not stage.is_urgent and not is_mostly_new(first.fixed, taken):
                continue
            is_current = draft is self.draft and not self.everywhere
            attempt = first if is_current else draft.attempt(first.steps, self.everywhere)
            if attempt is None or not self.may_help(stage, attempt, targets):
                continue
            following = draft.after(attempt)
            before = self.goal.faults(draft)
            after = self.goal.faults(following)
            if after < before or (after == before and not stage.is_urgent):
                draft = following
                targets = stage.targets(following)
                taken.update(attempt.fixed)
        return draft

    def _undo_blindly(self, undoer: Undoer) -> bool:
        """The last resort, for a line that no case explains: undoes the edit that lessens the faults most."""
        attempts = self.draft.attempts(undoer.each_edit(self.draft), everywhere=True)
        drafts = [self.draft.after(attempt) for attempt in attempts]
        faults = self.goal.faults
        better = [draft for draft in drafts if faults(draft) < faults(self.draft)]
        if not better:
            return False
        # All edits at once come last, so they are undone only if no single one helps.
        singles = [draft for draft in better if len(draft.counted) == len(self.draft.counted) + 1]
        self.draft = min(singles or better, key=lambda draft: (faults(draft), -len(draft.passing)))
        return True

    def _drop_needless(self) -> Iterator[None]:
        """A later step may do all that an earlier one did."""
        steps = self.draft.steps
        reach = self.draft.cases_of([(step,) for step in steps])
        for at, counted in reversed(list(enumerate(self.draft.counted))):
            later = {case for cases in reach[at + 1 :] for case in cases}
            if at == len(steps) - 1 or not later.issuperset(counted.fixed):
                continue
            others = [step for step in self.draft.steps if step is not counted.step]
            if not self._may_suffice(others, reach[at]):
                continue
            lesser = self.draft.with_only(others)
            is_as_good = len(lesser.passing) >= len(self.draft.passing)
            if is_as_good and self.goal.faults(lesser) <= self.goal.faults(self.draft):
                self.draft = lesser
                yield

    def _may_suffice(self, steps: Sequence[Step], cases: Sequence[int]) -> bool:
        """Whether these steps alone do as well on these cases as the whole draft does."""
        files = Draft.unchanged(self.draft.original, self.draft.earlier).files_with(steps)
        if not files:
            return False
        attempt = self.draft.attempt_with(files, cases)
        if attempt is None or len(attempt.broke) > len(attempt.fixed):
            return False
        return self.goal.must_pass.isdisjoint(attempt.broke)
