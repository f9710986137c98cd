"""How far 20 applied suggestions lift the holdout: `python -m benchmarks.suggestions FOLDER [KIND...]`.

FOLDER holds `train.csv` and `test.csv` with the columns `text` and `category`, as BANKING77 (PolyAI, CC BY 4.0) does.
The rules start as each label's three most telling words in `train.csv`.
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.rule_sets import source, write_project
from benchmarks.timing import WORKBENCH


def read(path: Path, split: str) -> list[dict]:
    with path.open(newline="", encoding="utf-8") as file:
        return [{"text": row["text"], "label": row["category"], "split": split} for row in csv.DictReader(file)]


def telling_words(rows: list[dict]) -> dict[str, list[str]]:
    by_label, overall = defaultdict(Counter), Counter()
    for row in rows:
        words = set(re.findall(r"[a-z]{3,}", row["text"].lower()))
        by_label[row["label"]].update(words)
        overall.update(words)
    return {
        label: sorted(counts, key=lambda word: (-(counts[word] ** 2) / (overall[word] + 3) ** 1.5, word))[:3]
        for label, counts in sorted(by_label.items())
    }


def ask(root: Path, *arguments: str) -> dict:
    return json.loads(subprocess.run([WORKBENCH, *arguments, "--json"], cwd=root, stdout=subprocess.PIPE).stdout)


def accuracy(root: Path) -> float:
    return next(line["value"] for line in ask(root, "gate")["lines"] if line["metric"] == "accuracy")


def main(data: str, *kinds: str) -> None:
    dev, holdout = read(Path(data, "train.csv"), "dev"), read(Path(data, "test.csv"), "holdout")
    for kind in kinds or ("first-match", "voting"):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            write_project(root, source(kind, telling_words(dev)), dev + holdout)
            before, started = accuracy(root), time.perf_counter()
            added = ask(root, "rules", "--suggest", "20", "--apply")["suggestions"]
            seconds, after = time.perf_counter() - started, accuracy(root)
        print(
            f"{kind:12} {before:.3f} to {after:.3f}: {100 * (after - before):+.1f} points (target 8) in {seconds:.0f} s"
        )
        print("  " + ", ".join(it["phrase"] for it in added))


if __name__ == "__main__":
    main(*sys.argv[1:])
