"""Workers that start within a millisecond or two, since each is forked from a process that has done the imports."""

import os
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import cast

import msgspec

from workbench.systems.process import Process, WorkerPool, end_group, start_python
from workbench.systems.working_copy import WorkingCopy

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
            answer = self._channel.recv(16, socket.MSG_WAITALL)
            if not answer:
                raise ConnectionResetError(0, "the process that starts variants has ended")
        return msgspec.json.decode(answer, type=int | None)

    def has_ended(self) -> bool:
        return self.popen.poll() is not None

    def close(self) -> None:
        end_group(self.popen)
        self._channel.close()


class ForkPool:
    """What variants run on: a fork server for each interpreter, and trees. Both last from save to save."""

    def __init__(self, workers: WorkerPool) -> None:
        self.workers = workers
        """The pool of ordinary workers, which knows the libraries that the project imports."""
        self._servers: dict[tuple[str, int], ForkServer] = {}
        self._idle_trees: list[WorkingCopy] = []
        self._lock = threading.Lock()

    def server(self, interpreter: str) -> ForkServer:
        """A server that imported its libraries before they were last installed is not used again."""
        installed = self.workers.installed.version()
        key = interpreter, installed
        with self._lock:
            for other_key, server in list(self._servers.items()):
                _, installed_then = other_key
                if installed_then < installed or server.has_ended():
                    self._servers.pop(other_key).close()
            if key not in self._servers:
                self._servers[key] = ForkServer(interpreter)
            return self._servers[key]

    def take_tree(self, project: Path) -> WorkingCopy:
        """The caller must `sync` the tree, and later give it back."""
        with self._lock:
            for tree in self._idle_trees:
                if tree.project == project:
                    self._idle_trees.remove(tree)
                    return tree
        return WorkingCopy(project)

    def give_back(self, tree: WorkingCopy) -> None:
        with self._lock:
            self._idle_trees.append(tree)

    def close(self) -> None:
        with self._lock:
            while self._servers:
                self._servers.popitem()[1].close()
            while self._idle_trees:
                self._idle_trees.pop().close()


class ForkedWorkers(WorkerPool):
    """Gives a source forked workers, which will run in a tree."""

    def __init__(self, forks: ForkPool, tree: WorkingCopy) -> None:
        super().__init__()
        self.forks = forks
        self.tree = tree

    def take(self, interpreter: str, role: str) -> Process:
        server = self.forks.server(interpreter)
        workers = self.forks.workers
        libraries = workers.libraries(interpreter, role)
        arguments = libraries, str(self.tree.project), str(self.tree.base), workers.niceness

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
        self.server = server
        self.pid = pid
        self._code: int | None = None
        self._asked = time.monotonic()

    def poll(self) -> int | None:
        """Asks the server only now and then, since a worker's end usually shows on its pipe first."""
        if time.monotonic() < self._asked + POLL_SECONDS:
            return self._code
        return self._ask()

    def _ask(self) -> int | None:
        self._asked = time.monotonic()
        if self._code is None:
            self._code = 1  # This is the result if the server has ended.
            with suppress(OSError):
                self._code = self.server.request("poll", self.pid)
        return self._code

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)

    def wait(self, timeout: float = float("inf")) -> int:
        deadline = time.monotonic() + timeout
        pause = 0.001
        while True:
            code = self._ask()
            if code is not None:
                return code
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired("worker", timeout)
            time.sleep(pause)
            pause = min(2 * pause, POLL_SECONDS)
