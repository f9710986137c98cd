"""Times blame: beside a gate, on years of changes to a file of patterns, and from a save to the guilty edit."""

import json
import os
import random
import runpy
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import data
from benchmarks.rule_sets import SUITE
from benchmarks.terminal import terminal
from benchmarks.timing import WORKBENCH, seconds

LABELS, EDITS, ROUNDS = 77, 30, 5
PREDICT = """
PHRASES = [(f" {phrase} ", label) for label, phrases in RULES.items() for phrase in phrases.split(", ")]


def predict(text):
    text = f" {text} "
    return next((label for phrase, label in PHRASES if phrase in text), "intent_0")
"""
PATTERNS = 450
FIRST_PATTERN = """
import re
from pathlib import Path

import yaml

DOCUMENT = yaml.load((Path(__file__).parent / "patterns.yaml").read_bytes(), yaml.CSafeLoader)
RULES = [(re.compile(rule["regex"]), rule["family"]) for rule in DOCUMENT["used"]]


def predict(text):
    return next((family for pattern, family in RULES if pattern.search(text)), "other")
"""
NO_DROP = '\n[[line]]\nmetric = "accuracy"\nmax_drop = 0\n\n[baseline]\ngit = "main"\n'


def save(root: Path, edits: int = 0, wrong: str = "") -> None:
    """Of the edits, a third fix a label's cases, a third take cases from another label, and a third do nothing."""
    rules = {n: [f"topic{n}" if n < 67 else f"missing{n}", f"rare{n}", f"odd{n}"] for n in range(LABELS)}
    for edit in range(edits):
        n = edit // 3
        label, phrase = [(67 + n, f"topic{67 + n}"), (n, f"topic{20 + n}"), (40 + n, f"unused{n}")][edit % 3]
        rules[label].append(phrase)
    if wrong:
        rules[15].append(wrong)
    lines = "".join(f'    "intent_{n}": "{", ".join(phrases)}",\n' for n, phrases in rules.items())
    (root / "candidates/rules.py").write_text(f"RULES = {{\n{lines}}}\n{PREDICT}")


def project(root: Path, size: int) -> Path:
    data.write_project(root, data.rows(size, splits=True), lines=NO_DROP)
    save(root)
    git(root, "init", "-qb", "main")
    commit(root)
    return root


def git(root: Path, *arguments: str) -> None:
    author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    subprocess.run(["git", *author, *arguments], cwd=root, check=True)


def commit(root: Path) -> None:
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Change the rules")


def write_patterns(root: Path, names: list[str], year: int) -> None:
    """Each year adds 32 rules and loosens 8. A second section, twice as long, is never read."""
    lines = ["used:"]
    for number, name in enumerate(names[:PATTERNS]):
        if number < 128 and number // 32 >= year:
            continue
        minor = r"(?:\.(\d+)|)" if 128 <= number < 128 + 8 * year else r"\.(\d+)"
        lines += [
            f"  # The {name} client",
            rf"  - regex: '({name})/(\d+){minor}(?:\.(\d+)|)'",
            f"    family: {name}",
            "",
        ]
    lines.append("unused:")
    for name in names[PATTERNS:]:
        lines += [f"  - regex: '; ({name}[^;/]{{1,100}}?) Build'", "    brand: Some", "    model: '$1'", ""]
    (root / "candidates/patterns.yaml").write_text("\n".join(lines))


def years(root: Path) -> None:
    """A plain run loads the rules and answers every case, in this process."""
    chance = random.Random(1)
    names = ["".join(chance.choices("bcdfghklmnprstaeiou", k=9)).title() for _ in range(3 * PATTERNS)]
    cases = []
    for number in range(1600):
        name, version = chance.choice(names[:PATTERNS]), chance.choice(["7", "7.1", "7.1.2"])
        text = f"Agent/5.0 (System {number}; {chance.choice(names[PATTERNS:])} Build) Engine/537.36 {name}/{version}"
        cases.append({"text": text, "label": name, "split": "dev" if number % 10 else "holdout"})
    for folder in ("cases", "candidates", "thresholds"):
        (root / folder).mkdir()
    (root / "cases/set.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    (root / "thresholds/set.toml").write_text(SUITE)
    (root / "candidates/rules.py").write_text(FIRST_PATTERN)
    git(root, "init", "-qb", "main")
    for year in range(5):
        write_patterns(root, names, year)
        commit(root)

    def plain_run() -> float:
        started = time.perf_counter()
        predict = runpy.run_path(str(root / "candidates/rules.py"))["predict"]
        for case in cases:
            predict(case["text"])
        return time.perf_counter() - started

    plain = median(plain_run() for _ in range(ROUNDS))
    blame = median(seconds([WORKBENCH, "blame", "--since", "HEAD~4"], root) for _ in range(3))
    print(f"160 edits to {PATTERNS} patterns: blame {blame:.2f} s, so {blame / plain:.0f} plain runs (target 60)")


def command(root: Path) -> None:
    save(root, EDITS - 1, "topic50")
    times, cpu = {"gate": [], "blame": []}, {"gate": 0.0, "blame": 0.0}
    for _ in range(ROUNDS):
        # A failing gate goes on to blame unless it is told not to.
        for name, options, code in (("gate", ["--analyse", "0"], 1), ("blame", [], 0)):
            before = sum(os.times()[2:4])
            times[name].append(seconds([WORKBENCH, name, *options], root, exits=(code,)))
            cpu[name] += sum(os.times()[2:4]) - before
    gate, blame = map(median, times.values())
    print(
        f"{EDITS} edits, 13,000 cases: blame {blame:.2f} s, gate {gate:.2f} s, so {blame / gate:.1f} gates,"
        f" by CPU time {cpu['blame'] / cpu['gate']:.1f} (target 4)"
    )


def variants(root: Path) -> None:
    from workbench.analysis.variants import Variant, Variants
    from workbench.run.pipeline import Pipeline
    from workbench.systems.job import Job

    with Pipeline(root / "thresholds/queries.toml") as pipeline:
        with Variants(pipeline.gate(pipeline.read_suite(), Job()), pipeline.forks) as runner:
            [(name, text)] = runner.files.items()
            many = [Variant({name: text + b"# %d" % number}, range(20)) for number in range(300)]
            started = time.perf_counter()
            list(runner.run(many, Job()))
        print(f"Variants of 20 cases each: {len(many) / (time.perf_counter() - started):.0f} a second")


def screen(root: Path) -> None:
    for edits in (0, 9):
        save(root, edits)
        with terminal([WORKBENCH], root) as term:
            term.wait("Diff")
            term.settle(1)
            os.write(term.ours, b"2")
            # The first case of the list is of the lowest label that the edits break.
            guilty = [f"topic{16 + turn % 2}" for turn in range(2 * ROUNDS + 1)]
            times = [term.timed(partial(save, root, edits, word), f"+ {word}", 0.5) for word in guilty][1:]
        print(f"Save to guilty edit, of {edits + 1}, 3,000 cases: {median(times) * 1000:.0f} ms (target 300)")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        years(Path(scratch).resolve())
    for section, size in ((command, 13_000), (variants, 3_000), (screen, 3_000)):
        with tempfile.TemporaryDirectory() as scratch:
            section(project(Path(scratch).resolve(), size))


if __name__ == "__main__":
    main()
