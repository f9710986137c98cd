from typing import Annotated, Literal

import typer
from msgspec import structs

from workbench.base.errors import InputError
from workbench.cli import options
from workbench.cli.output import say, say_json
from workbench.cli.running import running
from workbench.cli.spending import Spend, ask_before_paying
from workbench.suite.overrides import Overrides
from workbench.systems.system_pool import setups_of


@options.overridable(but="split")
def command(
    suite: options.SuiteName = None,
    split: Annotated[str | None, typer.Option(metavar="NAME", help="Only this split. Every split by default.")] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="List at most this many cases.")] = 200,
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="Only cases that meet this, such as \"candidate = 'bug'\".")
    ] = None,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="Show holdout text, and note the reading in the ledger.")
    ] = False,
    tuning: Annotated[
        bool, typer.Option("--tuning", help="With --reveal: you will fix what you read, so it counts as leaked.")
    ] = False,
    noise: Annotated[
        bool, typer.Option("--noise", help="Run the baseline against itself, to see what varies with no edit.")
    ] = False,
    fresh: options.Fresh = False,
    as_json: options.AsJson = False,
    spend: Spend = False,
    *,
    overrides: Overrides,
) -> None:
    """List the cases that the candidate broke, fixed or changed.

    For a judge, it also lists the cases where the judge disagrees with the label.
    """
    if tuning and not reveal:
        raise InputError("--tuning goes with --reveal.")
    overrides = structs.replace(overrides, split=split)
    if noise:
        if where or reveal:
            raise InputError("--noise takes neither --where nor --reveal.")
        _print_noise(suite, overrides, limit, spend, as_json)
        return
    with running(suite, overrides, every_split=split is None, reuse=not fresh) as (pipeline, job):
        loaded = pipeline.read_suite()
        baseline = loaded.spec.baseline
        has_old_answers = baseline is not None and not baseline.summary
        if not has_old_answers and not loaded.spec.candidate.is_judge:
            raise InputError("A diff needs a baseline with answers. Add a [baseline], or give --baseline.", loaded.file)
        ask_before_paying(job, spend)
        pipeline.systems.start(setups_of(loaded))
        from workbench.run.narrowing import narrowed_run

        run = narrowed_run(pipeline, loaded, where, job)
        result = run(())
        from workbench.reports.diff import diff_data, diff_text, shown_ids
        from workbench.result.query import Query
        from workbench.result.reveal import note_reading

        query = Query(where=where)
        among = result.gate.gated if split else result.gate.cases["asked"]
        if reveal:
            purpose: Literal["tuning", "review"] = "tuning" if tuning else "review"
            noted = note_reading(result, shown_ids(result, among, limit, query), purpose)
            result = run(noted)
    if as_json:
        say_json(diff_data(result, among, limit, query))
    else:
        say(diff_text(result, among, limit, query))


def _print_noise(suite: str | None, overrides: Overrides, limit: int, spend: bool, as_json: bool) -> None:
    from workbench.analysis.noise import measure_noise
    from workbench.reports.noise import noise_text

    with running(suite, overrides) as (pipeline, job):
        ask_before_paying(job, spend, needs_yes=True)
        found = measure_noise(pipeline, job, limit)
    if as_json:
        say_json(found)
    else:
        say(noise_text(found))
