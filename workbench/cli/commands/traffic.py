from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from msgspec import to_builtins

from workbench.cli import options
from workbench.cli.editing import print_change
from workbench.cli.output import say, say_json
from workbench.cli.running import running
from workbench.cli.spending import Spend, ask_before_paying
from workbench.suite.overrides import Overrides


@options.overridable("candidate", "baseline", "threshold")
def command(
    suite: options.SuiteName = None,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Unlabelled inputs. The suite's `traffic` by default.")
    ] = None,
    sample: Annotated[int | None, typer.Option(min=1, metavar="N", help="Ask about a random N of the inputs.")] = None,
    queue: Annotated[
        int, typer.Option(min=0, metavar="N", help="Queue a random N of the changed inputs for a label.")
    ] = 0,
    spend: Spend = False,
    as_json: options.AsJson = False,
    *,
    overrides: Overrides,
) -> None:
    """Show which answers change on unlabelled inputs."""
    from workbench.run.try_inputs import askable

    with running(suite, overrides, reuse=True) as (pipeline, job):
        loaded = pipeline.read_suite()
        pipeline.systems.start(askable(loaded))
        from workbench.analysis.traffic import TrafficStudy
        from workbench.reports.traffic import traffic_text

        name = loaded.shown(file.absolute()) if file else None
        ask_before_paying(job, spend, needs_yes=True)
        study = TrafficStudy(pipeline, pipeline.files.plan(loaded), job, name, sample)
        if queue:
            from workbench.editing.editor import CaseEditor
            from workbench.editing.queueing import queue_inputs

            propose = partial(queue_inputs, rows=study.sample_to_label(), noun="changed input", most=queue)
            print_change(CaseEditor(loaded.path).apply(propose), as_json)
            return
        found = study.with_blame(study.summary(), job)
    if as_json:
        say_json({"format": 1, **to_builtins(found)})
    else:
        say(traffic_text(found))
