from pathlib import Path
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import count, printable
from workbench.cli import options
from workbench.cli.editing import editor_named
from workbench.cli.output import say, say_json


def command(
    suite: options.RequiredSuite,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .csv or .xlsx file to write.")],
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="Only these cases, such as \"split = 'dev'\".")
    ] = None,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="Include the veiled holdout cases. The ledger notes it.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Write the cases to a spreadsheet.

    `import --update` reads your corrections back.
    """
    import polars as pl

    from workbench.base.changeset import ChangeSet, overwriting
    from workbench.cases.where import matching
    from workbench.editing.exporting import WRITERS, export_rows
    from workbench.editing.label_log import LabelLog

    if (write := WRITERS.get(file.suffix.lower())) is None:
        raise InputError(f"name it {' or '.join(WRITERS)}", str(file))
    editor = editor_named(suite)
    snapshot = editor.snapshot()
    cases, veiled = snapshot.cases, snapshot.checker.veiled
    if file.resolve() in [(snapshot.suite.root / table.name).resolve() for table in cases.tables]:
        raise InputError("this is one of the suite's case files. Choose another name.", str(file))
    if file.exists() and not force:
        raise InputError("the file exists, and may hold corrections. Choose another name, or pass --force.", str(file))
    chosen = matching(where, cases) if where else pl.repeat(True, len(cases), eager=True)
    # Counting the veiled cases that a filter meets would tell what their text holds.
    left_out = 0 if reveal else int(veiled.sum())
    rows = export_rows(snapshot, chosen if reveal else chosen & ~veiled, LabelLog(snapshot.suite).labellers)
    notes = [f"The {count(left_out, 'veiled holdout case')} stayed out. --reveal includes them."] if left_out else []
    if rows.is_empty():
        raise InputError(" ".join(["There is no case to export.", *notes]))
    data = write(rows)
    if reveal and (chosen & veiled).any():
        editor.begin_showing_holdout("export")
        notes.append("It holds holdout text, which the ledger has noted. Keep it out of the repository.")
    root, name = snapshot.suite.root, snapshot.suite.shown(file.absolute())
    ChangeSet(root, f"exported to {name}", [overwriting(root, name, data)], undoable=False).apply()
    if as_json:
        say_json({"format": 1, "file": str(file), "cases": rows.height, "notes": notes})
    else:
        notes.append(f"To apply your corrections: `workbench import {suite} {file} --update`.")
        say(printable("\n  ".join([f"Exported {count(rows.height, 'case')} to {file}.", *notes])))
