"""`workbench rules` against brute force: `python -m benchmarks.rules [SHAPE...]`.

Brute force is a plain script that deletes one rule and runs every case. It is timed on a sample of the rules and scaled
up, and the figures of that sample must equal the command's. The command's time includes its start.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.rule_files import SHAPES, passing
from benchmarks.timing import WORKBENCH
from workbench.analysis.rules.measure import Measurer
from workbench.analysis.rules.trials import Trials, open_trials
from workbench.analysis.rules.why import reasons
from workbench.run.pipeline import Pipeline
from workbench.systems.job import Job

SAMPLE = 6


def first_rows(trials: Trials) -> tuple[float, float]:
    """The seconds from a finished run until every rule has its matches, and until the first have helps and hurts."""
    started = time.perf_counter()
    measurer = Measurer(trials)
    measurer.so_far()
    listed = time.perf_counter() - started
    rounds = measurer.rounds()
    next(rounds)
    measurer.so_far()
    measured = time.perf_counter() - started
    rounds.close()
    return listed, measured


def one_case(trials: Trials) -> float:
    seconds = []
    for case in range(5):
        started = time.perf_counter()
        reasons(trials, case)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def compare(shape: str, root: Path) -> None:
    rules = SHAPES[shape]()
    suite = rules.write(root)
    with Pipeline(suite) as pipeline, open_trials(pipeline, Job()) as trials:
        (listed, measured), explained = first_rows(trials), one_case(trials)

    started = time.perf_counter()
    printed = subprocess.run([WORKBENCH, "rules", "--json"], cwd=root, capture_output=True, check=True).stdout
    ours = time.perf_counter() - started
    by_line = {it["line"]: it for it in json.loads(printed)["rules"] if it["file"].endswith(rules.name)}
    assert len(by_line) == len(rules.entries)

    acting = [at for at in range(len(rules.entries)) if by_line[rules.line_of(at)]["status"] != "unused"]
    now, seconds = passing(rules, root), []
    for entry in random.Random(1).sample(acting, SAMPLE):
        started = time.perf_counter()
        without = passing(rules, root, entry)
        seconds.append(time.perf_counter() - started)
        row = by_line[rules.line_of(entry)]
        assert (set(row["helps"]), set(row["hurts"])) == (now - without, without - now)
    brute = statistics.median(seconds) * len(rules.entries)
    print(
        f"{shape:9} {len(rules.entries):5,} rules, {len(rules.cases):,} cases: {ours:4.1f} s"
        f", brute force {brute:3.0f} s: {brute / ours:4.1f} x (target {8 if shape == 'stemmed' else 20})"
        f" · first rows {listed:.2f} s (1), with effects {measured:.2f} s · one case's rules {explained * 1000:.0f} ms"
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            compare(name, Path(folder))
