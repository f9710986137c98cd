"""Each analysis through the command, the Python API and the screen, at a usual size and at ten times that.

Every time runs from the start of a process. On the screen, the keys are typed as soon as the verdict shows, and the
time ends with the last thing that is drawn.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks import rule_sets
from benchmarks.terminal import terminal
from benchmarks.timing import WORKBENCH, seconds

SIZES = (3_000, 30_000)
SUITE = """cases = "cases/set.jsonl"
input = "text"
label = "label"
traffic = "traffic.jsonl"
candidate = {python = "candidates/rules.py:predict"}
baseline = {git = "main"}
line = [{metric = "accuracy", max_drop = 0.01}]
"""


class Feature(NamedTuple):
    command: list[str]
    call: str
    keys: str
    shows: str
    """Words that the screen must draw, which prove that the keys led to the feature's outcome."""


FEATURES = {
    "blame": Feature(["blame"], "blame()", "2]", "please"),
    "themes": Feature(["diff"], "themes()", "2]]", "please"),
    "traffic": Feature(["traffic"], "traffic()", "2]]]", "topic_0"),
    "rules": Feature(["rules"], "rules()", "8", "harmful"),
    "suggestions": Feature(["rules", "--suggest", "15"], "suggestions(limit=15)", "8]", "candidates/rules.py:"),
    "fix": Feature(["fix"], "fix()", "F", "+++"),
}


def write_project(root: Path, size: int) -> None:
    """200 rules for 20 labels. The working tree adds one good phrase, and one that is far too broad."""
    rules, rows = rule_sets.generated("first-match", rules=240, labels=20, cases=size)
    for number, row in enumerate(rows):
        row["split"] = "holdout" if number % 3 == 0 else "dev"
    shipped = {label: phrases[:10] for label, phrases in rules.items()}
    suite = rule_sets.write_project(root, rule_sets.source("first-match", shipped), rows)
    suite.write_text(SUITE)
    unlabelled = [json.dumps({"text": f"{row['text']} again"}) for row in rows]
    (root / "traffic.jsonl").write_text("\n".join(unlabelled) + "\n")
    commit = "git init -qb main; git add -A; git -c user.name=bench -c user.email=bench@example.com commit -qm rules"
    subprocess.run(commit, shell=True, cwd=root, check=True)
    shipped["topic_0"] = [*shipped["topic_0"], "please"]
    shipped["topic_1"] = rules["topic_1"][:11]
    (root / "candidates/rules.py").write_text(rule_sets.source("first-match", shipped))


def on_screen(feature: Feature, root: Path) -> float:
    with terminal([WORKBENCH], root) as screen:
        screen.wait(" FAIL ")
        screen.written = b""
        os.write(screen.ours, feature.keys.encode())
        screen.wait(feature.shows, seconds=60)
        return screen.last_drawn() - screen.started


def times_of(feature: Feature, root: Path) -> list[float]:
    interfaces = (
        lambda: seconds([WORKBENCH, *feature.command], root, exits=(0, 1)),
        lambda: seconds([sys.executable, "-c", f"import workbench; workbench.{feature.call}"], root),
        lambda: on_screen(feature, root),
    )
    times = []
    for timed in interfaces:
        # Nothing that one interface found may be kept for the next.
        shutil.rmtree(root / ".workbench", ignore_errors=True)
        times.append(timed())
    return times


def main(names: list[str]) -> None:
    print(f"{'Seconds':<12} {'cases':>7} {'command':>8} {'API':>8} {'screen':>8}")
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            write_project(Path(folder), size)
            for name in names or FEATURES:
                times = "".join(f" {time:8.2f}" for time in times_of(FEATURES[name], Path(folder)))
                print(f"{name:<12} {size:>7,}{times}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
