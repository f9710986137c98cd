from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

from workbench.base.errors import InputError
from workbench.base.words import count
from workbench.cli import options
from workbench.cli.editing import LabelledBy, ReasonOption, editor_named, print_change
from workbench.cli.output import is_terminal, say

if TYPE_CHECKING:
    from workbench.editing.editor import CaseEditor
    from workbench.editing.proposal import Proposal
    from workbench.editing.snapshot import CaseSnapshot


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

    tasks = [queue, edit, draw or second, settle, share is not None]
    if sum(map(bool, tasks)) > 1:
        raise InputError("Give only one of --queue, --edit, --settle, --share, and --draw or --second.")
    editor = editor_named(suite)
    snapshot = editor.snapshot()
    if draw or second:

        def ask_for_second(now: "CaseSnapshot") -> "Proposal":
            ids = [id_named(now.cases, name) for name in second or ()]
            return second_labels.ask_for(now, ids, draw)

        print_change(editor.apply(ask_for_second))
    elif share is not None:
        print_change(editor.apply(lambda now: sharing.share(now, share.split(","))))
    elif settle:
        name, _, label = settle.partition("=")

        def settle_dispute(now: "CaseSnapshot") -> "Proposal":
            return second_labels.settle(now, id_named(now.cases, name), label, reason)

        print_change(editor.apply(settle_dispute, reason))
    elif not is_terminal():
        raise InputError("The form needs a terminal. `workbench add` and `workbench import` need none.")
    else:
        _open_form(editor, snapshot, queue, edit and id_named(snapshot.cases, edit), labelled_by)


def _open_form(
    editor: "CaseEditor",
    snapshot: "CaseSnapshot",
    queue: bool,
    case: str | None,
    labelled_by: Literal["person", "model", "vendor"] | None,
) -> NoReturn:
    from workbench.tui.async_editor import AsyncCaseEditor
    from workbench.tui.labelling.app import Labelling
    from workbench.tui.launch import run_app

    app = Labelling(AsyncCaseEditor(editor), queue=queue, case=case)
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
