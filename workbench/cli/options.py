"""Arguments and options that several commands share."""

from typing import Annotated

import typer


def suite_names(incomplete: str) -> list[str]:
    from workbench.suite.find import suite_files

    return [path.stem for path in suite_files() if path.stem.startswith(incomplete)]


def _override(name: str, metavar: str, text: str) -> object:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="In place of the suite's settings")


SuiteName = Annotated[
    str | None,
    typer.Argument(
        metavar="[SUITE]",
        help="A name in thresholds/, or a path. Optional where there is one suite.",
        autocompletion=suite_names,
    ),
]
SuiteNames = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SUITE]...", help="Names in thresholds/, or paths. Every suite by default.", autocompletion=suite_names
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]

Candidate = Annotated[str | None, _override("--candidate", "X", "file.py:name, an answers file, or git:REF.")]
Baseline = Annotated[str | None, _override("--baseline", "X", "file.py:name, an answers file, or git:REF.")]
Split = Annotated[str | None, _override("--split", "NAME", "Gate this split, not the holdout.")]
Threshold = Annotated[float | None, _override("--threshold", "T", "The candidate's decision threshold.")]
CasesFile = Annotated[str | None, _override("--cases", "FILE", "The cases: a file or a glob.")]
Input = Annotated[str | None, _override("--input", "TEXT", "The input: a column or a {column} template.")]
Label = Annotated[str | None, _override("--label", "COLUMN", "The right answer's column.")]
Also = Annotated[list[str] | None, _override("--also", "COLUMN", "A further field to grade. Repeat it for more.")]
