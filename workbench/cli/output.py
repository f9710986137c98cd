"""How commands print their results, errors and progress."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec
import typer

from workbench.base.errors import InputError
from workbench.base.words import printable
from workbench.systems.job import Job

BAR_AFTER_SECONDS = 1
LOG_EVERY_SECONDS = 10
_stderr_lock = threading.Lock()
_prompting = threading.Event()
_PREVIEW_EVERY_SECONDS = 0.5
_preview: list[str] = []
_previewed_at = 0.0

_Progress = dict[str, tuple[int, int]]
"""For each system, or other part of the work, how much is done and how much there is in all."""


def is_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def say(text: str) -> None:
    """The caller must have made users' text printable. Colour is stripped unless the output is a terminal."""
    color = False if os.environ.get("NO_COLOR") else None
    typer.echo(text, color=color)


def json_bytes(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"


def say_json(document: object) -> None:
    typer.echo(json_bytes(document), nl=False)


def exit_code(verdicts: set[str]) -> int:
    if "fail" in verdicts:
        return 1
    if verdicts == {"pass"}:
        return 0
    return 2


def fail(error: InputError, as_json: bool = False) -> None:
    typer.echo(f"ERROR  {printable(str(error))}", err=True)
    if as_json:
        from workbench.reports.data import error_data

        say_json(error_data(error))


def confirm(question: str) -> bool:
    with _without_bars():
        return typer.confirm(printable(question), err=True)


def state_cost(statement: str) -> None:
    with _without_bars():
        typer.echo(printable(statement), err=True)


@contextmanager
def _without_bars() -> Iterator[None]:
    """Takes the progress bars down, since they would draw over a question."""
    _prompting.set()
    try:
        with _stderr_lock:
            yield
    finally:
        _prompting.clear()


def show_meanwhile(lines: Callable[[], list[str]]) -> None:
    """Puts what is known so far above the progress bar. `lines` is called only now and then, and only in a terminal."""
    global _previewed_at
    if sys.stderr.isatty() and time.monotonic() > _previewed_at + _PREVIEW_EVERY_SECONDS:
        _preview[:] = lines()
        _previewed_at = time.monotonic()


def show_then_leave(show: Callable[[], None], interruption: SystemExit) -> None:
    """For a command that was interrupted: prints what it has, and exits as the signal asked."""
    show()
    raise interruption


@contextmanager
def watched_job() -> Iterator[Job]:
    """A job that shows its progress on standard error if it takes long: as bars in a terminal, and else as lines.

    It also states its paid calls there before it makes them.
    """
    progress: _Progress = {}
    finished = threading.Event()
    job = Job(lambda role, done, total: progress.update({role: (done, total)}))
    job.consent = lambda cost: state_cost(cost.statement)
    show = _draw_progress if sys.stderr.isatty() else _log_progress
    thread = threading.Thread(target=show, args=(progress, finished), daemon=True)
    thread.start()
    try:
        yield job
    finally:
        finished.set()
        thread.join()


def _log_progress(progress: _Progress, finished: threading.Event) -> None:
    while not finished.wait(LOG_EVERY_SECONDS):
        for role, (done, total) in list(progress.items()):
            if done < total:
                typer.echo(f"{role}: {done:,} of {total:,}", err=True)


def _draw_progress(progress: _Progress, finished: threading.Event) -> None:
    """The bars are taken down for a question, and come back after it."""
    while not finished.wait(BAR_AFTER_SECONDS):
        _draw_bars(progress, finished)


def _draw_bars(progress: _Progress, finished: threading.Event) -> None:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress import MofNCompleteColumn, Progress, TaskID
    from rich.text import Text

    tasks: dict[str, TaskID] = {}
    bars = Progress(*Progress.get_default_columns(), MofNCompleteColumn())
    live = Live(bars, console=Console(stderr=True), transient=True, redirect_stdout=False)
    with _stderr_lock, live:
        while not (finished.wait(0.05) or _prompting.is_set()):
            for role, (done, total) in list(progress.items()):
                if role not in tasks:
                    tasks[role] = bars.add_task(role)
                bars.update(tasks[role], completed=done, total=total, visible=done < total)
            preview = [Text.from_ansi(line, no_wrap=True) for line in list(_preview)]
            live.update(Group(*preview, bars))
