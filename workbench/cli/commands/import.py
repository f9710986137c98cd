import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import column_key, printable
from workbench.cli import options
from workbench.cli.editing import DryRun, LabelledBy, ReasonOption, editor_named, exit_if_refused, print_change
from workbench.cli.options import ColumnNames, Encoding, Sheet, read_options
from workbench.cli.output import say
from workbench.suite.reading import ReadOptions

if TYPE_CHECKING:
    from workbench.editing.editor import CaseEditor


def command(
    suite: options.RequiredSuite,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Rows in any format that cases may have.")],
    split: Annotated[str | None, typer.Option(metavar="NAME", help="Put the rows here, unless that leaks.")] = None,
    share: Annotated[
        float | None,
        typer.Option(
            "--holdout-share",
            min=0,
            max=1,
            metavar="SHARE",
            help="The share of each label to put in the holdout. By default, as now.",
        ),
    ] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="OURS=THEIRS", help="The file's name for a column. Repeat it for more.")
    ] = None,
    sample: Annotated[int | None, typer.Option(min=1, metavar="N", help="Take only a random N of the rows.")] = None,
    encoding: Encoding = None,
    names: ColumnNames = None,
    sheet: Sheet = None,
    labelled_by: LabelledBy = None,
    update: Annotated[
        bool, typer.Option("--update", help="Apply the corrections in an exported file. Previews in a terminal.")
    ] = False,
    reason: ReasonOption = "",
    force: Annotated[
        bool,
        typer.Option("--force", help="Accept a new label. With --update, also a leak or a file that is not an export."),
    ] = False,
    dry_run: DryRun = False,
    as_json: options.AsJson = False,
) -> None:
    """Add cases from a file.

    Inputs that the suite already has are skipped. Rows with no label wait in the queue.
    """

    from workbench.editing.importing import import_file

    pairs = [each.partition("=") for each in column or ()]
    if not all(ours and theirs for ours, _, theirs in pairs):
        raise InputError("--column takes OURS=THEIRS, such as text=message.")
    columns = {column_key(ours): theirs for ours, _, theirs in pairs}
    reading = read_options(encoding, names, sheet)
    editor = editor_named(suite)
    if update:
        if split or share is not None or columns or labelled_by:
            raise InputError("--update takes none of --split, --holdout-share, --column and --labelled-by.")
        _update(editor, file, reading, reason, force=force, dry_run=dry_run, as_json=as_json)
        return
    propose = partial(
        import_file,
        path=file,
        split=split,
        share=share,
        columns=columns,
        labelled_by=labelled_by,
        options=reading,
        sample=sample,
        force=force,
    )
    with exit_if_refused(as_json):
        done = editor.apply(propose, dry_run=dry_run)
    if done.written and done.figures["queued"]:
        done.notes.append(f"To label the queue: `workbench label {suite} --queue`.")
    print_change(done, as_json)


def _update(
    editor: "CaseEditor", file: Path, reading: ReadOptions, reason: str, *, force: bool, dry_run: bool, as_json: bool
) -> None:
    from workbench.base.storage import read_bytes
    from workbench.cases.read import read_table
    from workbench.editing.updating import update

    table = read_table(read_bytes(file, str(file)), str(file), reading)
    propose = partial(update, table=table, force=force)
    with exit_if_refused(as_json):
        if dry_run or as_json or not sys.stdin.isatty():
            print_change(editor.apply(propose, reason, dry_run=dry_run), as_json)
            return
        preview = editor.apply(propose, dry_run=True)
        print_change(preview)
        if not (preview.ids and typer.confirm("Write these changes?", err=True)):
            return
        if preview.impact and preview.impact.needs_reason and not reason:
            reason = typer.prompt("Why? The reason stands beside the verdict", err=True)
        say(printable(editor.apply(propose, reason).message))
