import gc
import os
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer
from msgspec import structs

from workbench.base.errors import InputError
from workbench.cli import options
from workbench.cli.output import is_terminal
from workbench.cli.saved_runs import is_saved, print_runs, saved_runs
from workbench.suite.find import FOLDER, find_suite, suite_files
from workbench.suite.load import NO_OVERRIDES
from workbench.suite.overrides import Overrides

if TYPE_CHECKING:
    from workbench.tui.snapshot_source import SnapshotSource

HOW_TO_START = f"""There is no suite here: no {FOLDER}/*.toml in this folder or above it.

  workbench init    writes one from your cases and your system
  workbench demo    opens a scratch copy of a sample project
  workbench --help  lists the other commands"""


@options.overridable()
def command(suite: options.SuiteName = None, *, overrides: Overrides) -> None:
    """Open the screen on a suite or a saved run.

    A suite reruns whenever you save a file. A saved run comes from `gate --save`, and may be inside a CI artifact.
    """
    if suite and is_saved(suite):
        _open_saved(suite, overrides)
    known = [] if suite else suite_files()
    if not suite and not known:
        typer.echo(HOW_TO_START, err=True)
        raise typer.Exit(2)
    path = known[0] if known else find_suite(suite)
    if not is_terminal():
        from workbench.cli.commands import gate

        names = [suite] if suite else None
        gate.command(names, **structs.asdict(overrides))
    greeting = ""
    if len(known) > 1:
        greeting = f"This is the first of {len(known)} suites. The . menu switches."
    open_screen(path, overrides, greeting)


def _open_saved(name: str, overrides: Overrides) -> NoReturn:
    if structs.replace(overrides, baseline=None).described():
        raise InputError("A saved run is shown as it was. Only --baseline can go with it, to name another saved run.")
    runs = saved_runs(name, overrides.baseline)
    if not is_terminal():
        print_runs(runs)
    from workbench.tui.snapshot_source import SnapshotSource

    greeting = ""
    if len(runs) > 1:
        greeting = f"This holds {len(runs)} suites, and the worst is shown. The . menu switches."
    _show(SnapshotSource.of_saved_runs(Path(name), runs), greeting)


def open_screen(path: Path, overrides: Overrides = NO_OVERRIDES, greeting: str = "") -> NoReturn:
    from workbench.tui.snapshot_source import SnapshotSource

    _show(SnapshotSource(path, overrides), greeting)


def _show(source: "SnapshotSource", greeting: str) -> NoReturn:
    # Textual would wait 100 ms after Esc, for the rest of a key's sequence.
    os.environ.setdefault("ESCDELAY", "30")
    gc.disable()  # The screen turns the collector on again once it has started.
    try:
        # The systems have been started, so they load while Textual is imported.
        from workbench.tui.launch import run_screen

        raise typer.Exit(run_screen(source, greeting))
    finally:
        source.close()
