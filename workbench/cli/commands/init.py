import shutil
import sys
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from workbench.base.errors import InputError
from workbench.base.words import one_line, printable
from workbench.cli.options import ColumnNames, Encoding, Sheet, read_options
from workbench.cli.output import is_terminal, say, watched_job
from workbench.onboarding.options import InitOptions
from workbench.suite.reading import ReadOptions


class TyperTerminal:
    job = staticmethod(watched_job)

    def __init__(self, interactive: bool) -> None:
        self.interactive = interactive

    def say(self, text: str, tone: str | None = None) -> None:
        from workbench.reports.layout import paint

        width = shutil.get_terminal_size().columns - 1 if sys.stdout.isatty() else sys.maxsize
        for line in printable(text).split("\n"):
            indent = "  " if line.startswith(("! ", "  ")) else ""
            say(paint(textwrap.fill(line, width, subsequent_indent=indent, break_on_hyphens=False), tone))

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        from workbench.reports.layout import ReportTable

        say("\n".join(ReportTable(header, rows).lines(longest_cell=100)))

    def busy(self, doing: str) -> AbstractContextManager[object]:
        from rich.console import Console

        return Console(stderr=True).status(doing)

    def prompt(self, question: str, proposal: str | None) -> str:
        shown = "" if not proposal else f" [{one_line(proposal)}]"
        return str(typer.prompt(one_line(question) + shown, default=proposal, show_default=False))

    def confirm(self, question: str, proposal: bool | None) -> bool:
        return typer.confirm(one_line(question), default=proposal)


def queue_rows(suite: Path, file: Path, reading: ReadOptions, renamed: dict[str, str]) -> str:
    from workbench.editing.editor import CaseEditor
    from workbench.editing.importing import import_file

    propose = partial(import_file, path=file, options=reading, columns=renamed, force=True)
    done = CaseEditor(suite).apply(propose)
    return " ".join([done.message, *done.notes])


def command(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, as when there is no terminal.")] = False,
    schema: Annotated[bool, typer.Option("--schema", help="Only print the JSON Schema of a suite file.")] = False,
    encoding: Encoding = None,
    columns: ColumnNames = None,
    sheet: Sheet = None,
    **flags: Any,
) -> None:
    """Write a suite from your cases and your system.

    In a terminal, it prompts for whatever the options leave out.
    """
    from workbench.onboarding.schema import schema_bytes
    from workbench.onboarding.start import start

    if schema:
        typer.echo(schema_bytes(), nl=False)
        return
    terminal = TyperTerminal(not yes and is_terminal())
    try:
        start(InitOptions(**flags), terminal, queue_rows, read_options(encoding, columns, sheet))
    except typer.Abort:
        say("")
        raise InputError("Stopped. Nothing was written.") from None


# Typer finds the flags in the signature, so replace `**flags` there with the fields of `InitOptions`.
*_own, _ = signature(command).parameters.values()
command.__signature__ = Signature([*_own, *signature(InitOptions).parameters.values()])  # type: ignore[attr-defined]
