"""Starts and talks to a worker process, and keeps spare workers ready."""

import fcntl
import json
import mmap
import os
import signal
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from workbench.base import limits
from workbench.systems.file_use import Note
from workbench.systems.libraries import InstalledLibraries
from workbench.systems.worker.notes import Seen

# The package is imported under another name, since the user's Python may lack it or have another version of it.
# Imports leave no garbage, so the collector waits until they are done.
_BOOT = """import gc, sys, types
gc.disable()
sys.version_info >= (3, 9) or sys.exit("this Python is older than 3.9")
sys.path[:] = filter(None, sys.path)
package = sys.modules["_workbench"] = types.ModuleType("_workbench")
package.__path__ = [sys.argv[1]]
from _workbench.systems.worker.{module} import run_{module}
gc.freeze()
gc.enable()
run_{module}()"""
_REPLY_BYTES = 1024 * limits.MB
_PRINTED_BYTES = 64 * 1024
_OBSERVER_SECONDS = 0.5
"""A worker's observer is outside its group. It ends when the worker does, unless it is busy hashing a large file."""


class Reply(Struct, tag=True, kw_only=True):
    secrets: dict[str, str] = {}


class Started(Reply):
    """The worker is about to load the user's code."""

    observed: bool
    """Whether the files that native code and other programs use are noted too."""
    confined: bool
    """Whether the kernel can deny it writes to the project."""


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


AnyReply = Started | Ready | Failed | Answered | Inspected
_DECODER: msgspec.json.Decoder[AnyReply] = msgspec.json.Decoder(AnyReply)


def start_python(
    interpreter: str, module: str, passed: tuple[int, ...], output: int, *more: int
) -> subprocess.Popen[bytes]:
    """Runs the `run_` function of a module of `worker/`. Its arguments are `passed` (file descriptors) and `more`."""
    package = str(Path(__file__).parents[1])
    numbers = [str(number) for number in (*passed, *more)]
    return subprocess.Popen(
        [interpreter, "-c", _BOOT.format(module=module), package, *numbers],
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
        requests, self.requests = os.pipe()
        self.replies, replies = os.pipe()
        self.output, output = os.pipe()
        lifeline, self._lifeline = os.pipe()
        self.unsent = bytearray()
        self._unread = bytearray()
        self.printed = b""
        self.ended: str | None = None
        """How the process ended. None while it runs."""
        self._popen: subprocess.Popen[bytes] | None = None
        self.dying: deque[subprocess.Popen[bytes]] | None = None
        """If this is set, `stop` puts the killed process here, so that a save need not wait for its end."""
        # Notes go to a file and not a pipe, so that they never hold the worker up and they outlast its crash.
        self._notes = tempfile.TemporaryFile("ab+", buffering=0)  # noqa: SIM115
        fcntl.fcntl(self._notes, fcntl.F_SETFL, os.O_APPEND)
        self._notes_read = 0
        try:
            with tempfile.TemporaryFile() as counter:
                counter.truncate(8)
                self._counter = mmap.mmap(counter.fileno(), 8)
                passed = (requests, replies, counter.fileno(), self._notes.fileno(), lifeline)
                self._popen = launch(passed, output)
        except OSError:
            self.close()
            raise
        finally:
            for theirs in (requests, replies, output, lifeline):
                os.close(theirs)
        for ours in (self.requests, self.replies, self.output):
            os.set_blocking(ours, False)
            # With room for whole chunks, the worker never waits for us. Only Linux offers this, and only so much.
            size = limits.MB if ours == self.requests else limits.MB // 4
            with suppress(AttributeError, OSError):
                fcntl.fcntl(ours, fcntl.F_SETPIPE_SZ, size)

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
                written = os.write(self.requests, self.unsent)
                del self.unsent[:written]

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

    def new_notes(self) -> list[Note]:
        """The notes since the last call. Those that concern a reply are there by the time that it has arrived."""
        size = os.fstat(self._notes.fileno()).st_size - self._notes_read
        if not size:
            return []
        # The last line may still be incomplete.
        lines, _, _ = os.pread(self._notes.fileno(), size, self._notes_read).rpartition(b"\n")
        if not lines:
            return []
        self._notes_read += len(lines) + 1
        notes = []
        for line in lines.split(b"\n"):
            # The standard library's decoder is the one that accepts a file name which is not UTF-8.
            kind, path, stamp, digest = json.loads(line)
            notes.append(Note(Seen(kind), path, tuple(stamp), digest))
        return notes

    def may_have_changed(self, path: Path) -> bool:
        """Whether any note so far says so. Another thread may ask."""
        try:
            notes = os.pread(self._notes.fileno(), os.fstat(self._notes.fileno()).st_size, 0)
        except (OSError, ValueError):  # The process has just been closed.
            return False
        for kind in (Seen.WRITTEN, Seen.UPDATED):
            start_of_note = json.dumps([kind.value, str(path)]).removesuffix("]")
            if start_of_note.encode() in notes:
                return True
        return False

    def _how_it_ended(self) -> str:
        assert self._popen
        try:
            code = self._popen.wait(0.2)
        except subprocess.TimeoutExpired:
            return "closed the workbench's own pipe"
        if code < 0:
            return f"was ended by a signal ({signal.strsignal(-code)})"
        return f"exited with code {code}"

    def stop(self) -> None:
        """Ends the worker and all that it has started. Its notes can still be read."""
        if self._popen:
            if self.dying is None:
                end_group(self._popen)
            else:
                _kill_group(self._popen)
                self.dying.append(self._popen)
            self._popen = None

    def close(self) -> None:
        self.stop()
        self._notes.close()
        for ours in (self.requests, self.replies, self.output, self._lifeline):
            os.close(ours)


def _kill_group(popen: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(popen.pid, signal.SIGKILL)


def end_group(popen: subprocess.Popen[bytes]) -> None:
    _kill_group(popen)
    _await_end(popen)


def _await_end(popen: subprocess.Popen[bytes]) -> None:
    try:
        popen.wait(_OBSERVER_SECONDS)
    except subprocess.TimeoutExpired:
        popen.kill()
        popen.wait()


def _drain(pipe: int, into: bytearray) -> bool:
    """Reads what is waiting, up to a limit in case more keeps coming. Returns True at the pipe's end."""
    with suppress(BlockingIOError):
        for _ in range(64):
            block = os.read(pipe, 1 << 20)
            if not block:
                return True
            into += block
    return False


class WorkerPool:
    """Keeps a spare worker for each system, with its libraries imported, so that a save need not wait for one."""

    def __init__(self) -> None:
        self._libraries: dict[tuple[str, str], list[str]] = {}
        self._ready: dict[tuple[str, str], Process] = {}
        self._lock = threading.Lock()
        self._dying: deque[subprocess.Popen[bytes]] = deque()
        self.niceness = 0
        self.installed = InstalledLibraries()
        self._installation = 0
        """The value of `installed.version()` when the spare workers were started."""
        self.earlier_outputs: set[Path] = set()
        """What was written by systems that have since been replaced, as each save replaces the candidate."""
        self.kernel: Started | None = None
        """What the latest worker found that the kernel can do."""

    @property
    def observes(self) -> bool:
        return bool(self.kernel and self.kernel.observed)

    def take(self, interpreter: str, role: str) -> Process:
        with self._lock:
            spare = self._ready.pop((interpreter, role), None)
        if spare:
            spare.receive()
            if not spare.ended and self._installation == self.installed.version():
                return spare
            spare.close()
        return self._start(interpreter)

    def _start(self, interpreter: str) -> Process:
        self._collect_dead()
        process = Process(lambda passed, output: start_python(interpreter, "host", passed, output, self.niceness))
        process.dying = self._dying
        return process

    def _collect_dead(self) -> None:
        with suppress(IndexError):
            while True:
                _await_end(self._dying.popleft())

    def note_libraries(self, interpreter: str, role: str, libraries: list[str]) -> None:
        with self._lock:
            known = self._libraries.setdefault((interpreter, role), [])
            known += sorted(set(libraries) - set(known), key=libraries.index)

    def libraries(self, interpreter: str, role: str) -> list[str]:
        with self._lock:
            return list(self._libraries.get((interpreter, role), ()))

    def restock(self) -> None:
        with self._lock, suppress(OSError):
            if self._installation != self.installed.version():
                self._installation = self.installed.version()
                self._close_spares()
            for key in self._libraries.keys() - self._ready.keys():
                self._ready[key] = self._start(key[0])
                self._ready[key].send("preload", msgspec.json.encode(self._libraries[key]))

    def close(self) -> None:
        with self._lock:
            self._libraries.clear()
            self._close_spares()
            self._collect_dead()

    def _close_spares(self) -> None:
        while self._ready:
            self._ready.popitem()[1].close()
