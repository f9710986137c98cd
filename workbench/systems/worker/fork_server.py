"""The fork server, which starts workers by forking. It imports libraries once, and never runs the project's code."""

from __future__ import annotations

import gc
import os
import socket
import sys
import traceback
from contextlib import suppress
from json import dumps, loads
from typing import NoReturn

from . import host
from .fork_cache import ForkCache
from .mirror import Mirror


class Server:
    def __init__(self, channel: socket.socket) -> None:
        self.channel = channel
        self.cache = ForkCache()

    def serve(self) -> None:
        while True:
            head, pipes, _, _ = socket.recv_fds(self.channel, 8, 16)
            if not head:
                return
            verb, *arguments = loads(self.channel.recv(int.from_bytes(head, "big"), socket.MSG_WAITALL))
            answer = self.fork(pipes, *arguments) if verb == "fork" else _exit_code(*arguments)
            self.channel.sendall(dumps(answer).encode().ljust(16))

    def fork(self, pipes: list[int], libraries: list[str], original: str, mirror: str, niceness: int) -> int:
        self.cache.load_reported()
        host.Host.preload(libraries)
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
            self.cache.use_in_worker()
            mirror.confine()
            # A variant is asked once and then ends, so nobody needs to know what it read or what state it keeps.
            host.serve(passed, niceness, track=False)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)


def _exit_code(pid: int) -> int | None:
    ended, status = os.waitpid(pid, os.WNOHANG)
    return os.waitstatus_to_exitcode(status) if ended else None


def run_fork_server() -> None:
    sys.dont_write_bytecode = True
    with suppress(ConnectionError):
        Server(socket.socket(fileno=int(sys.argv[2]))).serve()
    os._exit(0)
