"""Loads and prints the runs that `gate --save` wrote. Imports are late, so that a suite opens without them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from workbench.base.errors import InputError
from workbench.cli.output import exit_code, say, say_json

if TYPE_CHECKING:
    from workbench.result.result import Result


def is_saved(name: str) -> bool:
    if Path(name).suffix == ".toml" or not Path(name).exists():
        return False
    from workbench.result.saved import is_saved_run

    return is_saved_run(Path(name))


def saved_runs(name: str, baseline: str | None = None) -> list[Result]:
    """`baseline` names other saved runs to compare them with."""
    from workbench.result.compare_saved import with_baseline
    from workbench.result.saved import load_saved_runs

    runs = load_saved_runs(Path(name))
    if baseline is None:
        return runs
    olds = {run.suite.name: run for run in load_saved_runs(Path(baseline))}
    shared = [run for run in runs if run.suite.name in olds]
    if not shared:
        raise InputError(f"{name} and {baseline} hold runs of different suites, so they cannot be compared.")
    return [with_baseline(run, olds[run.suite.name], baseline) for run in shared]


def print_runs(runs: list[Result], as_json: bool = False) -> NoReturn:
    from workbench.reports.data import gate_data
    from workbench.reports.text import gate_text

    if as_json and len(runs) == 1:
        say_json(gate_data(runs[0]))
    elif as_json:
        say_json([gate_data(run) for run in runs])
    else:
        say("\n\n".join(map(gate_text, runs)))
    raise typer.Exit(exit_code({run.verdict for run in runs}))
