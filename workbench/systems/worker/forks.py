"""A warm process that makes workers by forking. It imports libraries once, and never runs the project's code."""

from __future__ import annotations

import gc
import importlib
import os
import socket
import sys
import traceback
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from json import dumps, loads
from types import CodeType
from typing import NoReturn

from . import main as worker
from .mirror import Mirror
from .shield import shield
from .tracking import Tracker
from .warmth import Warmth


class Server:
    def __init__(self, channel: socket.socket) -> None:
        self.channel = channel
        self.warmth = Warmth()

    def serve(self) -> None:
        while True:
            head, pipes, _, _ = socket.recv_fds(self.channel, 8, 16)
            if not head:
                return
            verb, *arguments = loads(self.channel.recv(int.from_bytes(head, "big"), socket.MSG_WAITALL))
            answer = self.fork(pipes, *arguments) if verb == "fork" else _exit_code(*arguments)
            self.channel.sendall(dumps(answer).encode().ljust(16))

    def fork(self, pipes: list[int], libraries: list[str], original: str, mirror: str, niceness: int) -> int:
        self.warmth.learn()
        for name in libraries:
            with suppress(BaseException):
                importlib.import_module(name)
        gc.freeze()  # Otherwise a worker's first collection would copy all of our memory.
        if not (pid := os.fork()):
            self._work(pipes, Mirror(original, mirror), niceness)
        # Both sides do this, so that the group exists before anyone can try to end it.
        with suppress(OSError):
            os.setpgid(pid, pid)
        for pipe in pipes:
            os.close(pipe)
        return pid

    def _work(self, pipes: list[int], mirror: Mirror, niceness: int) -> NoReturn:
        try:
            os.setpgid(0, 0)
            self.channel.close()
            output, *passed = pipes
            os.dup2(output, 1)
            os.dup2(output, 2)
            os.close(output)
            self.warmth.report()
            mirror.confine()
            sys.argv[2:] = map(str, (*passed, niceness))
            worker.main()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)


class _Untracked(Tracker):
    """It keeps the working tree's code out, but neither notes nor hashes files."""

    def install(self) -> None:
        cached_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if self.is_installed(loader.path):
                return cached_code(loader, name)
            # Any bytecode was made from the working tree's file.
            return loader.source_to_code(loader.get_data(loader.path), loader.path)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        shield(self.moved, self.is_project)

    def note(self, path: str) -> None:
        pass

    def note_script(self, path: str) -> None:
        pass


def _exit_code(pid: int) -> int | None:
    ended, status = os.waitpid(pid, os.WNOHANG)
    return os.waitstatus_to_exitcode(status) if ended else None


def main() -> None:
    sys.dont_write_bytecode = True
    # A variant is asked once and then ends, so nobody needs to know what it read or what it remembers.
    vars(worker).update(Tracker=_Untracked, State=lambda *_: None)
    with suppress(ConnectionError):
        Server(socket.socket(fileno=int(sys.argv[2]))).serve()
    os._exit(0)
