"""The options of `workbench init`. Each field is one flag on the command line."""

from dataclasses import dataclass
from typing import Annotated

import typer

# The headings under which --help lists the flags.
_CASES = "The cases"
_SYSTEMS = "The systems"
_GATE = "The gate"


def _flag(name: str, panel: str, text: str, metavar: str | None = None) -> object:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


@dataclass(kw_only=True)
class InitOptions:
    """None means that the flag was not given. The text `none` means that the user declined."""

    cases: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Cases, an export, a promptfoo configuration or an Inspect log."),
    ] = None
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="What to call the suite.")] = None
    input: Annotated[
        str | None, _flag("--input", _CASES, "What the system is given: a column, a,b or a {column} template.", "TEXT")
    ] = None
    label: Annotated[
        str | None,
        _flag("--label", _CASES, "The column of right answers, a 0/1 column for each label (a,b), or none.", "COLUMN"),
    ] = None
    kind: Annotated[
        str | None, _flag("--kind", _CASES, "What a list of right answers is: set, any, votes or tags.", "KIND")
    ] = None
    labels: Annotated[
        str | None, _flag("--labels", _CASES, "The labels, if rows have none or only numbers: a,b,c or a file.", "LIST")
    ] = None
    also: Annotated[list[str] | None, _flag("--also", _CASES, "A further field to grade, or none.", "COLUMN")] = None
    split: Annotated[str | None, _flag("--split", _CASES, "The split or file that is the holdout.", "NAME")] = None
    split_column: Annotated[
        str | None, _flag("--split-column", _CASES, "The column that names each split.", "COLUMN")
    ] = None
    holdout_share: Annotated[
        str | None,
        typer.Option(
            "--holdout-share",
            "--make-splits",
            metavar="SHARE",
            help="The share of cases to put in the holdout.",
            rich_help_panel=_CASES,
        ),
    ] = None
    fixtures: Annotated[bool, _flag("--fixtures", _CASES, "Every case must pass, and there is no holdout.")] = False
    candidate: Annotated[
        str | None,
        _flag(
            "--candidate",
            _SYSTEMS,
            "The system to test: file.py:name, a pickled model, a file of answers, or none.",
            "SYSTEM",
        ),
    ] = None
    url: Annotated[str | None, _flag("--url", _SYSTEMS, "An OpenAI-compatible endpoint.", "URL")] = None
    model: Annotated[str | None, _flag("--model", _SYSTEMS, "The endpoint's model.", "NAME")] = None
    prompt: Annotated[str | None, _flag("--prompt", _SYSTEMS, "Its prompt, or a {column} template.", "FILE")] = None
    key_env: Annotated[str | None, _flag("--key-env", _SYSTEMS, "The variable that holds its key.", "NAME")] = None
    command: Annotated[
        str | None, _flag("--command", _SYSTEMS, "A program that reads and writes JSON lines.", "TEXT")
    ] = None
    baseline: Annotated[
        str | None,
        _flag("--baseline", _SYSTEMS, "The system that users have today. Also git:REF, a column, or none.", "SYSTEM"),
    ] = None
    prediction: Annotated[str | None, _flag("--prediction", _SYSTEMS, "The column of predicted labels.", "COLUMN")] = (
        None
    )
    score: Annotated[str | None, _flag("--score", _SYSTEMS, "The column of scores.", "COLUMN")] = None
    positive: Annotated[str | None, _flag("--positive", _SYSTEMS, "The label for a high score.", "LABEL")] = None
    fallback: Annotated[str | None, _flag("--fallback", _SYSTEMS, "The label for a low score.", "LABEL")] = None
    threshold: Annotated[float | None, _flag("--threshold", _SYSTEMS, "The decision threshold.", "T")] = None
    interpreter: Annotated[
        str | None, _flag("--interpreter", _SYSTEMS, "The candidate's virtual environment, or none.", "PATH")
    ] = None
    baseline_interpreter: Annotated[
        str | None, _flag("--baseline-interpreter", _SYSTEMS, "The baseline's virtual environment.", "PATH")
    ] = None
    paid: Annotated[bool | None, _flag("--paid/--free", _SYSTEMS, "Whether calls cost money.")] = None
    run: Annotated[
        bool | None, _flag("--run/--no-run", _SYSTEMS, "Run the system once. By default, only if it is free.")
    ] = None
    bounds: Annotated[
        list[str] | None, _flag("--bound", _GATE, "Such as accuracy.min=0.8. Repeat it for more.", "BOUND")
    ] = None
    checks: Annotated[
        list[str] | None, _flag("--check", _GATE, "Such as contains={fact}. Repeat it for more.", "CHECK")
    ] = None
    adopt: Annotated[str | None, _flag("--adopt", _GATE, "Take the bounds from a thresholds.json.", "FILE")] = None
    workflow: Annotated[bool | None, _flag("--workflow/--no-workflow", _GATE, "Write a GitHub Actions workflow.")] = (
        None
    )
    install_from: Annotated[str | None, _flag("--install-from", _GATE, "Where CI gets the workbench.", "URL")] = None
