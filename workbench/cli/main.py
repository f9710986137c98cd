"""The `workbench` command. It imports only the subcommand that is asked for."""

import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from workbench.base.errors import InputError, closest, reportable
from workbench.base.version import __version__

if TYPE_CHECKING:
    import typer

# Each is the `command` of a module in commands/. Help lists them in this order, under these headings.
COMMANDS = {
    "For everyone": ("demo", "init", "open", "gate"),
    "For developers, who change the system": (
        "diff",
        "blame",
        "fix",
        "rules",
        "try",
        "compare",
        "traffic",
        "vary",
        "baseline",
    ),
    "For reviewers, who decide on a release": ("sweep", "explain", "decide", "log", "seal", "matrix"),
    "For label authors, who keep the cases": (
        "label",
        "labels",
        "add",
        "move",
        "import",
        "export",
        "hygiene",
        "probes",
    ),
}
HELP = """Tells whether a change to an AI system may ship, and shows why.

`workbench [SUITE]` opens the screen. A suite is a file in thresholds/.

New here? Run `workbench demo`."""
_OWN_FLAGS = ("--help", "-h", "--install-completion", "--show-completion")


def application(names: list[str]) -> "typer.Typer":
    import typer

    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(add_completion=len(names) > 1, pretty_exceptions_enable=False, context_settings=settings)
    app.callback(help=HELP)(lambda: None)
    for heading, listed in COMMANDS.items():
        for name in listed:
            if name in names:
                module = import_module(f"workbench.cli.commands.{name}")
                app.command(name, rich_help_panel=heading)(module.command)
    return app


def _refuse_mistyped(word: str, commands: list[str]) -> None:
    """Raises an error if the first argument is neither a command, nor a suite, nor a file to open."""
    from workbench.suite.find import suite_files

    suites = [path.stem for path in suite_files()]
    looks_like_name = word.replace("-", "_").isidentifier() and not word.startswith("-")
    if not looks_like_name or word in suites or os.path.isfile(word):
        return
    close = closest(word, [*commands, *suites, "--help", "--version"])
    if close:
        hint = f"Did you mean `workbench {close}`?"
    else:
        hint = "`workbench --help` lists the commands."
        if suites:
            hint += f" The suites here are {', '.join(suites)}."
    raise InputError(f"There is no command or suite {word!r}. {hint}")


def run(arguments: list[str]) -> int:
    if arguments == ["--version"]:
        print(f"workbench {__version__}")
        return 0
    names = [name for listed in COMMANDS.values() for name in listed]
    first = arguments[0] if arguments else ""
    needs_every_command = first in _OWN_FLAGS or "_WORKBENCH_COMPLETE" in os.environ
    try:
        if not needs_every_command:
            if first not in names:
                _refuse_mistyped(first, names)
                arguments = ["open", *arguments]
            names = arguments[:1]
        application(names)(arguments, prog_name="workbench")
    except SystemExit as leave:
        return leave.code if isinstance(leave.code, int) else 2
    except BaseException as caught:
        from workbench.cli.output import fail

        fail(reportable(caught), as_json="--json" in arguments)
    return 2


def main() -> NoReturn:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    # Imports create many objects and no garbage. At the default threshold, the collector takes a tenth of a short run.
    gc.set_threshold(200_000)
    # By default, a thread that returns from Polars or from I/O may wait 5 ms for the interpreter's lock.
    sys.setswitchinterval(0.0005)
    code = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # Everything is closed by now, and the interpreter's own shutdown would only make the user wait.
    os._exit(code)
