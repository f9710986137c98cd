"""Every command and format, in awkward shapes, at one size and at ten times that size."""

import json
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.data import rows, write_project
from benchmarks.timing import GATE, WORKBENCH, seconds

SCORED = '\n[score]\nthreshold = 0.5\nfallback = "intent_0"\n'


def plain(root, size, **keys):
    write_project(root, rows(size, splits=True), baseline=True, **keys)


def in_format(suffix, write):
    def make(root, size):
        plain(root, size, suffix=suffix)
        write(pl.read_ndjson(root / "cases/queries.jsonl"), root / f"cases/queries.{suffix}")

    return make


def changed(change, **keys):
    def make(root, size):
        cases = (change(row, number, size) for number, row in enumerate(rows(size, splits=True)))
        write_project(root, cases, baseline=True, **keys)

    return make


def scored(root, size):
    plain(root, size, lines=SCORED)
    for name in ("rules", "shipped"):
        with open(root / f"candidates/{name}.py", "a") as file:
            file.write(
                "\nsort = predict\npredict = lambda text: {'label': sort(text), 'score': hash(text) % 9973 / 9973}"
            )


def suites(root, size):
    plain(root, 3000)
    for number in range(size - 1):
        (root / f"thresholds/more{number}.toml").write_text((root / "thresholds/queries.toml").read_text())


def ledger(root, size):
    plain(root, 3000)
    entry = {"kind": "reading", "format": 1, "at": "2026-01-01T00:00:00.000000+00:00", "cases": ["q1"]}
    (root / "thresholds/queries.ledger.jsonl").write_text(
        "".join(json.dumps(entry | {"id": f"{n}"}) + "\n" for n in range(size))
    )


def api(root, size):
    plain(root, size)
    (root / "use.py").write_text("import workbench\nassert workbench.run_gate().lines")


WIDE = {f"column_{number}": f"value {number % 7}" for number in range(197)}
SLICES = '\n[[line]]\nmetric = "accuracy"\nper = "shop"\nmax_gap = 1\n'
# What is timed: how the project is made, the larger size, and the command.
SHAPES = {
    "gate": (plain, 200_000, GATE),
    "gate --json": (plain, 200_000, [*GATE, "--json"]),
    "gate, every report": (plain, 200_000, [*GATE, "--junit", "j.xml", "--markdown", "m.md", "--save", "run.zip"]),
    "run_gate()": (api, 200_000, None),
    "diff": (plain, 200_000, ["diff"]),
    "compare": (plain, 200_000, ["compare", "queries", "candidates/shipped.py:predict"]),
    "baseline": (plain, 200_000, ["baseline"]),
    "sweep": (scored, 200_000, ["sweep"]),
    "hygiene": (plain, 100_000, ["hygiene"]),
    "add": (
        plain,
        100_000,
        ["add", "queries", "--split", "dev", "--set", "text=quite new", "--set", "intent=intent_1"],
    ),
    "matrix": (plain, 200_000, ["matrix"]),
    "CSV": (in_format("csv", pl.DataFrame.write_csv), 200_000, GATE),
    "TSV": (in_format("tsv", lambda frame, path: frame.write_csv(path, separator="\t")), 200_000, GATE),
    "JSON": (in_format("json", pl.DataFrame.write_json), 200_000, GATE),
    "Parquet": (in_format("parquet", pl.DataFrame.write_parquet), 200_000, GATE),
    "xlsx": (in_format("xlsx", pl.DataFrame.write_excel), 100_000, GATE),
    "no ids": (changed(lambda row, *_: row | {"id": None}), 200_000, GATE),
    "2,000 labels": (lambda root, size: write_project(root, rows(size, size // 50), size // 50, True), 100_000, GATE),
    "10,000 slice values": (
        changed(lambda row, at, size: row | {"shop": at % (size // 10)}, lines=SLICES),
        100_000,
        GATE,
    ),
    "50 kB inputs": (changed(lambda row, *_: row | {"text": row["text"] + " and so on" * 5000}), 2_000, GATE),
    "200 columns": (changed(lambda row, *_: row | WIDE), 20_000, GATE),
    "20 attempts": (lambda root, size: plain(root, size, top="attempts = 20"), 50_000, GATE),
    "one text repeated": (changed(lambda row, *_: row | {"text": "topic3", "id": None}), 200_000, GATE),
    "one text repeated: hygiene": (changed(lambda row, *_: row | {"text": "topic3"}), 100_000, ["hygiene"]),
    "50 suites": (suites, 50, GATE),
    "100,000 ledger entries": (ledger, 100_000, GATE),
    "100,000 ledger entries: log": (ledger, 100_000, ["log"]),
}


def main(names=()):
    print("Seconds at a tenth of the size, at the size, and their ratio")
    for name in names or SHAPES:
        make, size, arguments = SHAPES[name]
        times = []
        for part in (size // 10, size):
            with tempfile.TemporaryDirectory() as scratch:
                make(Path(scratch), part)
                command = [WORKBENCH, *arguments] if arguments else [sys.executable, "use.py"]
                times.append(seconds(command, scratch, exits=(0, 1)))
        print(f"{name:<28} {size:>9,} {times[0]:6.2f} {times[1]:6.2f} {times[1] / times[0]:5.1f}x", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
