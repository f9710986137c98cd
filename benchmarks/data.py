"""Generated projects: short queries in 77 intents, and a keyword classifier for them."""

import json
import random
from pathlib import Path

FILLER = "my the card was not why is how do I can a to it still have this when please get for on new with did".split()  # noqa: SIM905
RULES = """KEYWORDS = {{f"topic{{n}}": f"intent_{{n}}" for n in range({labels})}}
IGNORED = "topic{ignored}"


def predict(text):
    for word in text.lower().split():
        if word in KEYWORDS and word != IGNORED:
            return KEYWORDS[word]
    return "intent_0"
"""
SUITE = """cases = "cases/queries.{suffix}"
input = "text"
label = "intent"
{top}
[candidate]
python = "candidates/rules.py:predict"
{baseline}
[[line]]
metric = "accuracy"
min = 0.5

[[line]]
metric = "recall"
per = "label"
min = 0
"""


def rows(size, labels=77, words=10, splits=False, seed=0):
    """Every text is distinct, so that asking once per distinct input saves nothing."""
    rng = random.Random(seed)
    for number in range(size):
        intent = number % labels
        said = [*rng.choices(FILLER, k=words), f"topic{intent if rng.random() < 0.8 else rng.randrange(labels)}"]
        rng.shuffle(said)
        row = {"id": f"q{number}", "text": f"{' '.join(said)} ref {number}", "intent": f"intent_{intent}"}
        yield row | ({"split": "holdout" if number // labels % 2 == 0 else "dev"} if splits else {})


def write_project(root: Path, cases, labels=77, baseline=False, top="", lines="", suffix="jsonl") -> Path:
    old = '\n[baseline]\npython = "candidates/shipped.py:predict"\n' * baseline
    files = {
        "candidates/rules.py": RULES.format(labels=labels, ignored=1),
        "candidates/shipped.py": RULES.format(labels=labels, ignored=2),
        "thresholds/queries.toml": SUITE.format(baseline=old, top=top, suffix=suffix) + lines,
        "cases/queries.jsonl": "".join(json.dumps(row) + "\n" for row in cases),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root
