"""Times the history in a real terminal: `python -m benchmarks.history [--cases N] [--saves N]`.

Two screens take the same saves in turn. In one of them the history cannot be written, so the ratio is its cost.
"""

import argparse
import os
import statistics
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from msgspec import structs

from benchmarks.screen import FEW, ROUNDS, TURNS, project, save_rules
from benchmarks.terminal import terminal
from benchmarks.timing import WORKBENCH
from workbench.analysis.history.store import History
from workbench.suite.load import load_suite


def history_of(root: Path) -> History:
    return History(load_suite(root / "thresholds/queries.toml"))


def save_to_verdict(kept: Path, unkept: Path) -> None:
    history_of(unkept).path.mkdir(parents=True)
    times: dict[Path, list[float]] = {kept: [], unkept: []}
    with ExitStack() as stack:
        screens = {root: stack.enter_context(terminal([WORKBENCH], root)) for root in times}
        for term in screens.values():
            term.wait(" PASS ", 300)
            term.settle(2)
        for passing, word in TURNS * (ROUNDS // 2):
            for root, term in screens.items():
                times[root].append(term.timed(partial(save_rules, root, passing), word, 0.5))
    with_history, without = (statistics.median(found) * 1000 for found in times.values())
    print(f"save to verdict: {with_history:.0f} ms with the history, {without:.0f} ms without")
    print(f"ratio: {with_history / without:.2f}")


def browse(root: Path, saves: int) -> None:
    history = history_of(root)
    made = history.saves()
    for number in range(len(made), saves):
        history.put(structs.replace(made[number % len(made)], number=0), [])
    with terminal([WORKBENCH], root) as term:
        term.wait(" PASS ", 300)
        os.write(term.ours, b"7")
        shown = term.wait(" saves", 300) - term.started
        term.settle(1)
        last = history.saves()[-1].number
        keys = [term.key("j", f"save {last - row - 1} → ") for row in range(1, min(ROUNDS, last - 1))]
    print(
        f"{saves:,} saves: listed {shown:.1f} s after launch, and a key takes {statistics.median(keys) * 1000:.0f} ms"
    )
    print(f"on disk: {history.path.stat().st_size / 1024:,.0f} kB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=FEW)
    parser.add_argument("--saves", type=int, default=500)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        kept, unkept = (project(Path(folder, name), options.cases) for name in ("kept", "unkept"))
        save_to_verdict(kept, unkept)
        browse(kept, options.saves)


if __name__ == "__main__":
    main()
