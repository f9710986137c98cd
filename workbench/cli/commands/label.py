import sys
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import count
from workbench.cli import options
from workbench.cli.editing import LabelledBy, run_for, tell
from workbench.cli.output import say


def command(
    suite: options.SuiteName = None,
    queue: Annotated[bool, typer.Option("--queue", help="Go straight to the queue.")] = False,
    edit: Annotated[str | None, typer.Option(metavar="ID", help="Change or delete this case.")] = None,
    labelled_by: LabelledBy = None,
    draw: Annotated[
        int, typer.Option(min=0, metavar="N", help="Queue N holdout cases, drawn by lot, for a second, blind label.")
    ] = 0,
    second: Annotated[list[str] | None, typer.Option(metavar="ID", help="Queue this case for a second label.")] = None,
    settle: Annotated[str | None, typer.Option(metavar="ID=LABEL", help="Settle a dispute. Needs --reason.")] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the ledger.", show_default=False)] = "",
) -> None:
    """Write cases in a form, and work through the queue. It starts no system."""
    from workbench.editing import second_labels
    from workbench.editing.editor import CaseEditor
    from workbench.suite.find import find_suite

    if sum(map(bool, (queue, edit, draw or second, settle))) > 1:
        raise InputError("Give only one of --queue, --edit, --settle, and --draw or --second.")
    desk = CaseEditor(find_suite(suite))
    shelf = desk.shelf()
    if draw or second:
        tell(second_labels.ask(desk, second or (), draw))
    elif settle:
        id, _, label = settle.partition("=")
        held = shelf.cases.meta["holdout"][shelf.rows([id])[0]]
        tell(second_labels.settle(desk, id, label, reason, run_for(desk.path, held)))
    elif not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("The form needs a terminal. `workbench add` and `workbench import` need none.")
    else:
        from workbench.tui.labelling.app import Labelling
        from workbench.tui.labelling.async_editor import AsyncCaseEditor
        from workbench.tui.launch import run_app

        clerk = AsyncCaseEditor(desk)
        if labelled_by:
            clerk.choose_labeller(shelf, labelled_by)
        app = Labelling(clerk, queue=queue, case=edit)
        code = run_app(app)
        if app.fault:
            raise app.fault
        if app.done:
            tell(app.done)
        elif clerk.added:
            say(f"Added {count(clerk.added, 'case')}.")
        raise typer.Exit(code)
