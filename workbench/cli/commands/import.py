from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import column_key
from workbench.cli import options
from workbench.cli.editing import DryRun, LabelledBy, tell
from workbench.cli.reading import ColumnNames, Encoding, Sheet, read_options


def command(
    suite: Annotated[str, typer.Argument(metavar="SUITE", autocompletion=options.suite_names)],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Rows in any format that cases may have.")],
    split: Annotated[str | None, typer.Option(metavar="NAME", help="Put the rows here, unless that leaks.")] = None,
    share: Annotated[
        float | None,
        typer.Option("--holdout-share", min=0, max=1, help="Each label's share in the holdout. The set's by default."),
    ] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="OURS=THEIRS", help="The file's name for a column. Repeat it for more.")
    ] = None,
    encoding: Encoding = None,
    names: ColumnNames = None,
    sheet: Sheet = None,
    labelled_by: LabelledBy = None,
    dry_run: DryRun = False,
    as_json: options.AsJson = False,
) -> None:
    """Bring in sampled traffic or labelled rows. Known inputs are dropped, and unlabelled ones wait in the queue."""

    from workbench.editing.editor import CaseEditor
    from workbench.editing.importing import import_file
    from workbench.suite.find import find_suite

    pairs = [each.partition("=") for each in column or ()]
    if not all(ours and theirs for ours, _, theirs in pairs):
        raise InputError("--column takes OURS=THEIRS, such as text=message.")
    columns = {column_key(ours): theirs for ours, _, theirs in pairs}
    reading = read_options(encoding, names, sheet)
    editor = CaseEditor(find_suite(suite))
    propose = partial(
        import_file, path=file, split=split, share=share, columns=columns, labelled_by=labelled_by, options=reading
    )
    done = editor.apply(propose, dry_run=dry_run)
    if done.written and done.figures["queued"]:
        done.notes.append(f"To label the queue: `workbench label {suite} --queue`.")
    tell(done, as_json)
