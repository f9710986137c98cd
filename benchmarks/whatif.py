"""The What-if slider on a large scored set with slices: `python -m benchmarks.whatif [CASES]`."""

import os
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.terminal import terminal
from benchmarks.timing import WORKBENCH, seconds

FINE_RIGHT = "\x1b[1;5C"
SUITE = """cases = "cases/set.parquet"
label = "truth"
score = {positive = "yes", threshold = 0.5}
candidate = {columns = {score = "risk"}}
baseline = {columns = {score = "old_risk"}}
line = [
  {metric = "recall", min = 0.8, max_drop = 0.05},
  {metric = "precision", min = 0.5},
  {metric = "recall", per = "region", min = 0.75, max_gap = 0.05},
  {metric = "false_positive_rate", per = ["region", "plan"], max = 0.4},
  {metric = "roc_auc", min = 0.8},
]
"""
RIGHT, KEYS_A_SECOND = "\x1b[C", 60


def write_project(root: Path, size: int) -> Path:
    """Half is dev and half holdout. Nearly every score is distinct, which is the slow case."""
    rng = np.random.default_rng(1)
    truth = rng.random(size) < 0.3
    cases = {
        "id": np.arange(size),
        "split": rng.choice(["dev", "holdout"], size),
        "truth": np.where(truth, "yes", "no"),
        "region": rng.choice([f"region {number}" for number in range(8)], size),
        "plan": rng.choice(["free", "team", "business"], size),
    }
    for name, skill in (("risk", 2.0), ("old_risk", 1.6)):
        cases[name] = 1 / (1 + np.exp(1 - skill * truth - rng.normal(size=size)))
    for folder in ("cases", "thresholds"):
        (root / folder).mkdir()
    pl.DataFrame(cases).write_parquet(root / "cases/set.parquet")
    (root / "thresholds/set.toml").write_text(SUITE)
    return root / "thresholds/set.toml"


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def spread(times: list[float]) -> str:
    return f"median {statistics.median(times) * 1000:.1f} ms, worst {max(times) * 1000:.1f} ms"


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def recompute(suite: Path) -> None:
    from sklearn.metrics import confusion_matrix

    from workbench import run_gate
    from workbench.release.what_if import WhatIfSettings
    from workbench.result.explore import Exploration
    from workbench.tui.whatif.view import charts_of, view_of

    result, gate = timed(run_gate, suite)
    before = peak_mb()
    exploration, build = timed(Exploration, result)
    build += timed(view_of, exploration, WhatIfSettings())[1] + timed(charts_of, exploration)[1]
    _, solve = timed(exploration.advice)
    print(f"gate                 {gate:.2f} s, peak {before:,.0f} MB")
    print(f"first figures        {build:.2f} s ({build / gate:.1f} x the gate; target 0.5 s)")
    print(f"every threshold      {solve:.2f} s, peak {peak_mb():,.0f} MB")
    _, again = timed(exploration.advice, WhatIfSettings(bounds={(0, "min"): 0.7}).lines(result))
    print(f"  after a bound moves {again * 1000:.0f} ms")
    truth = (result.cases.meta["label"] == "yes").to_numpy()
    scores = result.gate.evidence.candidate.outcomes["score"].to_numpy()
    ours, theirs = [], []
    for step in range(20, 60):
        view, taken = timed(view_of, exploration, WhatIfSettings(step / 100))
        ours.append(taken)
        matrix, taken = timed(confusion_matrix, truth, scores >= step / 100)
        theirs.append(taken)
        assert matrix[1, 1] == sum(reading.counts.hits for reading in view.verdicts)
    print(f"a step's recompute   {spread(ours)} (target 10 ms): all lines and tracks, on dev and holdout")
    print(f"one confusion_matrix {spread(theirs)}, {statistics.median(theirs) / statistics.median(ours):.1f} x a step")


def screen(root: Path) -> None:
    with terminal([WORKBENCH, "set"], root) as term:

        def press(keys: str, shows: str, patience: float = 5) -> float:
            """Unlike `term.key`, it does not wait for the screen to settle first."""
            start, term.written = time.perf_counter(), b""
            os.write(term.ours, keys.encode())
            return term.wait(shows, patience) - start

        term.wait("What-if", 120)
        opened = press("4", "misses", 120)
        print(f"first figures        {opened:.2f} s after the pane's key")
        print(f"passing ranges       {opened + press('', 'ecommended', 120):.2f} s after it (target 1 s)")
        term.drain(1)
        steps = []
        for step in range(51, 81):
            steps.append(press(RIGHT, f"at threshold {step / 100} "))
            term.drain(0.15)
        print(f"key to screen        {spread(steps)} (target 50 ms)")
        for held in (30, 300):
            press("e0.1\r", "at threshold 0.1 ")
            for _ in range(held - 1):
                os.write(term.ours, FINE_RIGHT.encode())
                term.drain(1 / KEYS_A_SECOND)
            lag = press(FINE_RIGHT, f"at threshold {(100 + held) / 1000} ")
            print(f"held for {held:3} repeats the last is on screen {lag * 1000:.0f} ms after its key")


def sweep(root: Path) -> None:
    gate = seconds([WORKBENCH, "gate"], root)
    swept = seconds([WORKBENCH, "sweep"], root)
    print(f"workbench sweep      {swept:.2f} s, {swept / gate:.1f} x workbench gate")


def main() -> None:
    size = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    print(f"{size:,} cases, load average {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        suite = write_project(Path(folder), size)
        screen(Path(folder))
        sweep(Path(folder))
        recompute(suite)


if __name__ == "__main__":
    main()
