import shutil
import sys
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import one_line, printable
from workbench.cli.output import say, watched_job
from workbench.cli.reading import ColumnNames, Encoding, Sheet, read_options
from workbench.suite.reading import ReadOptions

CASES, SYSTEMS, GATE = "The cases", "The systems", "The gate"


def _flag(name: str, panel: str, text: str, metavar: str | None = None) -> object:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


class TyperTerminal:
    working = staticmethod(watched_job)

    def __init__(self, asks: bool) -> None:
        self.asks = asks

    def say(self, text: str, tone: str | None = None) -> None:
        from workbench.reports.layout import paint

        width = shutil.get_terminal_size().columns - 1 if sys.stdout.isatty() else sys.maxsize
        for line in printable(text).split("\n"):
            indent = "  " if line.startswith(("! ", "  ")) else ""
            say(paint(textwrap.fill(line, width, subsequent_indent=indent, break_on_hyphens=False), tone))

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        from workbench.reports.layout import table

        lines = table(header or [""] * len(rows[0]), [(None, row) for row in rows], most=100)
        say("\n".join(lines if header else lines[1:]))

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

    return (
        CaseEditor(suite).apply(partial(import_file, path=file, options=reading, columns=renamed, force=True)).message
    )


def command(
    cases: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Cases, an export, a promptfoo configuration or an Inspect log."),
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="What to call the suite.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, as when there is no terminal.")] = False,
    schema: Annotated[bool, typer.Option("--schema", help="Only print the JSON Schema of a suite file.")] = False,
    encoding: Encoding = None,
    columns: ColumnNames = None,
    sheet: Sheet = None,
    input: Annotated[
        str | None, _flag("--input", CASES, "What the system is given: a column, a,b or a {column} template.", "TEXT")
    ] = None,
    label: Annotated[str | None, _flag("--label", CASES, "The column of right answers, or none.", "COLUMN")] = None,
    labels: Annotated[
        str | None, _flag("--labels", CASES, "The labels, if rows have none yet: a,b,c or a file.", "LIST")
    ] = None,
    also: Annotated[list[str] | None, _flag("--also", CASES, "A further field to grade, or none.", "COLUMN")] = None,
    split: Annotated[str | None, _flag("--split", CASES, "The split or file that is the holdout.", "NAME")] = None,
    split_column: Annotated[
        str | None, _flag("--split-column", CASES, "The column that names each split.", "COLUMN")
    ] = None,
    make_splits: Annotated[
        str | None,
        typer.Option(
            "--holdout-share",
            "--make-splits",
            metavar="SHARE",
            help="The share of cases to put in the holdout.",
            rich_help_panel=CASES,
        ),
    ] = None,
    candidate: Annotated[
        str | None,
        _flag(
            "--candidate",
            SYSTEMS,
            "The system to test: file.py:name, a pickled model, a file of answers, or none.",
            "SYSTEM",
        ),
    ] = None,
    url: Annotated[str | None, _flag("--url", SYSTEMS, "An OpenAI-compatible endpoint.", "URL")] = None,
    model: Annotated[str | None, _flag("--model", SYSTEMS, "The endpoint's model.", "NAME")] = None,
    prompt: Annotated[str | None, _flag("--prompt", SYSTEMS, "Its prompt, or a {column} template.", "FILE")] = None,
    key_env: Annotated[str | None, _flag("--key-env", SYSTEMS, "The variable that holds its key.", "NAME")] = None,
    program: Annotated[
        str | None, _flag("--command", SYSTEMS, "A program that reads and writes JSON lines.", "TEXT")
    ] = None,
    baseline: Annotated[
        str | None,
        _flag("--baseline", SYSTEMS, "The system that users have today. Also git:REF, a column, or none.", "SYSTEM"),
    ] = None,
    prediction: Annotated[
        str | None, _flag("--prediction", SYSTEMS, "The column of predicted labels.", "COLUMN")
    ] = None,
    score: Annotated[str | None, _flag("--score", SYSTEMS, "The column of scores.", "COLUMN")] = None,
    positive: Annotated[str | None, _flag("--positive", SYSTEMS, "The label for a high score.", "LABEL")] = None,
    fallback: Annotated[str | None, _flag("--fallback", SYSTEMS, "The label for a low score.", "LABEL")] = None,
    threshold: Annotated[float | None, _flag("--threshold", SYSTEMS, "The decision threshold.", "T")] = None,
    interpreter: Annotated[
        str | None, _flag("--interpreter", SYSTEMS, "The candidate's virtual environment, or none.", "PATH")
    ] = None,
    baseline_interpreter: Annotated[
        str | None, _flag("--baseline-interpreter", SYSTEMS, "The baseline's virtual environment.", "PATH")
    ] = None,
    paid: Annotated[bool | None, _flag("--paid/--free", SYSTEMS, "Whether calls cost money.")] = None,
    run: Annotated[
        bool | None, _flag("--run/--no-run", SYSTEMS, "Run the system once. By default, only if it is free.")
    ] = None,
    bound: Annotated[
        list[str] | None, _flag("--bound", GATE, "Such as accuracy.min=0.8. Repeat it for more.", "BOUND")
    ] = None,
    check: Annotated[
        list[str] | None, _flag("--check", GATE, "Such as contains={fact}. Repeat it for more.", "CHECK")
    ] = None,
    adopt: Annotated[str | None, _flag("--adopt", GATE, "Take the bounds from a thresholds.json.", "FILE")] = None,
    workflow: Annotated[
        bool | None, _flag("--workflow/--no-workflow", GATE, "Write a GitHub Actions workflow.")
    ] = None,
    install_from: Annotated[str | None, _flag("--install-from", GATE, "Where CI gets the workbench.", "URL")] = None,
) -> None:
    """Write a suite from your cases and your system.

    In a terminal, it prompts for whatever the options leave out.
    """
    from workbench.onboarding.assistants import is_address
    from workbench.onboarding.prompts import InitOptions
    from workbench.onboarding.schema import schema_bytes
    from workbench.onboarding.start import start

    if schema:
        typer.echo(schema_bytes(), nl=False)
        return
    if len([given for given in (candidate, url, program) if given]) > 1:
        raise InputError("Give one of --candidate, --url and --command.")
    if (url or model or prompt or key_env) and not is_address(candidate or url or ""):
        raise InputError("Name the endpoint with --url, which starts with http:// or https://.")
    options = InitOptions(
        cases=cases or (),
        reading=read_options(encoding, columns, sheet),
        name=name,
        labels=labels,
        baseline_interpreter=baseline_interpreter,
        input=input,
        label=label,
        also=",".join(also) if also else None,
        split=split,
        split_column=split_column,
        make_splits=make_splits,
        candidate=candidate or url,
        model=model,
        prompt=prompt,
        key_env=key_env,
        command=program,
        checks=check or (),
        prediction=prediction,
        score=score,
        positive=positive,
        fallback=fallback,
        threshold=threshold,
        interpreter=interpreter,
        paid=paid,
        run=run,
        baseline=baseline,
        adopt=adopt,
        bounds=bound or (),
        workflow=workflow,
        install_from=install_from,
    )
    try:
        start(options, TyperTerminal(not yes and sys.stdin.isatty() and sys.stdout.isatty()), queue_rows)
    except typer.Abort:
        say("")
        raise InputError("Stopped. Nothing was written.") from None
