"""A cold `gate` on a CoNLL file, beside a script that scores it with seqeval: `python -m benchmarks.tags`."""

import random
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.timing import WORKBENCH, seconds

SIZES, ROUNDS = (3_000, 50_000), 3
TAGGER = """def predict(tokens):
    return ["B-" + token[:3].upper() if token[0].isupper() else "O" for token in tokens]
"""
SUITE = """cases = "cases.conll"
input = "tokens"
label = "ner_tags"
fields = {ner_tags = "tags"}
[candidate]
python = "tagger.py:predict"
[[line]]
metric = "micro_f1"
min = 0.5
"""
SCRIPT = """from seqeval.metrics import f1_score
from tagger import predict
rows = [[line.split() for line in block.splitlines()] for block in open("cases.conll").read().strip().split("\\n\\n")]
print(f1_score([[tag for _, tag in row] for row in rows], [predict([word for word, _ in row]) for row in rows]))
"""


def sentence(rng: random.Random) -> str:
    lines = []
    for _ in range(rng.randint(5, 30)):
        kind, word = rng.choice(["Per", "Loc", "Org"]), f"w{rng.randrange(20_000)}"
        if rng.random() > 0.1:
            lines.append(f"{word} O")
            continue
        lines.append(f"{kind}{word} B-{kind.upper()}")
        if rng.random() < 0.2:
            lines.append(f"{word} I-{kind.upper()}")
    return "\n".join(lines) + "\n\n"


def write_project(root: Path, size: int) -> None:
    rng = random.Random(1)
    (root / "thresholds").mkdir()
    (root / "thresholds/tags.toml").write_text(SUITE)
    (root / "tagger.py").write_text(TAGGER)
    (root / "score.py").write_text(SCRIPT)
    (root / "cases.conll").write_text("".join(sentence(rng) for _ in range(size)))


def main():
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            write_project(Path(scratch), size)
            commands = ([WORKBENCH, "gate"], [sys.executable, "score.py"])
            rounds = [[seconds(command, Path(scratch)) for command in commands] for _ in range(ROUNDS)]
        ours, theirs = map(median, zip(*rounds, strict=True))
        print(f"{size:,} sentences: gate {ours:.2f} s, seqeval script {theirs:.2f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
