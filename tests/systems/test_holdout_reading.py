"""A candidate cannot pass by looking the holdout up, and may still learn from the dev rows beside it."""

import json
import sys

import polars as pl
import pytest

from tests.conftest import NOTES
from workbench.run.pipeline import Pipeline
from workbench.run.try_inputs import try_inputs

CASES = [row | {"split": "dev" if row["id"] in "13" else "holdout"} for row in NOTES]
PERFECT = '[[line]]\nmetric = "accuracy"\nmin = 1\n'
LEARNS = (
    "def predict(text):\n    return next(r['kind'] for r in rows() if r['split'] == 'dev' and r['text'][:4] in text)"
)
LOOKS_UP = "def predict(text):\n    return {r['text']: r['kind'] for r in rows()}.get(text, 'veg')"
READINGS = [
    "open('cases/notes.jsonl')",
    "(Path(__file__).resolve().parents[1] / 'cases' / 'notes.jsonl').read_text().splitlines()",
    "open('ROOT/cases/notes.jsonl')",
    "subprocess.check_output(['cat', 'cases/notes.jsonl']).splitlines()",
    "subprocess.check_output(['cat', 'ROOT/cases/notes.jsonl']).splitlines()",
    "subprocess.check_output('cat cases/*.jsonl', shell=True).splitlines()",
]


def reader(project, reading):
    lines = reading.replace("ROOT", str(project.root))
    return f"import json, subprocess\nfrom pathlib import Path\ndef rows():\n    return map(json.loads, {lines})\n"


@pytest.mark.parametrize("reading", READINGS)
def test_a_candidate_is_given_the_dev_rows_only(project, reading):
    project.notes(PERFECT, cases=CASES, code=reader(project, reading) + LOOKS_UP)
    result = project.gate()
    assert (result.verdict, result.line("accuracy").value) == ("fail", 0.5)
    assert any("is not given the holdout" in warning for warning in result.warnings)
    project.write("candidates/rules.py", reader(project, reading) + LEARNS)
    assert project.gate().passed
    assert len(project.read("cases/notes.jsonl").splitlines()) == 4


def test_a_command_is_given_the_dev_rows_only(project):
    project.notes(PERFECT, cases=CASES, code=reader(project, READINGS[1]) + LOOKS_UP)
    project.write(
        "candidates/bot.py",
        "import json, rules\nwhile True:\n    print(json.dumps(rules.predict(json.loads(input()))))",
    )
    command = f"command = {json.dumps([sys.executable, 'candidates/bot.py'])}"
    project.replace("thresholds/notes.toml", 'python = "candidates/rules.py:predict"', command)
    assert project.gate().line("accuracy").value == 0.5


@pytest.mark.parametrize("baseline", ['git = "main"', 'python = "candidates/rules.py"'])
def test_a_baseline_is_not_given_the_holdout_either(project, baseline):
    lines = f'[baseline]\n{baseline}\n[[line]]\nmetric = "accuracy"\nmax_drop = 0\n'
    project.notes(lines, cases=CASES, code=reader(project, READINGS[0]) + LOOKS_UP)
    project.commit()
    project.write("candidates/rules.py", project.read("candidates/rules.py") + "  # A comment")
    result = project.gate()
    assert (result.verdict, result.line("accuracy").baseline) == ("pass", 0.5)


def test_a_copy_of_the_case_file_loses_its_holdout_too(project):
    project.notes(PERFECT, cases=CASES, code=reader(project, "open('seen.txt')") + LOOKS_UP)
    project.write("seen.txt", CASES)
    assert project.gate().line("accuracy").value == 0.5


def test_a_parquet_file_that_native_code_reads(project):
    rows = "import polars\ndef rows():\n    return polars.read_parquet('cases/notes.parquet').to_dicts()\n"
    project.notes(PERFECT, code=rows + "assert rows()\n" + LOOKS_UP)
    pl.DataFrame(CASES).write_parquet("cases/notes.parquet")
    assert project.gate(cases="cases/notes.parquet").line("accuracy").value == 0.5


def test_a_json_list_after_an_input_was_tried(project):
    rows = "import json\ndef rows():\n    return json.load(open('cases/notes.json'))\n"
    path = project.notes(PERFECT, code=rows + "assert rows()\n" + LOOKS_UP)
    project.write("cases/notes.json", json.dumps(CASES))
    project.replace("thresholds/notes.toml", "notes.jsonl", "notes.json")
    with Pipeline(path) as pipeline:
        try_inputs(pipeline, [{"text": "pear"}])
        assert pipeline.run().line("accuracy").value == 0.5


def test_a_paid_candidate_which_loads_before_it_is_asked(project):
    code = reader(project, READINGS[0]) + LOOKS_UP
    project.notes(PERFECT, cases=CASES, code=code, candidate="paid = true")
    assert project.gate().line("accuracy").value == 0.5


@pytest.mark.parametrize("table", ["", "paid = true"])
def test_what_a_candidate_caches_does_not_carry_the_holdout_into_the_next_run(project, table):
    caches = "if not Path('cache').exists():\n    Path('cache').write_text(open('cases/notes.jsonl').read())\n"
    project.notes(PERFECT, cases=CASES, code=reader(project, "open('cache')") + caches + LOOKS_UP, candidate=table)
    assert [project.gate().line("accuracy").value for _ in range(2)] == [0.5, 0.5]
    assert not (project.root / "cache").exists()


def test_a_candidate_may_cache_a_file_that_holds_only_dev_cases(project):
    caches = "Path('cache').write_text(open('cases/dev.jsonl').read())\n"
    project.notes(PERFECT, cases=CASES[1::2], code=reader(project, "open('cache')") + caches + LEARNS)
    project.write("cases/dev.jsonl", CASES[::2])
    assert project.gate(cases="cases/*.jsonl").passed
    assert project.read("cache") == project.read("cases/dev.jsonl")
