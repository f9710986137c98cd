from pathlib import Path
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import column_key, count, printable
from workbench.cli import options
from workbench.cli.editing import LabelledBy
from workbench.cli.output import say, say_json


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
    labelled_by: LabelledBy = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and write nothing.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Bring in sampled traffic or labelled rows. Known inputs are dropped, and unlabelled ones wait in the queue."""
    from msgspec import to_builtins

    from workbench.editing.editor import CaseEditor
    from workbench.editing.importing import import_file
    from workbench.suite.find import find_suite

    pairs = [each.partition("=") for each in column or ()]
    if not all(ours and theirs for ours, _, theirs in pairs):
        raise InputError("--column takes OURS=THEIRS, such as text=message.")
    columns = {column_key(ours): theirs for ours, _, theirs in pairs}
    desk = CaseEditor(find_suite(suite))
    done = import_file(
        desk, file, split=split, share=share, columns=columns, labelled_by=labelled_by, write=not dry_run
    )
    if as_json:
        say_json({"format": 1, "written": not dry_run, **to_builtins(done)})
        return
    where = ", ".join(f"{number:,} to {name}" for name, number in done.added.items() if name)
    added = sum(done.added.values())
    parts = [f"{added:,} added{where and f' ({where})'}"] * bool(added)
    parts += [f"{done.queued:,} queued for a label"] * bool(done.queued)
    parts += [f"{done.dropped:,} dropped"] * bool(done.dropped)
    rows = count(added + done.queued + done.dropped, "row")
    lines = [f"{'Would import' if dry_run else 'Imported'} {rows}: {', '.join(parts)}."]
    lines += [f"Dropped line {each.line:,}: {each.why}." for each in done.first_dropped]
    lines += [f"Dropped {more:,} more."] if (more := done.dropped - len(done.first_dropped)) else []
    lines += done.notes
    lines += [f"To label the queue: `workbench label {suite} --queue`."] * bool(done.queued and not dry_run)
    say(printable("\n  ".join(lines)))
