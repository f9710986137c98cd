from typing import Annotated

import typer
from msgspec import structs

from workbench.cli import options
from workbench.cli.output import say, say_json, show_meanwhile
from workbench.cli.running import running
from workbench.cli.spending import Spend, ask_before_paying
from workbench.suite.load import NO_OVERRIDES


def command(
    suite: options.SuiteName = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the patch, if the gate passes with it.")] = False,
    drop: Annotated[
        list[int] | None, typer.Option(min=1, metavar="STEP", help="Leave this step out. It may be repeated.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="REF|SAVE", help="A git ref, or a save such as save:last. The baseline by default."),
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(min=0.1, metavar="N", help="Search for this long. The default is 20, or more for a slow system."),
    ] = None,
    spend: Spend = False,
    as_json: options.AsJson = False,
) -> None:
    """Find a patch that makes the gate pass.

    It tries real changes on dev and must-pass cases, and keeps what your change gained. It exits 1 if none passes.
    """
    # It takes no override, since a pass on another split or with other cases would not be the gate's.
    found = None
    interruption = None
    with running(suite, NO_OVERRIDES, every_split=True, reuse=True) as (pipeline, job):
        ask_before_paying(job, spend, needs_yes=True)
        run = pipeline.gate(pipeline.read_suite(), job)
        from workbench.analysis.fix.find import FoundFix, find_fix
        from workbench.reports.fix import fix_text, step_lines

        def keep(best: FoundFix) -> None:
            nonlocal found
            found = best
            show_meanwhile(lambda: step_lines(best.fix))

        try:
            dropped = [number - 1 for number in drop or ()]
            found = find_fix(run, pipeline.forks, job, since=since, seconds=seconds, dropped=dropped, so_far=keep)
        except SystemExit as leave:
            if found is None:
                raise
            interruption = leave
    fix = found.fix
    # A patch without some of its steps is not shown to the holdout, since that would tell what those steps do there.
    is_unjudged = bool(drop) and fix.verdict is None and not interruption
    if apply and fix.steps and (fix.verdict == "pass" or is_unjudged):
        found.change().apply()
        fix = structs.replace(fix, applied=True)
    if as_json:
        say_json(fix)
    else:
        say(fix_text(fix, run.plan.suite.name))
    if interruption:
        raise interruption
    if is_unjudged:
        raise typer.Exit(2)
    if fix.verdict != "pass":
        raise typer.Exit(1)
