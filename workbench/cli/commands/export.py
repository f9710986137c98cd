from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import count, printable
from workbench.cli import options
from workbench.cli.editing import editor_named
from workbench.cli.output import say, say_json

if TYPE_CHECKING:
    import polars as pl

    from workbench.editing.snapshot import CaseSnapshot


def command(
    suite: options.RequiredSuite,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .csv or .xlsx file to write.")],
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="Only these cases, such as \"split = 'dev'\".")
    ] = None,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="Include the veiled holdout cases. The ledger notes it.")
    ] = False,
    unlabelled: Annotated[
        bool,
        typer.Option("--unlabelled", help="Write your rows of the queue instead. `import` reads their labels back."),
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Write the cases to a spreadsheet.

    `import --update` reads your corrections back.
    """
    from workbench.base.changeset import ChangeSet, overwriting
    from workbench.editing.exporting import writer_for

    write = writer_for(file)
    editor = editor_named(suite)
    snapshot = editor.snapshot()
    root = snapshot.suite.root
    case_files = [(root / table.name).resolve() for table in snapshot.cases.tables]
    if file.resolve() in case_files:
        raise InputError("this is one of the suite's case files. Choose another name.", str(file))
    if file.exists() and not force:
        raise InputError("the file exists, and may hold corrections. Choose another name, or pass --force.", str(file))
    if unlabelled:
        noun = "row"
        rows, veiled = _waiting_rows(snapshot, where, reveal)
    else:
        noun = "case"
        rows, veiled = _cases(snapshot, where, reveal)
    notes = []
    if veiled and not reveal:
        notes.append(f"The {count(veiled, f'veiled holdout {noun}')} stayed out. --reveal includes them.")
    if rows.is_empty():
        raise InputError(" ".join([f"There is no {noun} to export.", *notes]))
    data = write(rows)
    if veiled and reveal:
        editor.begin_showing_holdout("export")
        notes.append("It holds holdout text, which the ledger has noted. Keep it out of the repository.")
    name = snapshot.suite.shown(file.absolute())
    ChangeSet(root, f"exported to {name}", [overwriting(root, name, data)], undoable=False).apply()
    if as_json:
        say_json({"format": 1, "file": str(file), "cases": rows.height, "notes": notes})
        return
    command = f"workbench import {suite} {file}"
    if unlabelled:
        notes.append(f"Fill in the labels, leave the inputs as they are, and run `{command}`.")
    else:
        notes.append(f"To apply your corrections: `{command} --update`.")
    say(printable("\n  ".join([f"Exported {count(rows.height, noun)} to {file}.", *notes])))


def _cases(snapshot: "CaseSnapshot", where: str | None, reveal: bool) -> tuple["pl.DataFrame", int]:
    """The rows to write, and the number of veiled ones that they include or leave out."""
    import polars as pl

    from workbench.cases.where import matching
    from workbench.editing.exporting import export_rows
    from workbench.editing.label_log import LabelLog

    cases = snapshot.cases
    veiled = snapshot.checker.veiled
    chosen = matching(where, cases) if where else pl.repeat(True, len(cases), eager=True)
    labellers = LabelLog(snapshot.suite).labellers
    if reveal:
        return export_rows(snapshot, chosen, labellers), int((veiled & chosen).sum())
    # Counting only the veiled cases that a filter meets would tell what their text holds.
    return export_rows(snapshot, chosen & ~veiled, labellers), int(veiled.sum())


def _waiting_rows(snapshot: "CaseSnapshot", where: str | None, reveal: bool) -> tuple["pl.DataFrame", int]:
    from workbench.editing.unlabelled import UnlabelledRows
    from workbench.editing.waiting import Waiting

    return UnlabelledRows(Waiting(snapshot)).to_export(where, reveal=reveal)
