from typing import Annotated

import typer

from workbench.cli import options
from workbench.cli.output import say, say_json
from workbench.cli.running import running
from workbench.cli.spending import Spend, ask_before_paying
from workbench.suite.overrides import Overrides


@options.overridable()
def command(
    suite: options.SuiteName = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="REF|SAVE", help="A git ref, or a save such as save:last. The baseline by default."),
    ] = None,
    spend: Spend = False,
    as_json: options.AsJson = False,
    *,
    overrides: Overrides,
) -> None:
    """Name the edits that broke and fixed cases.

    It undoes each edit in a scratch copy and runs the rest. Your files are not changed.
    """
    with running(suite, overrides, every_split=True, reuse=True) as (pipeline, job):
        ask_before_paying(job, spend, needs_yes=True)
        run = pipeline.gate(pipeline.read_suite(), job)
        from workbench.analysis.blame.search import find_blame
        from workbench.reports.blame import blame_text

        found = find_blame(run, pipeline.forks, job, since).blame
    if as_json:
        say_json(found)
    else:
        say(blame_text(run.result, found))
