"""The options that say how to read a file, for `init` and `import`."""

from typing import Annotated

import typer

from workbench.suite.reading import ReadOptions, column_names

_PANEL = "Reading the file"
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Its code page, such as cp1252.", rich_help_panel=_PANEL)
]
ColumnNames = Annotated[
    str | None,
    typer.Option("--columns", metavar="A,B", help="Its columns, if it has no header.", rich_help_panel=_PANEL),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The worksheet to read.", rich_help_panel=_PANEL)]


def read_options(encoding: str | None, names: str | None, sheet: str | None) -> ReadOptions:
    return ReadOptions(encoding=encoding, columns=column_names(names), sheet=sheet)
