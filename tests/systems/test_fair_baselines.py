"""A baseline that is made to look worse than it is, or like the candidate, would let a regression pass."""

import json
import sys

import pytest

from tests.conftest import NOTES, RULES
from tests.systems.test_baselines import NO_DROP, WORSE

GIT = '[baseline]\ngit = "HEAD"\n'
RECORDED = '[baseline]\nanswers = "baselines/notes.jsonl"\n'
NO_REGRESSION = '[[line]]\nmetric = "regressions"\nmax = 0\n'
SCORED = "def predict(text):\n    return 0.9 if 'apple' in text else 0.1"


@pytest.mark.parametrize("folder", ["lib", "src"])
def test_a_git_baselines_command_imports_that_commits_code(project, monkeypatch, folder):
    monkeypatch.setenv("PYTHONPATH", str(project.root / folder))
    project.notes(GIT + NO_DROP)
    project.write(f"{folder}/shop.py", RULES)
    project.write("bot.py", "import json, shop\nwhile True:\n    print(json.dumps(shop.predict(json.loads(input()))))")
    command = f"command = {json.dumps([sys.executable, 'bot.py'])}"
    project.replace("thresholds/notes.toml", 'python = "candidates/rules.py:predict"', command)
    project.commit()
    project.write(f"{folder}/shop.py", WORSE)
    assert project.gate().flipped("broken") == ["2"]


@pytest.mark.parametrize("baseline", [GIT, RECORDED])
@pytest.mark.parametrize("today", ['[score]\nthreshold = 0.5\npositive = "veg"\n', ""])
def test_scores_that_meant_something_else(project, baseline, today):
    project.notes(baseline + '[score]\nthreshold = 0.5\npositive = "fruit"\n' + NO_DROP, code=SCORED)
    project.commit()
    if baseline == RECORDED:
        project.run("baseline")
    project.notes(baseline + today + NO_DROP, code="def predict(text):\n    return " + ("0.9" if today else "'veg'"))
    result = project.gate()
    assert (result.verdict, result.line("accuracy").baseline) == ("fail", 1)


@pytest.mark.parametrize("baseline", [GIT, RECORDED])
def test_a_baseline_keeps_the_fallback_that_it_shipped_with(project, baseline):
    code = "def predict(text):\n    return {'label': 'fruit', 'score': 0.9 if 'apple' in text else 0.1}"
    project.notes(baseline + '[score]\nthreshold = 0.5\nfallback = "veg"\n' + NO_DROP, code=code)
    project.commit()
    if baseline == RECORDED:
        project.run("baseline")
    project.notes(baseline + NO_DROP, code=code)
    assert project.gate().flipped("broken") == ["3", "4"]


@pytest.mark.parametrize("baseline", [GIT, RECORDED])
def test_a_baseline_that_shipped_with_no_threshold_gets_none(project, baseline):
    code = "def predict(text):\n    return {'label': 'fruit' if 'apple' in text else 'veg', 'score': 0.3}"
    project.notes(baseline + NO_DROP, code=code)
    project.commit()
    if baseline == RECORDED:
        project.run("baseline")
    project.notes(baseline + '[score]\nthreshold = 0.5\nfallback = "veg"\n' + NO_DROP, code=code)
    result = project.gate()
    assert (result.verdict, result.line("accuracy").baseline) == ("fail", 1)


def test_a_field_that_was_never_recorded_hides_no_regression(project):
    code = "def predict(text):\n    return {'label': 'veg', 'size': 1}"
    project.notes(
        RECORDED + NO_REGRESSION, cases=[row | {"size": 1} for row in NOTES], code=code, top='also = ["size"]'
    )
    project.write("baselines/notes.jsonl", [{"id": row["id"], "label": row["kind"]} for row in NOTES])
    assert project.gate().line("regressions").value == 2


@pytest.mark.parametrize(
    ("label", "also"),
    [("kind", ["label", "score", "error", "system", "attempt", "latency"]), ("system", ["threshold"])],
)
def test_fields_named_like_a_recordings_own(project, label, also):
    rows = [{"id": row["id"], "text": row["text"], label: row["kind"]} | dict.fromkeys(also, "high") for row in NOTES]
    answer = f"{{{label!r}: sort(text)}} | dict.fromkeys({also}, 'high')"
    code = RULES.replace("predict", "sort") + f"def predict(text):\n    return {answer}"
    project.notes(RECORDED + NO_REGRESSION, cases=rows, code=code, top=f"also = {also}")
    project.replace("thresholds/notes.toml", '"kind"', f'"{label}"')
    assert project.run("baseline").returncode == 0
    assert project.gate().gate.baseline_cases["ok"].to_list() == [True] * 4


@pytest.mark.parametrize("line", [NO_DROP, NO_DROP + 'per = "label"\n', NO_REGRESSION])
def test_min_cases_also_counts_the_cases_that_are_compared(project, line):
    project.notes(RECORDED + line + f"min_cases = {2 if 'per' in line else 4}")
    project.write("baselines/notes.jsonl", [{"id": row["id"], "label": row["kind"]} for row in NOTES[1:]])
    assert project.gate().verdict == "undecided"


@pytest.mark.parametrize(("written", "verdict"), [("1.0", "fail"), ('"0.975"', "fail"), ("0.96", "pass")])
def test_a_summarys_dropped_zeros_hide_no_drop(project, written, verdict):
    rows = [{"text": f"apple {n}", "kind": "veg" if n == 0 else "fruit"} for n in range(25)]
    project.notes('[baseline]\nsummary = "old.json"\n' + NO_DROP, cases=rows)
    project.write("old.json", f'{{"split": "holdout", "cases": 25, "accuracy": {written}}}')
    assert project.gate().verdict == verdict
