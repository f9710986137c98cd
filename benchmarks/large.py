"""`hygiene` and the screen on large sets, with their memory: `python -m benchmarks.large [CASES]`."""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.data import rows, write_project
from benchmarks.terminal import terminal
from benchmarks.timing import WORKBENCH, peak_memory, seconds

CASES = 300_000
LONG_WORDS, CASES_PER_LONG_TEXT = 12_100, 150
"""At the full size, these make a file of 97 MB."""


def hygiene(name: str, root: Path) -> None:
    gate, started = seconds([WORKBENCH, "gate"], root), time.perf_counter()
    peak = peak_memory([WORKBENCH, "hygiene"], root, exits=(0, 1))
    took = time.perf_counter() - started
    print(f"hygiene on {name}: {took:.1f} s ({took / gate:.1f}x the gate), {peak / 1e9:.2f} GB", flush=True)


def screen(name: str, root: Path) -> None:
    """The Hygiene pane's audit starts by itself after the verdict, and is over once the screen is idle."""
    with terminal([WORKBENCH], root) as term:
        verdict = term.wait(" PASS ", 120) - term.started
        peak = term.peak_until_idle()
    print(f"the screen on {name}: the verdict after {verdict:.1f} s, {peak / 1e9:.2f} GB", flush=True)


def main(size: int = CASES) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        hygiene(f"{size:,} cases", write_project(Path(scratch), rows(size, splits=True), baseline=True))
        long = rows(size // CASES_PER_LONG_TEXT, labels=7, words=LONG_WORDS, splits=True)
        root = write_project(Path(scratch), long, baseline=True)
        name = f"{(root / 'cases/queries.jsonl').stat().st_size / 1e6:.0f} MB of long texts"
        hygiene(name, root)
        screen(name, root)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
