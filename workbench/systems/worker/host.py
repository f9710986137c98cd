"""The worker's loop. Messages are JSON behind an 8-byte length, on pipes of their own that `print` cannot reach."""

from __future__ import annotations

import fcntl
import importlib
import mmap
import os
import signal
import socket
import sys
import termios
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from itertools import islice
from json import dumps, loads
from time import perf_counter
from typing import Any

from ...base.limits import ANSWER_BYTES
from ...base.secrets import scrubbed, secrets
from . import landlock, observer, target
from .adapters import ADAPTERS
from .answer_rows import BARE, LATENCY, AnswerReader, AnswerRow, Unanswered, as_columns, failure, labels_text
from .hooks import Hooks
from .ml_libraries import estimator_function, is_estimator, top_ranked
from .project_paths import ProjectPaths
from .state import StateSnapshot
from .tracking import Tracker

FLUSH_SECONDS = 0.05


class Host:
    """Holds the user's code, and serves the requests `preload`, `load`, `ask` and `inspect`."""

    def __init__(self, replies: int, counter: int, notes: int, channel: socket.socket | None) -> None:
        """`channel` leads to the observer, if there is one."""
        self.notes = notes
        self.channel = channel
        self.replies = os.fdopen(replies, "wb")
        self.begun = memoryview(mmap.mmap(counter, 8)).cast("q")
        """How many cases have been started. The parent reads it to tell which one crashed or hangs."""
        self.pid = os.getpid()
        self.loop: Any = None
        self.state: StateSnapshot | None = None

    def send(self, **message: Any) -> None:
        if os.getpid() != self.pid:
            os._exit(0)  # The user's code forked, and this is the copy.
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        message.update(secrets=secrets())
        data = dumps(message, ensure_ascii=False).encode("utf-8", "replace")
        self.replies.write(len(data).to_bytes(8, "big") + data)
        self.replies.flush()

    @staticmethod
    def preload(modules: list[str]) -> None:
        for name in modules:
            with suppress(BaseException):
                importlib.import_module(name)

    def load(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.reader = AnswerReader(settings["fields"])
        os.chdir(settings["root"])
        os.environ["PWD"] = settings["root"]
        sys.argv = [settings["target"]]
        hooks = self._watch_files(settings["files"])
        try:
            version = self._load_function(hooks)
        except BaseException as error:
            self.send(type="Failed", **_load_failure(error, hooks.paths))
        else:
            self.send(type="Ready", version=version, batch=self.batch, libraries=hooks.libraries)

    def _load_function(self, hooks: Hooks) -> str | None:
        """Finds the function that answers, and returns the version that the code gives itself."""
        settings = self.settings
        if settings["command"]:
            from .program import Program

            found: Any = Program(settings["command"], hooks)
            version = None
        else:
            found, version = target.load(settings["target"], settings["root"], hooks)
        self.batch = settings["batch"] or is_estimator(found)
        self.function: Callable[[Any], Any] = getattr(found, "predict", found)
        if is_estimator(found):
            self.function = estimator_function(found, settings["scored"], settings["positive"])
        elif not settings["is_variant"] and not settings["command"]:
            self.state = StateSnapshot(self.function, hooks.paths.is_project)
        if settings["adapter"]:
            adapt = ADAPTERS[settings["adapter"]]
            self.function = adapt(self.function, settings["fixed_inputs"], self.awaited)
        return version

    def _watch_files(self, settings: dict[str, Any]) -> Hooks:
        """From now on the files that are used are noted, and a system in a tree cannot write to the project."""
        tree = settings["tree"]
        confined = settings["confine"] and landlock.is_available()
        if tree:
            os.environ.update(TMPDIR=tree["temporary"], GIT_OPTIONAL_LOCKS="0")
            if "tempfile" in sys.modules:
                sys.modules["tempfile"].tempdir = None  # type: ignore[attr-defined]
            if confined:
                landlock.rules_for(tree["project"], tree["base"]).enforce()
        observed = False
        if self.channel and settings["observe"]:
            observed = observer.observe_me(self.channel, settings, self.notes)
        if tree and tree["lazy"] and not observed:
            sys.exit("the kernel no longer shows which files are used")
        is_variant = self.settings["is_variant"]
        if not is_variant:
            self.send(type="Started", observed=observed, confined=confined)
        if tree:  # Only the observer makes copies.
            settings = {**settings, "tree": {**tree, "lazy": False}}
        hooks = Hooks(Tracker(settings, self.notes), observed)
        hooks.change_loading()
        if not (is_variant and observed):
            hooks.note_files()
        return hooks

    def ask(self, inputs: list[Any]) -> None:
        if self.batch:
            self.begun[0] += len(inputs)
            self.deliver(self.answer_all(inputs))
        else:
            self.answer_each(inputs)

    def answer_each(self, inputs: list[Any]) -> None:
        """This loop runs for every case, so it reads only local names, and leaves a plain text as it is."""
        function = self.function
        begun = self.begun
        clock = perf_counter
        timeout = self.settings["timeout"]
        timed = self.settings["timed"]
        takes_lists = BARE in self.reader.fields
        # A timed answer always becomes a row, which can hold its latency.
        longest = -1 if timed else ANSWER_BYTES
        # For this long, no answer can have timed out, and none needs to be sent yet.
        pause = 0 if self.settings["paid"] else min(FLUSH_SECONDS, timeout)
        rows: list[Any] = []
        started = clock()
        due = started + pause
        for number, given in enumerate(inputs, begun[0] + 1):
            begun[0] = number
            try:
                row = function(given)
                if takes_lists and type(row) is list:
                    row = labels_text(row) or row
                if type(row) is not str or len(row) > longest:
                    row = self.row(self.awaited(row))
            except BaseException as error:
                row = _raised(error)
            now = clock()
            if timed:
                row[LATENCY] = repr(now - started)
            rows.append(row)
            if now >= due:
                if now - started > timeout:
                    rows[-1] = failure(f"timed out after {timeout:g} s")
                self.deliver(rows)
                rows = []
                now = clock()
                due = now + pause
            started = now
        if rows:
            self.deliver(rows)

    def answer_all(self, inputs: list[Any]) -> list[AnswerRow]:
        started = perf_counter()
        try:
            answers = _frame_as_records(self.awaited(self.function(list(inputs))))
            if isinstance(answers, (str, Mapping, set)) or not hasattr(answers, "__iter__"):
                return [failure(f"answered a batch with a {type(answers).__name__}, not a list")] * len(inputs)
            # One answer too many is enough to refuse them, and a generator may never end.
            rows = [self.row(answer) for answer in islice(answers, len(inputs) + 1)]
        except BaseException as error:
            if len(inputs) == 1 or self.settings["paid"]:
                return [_raised(error)] * len(inputs)
            # Halving finds the cases that raise, so that the other cases are still answered.
            half = len(inputs) // 2
            return self.answer_all(inputs[:half]) + self.answer_all(inputs[half:])
        if len(rows) != len(inputs):
            return [failure("answered a batch with a list of another length")] * len(inputs)
        if not self.settings["timed"]:
            return rows
        mean_latency = (perf_counter() - started) / len(inputs)
        return [{**row, LATENCY: repr(mean_latency)} for row in rows]

    def row(self, answer: Any) -> AnswerRow:
        if self.settings["ranked"]:
            answer = top_ranked(answer, self.settings["positive"])
        return self.reader.row(answer)

    def inspect(self, _: None) -> None:
        """Another program's memory cannot be inspected, so a `command` is assumed to keep state."""
        keeps_state = self.state.changed() if self.state else bool(self.settings["command"])
        self.send(type="Inspected", keeps_state=keeps_state)

    def awaited(self, answer: Any) -> Any:
        if type(answer) is dict or not isinstance(answer, Awaitable):
            return answer
        if self.loop is None:
            import asyncio

            self.loop = asyncio.new_event_loop()
        return self.loop.run_until_complete(answer)

    def deliver(self, rows: list[Any]) -> None:
        self.send(type="Answered", count=len(rows), columns=as_columns(rows), others=sorted(self.reader.others))


def _frame_as_records(answers: Any) -> Any:
    """The rows of a data frame from Polars or pandas. Anything else stays as it is."""
    if not (hasattr(answers, "columns") and hasattr(answers, "to_dict")):
        return answers
    if hasattr(answers, "to_dicts"):
        return answers.to_dicts()
    return answers.to_dict("records")


def _load_failure(error: BaseException, paths: ProjectPaths) -> dict[str, Any]:
    """The fields of the reply `Failed`."""
    file, line = _project_line(error, paths)
    cause = error.msg if isinstance(error, SyntaxError) else str(error)
    kind = "" if isinstance(error, target.BadTarget) else f"{type(error).__name__}: "
    message = scrubbed(f"{kind}{cause}")[:500]
    is_about_code = isinstance(error, (SyntaxError, NameError, ImportError, target.BadTarget))
    return {
        "message": message,
        "brief": message if is_about_code else type(error).__name__,
        "file": file,
        "line": line,
        "trace": _trace(error),
        "lacks_module": isinstance(error, ModuleNotFoundError),
    }


def _raised(error: BaseException) -> AnswerRow:
    if isinstance(error, Unanswered):
        return failure(*error.args)
    return failure(f"raised {type(error).__name__}", _trace(error))


def _trace(error: BaseException) -> str:
    import traceback

    # The worker's own frames and those of the import system would only distract.
    unwanted = (os.path.dirname(__file__), "<frozen", "Traceback (most")
    parts = traceback.format_exception(type(error), error, error.__traceback__)
    return "".join(part for part in parts if not any(mark in part for mark in unwanted))


def _project_line(error: BaseException, paths: ProjectPaths) -> tuple[str | None, int | None]:
    """The innermost line of the project's own code on the way to an error."""
    import traceback

    if isinstance(error, SyntaxError) and error.filename and os.path.isfile(error.filename):
        return error.filename, error.lineno
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    own = [place for place in frames if paths.is_project(place[0])]
    return own[-1] if own else (None, None)


def _die_with_parent(lifeline: int) -> None:
    """The parent holds the pipe's other end, which closes however the parent ends."""
    if hasattr(fcntl, "F_SETSIG"):
        # The kernel sends the signal, so it works even while native code holds the interpreter.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        return

    def wait() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=wait, daemon=True).start()


def _leave_terminal() -> None:
    """Gives up the terminal, so that no system draws on the screen or waits for a key.

    A new session would do the same, but Linux gives each session an equal share of the cores, whatever its niceness.
    """
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        fcntl.ioctl(terminal, termios.TIOCNOTTY)


def run_host() -> None:
    *pipes, niceness = map(int, sys.argv[2:])
    serve(pipes, niceness, observer.start())


def serve(
    pipes: list[int], niceness: int, channel: socket.socket | None, make_host: Callable[..., Host] = Host
) -> None:
    requests, replies, counter, notes, lifeline = pipes
    for pipe in pipes:
        os.set_inheritable(pipe, False)
    _die_with_parent(lifeline)
    _leave_terminal()
    with suppress(OSError):
        os.nice(niceness)
    sys.dont_write_bytecode = True
    host = make_host(replies, counter, notes, channel)
    source = os.fdopen(requests, "rb")
    handlers: dict[str, Callable[[Any], None]] = {
        "preload": host.preload,
        "load": host.load,
        "ask": host.ask,
        "inspect": host.inspect,
    }
    while head := source.read(8):
        verb, argument = loads(source.read(int.from_bytes(head, "big")))
        handlers[verb](argument)
    os.killpg(0, signal.SIGKILL)
