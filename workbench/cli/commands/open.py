import os
import sys
from pathlib import Path
from typing import NoReturn

import typer
from msgspec import structs

from workbench.base.errors import InputError
from workbench.cli import options
from workbench.suite.find import FOLDER, find_suite, suite_files
from workbench.suite.load import NO_OVERRIDES
from workbench.suite.overrides import Overrides

HOW_TO_START = f"""There is no suite here: no {FOLDER}/*.toml in this folder or above it.

  workbench init    writes one from your cases and your system
  workbench demo    opens a scratch copy of a sample project
  workbench --help  lists the other commands"""


@options.overridable()
def command(
    suite: options.SuiteName = None,
    *,
    overrides: Overrides,
) -> None:
    """Open the screen on a suite, or on a run from `gate --save`. It reruns as you save."""
    known = [] if suite else suite_files()
    if not suite and not known:
        typer.echo(HOW_TO_START, err=True)
        raise typer.Exit(2)
    path = known[0] if known else find_suite(suite)
    saved = _is_saved(path)
    if saved and overrides.described():
        raise InputError("A saved run is shown as it was, so none of its settings can be overridden.")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        if saved:
            _print_saved(path)
        from workbench.cli.commands import gate

        gate.command([suite] if suite else None, **structs.asdict(overrides))
    open_screen(path, overrides, f"This is the first of {len(known)} suites. s switches." if len(known) > 1 else "")


def open_screen(path: Path, overrides: Overrides = NO_OVERRIDES, greeting: str = "") -> NoReturn:
    from workbench.tui.feed import Feed

    # Textual would wait 100 ms after Esc, for the rest of a key's sequence.
    os.environ.setdefault("ESCDELAY", "30")
    feed = Feed.of_saved_run(path) if _is_saved(path) else Feed(path, overrides)
    try:
        # Textual loads while the systems do.
        from workbench.tui.launch import run_screen

        raise typer.Exit(run_screen(feed, greeting))
    finally:
        feed.close()


def _is_saved(path: Path) -> bool:
    if path.suffix == ".toml":  # Asking would import Polars before the systems have started.
        return False
    from workbench.result.saved import is_saved_run

    return is_saved_run(path)


def _print_saved(path: Path) -> None:
    from workbench.cli.output import say
    from workbench.reports.text import gate_text
    from workbench.result.saved import load_saved

    result = load_saved(path)
    say(gate_text(result))
    raise typer.Exit({"pass": 0, "fail": 1}.get(result.verdict, 2))
