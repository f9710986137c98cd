"""Times what running in a tree costs: a variant beside starting its program, and blame in a large repository."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.timing import GATE, WORKBENCH, seconds
from workbench.analysis.variants import Variant, Variants
from workbench.run.pipeline import Pipeline
from workbench.systems.job import Job

TRACKED_FILES, IGNORED_BYTES, VARIANTS, ROUNDS = 50_000, 1 << 30, 30, 3
SUITE = 'cases = "cases.csv"\ninput = "text"\nlabel = "label"\n[candidate]\n{}\n[baseline]\ngit = "main"\n'
LINE = '[[line]]\nmetric = "accuracy"\nmax_drop = 0\n'
RULES = """WORDS = open("words.txt").read().split()
def predict(text):
    return "billing" if any(word in text for word in WORDS) else "other"
"""
SERVE = "import json, sys, rules\nfor line in sys.stdin:\n    print(json.dumps(rules.predict(line)))\n"
NODE = """const words = require("fs").readFileSync("words.txt", "utf8").split(/\\s+/).filter(Boolean);
require("readline").createInterface({input: process.stdin}).on("line", (line) =>
  console.log(JSON.stringify(words.some((word) => line.includes(word)) ? "billing" : "other")));
"""
COMMANDS = {"Python": [sys.executable, "serve.py"], "Node": ["node", "serve.js"]}


def git(root: Path, *arguments: str) -> None:
    settings = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *arguments], cwd=root, check=True, capture_output=True)


def write_project(root: Path, command: list[str], large: bool) -> Path:
    """The working tree lacks one of the ten words that the commit has."""
    words = [f"word{letter}" for letter in "abcdefghij"]
    rows = [f"{n},{'dev' if n % 3 else 'holdout'},{words[n % 10]} number {n},billing\n" for n in range(60)]
    files = {
        "cases.csv": "id,split,text,label\n" + "".join(rows),
        "thresholds/words.toml": SUITE.format(f"command = {json.dumps(command)}") + LINE,
        "rules.py": RULES,
        "serve.py": SERVE,
        "serve.js": NODE,
        "words.txt": "\n".join(words),
        ".gitignore": "ignored\n__pycache__\n",
    }
    if large:
        files |= {f"other/{n // 100}/{n}.txt": f"file {n}\n" for n in range(TRACKED_FILES)}
        files["ignored/weights"] = ""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    if large:
        with open(root / "ignored/weights", "wb") as file:
            file.truncate(IGNORED_BYTES)
    for arguments in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "Start"]):
        git(root, *arguments)
    (root / "words.txt").write_text("\n".join(words[1:]))
    return root / "thresholds/words.toml"


def variant_beside_start(suite: Path, command: list[str]) -> tuple[float, float]:
    """The seconds for one variant on one case, and for starting the program and asking it about that case."""
    ours, bare = [], []
    with Pipeline(suite, every_split=True) as pipeline:
        run = pipeline.gate(pipeline.read_suite(), Job())
        with Variants(run, pipeline.forks) as variants:
            for number in range(VARIANTS):
                started = time.perf_counter()
                list(variants.run([Variant({"words.txt": b"word%d" % number}, [0])], Job()))
                between = time.perf_counter()
                subprocess.run(command, cwd=suite.parents[1], input=b'"text"\n', capture_output=True, check=True)
                ours.append(between - started)
                bare.append(time.perf_counter() - between)
    return median(ours), median(bare)


def main() -> None:
    for name, command in COMMANDS.items():
        if shutil.which(command[0]):
            with tempfile.TemporaryDirectory() as folder:
                ours, bare = variant_beside_start(write_project(Path(folder).resolve(), command, False), command)
            print(f"A variant of a {name} command: {ours * 1000:.0f} ms, {ours / bare:.2f}x starting it")
    for large in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            write_project(Path(folder), COMMANDS["Python"], large)
            # They take turns, since making files gets slower for a while after many have been deleted.
            rounds = [[seconds([WORKBENCH, *it], folder, (0, 1)) for it in (GATE, ["blame"])] for _ in range(ROUNDS)]
        gate, blame = map(median, zip(*rounds, strict=True))
        size = f"{TRACKED_FILES:,} more files and 1 GB ignored" if large else "7 files"
        print(f"{size}: gate {gate:.2f} s, blame {blame:.2f} s, {blame / gate:.2f}x the gate")


if __name__ == "__main__":
    main()
