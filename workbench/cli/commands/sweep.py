from math import isfinite
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.cli import options
from workbench.cli.output import say, say_json
from workbench.cli.running import running
from workbench.cli.spending import Spend, ask_before_paying
from workbench.suite.overrides import Overrides


@options.overridable(but="threshold")
def command(
    suite: options.SuiteName = None,
    step: Annotated[
        float | None, typer.Option(metavar="T", help="From one threshold to the next. About 20 steps by default.")
    ] = None,
    miss_cost: Annotated[float | None, typer.Option(metavar="C", help="What one miss costs.")] = None,
    false_alarm_cost: Annotated[float | None, typer.Option(metavar="C", help="What one false alarm costs.")] = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Leave out a slice. Repeat it for more.")
    ] = None,
    as_json: options.AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the table as CSV and nothing else.")] = False,
    spend: Spend = False,
    *,
    overrides: Overrides,
) -> None:
    """Show the verdict at each decision threshold."""
    if as_json and as_csv:
        raise InputError("Choose one of --json and --csv.")
    if step is not None and not (isfinite(step) and step > 0):
        raise InputError("--step needs a number above 0.")
    given = {"miss_cost": miss_cost, "false_alarm_cost": false_alarm_cost}
    costs = {key: cost for key, cost in given.items() if cost is not None}
    if not all(isfinite(cost) and cost >= 0 for cost in costs.values()):
        raise InputError("A cost needs a number, 0 or more.")
    with running(suite, overrides, every_split="unless paid", reuse=True) as (pipeline, job):
        loaded = pipeline.read_suite()
        if loaded.spec.score is None:
            raise InputError("There is no threshold to sweep: the suite has no [score] table.", loaded.file)
        ask_before_paying(job, spend)
        result = pipeline.run(job)
    from workbench.release.what_if import WhatIfSettings
    from workbench.reports.sweep import sweep_csv, sweep_data, sweep_of, sweep_text
    from workbench.result.explore import Exploration
    from workbench.result.slices import slice_named

    left_out = dict.fromkeys(slice_named(result, typed) for typed in without or ())
    exploration = Exploration(result, list(left_out))
    sweep = sweep_of(exploration, step, WhatIfSettings(costs=costs).prices(result))
    if as_json:
        say_json(sweep_data(sweep))
    elif as_csv:
        typer.echo(sweep_csv(sweep).encode(), nl=False)
    else:
        say(sweep_text(sweep))
