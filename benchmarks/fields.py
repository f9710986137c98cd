"""A cold `gate` on cases with several labels each, beside the same cases with one: `python -m benchmarks.fields`."""

import random
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.data import rows, write_project
from benchmarks.timing import WORKBENCH, seconds

SIZE, LABELS, ROUNDS = 100_000, 28, 5
RULES = """KEYWORDS = {{f"topic{{n}}": f"intent_{{n}}" for n in range({labels})}}


def predict(text):
    return [KEYWORDS[word] for word in text.lower().split() if word in KEYWORDS]{pick}
"""


def with_more_labels(cases):
    """One to three labels a case, drawn evenly, which gives far more combinations than real sets have."""
    rng = random.Random(1)
    for case in cases:
        more = rng.sample(range(LABELS), rng.randrange(3))
        text = " ".join([case["text"], *(f"topic{number}" for number in more)])
        yield case | {"text": text, "intent": [case["intent"], *(f"intent_{number}" for number in more)]}


def write_projects(scratch: Path) -> dict[str, Path]:
    lines = '[[line]]\nmetric = "micro_f1"\nmin = 0.5\n'
    several = list(with_more_labels(rows(SIZE, LABELS)))
    single = write_project(scratch / "single", (case | {"intent": case["intent"][0]} for case in several), lines=lines)
    multi = write_project(scratch / "multi", several, top='fields = {intent = "set"}', lines=lines)
    for root, pick in ((single, "[0]"), (multi, "")):
        (root / "candidates/rules.py").write_text(RULES.format(labels=LABELS, pick=pick))
    return {"one label": single, "several": multi}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        roots = write_projects(Path(scratch))
        times = {name: [] for name in roots}
        for _ in range(ROUNDS):
            for name, root in roots.items():
                times[name].append(seconds([WORKBENCH, "gate"], root))
    one, several = map(median, times.values())
    print(f"Cold gate on {SIZE:,} cases: one label {one:.2f} s, several {several:.2f} s, ratio {several / one:.2f}")


if __name__ == "__main__":
    main()
