import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import printable
from workbench.cli.commands.open import open_screen
from workbench.cli.output import is_terminal


def command(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[FOLDER]", help="A new or empty folder. A temporary one by default.")
    ] = None,
) -> None:
    """Open a copy of the sample project, which is yours to edit."""
    from workbench.cli.demo import FIRST_SUITE, build_demo

    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError("This is not an empty folder, and the sample would overwrite or mix with it.", str(folder))
    root = folder.absolute() if folder else Path(tempfile.mkdtemp(prefix="workbench-demo-"))
    build_demo(root)
    os.chdir(root)
    typer.echo(printable(f"The sample project is in {root}. Run `workbench {FIRST_SUITE}` there to open it again."))
    if is_terminal():
        greeting = f"Press 2 to see the broken cases, and F to find a fix. This is a scratch copy in {root}."
        open_screen(root / "thresholds" / f"{FIRST_SUITE}.toml", greeting=greeting)
