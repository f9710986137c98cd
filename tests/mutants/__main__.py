"""Plants small faults in the verdict and the write path, one at a time, and lists those that no test notices.

    python -m tests.mutants [--survivors] [--seconds 10] [PART_OF_A_PATH...]

Mutmut makes the mutants. Its own runner is not used, since it leaves out properties and the code outside functions,
where the gate's bounds and metrics are.
"""

import argparse
import compileall
import gc
import json
import os
import sys
from collections import Counter
from importlib import import_module
from math import ceil
from pathlib import Path

from tests.mutants.child import Survey, Trial, in_child
from tests.mutants.generate import mutants_of

SOURCES = [
    "gate/*.py",
    "grading/*.py",
    *(f"base/{name}.py" for name in ("changeset", "journal", "common_ends", "storage", "json_log", "merge_rules")),
    *(f"cases/{name}.py" for name in ("edit", "edit_csv", "edit_jsonl", "old_journal")),
    *(f"editing/{name}.py" for name in ("editor", "undo")),
    "cli/report_files.py",
]
WRITING_TESTS = ("changeset", "journal", "json_log", "report_files", "storage", "edit", "edit_rows")
TESTS = [
    "tests/gate",
    # Hypothesis would spend seconds on shrinking each failure.
    "--ignore=tests/gate/test_properties.py",
    "tests/grading",
    "tests/assistants/test_checks.py",
    "tests/assistants/test_judges.py",
    "tests/assistants/test_prose.py",
    "tests/systems/test_fair_baselines.py",
    "tests/holdout/test_chance.py",
    "tests/holdout/test_size.py",
    "tests/whatif/test_adjust.py",
    "tests/whatif/test_sweep.py",
    *(f"tests/files/test_{name}.py" for name in WRITING_TESTS),
    *(f"tests/labelling/test_{name}.py" for name in ("editor", "undo", "writing", "two_people")),
]
LIBRARIES = [
    "polars",
    "msgspec.toml",
    "numpy",
    "typer",
    "tomlkit",
    "jsonschema",
    "pdb",
    "sklearn.metrics",
    "statsmodels.api",
]
RESULTS = Path(".mutants_cache/results.json")
"""The test that noticed each mutant in the last run. It is tried first in the next."""
ON_IMPORT = ""
NEARBY_LINES = 8


def tests_for(mutant, survey, likely_killers, most_seconds):
    """The tests to try, with the likeliest to fail first."""
    seconds, tests_of_line = survey
    covering = set().union(*(tests_of_line[mutant.path, line] for line in mutant.lines))
    if not covering or ON_IMPORT in covering:
        covering = set().union(*(tests for (path, _), tests in tests_of_line.items() if path == mutant.path))
    covering.discard(ON_IMPORT)

    # A test that runs a nearby line which few others run is about this code, and does not just pass through it.
    interest = Counter()
    for line in range(mutant.lines.start - NEARBY_LINES, mutant.lines.stop + NEARBY_LINES):
        tests = tests_of_line[mutant.path, line]
        interest.update(dict.fromkeys(tests, 1 / max(1, len(tests))))
    own_file = f"/test_{Path(mutant.path).stem}"

    # Different tests notice more than one test with many parameters does, so the tests take turns.
    worth = {}
    turns = Counter()
    for test in sorted(covering, key=lambda test: (-interest[test], test)):
        function = test.partition("[")[0]
        turns[function] += 1
        worth[test] = (interest[test] + 0.01 + 1.0 * (own_file in test)) / (turns[function] ** 0.5 * seconds[test])
    others = sorted(covering, key=worth.get, reverse=True)

    last_killer, *frequent = likely_killers
    quick = [test for test in frequent if seconds.get(test, most_seconds) < most_seconds / 5]
    chosen = [test for test in (last_killer, *quick) if test in covering]
    spent = 0.0
    for test in others:
        if test not in chosen and spent + seconds[test] <= most_seconds:
            chosen.append(test)
            spent += seconds[test]
    return chosen


def try_module(path, survey, results, arguments):
    """Tries each mutant of a module, and prints the survivors. Gives the numbers of those killed and of all."""
    mutants = list(mutants_of(path))
    kills = Counter(results.get(mutant.key) for mutant in mutants)
    for mutant in mutants:
        if arguments.survivors and results.get(mutant.key):
            continue
        likely_killers = dict.fromkeys([results.get(mutant.key), *(test for test, _ in kills.most_common(10))])
        tests = tests_for(mutant, survey, likely_killers, arguments.seconds)
        killer = in_child(Trial(mutant, tests).run, ceil(3 + 2 * sum(survey[0][test] for test in tests)))
        if killer is None:
            killer = "crash or time limit"
        results[mutant.key] = killer
        kills[killer] += 1
        if not killer:
            print(f"{path}:{mutant.lines.start}\n  - {mutant.before}\n  + {mutant.after}", flush=True)
    return sum(bool(results[mutant.key]) for mutant in mutants), len(mutants)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=[""], help="try only the modules whose path holds one of these")
    parser.add_argument("--survivors", action="store_true", help="skip the mutants that the last run killed")
    parser.add_argument("--seconds", type=float, default=10, help="a mutant survives this long a run of tests")
    arguments = parser.parse_args()
    every = [str(path) for pattern in SOURCES for path in sorted(Path("workbench").glob(pattern))]
    paths = list(dict.fromkeys(path for part in arguments.parts for path in every if part in path))

    os.environ |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "POLARS_MAX_THREADS": "1"}
    for folder in ("workbench", "tests"):
        compileall.compile_dir(folder, quiet=2)
    for library in LIBRARIES:
        import_module(library)
    gc.freeze()
    survey = in_child(lambda options: Survey(paths).run([*options, *TESTS]), 3600)
    if survey is None:
        sys.exit("A test fails without any mutant. Fix that first.")

    RESULTS.parent.mkdir(exist_ok=True)
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    scores = {}
    for path in paths:
        scores[path] = try_module(path, survey, results, arguments)
        RESULTS.write_text(json.dumps(results))
    scores["all"] = tuple(map(sum, zip(*scores.values(), strict=True)))
    for name, (killed, total) in scores.items():
        if total:
            print(f"{name}: {killed} of {total} killed ({killed / total:.1%})")


if __name__ == "__main__":
    main()
