"""How much of a change's gain `workbench fix` keeps: `python -m benchmarks.fix FOLDER [KIND...]`.

FOLDER holds BANKING77's files, as for `benchmarks.suggestions`. The baseline has three phrases a label. The change adds
twelve broad words that each fix more dev cases than they break, and some of the broken cases are made must-pass.
The gain is the holdout's accuracy above the baseline's, as this script counts it from the rules in the file.
"""

import json
import random
import runpy
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.rule_sets import source, write_project
from benchmarks.suggestions import phrases_of, read, telling_phrases
from benchmarks.timing import WORKBENCH

WORDS, LEAST_BROKEN, GUILTY_WORDS, MUST_PASS_EACH = 12, 8, 8, 2
Rules = dict[str, list[str]]


class Model:
    """The generated classifiers in NumPy, for trying thousands of words."""

    def __init__(self, kind: str, labels: list[str], rows: list[dict]) -> None:
        texts = pl.Series([row["text"].lower() for row in rows])
        self.labels, self.most = labels, 1 if kind == "first-match" else len(rows)
        self.truth = np.array([labels.index(row["label"]) for row in rows])
        self.holding = cache(lambda phrase: texts.str.contains(phrase, literal=True).arg_true().to_numpy())

    def votes(self, rules: Rules) -> np.ndarray:
        votes = np.zeros((len(self.truth), len(self.labels) + 1))
        votes[:, -1] = 0.5  # The answer `other`.
        for label, phrases in rules.items():
            for phrase in phrases:
                votes[self.holding(phrase), self.labels.index(label)] += 1
        return votes

    def passing(self, rules: Rules) -> np.ndarray:
        return self.votes(rules).clip(max=self.most).argmax(1) == self.truth

    def fixed_and_broken(self, votes: np.ndarray, word: str, label: str) -> tuple[int, int]:
        rows = self.holding(word)
        before, after = votes[rows], votes[rows]
        after[:, self.labels.index(label)] += 1
        was, now = (it.clip(max=self.most).argmax(1) == self.truth[rows] for it in (before, after))
        return int((now & ~was).sum()), int((was & ~now).sum())


def with_words(rules: Rules, words: list[tuple[str, str]]) -> Rules:
    return {label: phrases + [word for word, own in words if own == label] for label, phrases in rules.items()}


def broad_words(model: Model, rules: Rules, dev: list[dict], seed: int) -> list[tuple[str, str]]:
    """Each is one of the three best words of those that break several cases."""
    support = Counter((word, row["label"]) for row in dev for word in phrases_of(row) if " " not in word)
    candidates, chosen = sorted(pair for pair, cases in support.items() if cases >= 20), []
    chance = random.Random(seed)
    for _ in range(WORDS):
        votes, gains = model.votes(with_words(rules, chosen)), {}
        for word, label in candidates:
            fixed, broken = model.fixed_and_broken(votes, word, label)
            if fixed > broken >= LEAST_BROKEN and word not in dict(chosen):
                gains[word, label] = fixed - broken
        chosen.append(chance.choice(sorted(gains, key=gains.get)[-3:]))
    return chosen


def compare(kind: str, root: Path, dev: list[dict], holdout: list[dict], seed: int) -> None:
    old = telling_phrases(dev)
    on_dev, on_holdout = (Model(kind, list(old), rows) for rows in (dev, holdout))
    words, chance = broad_words(on_dev, old, dev, seed), random.Random(seed)
    new, guilty, must_pass = with_words(old, words), chance.sample(words, GUILTY_WORDS), set()
    broken = on_dev.passing(old) & ~on_dev.passing(new)
    for word in guilty:
        back = np.flatnonzero(broken & on_dev.passing(with_words(old, [it for it in words if it != word]))).tolist()
        must_pass.update(chance.sample(back, min(MUST_PASS_EACH, len(back))))

    rows = [row | {"must_pass": at in must_pass} for at, row in enumerate(dev + holdout)]
    suite = write_project(root, source(kind, old), rows)
    suite.write_text(suite.read_text() + 'baseline = {git = "main"}\n')
    git = "git init -qb main && git add -A && git -c user.name=bench -c user.email=bench@example.com commit -qm rules"
    subprocess.run(git, shell=True, cwd=root, check=True)
    (root / "candidates/rules.py").write_text(source(kind, new))
    started = time.perf_counter()
    found = json.loads(
        subprocess.run(
            [WORKBENCH, "fix", "--apply", "--json", "--seconds", "300"], cwd=root, capture_output=True
        ).stdout
    )
    seconds = time.perf_counter() - started
    patched = runpy.run_path(str(root / "candidates/rules.py"))["RULES"]
    assert found["verdict"] == "pass" and on_dev.passing(patched)[sorted(must_pass)].all(), found

    def kept(rules: Rules) -> float:
        base = on_holdout.passing(old).sum()
        return (on_holdout.passing(rules).sum() - base) / (on_holdout.passing(new).sum() - base)

    more = sum(map(len, patched.values())) - sum(map(len, new.values()))
    undone = with_words(old, [word for word in words if word not in guilty])
    kinds = ", ".join(f"{number} {name}" for name, number in Counter(it["kind"] for it in found["steps"]).items())
    print(
        f"{kind:12} keeps {kept(patched):.0%} of the gain (target 90%; undoing keeps {kept(undone):.0%})"
        f" with {more} more phrases (24) in {seconds:.1f} s (15): {kinds}"
    )


def main(data: str, *kinds: str, seeds: int = 3) -> None:
    dev, holdout = read(Path(data, "train.csv"), "dev"), read(Path(data, "test.csv"), "holdout")
    for kind in kinds or ("first-match", "voting"):
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                compare(kind, Path(folder), dev, holdout, seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
