"""Times the screen in a real terminal, on generated cases: `python -m benchmarks.screen [MANY_CASES]`.

Each time runs from a key, a save or the launch to the bytes that show its effect. Ratios are to the key echo of a
bare Textual app in the same run, which is the least that any key can take.
"""

import os
import pty
import select
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil

from benchmarks import data
from benchmarks.timing import ENV, WORKBENCH

FEW, ROUNDS, IDLE_SECONDS = 3_000, 30, 10
BARE = """
from textual.app import App
from textual.widgets import Static
class Bare(App):
    keys = 0
    def compose(self):
        yield Static("key 0.")
    def on_key(self):
        self.keys += 1
        self.query_one(Static).update(f"key {self.keys}.", layout=False)
Bare().run()
"""


def save_rules(root: Path, passing: bool) -> None:
    (root / "candidates/rules.py").write_text(data.RULES.format(labels=77 if passing else 20, ignored=1))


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

    def timed(self, act: Callable[[], object], words: str, quiet: float = 0.08) -> float:
        self.settle(quiet)
        start = time.perf_counter()
        act()
        return self.wait(words) - start

    def key(self, key: str, words: str) -> float:
        return self.timed(partial(os.write, self.ours, key.encode()), words)

    def idle_share(self) -> float:
        self.settle(3)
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


def launches(root: Path) -> dict[str, list[float]]:
    bare, frames, verdicts = [], [], []
    for _ in range(7):
        with terminal([sys.executable, "-c", BARE], root) as term:
            bare.append(term.wait("key 0.") - term.started)
        with terminal([WORKBENCH], root) as term:
            frames.append(term.wait("queries") - term.started)
            verdicts.append(term.wait(" PASS ") - term.started)
    return {"bare Textual app's first frame": bare, "launch to first frame": frames, "launch to verdict": verdicts}


def saves(term: Terminal, root: Path) -> list[float]:
    steps = [(False, " FAIL "), (True, " PASS ")] * (ROUNDS // 2)
    return [term.timed(partial(save_rules, root, passing), word, quiet=0.5) for passing, word in steps]


def browsing(term: Terminal, size: int) -> dict[str, list[float]]:
    panes = [("2", "changed"), ("1", "margin"), ("5", " cases · ")]
    found = {"first visit to a pane": [term.key(*pane) for pane in panes]}
    found["switch pane"] = [term.key(*pane) for pane in panes * (ROUNDS // 3)]
    found["scroll a row"] = [term.key("j", f" {row} of ") for row in range(2, ROUNDS + 2)]
    found["jump to an end"] = [term.key(*end) for end in [("G", f" {size:,} of "), ("g", " 1 of ")] * (ROUNDS // 2)]
    found["search"] = []
    readable = [number for number in range(size - 200, size) if number // 77 % 2]
    for number in readable[:ROUNDS]:
        term.key("/", "or: where")
        # Pasted, so that it is one search and not one for each letter.
        found["search"].append(term.key(f"\x1b[200~ref {number}\x1b[201~", f"1 of {size:,} cases"))
        term.key("\x1b", "q78 ")  # the second readable case
    os.write(term.ours, b"g")
    term.settle(0.5)
    term.key("r", "╌")  # the progress bar
    found["scroll a row during a run"] = []
    for row in range(2, ROUNDS + 2):
        start, term.written = time.perf_counter(), b""
        os.write(term.ours, b"j")
        found["scroll a row during a run"].append(term.wait(f" {row} of ") - start)
        time.sleep(0.03)
    return found


def main(many: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (
            data.write_project(Path(folder, name), data.rows(size, splits=True), baseline=True)
            for name, size in (("small", FEW), ("large", many))
        )
        with terminal([sys.executable, "-c", BARE], small) as term:
            term.wait("key 0.")
            echoes = [term.key("x", f"key {number}.") for number in range(1, ROUNDS + 1)]

        def report(size: int, found: dict[str, list[float]]) -> None:
            for name, times in found.items():
                median, worst = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1]
                ratio = median / statistics.median(echoes)
                print(f"{name:32}{size:>10,}{median * 1000:>11.1f}{worst * 1000:>9.1f}{ratio:>9.1f}", flush=True)

        print(f"{'':32}{'cases':>10}{'median ms':>11}{'95% ms':>9}{'x echo':>9}")
        report(0, {"bare Textual app's key echo": echoes})
        report(FEW, launches(small))
        with terminal([WORKBENCH], small) as term:
            term.wait(" PASS ")
            report(FEW, {"save to verdict, Gate pane": saves(term, small)})
            term.key("2", "changed")
            report(FEW, {"save to verdict, Diff pane": saves(term, small)})
            print(f"idle, workers included: {term.idle_share():.2%} of a core", flush=True)
        with terminal([WORKBENCH], large) as term:
            term.wait(" PASS ", 300)
            term.settle(3)
            report(many, browsing(term, many))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
