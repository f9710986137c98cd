import os
import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import printable
from workbench.cli.commands.open import open_screen
from workbench.cli.output import is_terminal

FOLDERS, FIRST_SUITE = ("cases", "candidates", "thresholds"), "tickets"


def sample_root() -> Path:
    """A wheel carries the sample inside the package, and a checkout has it at the top."""
    package = Path(__file__).parents[2]
    return package / "sample" if (package / "sample").is_dir() else package.parent


def command(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[FOLDER]", help="A new or empty folder. A temporary one by default.")
    ] = None,
) -> None:
    """Open a copy of the sample project, which is yours to edit."""
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError("This is not an empty folder, and the sample would overwrite or mix with it.", str(folder))
    root = folder.absolute() if folder else Path(tempfile.mkdtemp(prefix="workbench-demo-"))
    for name in FOLDERS:
        ignored = shutil.ignore_patterns("__pycache__", ".*", "*.ledger.jsonl")
        # An installed package may be read-only, so the copy must not keep its permissions.
        shutil.copytree(sample_root() / name, root / name, ignore=ignored, copy_function=shutil.copyfile)
        for inner, _, _ in os.walk(root / name):
            os.chmod(inner, root.stat().st_mode)
    os.chdir(root)
    typer.echo(printable(f"The sample project is in {root}. Run `workbench {FIRST_SUITE}` there to open it again."))
    if is_terminal():
        greeting = f"This is a scratch copy in {root}. Press 2 to see the broken case, and u to undo its edit."
        open_screen(root / "thresholds" / f"{FIRST_SUITE}.toml", greeting=greeting)
