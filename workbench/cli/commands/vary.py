from functools import partial
from typing import Annotated, Literal

import typer
from msgspec import to_builtins

from workbench.base.errors import InputError
from workbench.base.words import count, one_line
from workbench.cli import options
from workbench.cli.editing import print_change
from workbench.cli.output import say, say_json
from workbench.cli.running import running
from workbench.cli.spending import Spend, ask_before_paying
from workbench.run.pipeline import Pipeline
from workbench.suite.overrides import Overrides
from workbench.suite.system import Chat
from workbench.systems.cost import Calls, Cost
from workbench.systems.job import Job

DRAFTS = "Drafting new cases with a model"


@options.overridable("candidate", "threshold")
def command(
    suite: options.SuiteName = None,
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Reword a random N of the readable cases.")
    ] = None,
    draft: Annotated[
        bool,
        typer.Option("--draft", help="Ask a chat endpoint for new inputs, and queue them.", rich_help_panel=DRAFTS),
    ] = False,
    kind: Annotated[
        Literal["paraphrase", "near-miss", "thin-label", "adversarial"] | None,
        typer.Option(help="What to draft. By default, every kind that suits the suite.", rich_help_panel=DRAFTS),
    ] = None,
    calls: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="How many drafts to ask for.", rich_help_panel=DRAFTS)
    ] = 12,
    url: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="The endpoint. By default, the suite's own.", rich_help_panel=DRAFTS),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model to ask for.", rich_help_panel=DRAFTS)
    ] = None,
    key_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable that holds the key.", rich_help_panel=DRAFTS)
    ] = None,
    spend: Spend = False,
    as_json: options.AsJson = False,
    *,
    overrides: Overrides,
) -> None:
    """Find rewordings that change the answer, or draft new cases.

    A rewording is a small change that should not matter, such as a typing slip.
    """
    if not draft and (kind or url or model or key_env):
        raise InputError("--kind, --url, --model and --key-env go with --draft.")
    with running(suite, overrides, every_split="unless paid", reuse=not draft) as (pipeline, job):
        if draft:
            _draft(pipeline, job, _endpoint(pipeline, url, model, key_env), calls, kind, spend, as_json)
            return
        from workbench.analysis.rewordings import rewording_run, summarise_rewordings
        from workbench.reports.traffic import rewording_text

        plan = pipeline.files.plan(pipeline.read_suite())
        ask_before_paying(job, spend, needs_yes=True)
        run = rewording_run(pipeline, plan, job, sample)
        found = summarise_rewordings(plan, run)
    if as_json:
        say_json({"format": 1, **to_builtins(found)})
    else:
        say(rewording_text(found))


def _endpoint(pipeline: Pipeline, url: str | None, model: str | None, key_env: str | None) -> Chat:
    from workbench.analysis.drafts import own_endpoint

    # The suite's key is never sent to another address.
    own = None if url else own_endpoint(pipeline.read_suite().spec)
    if own:
        url = own.url
        model = model or own.model
        key_env = key_env or own.key_env
    if not (url and model):
        raise InputError("Drafting needs a chat endpoint. Give --url and --model, and --key-env if it takes a key.")
    try:
        return Chat(url=url, model=model, key_env=key_env)
    except ValueError as error:
        raise InputError(f"{error}.") from None


def _draft(pipeline: Pipeline, job: Job, chat: Chat, calls: int, kind: str | None, spend: bool, as_json: bool) -> None:
    from workbench.analysis.drafts import Drafter
    from workbench.editing.editor import CaseEditor
    from workbench.editing.queueing import DRAFTED_BY, dev_split, queue_inputs

    editor = CaseEditor(pipeline.path)
    dev_split(editor.snapshot())
    drafter = Drafter(pipeline, Job(job.progress))
    kinds = [kind] if kind else []
    tasks = drafter.tasks(calls, kinds)
    ask_before_paying(job, spend, needs_yes=True, remark="It sends text from readable cases only.")
    job.approve(Cost.of([Calls(f"model {one_line(chat.model)}", len(tasks))]))
    drafts, faults = drafter.ask(chat, tasks, job)
    if not drafts:
        raise InputError(f"No call gave a draft. The first one {faults[0]}.")
    rows = [cells | {DRAFTED_BY: chat.model} for cells in drafts]
    done = editor.apply(partial(queue_inputs, rows=rows, noun="draft"))
    if faults:
        done.notes.append(f"{count(len(faults), 'call')} gave no draft. The first one {faults[0]}.")
    print_change(done, as_json)
