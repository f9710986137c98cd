from contextlib import ExitStack
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.cli import options
from workbench.cli.output import say, say_json
from workbench.cli.running import running
from workbench.cli.spending import Spend, approved
from workbench.suite.overrides import Overrides


@options.overridable("candidate", "cases", "input", "label", "also")
def command(
    suite: options.SuiteName = None,
    suggest: Annotated[
        int | None, typer.Option(min=1, max=1000, metavar="N", help="Propose up to N phrases to add.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="With --suggest: write the phrases into their files.")] = False,
    unguarded: Annotated[bool, typer.Option("--unguarded", help="List only the rules that no case protects.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="List at most this many rules. JSON has them all.")] = 200,
    spend: Spend = False,
    as_json: options.AsJson = False,
    *,
    overrides: Overrides,
) -> None:
    """Measure each rule, or suggest phrases to add.

    A rule helps the dev cases that would fail without it, and hurts those that would pass.
    """
    if apply and not suggest:
        raise InputError("--apply goes with --suggest N.")
    if unguarded and suggest:
        raise InputError("Choose one of --unguarded and --suggest.")
    from workbench.analysis.rules.effects import measure
    from workbench.analysis.rules.suggest import PhraseSuggester
    from workbench.analysis.rules.trials import open_trials
    from workbench.reports import rules as report

    with running(suite, overrides, reuse=True) as (pipeline, job), ExitStack() as stack:
        # The first run is approved on its own, since only its answers show how many further calls are needed.
        trials = approved(job, spend, lambda: stack.enter_context(open_trials(pipeline, job)))
        rule_set = trials.rule_set
        advice = approved(job, spend, lambda: PhraseSuggester(trials).cumulative(suggest)) if suggest else None
        effects = [] if suggest else approved(job, spend, lambda: measure(trials))
    if unguarded:
        effects = [effect for effect in effects if effect.unguarded]
    applied = False
    if apply and advice and advice.suggestions:
        rule_set.rewrite(advice.suggestions[-1].texts, "added phrases").apply()
        applied = True
    if as_json:
        say_json(report.advice_data(rule_set, advice, applied) if advice else report.rules_data(rule_set, effects))
    elif advice:
        say(report.advice_text(rule_set, advice, applied))
    else:
        say((report.unguarded_text if unguarded else report.rules_text)(rule_set, effects, limit))
