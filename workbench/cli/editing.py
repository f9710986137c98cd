"""What the commands that change cases share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from workbench.base.errors import InputError
from workbench.base.words import printable
from workbench.cli.output import say, say_json, watched_job
from workbench.suite.load import NO_OVERRIDES
from workbench.suite.overrides import Overrides

if TYPE_CHECKING:
    from workbench.editing.editor import Done
    from workbench.result.result import Result

Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="COLUMN=VALUE", help="A cell of the case. Repeat it for more.")
]
Force = Annotated[
    bool, typer.Option("--force", help="Write despite a twin or a label that looks mistyped. The ledger notes it.")
]
LabelledBy = Annotated[Literal["person", "model", "vendor"] | None, typer.Option(help="Who gives the labels.")]


def latest_run(path: Path, overrides: Overrides = NO_OVERRIDES, *, every_split: bool = False) -> Result | str:
    """A run that costs nothing, or else why there is none."""
    from workbench.run.pipeline import Pipeline
    from workbench.systems.source import NeedsApproval

    try:
        with (
            Pipeline(path, overrides, every_split="unless paid" if every_split else False) as pipeline,
            watched_job() as job,
        ):
            job.spend = False
            return pipeline.run(job)
    except NeedsApproval as held:
        return f"the {held.role} is paid for, and has not answered every case. `workbench gate` asks it"
    except InputError as error:
        return str(error).rstrip(".")


def run_for(path: Path, spends: bool) -> Result | None:
    """The run that tells which holdout cases fail, for a change that `spends` some."""
    found = latest_run(path) if spends else None
    if isinstance(found, str):
        typer.echo(printable(f"No run tells which cases fail: {found}."), err=True)
        return None
    return found


def tell(done: Done, as_json: bool = False) -> None:
    if as_json:
        say_json({"format": 1, "written": True, "cases": done.ids, "message": done.message, "notes": done.notes})
    else:
        say(printable("\n  ".join([done.message, *done.notes])))


@contextmanager
def refusals(as_json: bool = False) -> Iterator[None]:
    from workbench.editing.editor import Refused

    try:
        yield
    except Refused as refused:
        if as_json:
            found = [{"kind": each.kind, "cases": each.others, "message": each.message} for each in refused.cautions]
            say_json({"format": 1, "written": False, "findings": found})
        else:
            lines = ["Nothing was written.", *(caution.message for caution in refused.cautions[:20])]
            say(printable("\n  ".join([*lines, "--force writes it anyway, and the ledger notes that."])))
        raise typer.Exit(1) from None
