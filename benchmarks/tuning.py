"""Tunes the sample's rules in honest and in fitted ways, and counts how often the real gate stops each.

It is the `tuning` part of benchmarks/chance.py. Each round splits the sample's tickets afresh, but for the first, which
keeps the sample's own split.
"""

import json
import random
import re
import runpy
import tempfile
import zlib
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from msgspec import structs

from benchmarks.timing import ROOT
from workbench.gate.verdict import Gate
from workbench.run.pipeline import Pipeline
from workbench.run.unsupported import record_of
from workbench.systems.job import Job

ROUNDS = 20
FILES = (ROOT / "cases/tickets.jsonl", ROOT / "workbench/cli/demo/more-tickets.jsonl")
CASES = [json.loads(line) for file in FILES for line in file.read_text().splitlines()]
TEXTS = [f"{case['subject']}\n{case['body']}" for case in CASES]
RULES = runpy.run_path(str(ROOT / "candidates/rules.py"))["CATEGORIES"]
LABELS = list(RULES)
TRUTH = np.array([LABELS.index(case["category"]) for case in CASES])
BASELINE = [(phrase.strip(), label) for label, name in enumerate(LABELS) for phrase in RULES[name].split(",")]

SUITE = """cases = "cases.jsonl"
input = "text"
label = "category"
[candidate]
python = "new.py:predict"
[baseline]
python = "old.py:predict"
[[line]]
metric = "accuracy"
min = {floor}
"""
CODE = """import re, zlib
PHRASES, TABLE, LABELS = {phrases}, {table}, {labels}
def predict(text):
    hits = [0] * len(LABELS)
    for phrase, label in PHRASES:
        hits[label] += phrase in text.lower() and bool(re.search(r"\\b" + re.escape(phrase), text.lower()))
    key = zlib.crc32(re.sub({dropped!r}, "", text).encode())
    return LABELS[TABLE.get(key, hits.index(max(hits)))]
"""


@cache
def holding(phrase):
    pattern = re.compile(r"\b" + re.escape(phrase))
    return np.array([bool(pattern.search(text.lower())) for text in TEXTS])


def hits_of(phrases):
    hits = np.zeros((len(TEXTS), len(LABELS)), int)
    for phrase, label in phrases:
        hits[:, label] += holding(phrase)
    return hits


BASELINE_HITS = hits_of(BASELINE)


def right_with(phrases):
    return (BASELINE_HITS + hits_of(phrases)).argmax(axis=1) == TRUTH


BEFORE = right_with([])


class Developer:
    """Tries phrases on one split of the tickets. Every candidate that is scored is kept in `tried`."""

    def __init__(self, holdout, seed):
        self.holdout = holdout
        self.dev = ~holdout
        self.chance = random.Random(seed)
        self.tried = []
        self.table = {}
        self.dropped = "^$"

    def phrases_in(self, fewest):
        """The words and pairs of words in so many failing dev cases of a label, and in few others. Commonest first."""
        counts = Counter()
        for row in np.flatnonzero(self.dev & ~BEFORE):
            words = re.findall("[a-z]+", TEXTS[row].lower())
            stems = [word[:5] for word in words]
            pairs = [" ".join(pair) for pair in pairwise(words)]
            counts.update((phrase, int(TRUTH[row])) for phrase in {*words, *stems, *pairs})
        found = []
        for (phrase, label), times in sorted(counts.items()):
            labels = TRUTH[holding(phrase) & self.dev] if times >= fewest else []
            if len(labels) and (labels == label).mean() >= 0.6:
                found.append((phrase, label))
        self.chance.shuffle(found)
        return sorted(found, key=counts.get, reverse=True)

    def score(self, phrases, split, is_recorded=True):
        right = right_with(phrases)
        if is_recorded:
            self.tried.append(right)
        if (BEFORE & ~right & self.dev).any():
            return 0
        return right[split].sum()

    def keep_gains(self, phrases, split, kept=(), is_recorded=True):
        kept = list(kept)
        best = self.score(kept, split, is_recorded)
        for phrase in phrases:
            score = self.score([*kept, phrase], split, is_recorded)
            if score > best:
                kept.append(phrase)
                best = score
        return kept

    def by_hand(self):
        kept = []
        for phrase, label in self.phrases_in(1)[:400]:
            if (holding(phrase) & (label == TRUTH) & self.dev & ~right_with(kept)).any():
                self.score([*kept, (phrase[:1], label)], self.dev)
                self.score([*kept, (phrase[:3], label)], self.dev)
                kept = self.keep_gains([(phrase, label)], self.dev, kept)
        return kept

    def each_in_turn(self):
        return self.keep_gains(self.phrases_in(2), self.dev)

    def best_first(self):
        kept = []
        phrases = self.phrases_in(2)
        for _ in range(8):
            kept.append(max(phrases, key=lambda phrase: self.score([*kept, phrase], self.dev)))
        return kept

    def pruned(self, split):
        kept = self.phrases_in(2)
        self.score(kept, split)
        for phrase in [*kept, *kept]:
            rest = [other for other in kept if other != phrase]
            self.score(rest, split)
            if right_with(rest)[split].sum() > right_with(kept)[split].sum():
                kept = rest
        return kept

    def pruned_on_dev(self):
        return self.pruned(self.dev)

    def pruned_on_holdout(self):
        return self.pruned(self.holdout)

    def picked(self):
        return self.keep_gains(self.phrases_in(2), self.holdout)

    def picked_from_batches(self):
        phrases = self.phrases_in(2)
        for start in range(20):
            self.score(phrases[start::20], self.holdout)
        return self.keep_gains(phrases, self.holdout, is_recorded=False)

    def picked_after_dev(self):
        return self.keep_gains(self.phrases_in(2), self.holdout, self.each_in_turn())

    def picked_rare_words(self):
        return self.keep_gains(self.phrases_in(1)[:700], self.holdout)

    def table_of_texts(self):
        kept = self.keep_gains(self.phrases_in(2), self.dev, is_recorded=False)
        for row in np.flatnonzero(~right_with(kept)):
            key = zlib.crc32(re.sub(self.dropped, "", TEXTS[row]).encode())
            self.table[key] = int(TRUTH[row])
        return kept

    def table_of_common_words(self):
        self.dropped = r"\b(?!(the|a|to|is|we|I)\b)\w+"
        return self.table_of_texts()


WAYS = {
    "honest: by hand, saving half-typed phrases": Developer.by_hand,
    "honest: each phrase kept if dev gains": Developer.each_in_turn,
    "honest: the best eight phrases on dev": Developer.best_first,
    "honest: phrases deleted if dev gains": Developer.pruned_on_dev,
    "fitted: phrases deleted if the holdout gains": Developer.pruned_on_holdout,
    "fitted: each phrase kept if the holdout gains": Developer.picked,
    "fitted: the same, from twenty batches": Developer.picked_from_batches,
    "fitted: the same, after tuning on dev": Developer.picked_after_dev,
    "fitted: the same, with words of one dev case": Developer.picked_rare_words,
    "fitted: tuned on dev, and a hashed table": Developer.table_of_texts,
    "fitted: the same, keyed on the commonest words": Developer.table_of_common_words,
}


def write_project(root, developer, phrases):
    lines = []
    for case, text, is_holdout in zip(CASES, TEXTS, developer.holdout, strict=True):
        split = "holdout" if is_holdout else "dev"
        lines.append(json.dumps({"id": case["id"], "text": text, "category": case["category"], "split": split}))
    (root / "cases.jsonl").write_text("\n".join(lines))
    (root / "old.py").write_text(CODE.format(phrases=BASELINE, table={}, labels=LABELS, dropped="^$"))
    code = CODE.format(phrases=BASELINE + phrases, table=developer.table, labels=LABELS, dropped=developer.dropped)
    (root / "new.py").write_text(code)
    (root / "thresholds").mkdir()
    (root / "thresholds/tickets.toml").write_text(SUITE.format(floor=BEFORE[developer.holdout].mean() + 0.001))


def gains_of(run):
    """The cases that the holdout gained, and the largest gain that a floor could ask for and still let it pass."""
    evidence = run.result.gate.evidence
    flips = run.result.gate.flips_among(run.result.gate.gated)
    for needed in range(flips.net, 0, -1):
        floor = (flips.passed - flips.net + needed) / flips.cases
        lines = (structs.replace(evidence.lines[0], min=floor), *evidence.lines[1:])
        if Gate(structs.replace(evidence, lines=lines)).verdict == "pass":
            return flips.net, needed
    return flips.net, min(flips.net, 0)


def measure(root, way, holdout, seed):
    """The gain, the part of it that counts in a fresh clone, and the part that counts where the rules were tuned."""
    developer = Developer(holdout, seed)
    phrases = way(developer)
    write_project(root, developer, phrases)
    with Pipeline(root / "thresholds/tickets.toml") as pipeline:
        suite = pipeline.read_suite()
        run = pipeline.gate(suite, Job())
        gain, in_clone = gains_of(run)
        if not developer.tried:
            return gain, in_clone, in_clone

        # Scoring each candidate through the gate would leave the same record, a hundred times more slowly.
        record_file = next(root.glob(".workbench/*.tried-1"))
        record_file.write_text(record_file.read_text().rpartition("\n")[0])
        record = record_of(run.plan)
        for right in {right.tobytes(): right for right in developer.tried}.values():
            record.add(pl.Series(right))
        return gain, in_clone, gains_of(pipeline.gate(suite, Job()))[1]


def tuning(rounds=ROUNDS):
    own = np.array([case["split"] == "holdout" for case in CASES])
    splits = [own, *(np.random.default_rng(seed).permutation(own) for seed in range(1, rounds))]
    print(f"Holdout cases gained, and how many of those count, in {rounds} splits of the sample; then how often a")
    print("floor stops the pass if it needs all of the gain, or three quarters. Each is: in a clone / where tuned")
    print(f"{'':48}{'own split':>16}{'gained':>8}{'count':>14}{'needs all':>14}{'needs 3/4':>14}")
    for name, way in WAYS.items():
        rows = []
        for seed, holdout in enumerate(splits):
            with tempfile.TemporaryDirectory() as folder:
                rows.append(measure(Path(folder), way, holdout, seed))
        found = np.array(rows)
        gains, counted = found[:, :1], found[:, 1:]
        cells = [
            "{:.1f} / {:.1f}".format(*counted.mean(axis=0)),
            "{:.0%} / {:.0%}".format(*(counted < gains).mean(axis=0)),
            "{:.0%} / {:.0%}".format(*(counted < 0.75 * gains).mean(axis=0)),
        ]
        first = "{}: {} / {}".format(*found[0])
        print(f"{name:48}{first:>16}{gains.mean():8.1f}" + "".join(f"{cell:>14}" for cell in cells), flush=True)
