"""What can be done with a rule: remove it, list its cases, or add a case that protects it."""

from collections.abc import Callable, Collection, Sequence
from itertools import chain

import polars as pl

from workbench.analysis.rules.effects import Effect
from workbench.analysis.rules.removal import checked_removal
from workbench.analysis.rules.rule_set import RuleKey, RuleSet
from workbench.analysis.rules.trials import Trials
from workbench.base.changeset import ChangeSet
from workbench.base.errors import InputError
from workbench.base.words import count, one_line, some
from workbench.cases.model import Cases
from workbench.hygiene.draft_check import CaseDraft
from workbench.reports.tables.rules import in_quotes
from workbench.result.result import Result
from workbench.suite.template import input_columns
from workbench.tui.analysis import STALE
from workbench.tui.cases.selection import show_cases
from workbench.tui.rewrites import change_source
from workbench.tui.shell import Shell
from workbench.tui.trials import with_trials


async def remove(shell: Shell, keys: Collection[RuleKey]) -> bool:
    """Looks the rules up in the current files, so that a removal need not wait for the list to be measured again."""
    await shell.suite.wait_for_run()
    if shell.latest.snapshot.stale:
        raise InputError(STALE)

    def check(trials: Trials) -> tuple[str, Callable[[], ChangeSet]]:
        rule_set = trials.rule_set
        rules = [rule for rule, key in rule_set.keys.items() if key in keys]
        if len(rules) < len(keys):
            raise InputError("That rule is no longer in the file.")
        outcome = checked_removal(trials, rules)
        what = in_quotes(rules[0].text) if len(rules) == 1 else count(len(rules), "rule")
        figures = f"fixes {len(outcome.fixes):,} and breaks {len(outcome.breaks):,} on dev"
        message = f"Removing {what} {figures}"
        if len(outcome.breaks):
            first_ids = rule_set.ids(outcome.breaks.head(8))
            message += ": " + one_line(some(first_ids, 8, len(outcome.breaks)))
        return f"{message}.", lambda: rule_set.rewrite(outcome.texts, f"removed {what}, which {figures}")

    found = await shell.latest.study(with_trials(check))
    if found is None:
        return False
    message, make_change = found
    return await change_source(shell, make_change(), message)


async def list_cases(shell: Shell, result: Result, title: str, lists: Sequence[list[int]]) -> None:
    """The cases are row numbers of `result`. They are followed by their ids, so that the list outlasts a save."""
    rows = list(dict.fromkeys(chain(*lists)))
    ids = result.cases.ids.gather(pl.Series(rows, dtype=pl.UInt32))

    def select(now: Result) -> pl.Series:
        places = now.cases.ids.to_frame("id").with_row_index("row").filter(~now.veiled)
        return ids.to_frame("id").join(places, on="id", maintain_order="left")["row"]

    await show_cases(shell, title, select)


def guard_draft(rule_set: RuleSet, effect: Effect) -> CaseDraft:
    """A dev case that has the rule's text and label, for the user to reword as a real input."""
    text = effect.rule.text if effect.rule.kind == "phrase" else ""
    last_input = input_columns(rule_set.suite.spec.input)[-1:]
    cells: dict[str, str | None] = dict.fromkeys(last_input, text)
    if effect.label:
        column = rule_set.field_of[effect.label].key
        if column:
            cells[column] = effect.label
    return CaseDraft(cells, _usual_dev_split(rule_set.run.result.cases))


def _usual_dev_split(cases: Cases) -> str | None:
    commonest = cases.meta["split"].filter(cases.dev).drop_nulls().mode().sort()
    if len(commonest):
        return str(commonest[0])
    return "dev" if cases.has_splits else None
