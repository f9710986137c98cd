"""The fork server, which starts workers by forking. It imports libraries once, and never runs the project's code."""

from __future__ import annotations

import gc
import os
import socket
import sys
import traceback
from contextlib import suppress
from functools import partial
from json import dumps, loads
from typing import Any, NoReturn

from . import host, landlock, observer, program  # noqa: F401 - Each worker would otherwise import `program`.
from .patterns import SharedPatterns


class ForkedHost(host.Host):
    def __init__(self, patterns: SharedPatterns, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.patterns = patterns

    def send(self, **message: Any) -> None:
        # A worker may be ended as soon as it has replied.
        self.patterns.report()
        super().send(**message)


class Server:
    def __init__(self, channel: socket.socket, to_observer: socket.socket | None) -> None:
        self.channel = channel
        self.to_observer = to_observer
        self.patterns = SharedPatterns()

    def serve(self) -> None:
        while True:
            head, pipes, _, _ = socket.recv_fds(self.channel, 8, 16)
            if not head:
                return
            verb, *arguments = loads(self.channel.recv(int.from_bytes(head, "big"), socket.MSG_WAITALL))
            answer: int | None
            if verb == "fork":
                answer = self.fork(pipes, *arguments)
            else:
                answer = _exit_code(*arguments)
            self.channel.sendall(dumps(answer).encode().ljust(16))

    def fork(self, pipes: list[int], libraries: list[str], project: str, tree: str, niceness: int) -> int:
        host.Host.preload(libraries)
        self.patterns.compile_reported()
        if landlock.is_available():
            landlock.rules_for(project, tree)
        gc.freeze()  # Otherwise a worker's first collection would copy all of our memory.
        pid = os.fork()
        if not pid:
            self._work(pipes, niceness)
        # Both sides do this, so that the group exists before anyone can try to end it.
        with suppress(OSError):
            os.setpgid(pid, pid)
        for pipe in pipes:
            os.close(pipe)
        return pid

    def _work(self, pipes: list[int], niceness: int) -> NoReturn:
        try:
            os.setpgid(0, 0)
            self.channel.close()
            output, *passed = pipes
            os.dup2(output, 1)
            os.dup2(output, 2)
            os.close(output)
            host.serve(passed, niceness, self.to_observer, partial(ForkedHost, self.patterns))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)


def _exit_code(pid: int) -> int | None:
    ended, status = os.waitpid(pid, os.WNOHANG)
    return os.waitstatus_to_exitcode(status) if ended else None


def run_fork_server() -> None:
    sys.dont_write_bytecode = True
    to_observer = observer.start()
    with suppress(ConnectionError):
        Server(socket.socket(fileno=int(sys.argv[2])), to_observer).serve()
    os._exit(0)
