from functools import partial
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.cli import options
from workbench.cli.editing import DryRun, Force, ReasonOption, editor_named, exit_if_refused, print_change


def command(
    suite: options.RequiredSuite,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The cases, by id or as FILE:LINE.")],
    split: Annotated[str | None, typer.Option("--split", "--to", metavar="NAME", help="Where they go.")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete them instead.")] = False,
    reason: ReasonOption = "",
    dry_run: DryRun = False,
    force: Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Move cases to another split, or delete them.

    A change to the holdout shows the verdict before and after.
    """
    from workbench.editing import changes
    from workbench.hygiene.case_names import id_named

    if delete == (split is not None):
        raise InputError("Give either --split NAME or --delete.")
    editor = editor_named(suite)
    ids = list(dict.fromkeys(id_named(editor.snapshot().cases, name) for name in ids))
    if split is None:
        propose = partial(changes.delete, ids=ids)
    else:
        propose = partial(changes.move, ids=ids, split=split, force=force)
    with exit_if_refused(as_json):
        print_change(editor.apply(propose, reason, dry_run=dry_run), as_json)
