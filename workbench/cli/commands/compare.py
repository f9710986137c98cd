from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import structs

from workbench.base.errors import InputError
from workbench.cli import options
from workbench.cli.output import say, say_json
from workbench.cli.running import running
from workbench.cli.saved_runs import is_saved, print_runs, saved_runs
from workbench.cli.spending import Spend, ask_before_paying
from workbench.run.pipeline import Pipeline
from workbench.suite.overrides import Overrides
from workbench.systems.cost import Cost, NeedsApproval
from workbench.systems.job import Job

if TYPE_CHECKING:
    from workbench.result.result import Result


@options.overridable(but="candidate")
def command(
    suite: options.RequiredSuite,
    candidates: Annotated[
        list[str],
        typer.Argument(
            help="Each is file.py:name, an answers file, git:REF, or for an endpoint a prompt file or a model. "
            "A single one is compared with the suite's candidate. "
            "file.py:name@ENV runs in that environment. "
            "git:main..HEAD gives a row for each commit."
        ),
    ],
    fresh: options.Fresh = False,
    as_json: options.AsJson = False,
    spend: Spend = False,
    *,
    overrides: Overrides,
) -> None:
    """Compare candidates, commits or saved runs side by side."""
    if is_saved(suite):
        if len(candidates) > 1 or overrides.described():
            raise InputError("Give two saved runs and no other setting: first the older, and then the newer.")
        print_runs(saved_runs(candidates[0], baseline=suite), as_json)
    # Git allows no two dots in a ref's name, so they always mean a range.
    if any(target.startswith("git:") and ".." in target for target in candidates):
        from workbench.cli.commit_range import compare_commits

        if len(candidates) > 1:
            raise InputError("A range of commits is compared on its own. Leave out the other candidates.")
        with running(suite, overrides, every_split="unless paid") as (pipeline, job):
            compare_commits(pipeline, job, candidates[0].removeprefix("git:"), spend, as_json)
        return
    targets: list[str | None] = list(dict.fromkeys(candidates))
    if len(candidates) == 1:
        targets.insert(0, None)
    with running(suite, overrides, reuse=not fresh) as (pipeline, job):
        results = _run_each(pipeline, job, targets, spend)
    from workbench.reports.compare import compare_data, compare_text

    if as_json:
        say_json(compare_data(results))
    else:
        say(compare_text(results))


def _run_each(pipeline: Pipeline, job: Job, targets: list[str | None], spend: bool) -> dict[str, "Result"]:
    """Each target's result, under its name. None stands for the suite's own candidate."""
    found = {}
    costs = []
    # The first round spends nothing, so that a mistake in the last argument is found before any call is paid for.
    for target in targets:
        pipeline.overrides = structs.replace(pipeline.overrides, candidate=target)
        try:
            found[target] = pipeline.run(job.without_spending())
        except NeedsApproval as needed:
            costs.append(needed.cost)
    ask_before_paying(job, spend)
    job.approve(Cost.of_candidates(costs))
    for target in targets:
        if target not in found:
            pipeline.overrides = structs.replace(pipeline.overrides, candidate=target)
            found[target] = pipeline.run(job)
    return {target or "candidate": found[target] for target in targets}
