"""A program in a pseudo-terminal of 160 by 50, timed by the bytes that it writes."""

import os
import pty
import select
import subprocess
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil

from benchmarks.timing import ENV, resident

IDLE_SECONDS, IDLE_SHARE = 5, 0.05


class Terminal:
    def __init__(self, command: list[str], root: Path) -> None:
        self.ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (50, 160))
        env = ENV | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.started, self.written = time.perf_counter(), b""
        self.process = subprocess.Popen(command, cwd=root, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)

    def wait(self, words: str, seconds: float = 20) -> float:
        deadline = time.perf_counter() + seconds
        while words.encode() not in self.written:
            if not select.select([self.ours], [], [], max(0, deadline - time.perf_counter()))[0]:
                raise TimeoutError(f"The screen never showed {words!r}.")
            self.written += os.read(self.ours, 1 << 20)
        return time.perf_counter()

    def settle(self, quiet: float = 0.08) -> None:
        while select.select([self.ours], [], [], quiet)[0]:
            os.read(self.ours, 1 << 20)
        self.written = b""

    def drain(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self.ours], [], [], left)[0]:
                os.read(self.ours, 1 << 20)

    def timed(self, act: Callable[[], object], words: str, quiet: float = 0.08) -> float:
        self.settle(quiet)
        start = time.perf_counter()
        act()
        return self.wait(words) - start

    def key(self, key: str, words: str) -> float:
        return self.timed(partial(os.write, self.ours, key.encode()), words)

    def last_drawn(self) -> float:
        """The time of its last output, once it has spent a second doing next to nothing."""
        ours = psutil.Process(self.process.pid)
        last = time.perf_counter()
        while True:
            before = sum(ours.cpu_times()[:2])
            if select.select([self.ours], [], [], 1)[0]:
                os.read(self.ours, 1 << 20)
                last = time.perf_counter()
            elif sum(ours.cpu_times()[:2]) - before < IDLE_SHARE:
                return last

    def peak_until_idle(self) -> int:
        """The most memory that it and its workers hold, until it has spent a second doing next to nothing."""
        ours, peak, before = psutil.Process(self.process.pid), 0, -1.0
        while (spent := sum(ours.cpu_times()[:2])) - before > IDLE_SHARE:
            before = spent
            for _ in range(50):
                peak = max(peak, resident(ours.pid))
                self.drain(0.02)
        return peak

    def idle_share(self) -> float:
        self.settle(2.5)
        ours = psutil.Process(self.process.pid)
        processes = [ours, *ours.children(recursive=True)]
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(IDLE_SECONDS)
        return (sum(sum(process.cpu_times()[:2]) for process in processes) - before) / IDLE_SECONDS


@contextmanager
def terminal(command: list[str], root: Path) -> Iterator[Terminal]:
    opened = Terminal(command, root)
    try:
        yield opened
    finally:
        opened.process.terminate()
        os.close(opened.ours)
        opened.process.wait()
