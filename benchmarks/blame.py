"""Times blame: the command beside a gate, variants by the second, and a save until its guilty edit is on screen."""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import data
from benchmarks.terminal import terminal
from benchmarks.timing import WORKBENCH, seconds

LABELS, EDITS, ROUNDS = 77, 30, 5
PREDICT = """
PHRASES = [(f" {phrase} ", label) for label, phrases in RULES.items() for phrase in phrases.split(", ")]


def predict(text):
    text = f" {text} "
    return next((label for phrase, label in PHRASES if phrase in text), "intent_0")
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
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for step in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "Ship"]):
        subprocess.run([*git, *step], cwd=root, check=True)
    return root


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
    from workbench.systems.source import Job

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
    for section, size in ((command, 13_000), (variants, 3_000), (screen, 3_000)):
        with tempfile.TemporaryDirectory() as scratch:
            section(project(Path(scratch).resolve(), size))


if __name__ == "__main__":
    main()
