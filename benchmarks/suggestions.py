"""How far 20 applied suggestions lift the holdout: `python -m benchmarks.suggestions FOLDER [KIND...]`.

FOLDER holds `train.csv` and `test.csv` with the columns `text` and `category`, as BANKING77 (PolyAI, CC BY 4.0) does.
The rules start as each label's three most telling phrases in `train.csv`.
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.rule_sets import source, write_project
from benchmarks.timing import WORKBENCH

SUGGESTIONS = 20


def read(path: Path, split: str) -> list[dict]:
    with path.open(newline="", encoding="utf-8") as file:
        return [{"text": row["text"], "label": row["category"], "split": split} for row in csv.DictReader(file)]


def phrases_of(row: dict) -> set[str]:
    words = re.findall(r"[a-z']+", row["text"].lower())
    return {word for word in words if len(word) > 2} | {" ".join(pair) for pair in pairwise(words)}


def telling_phrases(rows: list[dict]) -> dict[str, list[str]]:
    """For each label, the three commonest phrases of which it has most of the cases, or else the nearest to that."""
    by_label, overall = defaultdict(Counter), Counter()
    for row in rows:
        by_label[row["label"]].update(phrases := phrases_of(row))
        overall.update(phrases)
    return {
        label: sorted(counts, key=lambda it: (-min(0.6, counts[it] / (overall[it] + 3)), -counts[it], it))[:3]
        for label, counts in sorted(by_label.items())
    }


def plain_greedy(kind: str, rules: dict[str, list[str]], dev: list[dict], holdout: list[dict]) -> float:
    """The holdout's accuracy after adding, time and again, the word or pair of words that gains most on dev."""
    labels, texts = list(rules), pl.Series([row["text"].lower() for row in dev + holdout])
    truth = np.array([labels.index(row["label"]) for row in dev + holdout])
    holding = cache(lambda phrase: texts.str.contains(phrase, literal=True).arg_true().to_numpy())
    votes, most = np.zeros((len(texts), len(labels) + 1)), 1 if kind == "first-match" else len(texts)
    votes[:, -1] = 0.5  # The answer `other`.
    for label, phrases in rules.items():
        for phrase in phrases:
            votes[holding(phrase), labels.index(label)] += 1
    support = Counter((phrase, labels.index(row["label"])) for row in dev for phrase in phrases_of(row))
    candidates = [(holding(phrase), label) for (phrase, label), cases in sorted(support.items()) if cases >= 8]
    for _ in range(SUGGESTIONS):
        capped = votes.clip(max=most)
        answers, top, gains = capped.argmax(1), capped.max(1), []
        for rows, label in candidates:
            rows = rows[rows < len(dev)]
            now = (capped[rows, label] + 1).clip(max=most)
            won = rows[(now > top[rows]) | ((now == top[rows]) & (label < answers[rows]))]
            gains.append((truth[won] == label).sum() - (truth[won] == answers[won]).sum())
        votes[candidates[np.argmax(gains)]] += 1
    return (votes.clip(max=most).argmax(1) == truth)[len(dev) :].mean()


def ask(root: Path, *arguments: str) -> dict:
    return json.loads(subprocess.run([WORKBENCH, *arguments, "--json"], cwd=root, capture_output=True).stdout)


def accuracy(root: Path) -> float:
    return next(line["value"] for line in ask(root, "gate")["lines"] if line["metric"] == "accuracy")


def main(data: str, *kinds: str) -> None:
    dev, holdout = read(Path(data, "train.csv"), "dev"), read(Path(data, "test.csv"), "holdout")
    rules = telling_phrases(dev)
    for kind in kinds or ("first-match", "voting"):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            write_project(root, source(kind, rules), dev + holdout)
            before, started = accuracy(root), time.perf_counter()
            added = ask(root, "rules", "--suggest", str(SUGGESTIONS), "--apply")["suggestions"]
            seconds, after = time.perf_counter() - started, accuracy(root)
        print(
            f"{kind:12} {before:.3f} to {after:.3f} in {seconds:.0f} s: {100 * (after - before):+.1f} points (target 8)"
            f", plain greedy {100 * (plain_greedy(kind, rules, dev, holdout) - before):+.1f}"
        )
        print("  " + ", ".join(it["phrase"] for it in added))


if __name__ == "__main__":
    main(*sys.argv[1:])
