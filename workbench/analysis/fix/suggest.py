"""Suggestions are the search for a patch with one kind of step, adding a phrase, and with no line to meet."""

from msgspec import Struct

from workbench.analysis.fix.adding import FailureGroup, is_mostly_new
from workbench.analysis.fix.draft import Draft
from workbench.analysis.fix.goal import Goal, Stage
from workbench.analysis.fix.search import Search
from workbench.analysis.fix.steps import Proposal
from workbench.analysis.rules.trials import Trials
from workbench.base.changeset import ChangeSet


class Suggestion(Struct, frozen=True):
    """A phrase to add. The cases are row numbers."""

    phrase: str
    label: str
    file: str
    line: int
    """The line that it is written on."""
    fixes: list[int]
    breaks: list[int]


class PhraseAdvice(Struct, frozen=True):
    suggestions: list[Suggestion]
    unplaced: list[FailureGroup]
    """The groups whose label has no rule yet, so that there is no place to write the phrase."""
    others: list[FailureGroup] = []
    """The remaining failures, grouped by label alone."""


def cumulative(trials: Trials, most: int) -> tuple[PhraseAdvice, ChangeSet]:
    """Suggestions that are each counted with the earlier ones in place, and the change that writes them all."""
    search, stage = _started(trials, most)
    if trials.rule_set.rules:
        trials.job.progress("finding phrases", 0, most)
        for _ in search.complete(stage):
            trials.job.progress("finding phrases", len(search.draft.counted), most)
    draft = search.draft
    unplaced = search.adder.unplaced(draft, stage.targets(draft), most)
    return PhraseAdvice(_suggestions(draft), unplaced), draft.change("added phrases")


def alternatives(trials: Trials, most: int) -> tuple[PhraseAdvice, list[ChangeSet]]:
    """Suggestions to choose from, and the change for each. Each mostly fixes cases that no better one fixes."""
    search, stage = _started(trials, most)
    start, chosen, taken = search.draft, list[Proposal](), set[int]()
    failing = stage.targets(start)
    # The first runs show which rules win over which, and that changes what is tried second.
    tried = [*search.ranked(stage, failing), *search.ranked(stage, failing)]
    for attempt in sorted(tried, key=lambda it: -it.worth):
        if len(chosen) < most and is_mostly_new(attempt.fixed, taken):
            chosen.append(attempt.steps)
            taken.update(attempt.fixed)
    confirmed = [it for it in start.attempts(chosen, everywhere=True) if search.may_help(stage, it, failing)]
    drafts = [start.after(attempt) for attempt in confirmed]
    suggestions = [_suggestions(draft)[0] for draft in drafts]
    unplaced = search.adder.unplaced(start, failing, most)
    grouped = {case for it in suggestions for case in it.fixes} | {case for it in unplaced for case in it.cases}
    advice = PhraseAdvice(suggestions, unplaced, search.adder.failing_by_label(start, grouped)[:most])
    return advice, [draft.change(f'added "{it.phrase}"') for draft, it in zip(drafts, suggestions, strict=True)]


def _started(trials: Trials, most: int) -> tuple[Search, Stage]:
    start = Draft.unchanged(trials)
    goal = Goal(start, with_lines=False)
    return Search(start, goal), Stage(
        lambda draft: goal.readable - draft.passing, most_steps=most, steps="add", at_once=1
    )


def _suggestions(draft: Draft) -> list[Suggestion]:
    old_keys = set(draft.original.rule_set.keys.values())
    new_rules = [rule for rule, key in draft.rule_set.keys.items() if key not in old_keys]
    found = []
    for counted in draft.counted:
        step, (phrase,) = counted.step, counted.step.after
        holding = [it for it in new_rules if it.file == step.file and phrase in it.text.replace("\\", "")]
        line = min(holding, key=lambda rule: len(rule.text)).line if holding else step.line
        found.append(Suggestion(phrase, step.label or "", step.file, line, counted.fixed, counted.broke))
    return found
