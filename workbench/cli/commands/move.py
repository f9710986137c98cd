from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.cli import options
from workbench.cli.editing import Force, refusals, run_for, tell


def command(
    suite: Annotated[str, typer.Argument(metavar="SUITE", autocompletion=options.suite_names)],
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The cases.")],
    split: Annotated[str | None, typer.Option("--split", "--to", metavar="NAME", help="Where they go.")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete them instead.")] = False,
    force: Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Move cases to another split, or delete them. A failing holdout case counts on until a fresh one replaces it."""
    from workbench.editing import changes
    from workbench.editing.editor import CaseEditor
    from workbench.suite.find import find_suite

    if delete == (split is not None):
        raise InputError("Give either --split NAME or --delete.")
    desk = CaseEditor(find_suite(suite))
    shelf = desk.shelf()
    staying = split is not None and shelf.guard.is_holdout(shelf.split_named(split))
    result = run_for(desk.path, shelf.cases.meta["holdout"].gather(shelf.rows(ids)).any() and not staying)
    with refusals(as_json):
        done = (
            changes.move(desk, ids, split, result, force=force)
            if split is not None
            else changes.delete(desk, ids, result)
        )
    tell(done, as_json)
