"""Times the reports for CI and `--against` beside the plain gate, and the log of a long ledger.

python -m benchmarks.reports [CASES]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from benchmarks.data import rows, write_project
from benchmarks.timing import GATE, WORKBENCH, seconds
from workbench.ledger.case_entries import Reading
from workbench.ledger.gate_entries import Decision, Figure

ENTRIES, ROUNDS = 100_000, 3
FAILING = '\n[[line]]\nmetric = "recall"\nname = "strict"\nper = "label"\nmin = 0.95\n'
FILES = {"--junit": "junit.xml", "--markdown": "summary.md", "--save": "run.workbench"}


def best(root, commands):
    """Taking turns, so that a busy moment does not fall on one command alone."""
    rounds = [[seconds([WORKBENCH, *words], root, (0, 1)) for words in commands.values()] for _ in range(ROUNDS)]
    return dict(zip(commands, map(min, zip(*rounds, strict=True)), strict=True))


def time_gate(root, size):
    write_project(root, rows(size, splits=True), baseline=True, lines=FAILING)
    for step in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "the gate"]):
        subprocess.run(["git", "-c", "user.name=b", "-c", "user.email=b@example.com", *step], cwd=root, check=True)
    commands = {"gate": GATE} | {flag: [*GATE, flag, name] for flag, name in FILES.items()}
    commands["all three"] = [*GATE, *(word for pair in FILES.items() for word in pair)]
    commands["--against, same gate"] = [*GATE, "--against", "main"]
    report(size, best(root, commands))
    print("  " + ", ".join(f"{name} {(root / name).stat().st_size / 1000:,.0f} kB" for name in FILES.values()))
    write_project(root, list(rows(size, splits=True))[:-10], baseline=True)
    report(size, best(root, {"gate": GATE, "--against, lines and cases changed": [*GATE, "--against", "main"]}))


def report(size, times):
    plain = times.pop("gate")
    print(f"gate, {size:,} cases: {plain:.2f} s")
    for name, taken in times.items():
        print(f"  {name}: {taken - plain:+.2f} s, {taken / plain:.2f} ×")


def time_log(root):
    lines = tuple(Figure(f"recall · intent_{n}", 0.8, "≥ 0.5", "pass") for n in range(10))
    signed = {"choice": "stop", "role": "owner", "reason": "not yet", "exception": False, "system": "rules"}
    entries = [Reading(cases=(f"q{n}",)) if n % 10 else Decision(lines=lines, **signed) for n in range(ENTRIES)]
    commands = {"log": ["log"], "gate": GATE}
    empty = best(root, commands)
    (root / "thresholds/queries.ledger.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(entries))
    for name, taken in best(root, commands).items():
        print(f"{name}, {ENTRIES:,} ledger entries: {taken:.2f} s, {taken - empty[name]:+.2f} s on an empty ledger")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        time_gate(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 100_000)
        time_log(Path(folder))
