"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from workbench.suite.overrides import Overrides
from workbench.suite.reading import ReadOptions, column_names

OVERRIDES_HEADING = "In place of the suite's settings"


def suite_names(incomplete: str) -> list[str]:
    from workbench.suite.find import suite_files

    return [path.stem for path in suite_files() if path.stem.startswith(incomplete)]


SuiteName = Annotated[
    str | None,
    typer.Argument(
        metavar="[SUITE]",
        help="A name in thresholds/, or a path. Optional where there is one suite.",
        autocompletion=suite_names,
    ),
]
RequiredSuite = Annotated[str, typer.Argument(metavar="SUITE", help="A name or a path.", autocompletion=suite_names)]
SuiteNames = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SUITE]...", help="Names in thresholds/, or paths. Every suite by default.", autocompletion=suite_names
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Ask a paid or slow system again, and use no stored answer.")]

_READING = "Reading the file"
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Its code page, such as cp1252.", rich_help_panel=_READING)
]
ColumnNames = Annotated[
    str | None,
    typer.Option("--columns", metavar="A,B", help="Its columns, if it has no header.", rich_help_panel=_READING),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The worksheet to read.", rich_help_panel=_READING)]

_OVERRIDES = {
    "candidate": (
        str,
        "SYSTEM",
        "The system to test: file.py:name, a file of answers or git:REF. For an endpoint, a prompt file or a model.",
    ),
    "baseline": (str, "SYSTEM", "The system to compare with, in any form that --candidate takes."),
    "split": (str, "NAME", "Judge this split instead of the holdout."),
    "threshold": (float, "T", "The candidate's decision threshold."),
    "cases": (str, "FILE", "The cases: a file or a glob."),
    "input": (str, "TEXT", "The input: a column or a {column} template."),
    "label": (str, "COLUMN", "The column that holds the right answer."),
    "also": (list[str], "COLUMN", "A further field to grade. Repeat it for more."),
}


def read_options(encoding: str | None, names: str | None, sheet: str | None) -> ReadOptions:
    return ReadOptions(encoding=encoding, columns=column_names(names), sheet=sheet)


def _usual_splits() -> list[str]:
    return ["dev", "holdout"]


def overridable(*only: str, but: str = "") -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Turns a command's `overrides` parameter into a flag for each setting, such as --candidate.

    `only` lists the settings that get a flag, and `but` names one that does not. By default they all do.
    """
    names = [name for name in only or _OVERRIDES if name != but]

    def flag(name: str) -> Parameter:
        kind, metavar, text = _OVERRIDES[name]
        complete = _usual_splits if name == "split" else None
        option = typer.Option(
            f"--{name}",
            metavar=metavar,
            help=text,
            rich_help_panel=OVERRIDES_HEADING,
            autocompletion=complete,
        )
        return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option])

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_flags(*arguments: Any, **given: Any) -> None:
            flags = {name: given.pop(name, None) for name in names}
            flags["also"] = tuple(flags["also"]) if flags.get("also") else None
            command(*arguments, overrides=Overrides(**flags), **given)

        own = [each for each in signature(command).parameters.values() if each.name != "overrides"]
        parameters = [*own, *map(flag, names)]
        with_flags.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_flags

    return decorate
