from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from shutil import get_terminal_size
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.base.errors import InputError
from workbench.cli import options
from workbench.cli.output import say, say_json, show_meanwhile, show_then_leave
from workbench.cli.running import running
from workbench.cli.spending import Spend, ask_before_paying
from workbench.suite.overrides import Overrides
from workbench.systems.system_pool import candidate_alone

if TYPE_CHECKING:
    from workbench.analysis.rules.trials import Trials


@options.overridable("candidate", "cases", "input", "label", "also")
def command(
    suite: options.SuiteName = None,
    suggest: Annotated[
        int | None, typer.Option(min=1, max=1000, metavar="N", help="Propose up to N phrases to add.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="With --suggest: write the phrases into their files.")] = False,
    unguarded: Annotated[bool, typer.Option("--unguarded", help="List only the rules that no case protects.")] = False,
    limit: Annotated[
        int, typer.Option(min=1, metavar="N", help="List at most this many rules. JSON has them all.")
    ] = 200,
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
    with running(suite, overrides, reuse=True) as (pipeline, job), ExitStack() as stack:
        # The candidate loads while Polars does.
        pipeline.systems.start(candidate_alone(pipeline.read_suite()))
        from workbench.analysis.rules.trials import open_trials

        ask_before_paying(job, spend, needs_yes=True)
        trials = stack.enter_context(open_trials(pipeline, job))
        if suggest:
            show = _suggested(trials, suggest, apply, as_json)
        else:
            show = _measured(trials, unguarded, limit, as_json)
    show()


def _suggested(trials: "Trials", most: int, apply: bool, as_json: bool) -> Callable[[], None]:
    from workbench.analysis.fix.suggest import cumulative
    from workbench.reports.suggestions import advice_data, advice_text

    advice, change = cumulative(trials, most)
    applied = apply and bool(advice.suggestions)
    if applied:
        change.apply()
    if as_json:
        return lambda: say_json(advice_data(trials.rule_set, advice, applied))
    return lambda: say(advice_text(trials.rule_set, advice, change, applied))


def _measured(trials: "Trials", unguarded: bool, limit: int, as_json: bool) -> Callable[[], None]:
    """Measures the rules, and returns the function that prints them once the progress bar is gone."""
    from workbench.analysis.rules.effects import Measurement
    from workbench.analysis.rules.measure import Measurer
    from workbench.reports import rules as report

    width = get_terminal_size((120, 0)).columns
    measurer = Measurer(trials)

    def show(measurement: Measurement) -> None:
        if as_json:
            say_json(report.rules_data(trials.rule_set, measurement, unguarded))
        else:
            as_text = report.unguarded_text if unguarded else report.rules_text
            say(as_text(trials.rule_set, measurement, limit, width))

    def preview() -> None:
        show_meanwhile(lambda: report.first_rows(measurer.so_far(), width))

    try:
        return partial(show, measurer.measure(preview))
    except SystemExit as interruption:
        return partial(show_then_leave, partial(show, measurer.so_far()), interruption)
