"""Times `traffic` beside a plain Python loop over both systems, and `vary` beside a gate."""

import random
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import data
from benchmarks.timing import GATE, ROOT, WORKBENCH, seconds

LOOP = """
import collections, csv, sys
sys.path.insert(0, "candidates")
import rules, rules_shipped
texts = [f"{row['subject']}\\n{row['body']}" for row in csv.DictReader(open("cases/tickets-traffic.csv"))]
print(collections.Counter((str(rules_shipped.predict(text)), str(rules.predict(text))) for text in texts))
"""
QUICK_LOOP = """
import collections, csv, sys
sys.path.insert(0, "candidates")
import rules, shipped
texts = [row["text"] for row in csv.DictReader(open("cases/traffic.csv"))]
print(collections.Counter((shipped.predict(text), rules.predict(text)) for text in texts))
"""
SEARCHING_RULES = """KEYWORDS = {{f"topic{{n}} ": f"intent_{{n}}" for n in range(77) if n != {ignored}}}


def predict(text):
    for phrase, intent in KEYWORDS.items():
        if phrase in text.lower():
            return intent
    return "intent_0"
"""


def quick_project(root: Path, size: int, searching: bool) -> None:
    """Its classifiers look each word up in a table or, if `searching`, search the text for each phrase in turn."""
    data.write_project(root, data.rows(3_000, splits=True), baseline=True, top='traffic = "cases/traffic.csv"')
    texts = (f"{row['text']}\n" for row in data.rows(size, seed=1))
    (root / "cases/traffic.csv").write_text("text\n" + "".join(texts))
    if searching:
        (root / "candidates/rules.py").write_text(SEARCHING_RULES.format(ignored=1))
        (root / "candidates/shipped.py").write_text(SEARCHING_RULES.format(ignored=2))


def time_quick_classifiers(size: int) -> None:
    for name, searching in (("a search for 77 phrases", True), ("a look-up of each word", False)):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            quick_project(root, size, searching)
            ours = median(seconds([WORKBENCH, "traffic"], root) for _ in range(3))
            loop = median(seconds([sys.executable, "-c", QUICK_LOOP], root) for _ in range(3))
        print(f"traffic, {size:,} inputs, {name}: {ours:.2f} s, {ours / loop:.2f} of a plain loop's {loop:.2f} s")


def project(root: Path, size: int) -> None:
    """The sample, with traffic that is made of its own words."""
    for file in (
        "candidates/rules.py",
        "candidates/rules_shipped.py",
        "cases/tickets.jsonl",
        "thresholds/tickets.toml",
    ):
        (root / file).parent.mkdir(exist_ok=True)
        (root / file).write_bytes((ROOT / file).read_bytes())
    words = [word for word in (ROOT / "cases/tickets-traffic.csv").read_text().split() if word.isalpha()]
    pick = partial(random.Random(0).choices, words)
    rows = (f"{' '.join(pick(k=3))},{' '.join(pick(k=14))}\n" for _ in range(size))
    (root / "cases/tickets-traffic.csv").write_text("subject,body\n" + "".join(rows))


def main() -> None:
    time_quick_classifiers(100_000)
    for size in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            project(root := Path(folder), size)
            ours = seconds([WORKBENCH, "traffic"], root)
            loop = seconds([sys.executable, "-c", LOOP], root)
            print(f"traffic, {size:,} inputs: {ours:.2f} s, {ours / loop:.2f} of a plain loop's {loop:.2f} s")
            vary, gate = (
                median(seconds([WORKBENCH, *words], root, (0, 1)) for _ in range(3)) for words in (["vary"], GATE)
            )
    print(f"vary on the sample: {vary:.2f} s, {vary / gate:.2f} of a gate")


if __name__ == "__main__":
    main()
