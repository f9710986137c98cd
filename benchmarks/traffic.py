"""Times `traffic` beside a plain Python loop over both systems, and `vary` beside a gate."""

import random
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.timing import GATE, ROOT, WORKBENCH, seconds

LOOP = """
import collections, csv, sys
sys.path.insert(0, "candidates")
import rules, rules_shipped
texts = [f"{row['subject']}\\n{row['body']}" for row in csv.DictReader(open("cases/tickets-traffic.csv"))]
print(collections.Counter((str(rules_shipped.predict(text)), str(rules.predict(text))) for text in texts))
"""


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
