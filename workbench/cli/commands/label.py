import sys
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import count
from workbench.cli import options
from workbench.cli.editing import LabelledBy, ReasonOption, editor_named, print_change
from workbench.cli.output import say


def command(
    suite: options.SuiteName = None,
    queue: Annotated[bool, typer.Option("--queue", help="Go straight to the queue.")] = False,
    edit: Annotated[str | None, typer.Option(metavar="ID", help="Change or delete this case.")] = None,
    labelled_by: LabelledBy = None,
    draw: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="Queue N holdout cases, chosen at random, for a second, blind label."),
    ] = 0,
    second: Annotated[list[str] | None, typer.Option(metavar="ID", help="Queue this case for a second label.")] = None,
    settle: Annotated[str | None, typer.Option(metavar="ID=LABEL", help="Settle a dispute. Needs --reason.")] = None,
    share: Annotated[
        str | None, typer.Option(metavar="NAME,NAME", help="Share the queue among these people, by git's user.name.")
    ] = None,
    reason: ReasonOption = "",
) -> None:
    """Write cases in a form, or label the rows in the queue.

    It runs your system only to show what a change to the holdout does to the verdict.
    """
    from workbench.editing import second_labels, sharing
    from workbench.hygiene.case_names import id_named

    if sum(map(bool, (queue, edit, draw or second, settle, share is not None))) > 1:
        raise InputError("Give only one of --queue, --edit, --settle, --share, and --draw or --second.")
    editor = editor_named(suite)
    snapshot = editor.snapshot()
    if draw or second:
        print_change(
            editor.apply(lambda now: second_labels.ask_for(now, [id_named(now.cases, it) for it in second or ()], draw))
        )
    elif share is not None:
        print_change(editor.apply(lambda now: sharing.share(now, share.split(","))))
    elif settle:
        id, _, label = settle.partition("=")
        print_change(
            editor.apply(lambda now: second_labels.settle(now, id_named(now.cases, id), label, reason), reason)
        )
    elif not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("The form needs a terminal. `workbench add` and `workbench import` need none.")
    else:
        from workbench.tui.async_editor import AsyncCaseEditor
        from workbench.tui.labelling.app import Labelling
        from workbench.tui.launch import run_app

        app = Labelling(AsyncCaseEditor(editor), queue=queue, case=edit and id_named(snapshot.cases, edit))
        if labelled_by:
            app.editor.choose_labeller(snapshot, labelled_by)
        code = run_app(app)
        if app.fault:
            raise app.fault
        if app.done:
            print_change(app.done)
        elif editor.added:
            say(f"Added {count(editor.added, 'case')}.")
        raise typer.Exit(code)
