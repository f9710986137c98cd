"""`command = [...]` as a function. The program is the worker's child, so it shares its time limit and its end."""

from __future__ import annotations

import fcntl
import json
import os
import select
import shutil
import subprocess
import termios
from array import array
from contextlib import suppress
from typing import Any

from ...base.limits import ANSWER_BYTES, size
from .answer_rows import Unanswered
from .hooks import Hooks
from .notes import Use
from .target import BadTarget

_MOST_FAILED_STARTS = 3


def _in_tree(argument: str, hooks: Hooks) -> str:
    """For a system in a tree, a full path into the working tree means the tree's file, if it has one."""
    option, equals, value = argument.rpartition("=")
    copy = hooks.paths.in_copy(value)
    return option + equals + copy if copy != value and os.path.lexists(copy) else argument


class Program:
    def __init__(self, arguments: list[str], hooks: Hooks) -> None:
        self.arguments = [_in_tree(argument, hooks) for argument in arguments]
        self.code = 0
        self.process: subprocess.Popen[bytes] | None = None
        self._has_answered = False
        self._failed_starts = 0
        for argument in self.arguments:
            path = argument.rpartition("=")[2]
            if not hooks.observed and os.path.isfile(path):
                hooks.report(Use.RUN, path)
        if not shutil.which(self.arguments[0]):
            hint = " No shell is used, so give each argument as an item of the list." if " " in arguments[0] else ""
            raise BadTarget(f"there is no program {arguments[0]!r} that can be run.{hint}")

    def __call__(self, given: Any) -> Any:
        request = json.dumps(given).encode() + b"\n"
        if self._failed_starts >= _MOST_FAILED_STARTS:
            raise Unanswered(f"exited with code {self.code} and no answer")
        try:
            used = self.process is not None
            line = self._exchange(request)
            # A program may exit after each answer.
            if not line and used and self._end() == 0:
                line = self._exchange(request)
            self._count_start(bool(line), request)
            if not line:
                raise Unanswered(f"exited with code {self._end()} and no answer")
            if line.rstrip().count(b"\n"):
                raise Unanswered("wrote more than one line for one input", line.decode(errors="replace"))
            try:
                return json.loads(line)
            except ValueError:
                raise Unanswered("wrote a line that is not JSON", line.decode(errors="replace")) from None
        except Unanswered:
            # What it writes next would be taken for the next case's answer.
            self._end(0)
            raise

    def _count_start(self, answered: bool, request: bytes) -> None:
        """A program that ends before it reads its input would do the same for any other input."""
        self._has_answered |= answered
        if self._has_answered or self.process is None:
            return
        assert self.process.stdin
        waiting = array("i", [0])
        with suppress(OSError):
            fcntl.ioctl(self.process.stdin, termios.FIONREAD, waiting)
        self._failed_starts = self._failed_starts + 1 if waiting[0] == len(request) else 0

    def _exchange(self, request: bytes) -> bytes:
        """Writes and reads by turns, since a program may start its answer before it has read a long input."""
        used = self.process is not None
        if self.process is None:
            self.process = subprocess.Popen(
                self.arguments,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env={"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1", **os.environ},
            )
        assert self.process.stdin and self.process.stdout
        inward = self.process.stdin.fileno()
        outward = self.process.stdout.fileno()
        os.set_blocking(inward, False)
        if used and select.select([outward], [], [], 0)[0]:
            stray = os.read(outward, 4096)
            if stray.strip():
                raise Unanswered("wrote more than one line for one input", stray.decode(errors="replace"))
        unsent = memoryview(request)
        line = bytearray()
        while True:
            to_write = [inward] if unsent else []
            readable, writable, _ = select.select([outward], to_write, [])
            if writable:
                try:
                    unsent = unsent[os.write(inward, unsent) :]
                except BrokenPipeError:
                    unsent = unsent[:0]
            if readable:
                block = os.read(outward, 1 << 16)
                line += block if line else block.lstrip()
                if len(line) > ANSWER_BYTES:
                    raise Unanswered(f"the answer is larger than the limit of {size(ANSWER_BYTES)}")
                if not block or (line and b"\n" in block):
                    return bytes(line)

    def _end(self, seconds: float = 1) -> int:
        """Ends the program, and returns its exit code."""
        if self.process is not None:
            with self.process as process:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(seconds)
                process.kill()
            self.process = None
            self.code = process.returncode
        return self.code
