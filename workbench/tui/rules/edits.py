"""The keys of the Rules pane that write: remove rules, add a phrase, add a case that protects a rule."""

import asyncio
from collections.abc import Collection

from workbench.analysis.rules.effects import Effect, Removal, removal
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.rule_set import RuleKey, RuleSet
from workbench.analysis.rules.suggest import Suggestion
from workbench.analysis.rules.trials import Trials
from workbench.base.errors import InputError
from workbench.base.words import count, one_line, some
from workbench.hygiene.draft_check import CaseDraft
from workbench.reports.rules import in_quotes
from workbench.suite.template import input_columns
from workbench.systems.source import Job, NeedsApproval
from workbench.tui.dialogs import Confirm
from workbench.tui.labelling.actions import add_case
from workbench.tui.rewrites import change_source
from workbench.tui.rules.trial_runner import with_trials
from workbench.tui.shell import Shell


async def remove(shell: Shell, keys: Collection[RuleKey]) -> None:
    """Looks the rules up in the current files, so that a removal need not wait for the list to be measured again."""
    await shell.wait_for_run()
    if shell.snapshot.stale or (run := shell.snapshot.run) is None:
        raise InputError("This result is stale, so nothing was removed. See the message at the top.")

    def check(trials: Trials) -> tuple[RuleSet, list[Rule], Removal]:
        rules = [rule for rule, key in trials.rule_set.keys.items() if key in keys]
        if len(rules) < len(keys):
            raise InputError("That rule is no longer in the file.")
        return trials.rule_set, rules, removal(trials, rules)

    try:
        rule_set, rules, outcome = await asyncio.to_thread(with_trials(shell, check), run, Job(spend=False))
    except NeedsApproval as cost:
        if not await shell.ask(Confirm("Remove", f"Checking this takes {count(cost.calls, 'call')}.", "goes ahead")):
            return
        rule_set, rules, outcome = await asyncio.to_thread(with_trials(shell, check), run, Job())
    what = in_quotes(rules[0].text) if len(rules) == 1 else count(len(rules), "rule")
    figures = f"fixes {len(outcome.fixes):,} and breaks {len(outcome.breaks):,} on dev"
    message = f"Removing {what} {figures}"
    if len(outcome.breaks):
        message += ": " + one_line(some(rule_set.ids(outcome.breaks.head(8)), 8, len(outcome.breaks)))
    await change_source(shell, rule_set.rewrite(outcome.texts, f"removed {what}, which {figures}"), f"{message}.")


async def add_phrase(shell: Shell, rule_set: RuleSet, suggestion: Suggestion) -> None:
    what = f"added {in_quotes(suggestion.phrase)} at {suggestion.beside.file}:{suggestion.line}"
    await change_source(shell, rule_set.rewrite(suggestion.texts, what), f"Add {in_quotes(suggestion.phrase)}")


async def add_guard(shell: Shell, rule_set: RuleSet, effect: Effect) -> None:
    """Opens the form on a dev case that has the rule's text and label, for the user to reword as a real input."""
    spec, cases = rule_set.suite.spec, shell.case_table.result.cases
    cells: dict[str, str | None] = dict.fromkeys(input_columns(spec.input)[-1:], effect.rule.text)
    if effect.label and (key := rule_set.field_of[effect.label].key):
        cells[key] = effect.label
    dev = cases.meta["split"].filter(cases.dev).drop_nulls().mode().sort()
    await add_case(shell, CaseDraft(cells, dev[0] if len(dev) else "dev" if cases.has_splits else None))
