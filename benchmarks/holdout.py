"""The search for holdout text in a 500 MB model: a gate that searches it, a later gate, and a save."""

import random
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.data import rows, write_project
from benchmarks.timing import GATE, WORKBENCH, seconds
from workbench.run.pipeline import Pipeline

MEGABYTES, CASES = 500, 6_000


def save_seconds(root):
    """From an edit to its result, with the searches that a save needs and without them."""
    times = {True: [], False: []}
    with Pipeline(root / "thresholds/queries.toml", every_split=True) as pipeline:
        pipeline.run()
        search = pipeline.files.plan(pipeline.suite).facts.search
        real = search.cases_in
        for turn in range(20):
            searches = turn % 2 == 0
            search.cases_in = real if searches else lambda *_: {}
            with (root / "candidates/rules.py").open("a") as source:
                source.write("# saved\n")
            started = time.perf_counter()
            pipeline.run()
            times[searches].append(time.perf_counter() - started)
    return median(times[True]), median(times[False])


def main():
    with tempfile.TemporaryDirectory() as scratch:
        root = write_project(Path(scratch), rows(CASES, splits=True))
        with_search, without = save_seconds(root)
        print(
            f"A save on {CASES:,} cases: {with_search * 1000:.0f} ms, {with_search / without:.2f}x one with no search"
        )
        chance = random.Random(0)
        with (root / "model.bin").open("wb") as model:
            for _ in range(MEGABYTES):
                model.write(chance.randbytes(2**20))
        with (root / "candidates/rules.py").open("a") as source:
            source.write('open("model.bin", "rb").close()\n')
        first, second = (seconds([WORKBENCH, *GATE], root) for _ in range(2))
        print(f"A gate with a {MEGABYTES} MB model: {first:.1f} s when it is new, and {second:.1f} s after that")


if __name__ == "__main__":
    main()
