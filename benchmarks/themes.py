"""Themes: how often the first is the planted one, how often random breakage gets one, and how long they take.

Give the folder of BANKING77's files to use its queries. Otherwise the texts are generated. If `sliceline` is
installed beside the workbench, it gets the first few of the same trials, since each takes it seconds.
"""

import csv
import random
import re
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from msgspec import structs

import workbench
from benchmarks import data
from workbench.analysis.themes.find import Question, themes_of
from workbench.cases.where import matching

TRIALS = {"workbench": 20, "sliceline": 2}
NOISE, PLANTED = 0.02, 0.6
"""A case breaks with the first chance outside the planted theme, and with the second inside it."""
SUITE = """cases = "cases.jsonl"
input = "text"
label = "intent"
[candidate]
columns = {label = "answer"}
"""


def queries(size):
    rng = random.Random(0)
    if len(sys.argv) > 1:
        files = sorted(Path(sys.argv[1]).glob("*.csv"))
        found = [row[:2] for file in files for row in list(csv.reader(file.open(newline="")))[1:]]
    else:
        found = [(generated(row["text"], rng), row["intent"]) for row in data.rows(size, words=20)]
    rows = []
    for number in range(size):
        text, intent = rng.choice(found) if size > len(found) else found[number * len(found) // size]
        text = rng.choices([text, text.upper(), f"{text} спасибо", f"{text} 42"], [85, 5, 5, 5])[0]
        columns = {"channel": rng.choice(["app", "web", "mail", "phone"]), "noise": rng.choice("abcdefghij")}
        rows.append({"id": number, "text": text, "intent": intent, "answer": intent, **columns})
    return pl.DataFrame(rows)


def generated(text, rng):
    words = [word for word in text.split() if word.isalpha()]
    return " ".join(words[: rng.randint(3, 20)]) + rng.choice(["", ".", ".", "?"])


def question_about(frame):
    with tempfile.TemporaryDirectory() as folder:
        frame.write_ndjson(Path(folder, "cases.jsonl"))
        suite = Path(folder, "thresholds/queries.toml")
        suite.parent.mkdir()
        suite.write_text(SUITE)
        result = workbench.run_gate(suite)
    nothing = result.veiled
    return Question(
        outcome="broken",
        cases=result.cases,
        could=~nothing,
        had=nothing,
        opposite=nothing,
        veiled=nothing,
        private=["text"],
        inputs=["text"],
        public=["intent", *result.slices],
    )


def words_to_plant(text):
    counts = text.str.to_lowercase().str.extract_all(r"\w+").list.unique().explode().value_counts()
    return sorted(counts.filter(pl.col("count").is_between(len(text) / 100, len(text) / 3))["text"])


def plantings(frame):
    """For each kind of theme, a function that draws one and gives its cases."""
    text = frame["text"]
    words = words_to_plant(text)
    lengths = text.str.len_chars()

    def word(rng):
        return text.str.contains(rf"(?i)\b{rng.choice(words)}\b")

    def long(rng):
        return lengths > lengths.quantile(rng.uniform(0.6, 0.95))

    def channel(rng):
        return frame["channel"] == rng.choice(["app", "web", "mail", "phone"])

    return {
        "a word": word,
        "length": long,
        "letter case": lambda rng: ~text.str.contains(r"\p{Ll}"),
        "digits": lambda rng: text.str.contains(r"\d"),
        "punctuation": lambda rng: text.str.contains(re.escape(rng.choice("?."))),
        "script": lambda rng: text.str.contains(r"\p{Cyrillic}"),
        "a column": channel,
        "a label": lambda rng: frame["intent"] == rng.choice(sorted(set(frame["intent"]))),
        "two conditions": lambda rng: long(rng) & channel(rng),
    }


def ours(question, broken):
    themes = themes_of(structs.replace(question, had=pl.Series(broken)))
    return matching(themes[0].where, question.cases).to_numpy() if themes else None


def sliceline(frame):
    """It takes columns of categories, so it is given the text as the same flags, tenths of length and words."""
    from sliceline.slicefinder import Slicefinder

    text = pl.col("text")
    words = words_to_plant(frame["text"])
    patterns = [r"\p{Ll}", r"\d", r"\?", r"\.", r"\p{Cyrillic}", *(rf"(?i)\b{word}\b" for word in words)]
    flags = {f"flag {at}": text.str.contains(pattern) for at, pattern in enumerate(patterns)}
    tenth = text.str.len_chars().rank("min") * 10 // (pl.len() + 1)
    table = frame.select("intent", "channel", "noise", tenth=tenth, **flags).cast(pl.String).to_numpy()

    def first_slice(_, broken):
        finder = Slicefinder(alpha=0.95, k=1, max_l=2, min_sup=3, verbose=False).fit(table, broken.astype(float))
        return finder.transform(table)[:, 0] == 1 if len(finder.top_slices_) else None

    return first_slice


def broken_in(planted, seed):
    return np.random.default_rng(seed).random(len(planted)) < np.where(planted, PLANTED, NOISE)


def is_planted(found, planted):
    """Whether the two sets of cases are nine tenths the same."""
    return found is not None and (found & planted).sum() >= 0.9 * (found | planted).sum()


def main():
    frame = queries(5000)
    question = question_about(frame)
    finders = {"workbench": ours} | ({"sliceline": sliceline(frame)} if find_spec("sliceline") else {})
    for name, first_theme in finders.items():
        count = TRIALS[name]
        started = time.perf_counter()
        for kind, plant in plantings(frame).items():
            trials = [plant(random.Random(seed)).to_numpy() for seed in range(count)]
            right = sum(is_planted(first_theme(question, broken_in(it, seed)), it) for seed, it in enumerate(trials))
            print(f"{name}: {kind}: the first theme is the planted one in {right} of {count}")
        nothing = np.zeros(len(frame), dtype=bool)
        alarms = sum(first_theme(question, broken_in(nothing, seed)) is not None for seed in range(5 * count))
        print(f"{name}: random breakage gets a theme in {alarms} of {5 * count}")
        print(f"{name}: {time.perf_counter() - started:.1f} s for all trials")
    for size in (100_000, 1_000_000):
        frame = queries(size)
        question = question_about(frame)
        broken = broken_in(plantings(frame)["two conditions"](random.Random(0)).to_numpy(), 0)
        started = time.perf_counter()
        themes_of(structs.replace(question, had=pl.Series(broken)))
        print(f"{size:,} cases: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
