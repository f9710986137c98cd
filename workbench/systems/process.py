"""Starts and talks to a worker process, and keeps spare workers ready."""

import fcntl
import mmap
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from workbench.base import limits

# The package is imported under another name, since the user's Python may lack it or have another version of it.
_BOOT = """import sys, types
sys.version_info >= (3, 9) or sys.exit("this Python is older than 3.9")
sys.path[:] = filter(None, sys.path)
package = sys.modules["_workbench"] = types.ModuleType("_workbench")
package.__path__ = [sys.argv[1]]
from _workbench.systems.worker.{module} import run_{module}
run_{module}()"""
_REPLY_BYTES = 1024 * limits.MB
_PRINTED_BYTES = 64 * 1024


class Reply(Struct, tag=True, kw_only=True):
    files: dict[str, tuple[tuple[int, ...], str] | None]
    secrets: dict[str, str] = {}


class Ready(Reply):
    version: str | None
    batch: bool
    libraries: list[str]


class Failed(Reply):
    message: str
    brief: str
    """The message without whatever could quote data."""
    file: str | None
    line: int | None
    trace: str
    lacks_module: bool


class Halted(Reply):
    """The code has read a file of cases, and was about to write what it may have learnt from it."""


class Answered(Reply):
    count: int
    columns: dict[str, list[str | None]]
    others: list[str]

    def __post_init__(self) -> None:
        if self.count < 1 or any(len(cells) != self.count for cells in self.columns.values()):
            raise ValueError("ragged")


class Inspected(Reply):
    keeps_state: bool
    """Whether the code's objects have changed since it was loaded."""


AnyReply = Ready | Failed | Halted | Answered | Inspected
_DECODER: msgspec.json.Decoder[AnyReply] = msgspec.json.Decoder(AnyReply)


def start_python(
    interpreter: str, module: str, passed: tuple[int, ...], output: int, *more: int
) -> subprocess.Popen[bytes]:
    """Runs the `run_` function of a module of `worker/`. Its arguments are `passed` (file descriptors) and `more`."""
    return subprocess.Popen(
        [interpreter, "-c", _BOOT.format(module=module), str(Path(__file__).parents[1]), *map(str, (*passed, *more))],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        pass_fds=passed,
        process_group=0,
        # A fixed seed gives sets one order, so that the screen and CI get the same answers.
        env={"PYTHONHASHSEED": "0", **os.environ, "PYTHONIOENCODING": "utf-8:replace"},
    )


class Process:
    """It never blocks. The caller polls `replies` and `output`, and on `requests` while there is `unsent` data."""

    def __init__(self, launch: Callable[[tuple[int, ...], int], subprocess.Popen[bytes]]) -> None:
        """`launch` starts the worker, given the file descriptors to pass it and the one for its output."""
        (requests, self.requests), (self.replies, replies) = os.pipe(), os.pipe()
        (self.output, output), (lifeline, self._lifeline) = os.pipe(), os.pipe()
        self.unsent, self._unread = bytearray(), bytearray()
        self.printed = b""
        self.ended: str | None = None
        """How the process ended. None while it runs."""
        self._popen: subprocess.Popen[bytes] | None = None
        try:
            with tempfile.TemporaryFile() as counter:
                counter.truncate(8)
                self._counter = mmap.mmap(counter.fileno(), 8)
                self._popen = launch((requests, replies, counter.fileno(), lifeline), output)
        except OSError:
            self.close()
            raise
        finally:
            for theirs in (requests, replies, output, lifeline):
                os.close(theirs)
        for ours in (self.requests, self.replies, self.output):
            os.set_blocking(ours, False)
            # With room for whole chunks, the worker never waits for us. Only Linux offers this, and only so much.
            with suppress(AttributeError, OSError):
                fcntl.fcntl(ours, fcntl.F_SETPIPE_SZ, limits.MB if ours == self.requests else limits.MB // 4)

    @property
    def begun(self) -> int:
        """How many cases it has started on."""
        return int.from_bytes(self._counter[:8], "little")

    def send(self, verb: str, argument: bytes) -> None:
        message = b'["%s",%s]' % (verb.encode(), argument)
        self.unsent += len(message).to_bytes(8, "big") + message
        self.flush()

    def flush(self) -> None:
        with suppress(BlockingIOError, BrokenPipeError):
            while self.unsent:
                del self.unsent[: os.write(self.requests, self.unsent)]

    def receive(self) -> list[AnyReply]:
        """The replies that have arrived. Sets `ended` if no more can arrive."""
        exited = self._popen is not None and self._popen.poll() is not None
        closed = _drain(self.replies, self._unread)
        printed = bytearray(self.printed)
        _drain(self.output, printed)
        self.printed = bytes(printed[-_PRINTED_BYTES:])
        found = []
        while len(self._unread) >= 8:
            end = 8 + int.from_bytes(self._unread[:8], "big")
            if len(self._unread) < end <= _REPLY_BYTES:
                break
            try:
                found.append(_DECODER.decode(self._unread[8:end]))
            except (ValueError, msgspec.DecodeError, RecursionError):
                self.ended = "wrote to the workbench's own pipe"
                return found
            del self._unread[:end]
        if closed or exited:
            self.ended = self._how_it_ended()
        return found

    def _how_it_ended(self) -> str:
        assert self._popen
        try:
            code = self._popen.wait(0.2)
        except subprocess.TimeoutExpired:
            return "closed the workbench's own pipe"
        return f"exited with code {code}" if code >= 0 else f"was ended by a signal ({signal.strsignal(-code)})"

    def close(self) -> None:
        if self._popen:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._popen.pid, signal.SIGKILL)
            self._popen.wait()
            self._counter.close()
        for ours in (self.requests, self.replies, self.output, self._lifeline):
            os.close(ours)


def _drain(pipe: int, into: bytearray) -> bool:
    """Reads what is waiting, up to a limit in case more keeps coming. Returns True at the pipe's end."""
    with suppress(BlockingIOError):
        for _ in range(64):
            if not (block := os.read(pipe, 1 << 20)):
                return True
            into += block
    return False


class WorkerPool:
    """Keeps a spare worker for each system, with its libraries imported, so that a save need not wait for one."""

    def __init__(self) -> None:
        self._libraries: dict[tuple[str, str], list[str]] = {}
        self._ready: dict[tuple[str, str], Process] = {}
        self._lock = threading.Lock()
        self.niceness = 0

    def take(self, interpreter: str, role: str) -> Process:
        with self._lock:
            spare = self._ready.pop((interpreter, role), None)
        if spare:
            spare.receive()
            if not spare.ended:
                return spare
            spare.close()
        return self._start(interpreter)

    def _start(self, interpreter: str) -> Process:
        return Process(lambda passed, output: start_python(interpreter, "host", passed, output, self.niceness))

    def note_libraries(self, interpreter: str, role: str, libraries: list[str]) -> None:
        with self._lock:
            known = self._libraries.setdefault((interpreter, role), [])
            known += sorted(set(libraries) - set(known), key=libraries.index)

    def libraries(self, interpreter: str, role: str) -> list[str]:
        with self._lock:
            return list(self._libraries.get((interpreter, role), ()))

    def restock(self) -> None:
        with self._lock, suppress(OSError):
            for key in self._libraries.keys() - self._ready.keys():
                self._ready[key] = self._start(key[0])
                self._ready[key].send("preload", msgspec.json.encode(self._libraries[key]))

    def close(self) -> None:
        with self._lock:
            self._libraries.clear()
            while self._ready:
                self._ready.popitem()[1].close()
