"""Workers that start within a millisecond or two, since each is forked from a process that has done the imports."""

import socket
import subprocess
import threading
import time
from contextlib import suppress
from typing import cast

import msgspec

from workbench.systems.process import Process, WorkerPool, start_python
from workbench.systems.worker.mirror import Mirror

POLL_SECONDS = 0.02


class ForkServer:
    """Starts the process of `worker/fork_server.py`, and sends it requests."""

    def __init__(self, interpreter: str) -> None:
        self._channel, theirs = socket.socketpair()
        self._lock = threading.Lock()
        with theirs:
            self.popen = start_python(interpreter, "fork_server", (theirs.fileno(),), subprocess.DEVNULL)

    def request(self, *message: object, pipes: tuple[int, ...] = ()) -> int | None:
        data = msgspec.json.encode(message)
        with self._lock:
            socket.send_fds(self._channel, [len(data).to_bytes(8, "big")], pipes)
            self._channel.sendall(data)
            if not (answer := self._channel.recv(16, socket.MSG_WAITALL)):
                raise ConnectionResetError(0, "the process that starts variants has ended")
        return msgspec.json.decode(answer, type=int | None)

    def close(self) -> None:
        self.popen.kill()
        self.popen.wait()
        self._channel.close()


class ForkPool:
    """One fork server for each interpreter. It lasts from save to save, and threads may share it."""

    def __init__(self, workers: WorkerPool) -> None:
        self.workers = workers
        """The pool of ordinary workers, which knows the libraries that the project imports."""
        self._servers: dict[str, ForkServer] = {}
        self._lock = threading.Lock()

    def server(self, interpreter: str) -> ForkServer:
        with self._lock:
            if (old := self._servers.get(interpreter)) is None or old.popen.poll() is not None:
                self._servers[interpreter] = ForkServer(interpreter)
            return self._servers[interpreter]

    def close(self) -> None:
        with self._lock:
            while self._servers:
                self._servers.popitem()[1].close()


class MirrorWorkers(WorkerPool):
    """Gives a source forked workers that are confined to a mirror."""

    def __init__(self, forks: ForkPool, mirror: Mirror) -> None:
        super().__init__()
        self.forks, self.mirror = forks, mirror

    def take(self, interpreter: str, role: str) -> Process:
        server, workers = self.forks.server(interpreter), self.forks.workers
        arguments = workers.libraries(interpreter, role), self.mirror.original, self.mirror.path, workers.niceness

        def fork(passed: tuple[int, ...], output: int) -> subprocess.Popen[bytes]:
            pid = server.request("fork", *arguments, pipes=(output, *passed))
            assert pid
            return cast("subprocess.Popen[bytes]", _ForkedPopen(server, pid))

        return Process(fork)

    def note_libraries(self, interpreter: str, role: str, libraries: list[str]) -> None:
        """A library that only a variant imports is not worth preloading in later workers."""


class _ForkedPopen:
    """The part of `Popen` that `Process` uses. Only the server, as the parent, can learn how a worker ended."""

    def __init__(self, server: ForkServer, pid: int) -> None:
        self.server, self.pid = server, pid
        self._code: int | None = None
        self._asked = time.monotonic()

    def poll(self) -> int | None:
        """Asks the server only now and then, since a worker's end usually shows on its pipe first."""
        return self._code if time.monotonic() < self._asked + POLL_SECONDS else self._ask()

    def _ask(self) -> int | None:
        self._asked = time.monotonic()
        if self._code is None:
            self._code = 1  # This is the result if the server has ended.
            with suppress(OSError):
                self._code = self.server.request("poll", self.pid)
        return self._code

    def wait(self, timeout: float = float("inf")) -> int:
        deadline, pause = time.monotonic() + timeout, 0.001
        while (code := self._ask()) is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired("worker", timeout)
            time.sleep(pause)
            pause = min(2 * pause, POLL_SECONDS)
        return code
