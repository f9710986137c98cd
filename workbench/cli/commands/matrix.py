import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli import options
from workbench.cli.output import say, say_json, watched_job


def command(
    register: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A YAML list of systems, to show those with no suite.")
    ] = None,
    spend: Annotated[
        bool, typer.Option("--spend", help="Ask paid systems afresh. Stored answers never show a pass.")
    ] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print a Markdown table.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """List every system with its owners and its verdict."""
    from workbench.release.matrix import suite_row
    from workbench.release.systems_without_suite import unsuited_rows
    from workbench.reports.matrix import matrix_markdown, matrix_text
    from workbench.suite.find import find_suite, suite_files
    from workbench.systems.job import Reuse

    paths = suite_files()
    if not paths and not register:
        find_suite(None)  # Raises the error that there is no suite.
    unsuited = unsuited_rows(register, paths) if register else []
    rows = []
    for path in paths:
        with watched_job() as job:
            job.spend = spend
            job.reuse = Reuse.NONE if spend else Reuse.PAID
            rows.append(suite_row(path, job))
    rows += unsuited
    if as_json:
        say_json({"format": 1, "systems": rows})
    elif markdown:
        say(matrix_markdown(rows))
    else:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
        say(matrix_text(rows, width))
