from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from workbench.base.errors import InputError, NoCases
from workbench.cli import options
from workbench.cli.output import say, say_json
from workbench.suite.find import FOLDER, find_suite, project_root


def command(
    suite: options.SuiteName = None,
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=1, metavar="N", help="How many of the latest entries to print.")
    ] = 30,
    as_json: options.AsJson = False,
) -> None:
    """Print the ledger of changes and decisions.

    It also lists holdout readings and sealed runs, and how each line's value has moved.
    """
    from workbench.ledger.entry import LEDGER_FORMAT
    from workbench.ledger.file import ledger_at
    from workbench.reports.ledger import log_text
    from workbench.result.veil_ledger import with_veiled_reasons

    # A suite that was removed leaves its ledger behind.
    path = project_root(Path.cwd()) / FOLDER / f"{suite}.toml"
    if not path.with_suffix(".ledger.jsonl").is_file():
        path = find_suite(suite)
    entries = ledger_at(path, project_root(path.parent))
    if path.exists() and any(getattr(entry, "reason", None) for entry in entries):
        entries = with_veiled_reasons(entries, _veil_of(path))
    if as_json:
        say_json({"format": LEDGER_FORMAT, "suite": path.stem, "entries": entries})
    else:
        say(log_text(path.stem, entries, limit))


def _veil_of(path: Path) -> Callable[[str], str]:
    """A function that hides the suite's holdout in a text."""
    from workbench.cases.load import load_cases
    from workbench.result.veil import holdout_texts
    from workbench.suite.load import load_suite

    try:
        suite = load_suite(path)
        cases = load_cases(suite)
    except NoCases:
        return str
    except InputError:
        return lambda reason: "(veiled until the suite's cases can be read)"
    return holdout_texts(suite, cases).redacted_lines
