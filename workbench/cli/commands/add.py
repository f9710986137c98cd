from typing import Annotated

import typer

from workbench.cli import options
from workbench.cli.editing import Force, Settings, editor_named, exit_if_refused, print_change


def command(
    suite: options.SuiteName = None,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="dev or holdout. By default, what keeps the label balanced.")
    ] = None,
    settings: Settings = None,
    must_pass: Annotated[
        bool | None,
        typer.Option("--must-pass/--no-must-pass", help="Fail the gate whenever this case fails.", show_default=False),
    ] = None,
    failure: Annotated[
        bool, typer.Option("--failure", help="It comes from a real failure, so by default it is must-pass in dev.")
    ] = False,
    force: Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Add a case.

    On a leak, a conflict, a duplicate or an unknown label, it writes nothing and exits 1.
    """
    from contextlib import suppress

    from workbench.base.errors import InputError
    from workbench.editing import changes, form, try_draft
    from workbench.hygiene.draft_check import ORIGIN
    from workbench.run.pipeline import Pipeline
    from workbench.systems.cost import NeedsApproval
    from workbench.systems.job import Job

    editor = editor_named(suite)
    snapshot = editor.snapshot()
    if not settings:
        keys = [field.key for field in form.fields_of(snapshot) if field.role != "slice"]
        example = " ".join(f"--set {key}=…" for key in keys)
        raise InputError(f"Give the case's cells: {example}. `workbench label` opens a form.")
    cells = form.parsed(snapshot, settings)
    if failure:
        cells[ORIGIN] = "failure"
    draft = form.completed(snapshot, cells, split, must_pass)
    with exit_if_refused(as_json):
        done = editor.apply(lambda now: changes.add(now, draft, force=force, confirmed=False))
    if try_draft.worth_trying(draft, snapshot.checker.is_holdout(draft.split)):
        # An author need not be able to run the systems.
        with suppress(InputError, NeedsApproval), Pipeline(editor.path) as pipeline:
            view = try_draft.answers_to(pipeline, draft, Job(spend=False))
            done.notes.extend(caution.message for caution in try_draft.answer_cautions(draft, view))
    print_change(done, as_json)
