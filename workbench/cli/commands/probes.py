from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import one_line, printable
from workbench.cli import options
from workbench.cli.output import say


def command(
    suite: options.SuiteName = None,
    answer: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of answers to change. By default `output`.")
    ] = None,
    pair: Annotated[
        str | None, typer.Option(metavar="A,B", help="Two answers that the judge compares, to swap with their label.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file of probes that differs.")] = False,
) -> None:
    """Write cases that test a judge for bias.

    They are copies of its calibration cases, with the answers swapped, padded or made flattering.
    """
    from workbench.base.changeset import ChangeSet, overwriting
    from workbench.base.storage import read_bytes
    from workbench.cases.load import load_cases
    from workbench.grading.probes import Probes, as_lines
    from workbench.suite.find import find_suite
    from workbench.suite.load import load_suite

    read = load_suite(find_suite(suite))
    cases = load_cases(read)
    compared = pair.split(",") if pair else []
    probes = Probes(read, cases, answer, compared)
    files = {_probes_file(name): rows for name, rows in probes.by_file().items()}
    if not files:
        raise InputError(f"No case has both a label and text in {probes.answer!r}, so there is nothing to probe.")
    for name, rows in files.items():
        path = read.root / name
        if path.exists() and not force and read_bytes(path, name) != as_lines(rows):
            raise InputError(
                "This file differs from what would be written, and may hold edits. --force replaces it.", name
            )
    writes = [overwriting(read.root, name, as_lines(rows)) for name, rows in files.items()]
    ChangeSet(read.root, "wrote probes", writes).apply()
    for name, rows in files.items():
        counts = Counter(row["probe"] for row in rows)
        kinds = ", ".join(f"{number:,} {kind}" for kind, number in counts.items())
        say(f"Wrote {one_line(name)}: {kinds}.")
    say("A probe keeps its original's verdict, or the opposite if swapped. Correct those where your rubric differs.")
    unlisted = sorted(files.keys() - {table.name for table in cases.tables})
    if unlisted:
        say(printable(f"\nIn {read.file}, add {' and '.join(unlisted)} to `cases`, limit the agreement lines"))
        say(printable(f'with where = "probe_of IS NULL", and add:\n\n{probes.lines()}'))


def _probes_file(case_file: str) -> str:
    path = Path(case_file)
    return str(path.with_name(f"{path.stem}-probes.jsonl"))
