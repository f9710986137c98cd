"""The observer: a process that is shown every file that a worker, its native code or its child programs use.

It is the workers' parent, since many systems let only an ancestor read the paths from a process's memory. The kernel
lets a call go on only once the observer has noted it, so a worker's notes always come before its answers.
"""

from __future__ import annotations

import array  # noqa: F401 - `send_fds` imports it, and must do so before imports wait for the observer.
import errno
import os
import resource
import select
import signal
import socket
from contextlib import suppress
from json import dumps, loads
from typing import Any, NoReturn

from . import on_behalf, seccomp
from .landlock import set_process_option
from .notes import CHANGES, Use
from .tracking import Tracker

_SET_PARENT_DEATH_SIGNAL = 1
_SET_CHILD_SUBREAPER = 36


def start() -> socket.socket | None:
    """Forks. The parent becomes the observer, and the child is given the channel to it. None if it cannot observe."""
    if not seccomp.is_available():
        return None
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    set_process_option(_SET_CHILD_SUBREAPER, 1)
    child = os.fork()
    if child:
        theirs.close()
        Observer(ours, child).serve()
    ours.close()
    set_process_option(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    return theirs if theirs.recv(8) == b"ready" else None


def observe_me(channel: socket.socket, settings: dict[str, Any], notes: int) -> bool:
    """Has the observer note this process's files from now on. Returns False if the kernel refuses."""
    with channel:
        try:
            listener = seccomp.pause_file_calls()
        except OSError:
            return False
        read_end, write_end = os.pipe()
        socket.send_fds(channel, [b"observe"], [listener, notes, read_end])
    os.close(listener)
    os.close(read_end)
    with open(write_end, "wb") as pipe:
        pipe.write(dumps(settings).encode())
    return True


class Observer:
    def __init__(self, channel: socket.socket, child: int) -> None:
        self.channel = channel
        self.child = child
        self.trackers: dict[int, Tracker | None] = {}
        """Each worker's listener, with its tracker."""
        self.poll = select.poll()

    def serve(self) -> NoReturn:
        try:
            self._stand_aside()
            status = self._serve_until_child_ends()
            self._serve_leftovers()
            _end_like(status)
        finally:
            os._exit(1)

    def _stand_aside(self) -> None:
        """Leaves the worker's pipes to the worker, and its process group, which the workbench kills."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        with suppress(OSError):
            os.setpgid(0, os.getpgid(os.getppid()))
        os.chdir(os.sep)
        os.dup2(0, 1)
        os.dup2(0, 2)
        needed = {0, 1, 2, self.channel.fileno()}
        for file in set(map(int, os.listdir("/proc/self/fd"))) - needed:
            with suppress(OSError):
                os.close(file)

    def _serve_until_child_ends(self) -> int:
        woken, wake = os.pipe2(os.O_NONBLOCK)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(wake)
        self.poll.register(woken, select.POLLIN)
        self.poll.register(self.channel, select.POLLIN)
        with suppress(OSError):
            state = b"ready" if _may_read(self.child) else b"blind"
            self.channel.send(state)
        status = self._reap()
        while status is None:
            for file, events in self.poll.poll():
                if file == woken:
                    os.read(woken, 4096)
                    status = self._reap()
                elif file == self.channel.fileno():
                    self._accept()
                else:
                    self._attend(file, events)
        self.poll.unregister(woken)
        with suppress(KeyError):
            self.poll.unregister(self.channel)
        return status

    def _reap(self) -> int | None:
        """Collects the processes that have ended. Returns the child's status if it is among them."""
        found = None
        with suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if not pid:
                    break
                if pid == self.child:
                    found = status
        return found

    def _accept(self) -> None:
        _, files, _, _ = socket.recv_fds(self.channel, 8, 3)
        if not files:
            self.poll.unregister(self.channel)
            return
        listener, notes, settings = files
        self.trackers[listener] = None
        self.poll.register(listener, select.POLLIN)
        with open(settings, "rb") as pipe, suppress(ValueError):  # The worker may have been killed as it wrote.
            self.trackers[listener] = Tracker(loads(pipe.read()), notes)

    def _attend(self, listener: int, events: int) -> None:
        tracker = self.trackers[listener]
        if events & select.POLLIN:
            with suppress(OSError):
                _answer(seccomp.PausedCall(listener), tracker)
            return
        self.poll.unregister(listener)
        del self.trackers[listener]
        os.close(listener)
        if tracker:
            os.close(tracker.notes)

    def _serve_leftovers(self) -> None:
        """A system may have left a server running, whose calls would all fail if nobody let them go on."""
        self.trackers = dict.fromkeys(self.trackers)
        for listener, events in self.poll.poll(0):
            self._attend(listener, events)
        if not self.trackers or os.fork():
            return
        os.setsid()
        while self.trackers:
            for listener, events in self.poll.poll():
                self._attend(listener, events)
        os._exit(0)


def _may_read(pid: int) -> bool:
    try:
        os.close(os.open(f"/proc/{pid}/mem", os.O_RDONLY))
    except OSError:
        return False
    return True


def _answer(call: seccomp.PausedCall, tracker: Tracker | None) -> None:
    if call.name == "rt_sigaction":
        call.restart_after_handler()
    if tracker is None:
        call.resume()
        return
    try:
        if call.name == "connect":
            tracker.saw_connection(call.socket_address())
        paths = []
        is_ours_to_run = False
        for use, path in call.files():
            copy = tracker.in_tree(use, path)
            if copy and use is Use.LOOK and not _is_about_the_file(call, path):
                continue
            if copy and call.name in on_behalf.RUNNERS:
                path = copy
                is_ours_to_run = True
            tracker.saw(use, path)
            paths.append(path)
            if use in CHANGES or use is Use.UPDATE:
                is_ours_to_run |= call.name in on_behalf.RUNNERS and tracker.needs_help_to_change(path)
        if is_ours_to_run:
            on_behalf.RUNNERS[call.name](call, paths)
            return
    except OSError as error:
        call.end(error.errno or errno.EIO)
    else:
        call.resume()


def _is_about_the_file(call: seccomp.PausedCall, path: str) -> bool:
    """A program that resolves a path only looks at folders and links. It may see the project's own."""
    if call.name not in on_behalf.RUNNERS or os.path.isdir(path):
        return False
    return on_behalf.follows_links(call) or not os.path.islink(path)


def _end_like(status: int) -> None:
    """The workbench takes the observer's exit code for the worker's."""
    code = os.waitstatus_to_exitcode(status)
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)
