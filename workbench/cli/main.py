"""The `workbench` command. It imports only the subcommand that is asked for."""

import gc
import os
import signal
import sys
from contextlib import suppress
from pkgutil import resolve_name
from typing import NoReturn

from workbench.errors import InputError, unexpected
from workbench.version import __version__

# Each is the `command` of a module in commands/. Help lists them in this order, under these headings.
COMMANDS = {
    "Start": ("init", "demo", "open"),
    "Judge a change": ("gate", "diff", "compare", "sweep", "try", "baseline"),
    "Look after the cases": ("label", "add", "move", "import", "hygiene", "probes"),
    "Review and release": ("explain", "decide", "log", "seal", "matrix"),
}
HELP = """Tells whether a change to an AI system may ship, and shows why.

`workbench [SUITE]` opens the screen. SUITE is a name in thresholds/, or a path."""
_OWN_FLAGS = ("--help", "-h", "--install-completion", "--show-completion")


def run(arguments: list[str]) -> int:
    if arguments == ["--version"]:
        print(f"workbench {__version__}")
        return 0
    if arguments[:1] not in ([flag] for flag in _OWN_FLAGS):
        from workbench.storage import warm_up

        warm_up()
    import typer

    known = {name: heading for heading, names in COMMANDS.items() for name in names}
    first = arguments[0] if arguments else ""
    whole = first in _OWN_FLAGS or "_WORKBENCH_COMPLETE" in os.environ
    if not whole and first not in known:
        first, arguments = "open", ["open", *arguments]
    app = typer.Typer(
        add_completion=whole, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback(help=HELP)(lambda: None)
    for name in known if whole else [first]:
        with suppress(ModuleNotFoundError):  # TEMPORARY until every command exists
            app.command(name, rich_help_panel=known[name])(resolve_name(f"workbench.cli.commands.{name}:command"))
    try:
        app(arguments, prog_name="workbench")
    except SystemExit as leave:
        return leave.code if isinstance(leave.code, int) else 2
    except BaseException as caught:
        from workbench.cli.output import fail

        fail(caught if isinstance(caught, InputError) else unexpected(caught), as_json="--json" in arguments)
    return 2


def main() -> NoReturn:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    # Imports make many objects and no garbage, and collecting among them is a tenth of a short run.
    gc.set_threshold(200_000)
    # Threads that do their work outside the interpreter should not wait 5 ms each time that they come back.
    sys.setswitchinterval(0.0005)
    code = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # Everything is closed by now, and the interpreter's own tidying up would only make the user wait.
    os._exit(code)
