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
    start = search.draft
    failing = stage.targets(start)
    # The first runs show which rules win over which, and that changes what is tried second.
    tried = [*search.ranked(stage, failing), *search.ranked(stage, failing)]
    chosen: list[Proposal] = []
    taken: set[int] = set()
    for attempt in sorted(tried, key=lambda attempt: -attempt.worth):
        if len(chosen) < most and is_mostly_new(attempt.fixed, taken):
            chosen.append(attempt.steps)
            taken.update(attempt.fixed)
    suggestions = []
    changes = []
    grouped: set[int] = set()
    for attempt in start.attempts(chosen, everywhere=True):
        if search.may_help(stage, attempt, failing):
            draft = start.after(attempt)
            suggestion = _suggestions(draft)[0]
            suggestions.append(suggestion)
            changes.append(draft.change(f'added "{suggestion.phrase}"'))
            grouped.update(suggestion.fixes)
    unplaced = search.adder.unplaced(start, failing, most)
    for group in unplaced:
        grouped.update(group.cases)
    others = search.adder.failing_by_label(start, grouped)[:most]
    return PhraseAdvice(suggestions, unplaced, others), changes


def _started(trials: Trials, most: int) -> tuple[Search, Stage]:
    start = Draft.unchanged(trials)
    goal = Goal(start, with_lines=False)
    stage = Stage(lambda draft: goal.readable - draft.passing, most_steps=most, steps="add", at_once=1)
    return Search(start, goal), stage


def _suggestions(draft: Draft) -> list[Suggestion]:
    old_keys = set(draft.original.rule_set.keys.values())
    new_rules = [rule for rule, key in draft.rule_set.keys.items() if key not in old_keys]
    found = []
    for counted in draft.counted:
        step = counted.step
        [phrase] = step.after
        in_file = [rule for rule in new_rules if rule.file == step.file]
        holding = [rule for rule in in_file if phrase in rule.text.replace("\\", "")]
        line = step.line
        if holding:
            line = min(holding, key=lambda rule: len(rule.text)).line
        label = step.label or ""
        found.append(Suggestion(phrase, label, step.file, line, counted.fixed, counted.broke))
    return found
