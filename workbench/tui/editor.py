"""Opening files in the user's editor."""

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from textual.app import SuspendNotSupported

from workbench.base.errors import InputError
from workbench.suite.load import load_suite
from workbench.suite.places import line_of
from workbench.tui.dialogs import Choice
from workbench.tui.shell import Shell

_NOT_TEXT = {".parquet", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".pkl", ".pickle", ".joblib"}
# Editors, by the way in which they take a line number.
_GOTO = {"code", "code-insiders", "codium", "cursor"}
_COLON = {"hx", "helix", "subl", "zed"}
_PLUS = {"vi", "vim", "nvim", "gvim", "view", "nano", "pico", "emacs", "emacsclient", "micro", "kak", "joe", "gedit"}


def editor_command(path: Path, line: int | None) -> list[str]:
    """An editor that we do not know gets the file alone: it might take a line number for another file."""
    setting = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip() or "vi"
    try:
        words = shlex.split(setting)
    except ValueError:
        raise InputError("$VISUAL or $EDITOR has a quote that is never closed.") from None
    name = Path(words[0]).stem
    file = str(path.absolute())
    if line and name in _GOTO:
        return [*words, "--goto", f"{file}:{line}"]
    if line and name in _COLON:
        return [*words, f"{file}:{line}"]
    if line and name in _PLUS:
        return [*words, f"+{line}", file]
    return [*words, file]


def _run(command: list[str]) -> OSError | None:
    try:
        editor = subprocess.Popen(command)
    except OSError as error:
        return error
    # Ctrl+C belongs to the editor now. A signal to end the workbench ends the editor first, and is then raised again.
    before = {signal.SIGINT: signal.signal(signal.SIGINT, signal.SIG_IGN)}
    caught: list[int] = []

    def pass_on(number: int, _: object) -> None:
        caught.append(number)
        editor.terminate()

    before |= {number: signal.signal(number, pass_on) for number in (signal.SIGTERM, signal.SIGHUP)}
    editor.wait()
    for number, handler in before.items():
        signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])
    return None


def open_file(shell: Shell, name: str | Path, line: int | None = None) -> None:
    path = shell.suite.root / name
    need_text(path)
    command = editor_command(path, line)
    try:
        with shell.terminal.suspend():
            error = _run(command)
    except SuspendNotSupported:
        error = _run(command)
    if error:
        raise InputError(f"The editor {command[0]!r} did not start: {error.strerror}. Set $VISUAL or $EDITOR.")
    if shell.suite.session:
        shell.suite.session.look()


def _is_text(path: Path) -> bool:
    return path.suffix.lower() not in _NOT_TEXT


def need_text(path: Path) -> None:
    if not _is_text(path):
        raise InputError(f"{path.name} is not text. Save it from its own program, and the screen updates.")


def open_error(shell: Shell) -> None:
    error = shell.latest.snapshot.error
    root = shell.suite.root
    if error and error.file and (root / error.file).is_file():
        open_file(shell, error.file, error.line)
    else:
        open_file(shell, shell.suite.path)


def open_suite_file(shell: Shell, key: Sequence[str | int] = ()) -> None:
    """`key` names a part of the file, such as `("line", 2)`."""
    result = shell.latest.result
    line = line_of(result.suite.text, key) if result else None
    open_file(shell, shell.suite.path, line)


async def open_candidate(shell: Shell) -> None:
    result = shell.latest.result
    suite = result.suite if result else load_suite(shell.suite.path)
    system = suite.spec.candidate
    file, _, name = (system.python or "").rpartition(":")
    if (suite.root / file).is_file():
        open_file(shell, file, _line_that_defines(name, suite.root / file))
        return
    if not system.is_asked:
        raise InputError(f"The candidate comes from `{system.kind}`, so it has no source here to edit.")

    known = result.provenance.candidate.files if result else {}
    files = [name for name in known if _is_text(Path(name)) and (suite.root / name).is_file()]
    if not files:
        open_file(shell, suite.path, line_of(suite.text, ["candidate"]))
    elif len(files) == 1:
        open_file(shell, files[0])
    else:
        chosen = await shell.ask(Choice("Open", {name: name for name in files}))
        if chosen:
            open_file(shell, chosen)


def _line_that_defines(name: str, path: Path) -> int | None:
    """The line of a function, a class or a variable. Of a dotted name, only the first part counts."""
    first_part = re.escape(name.split(".")[0])
    definition = re.compile(rf"\s*((async\s+)?def\s+|class\s+)?{first_part}\s*[(:=]".encode())
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if definition.match(line):
            return number
    return None
