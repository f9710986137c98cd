"""A cold `gate` beside the floor and two peers, taking turns so that all meet the same noise."""

import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.data import rows, write_project
from benchmarks.timing import ROOT, WORKBENCH, peak_memory, seconds

PEERS, THEIR_PYTHON = ROOT / "benchmarks" / "peers", ROOT / ".venv-peers" / "bin" / "python"
ROUNDS = {51: 9, 3_080: 9, 100_000: 5, 1_000_000: 3}
SLOW_PEER_CASES = 100_000
"""Past this size pydantic-evals takes minutes, and at it, it is timed once."""


def main():
    print("Cold gate, median seconds (and as a multiple of ours)")
    for size, rounds in ROUNDS.items():
        commands = {
            "workbench": [WORKBENCH, "gate"],
            "floor": [sys.executable, PEERS / "floor.py"],
            "scikit-learn": [THEIR_PYTHON, PEERS / "with_sklearn.py"],
        } | ({"pydantic-evals": [THEIR_PYTHON, PEERS / "with_pydantic_evals.py"]} if size <= SLOW_PEER_CASES else {})
        with tempfile.TemporaryDirectory() as scratch:
            root = write_project(Path(scratch), rows(size, labels=min(77, size // 3)))
            seconds(commands["workbench"], root)
            times = {name: [] for name in commands}
            for turn in range(rounds):
                for name, command in commands.items():
                    if not (turn and name == "pydantic-evals" and size == SLOW_PEER_CASES):
                        times[name].append(seconds(command, root))
        ours, floor = median(times["workbench"]), median(times["floor"])
        figures = "  ".join(f"{name} {median(each):.2f} ({median(each) / ours:.1f}x)" for name, each in times.items())
        print(f"{size:>9,}  {figures}  ours / floor {ours / floor:.2f}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        root = write_project(Path(scratch), rows(1_000_000), baseline=True)
        print(f"Peak memory, a million cases with a baseline: {peak_memory([WORKBENCH, 'gate'], root) / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
