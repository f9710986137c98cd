"""Suites and answers whose grades would look fine and mean nothing."""

import pytest

from tests.gate.generated import line, recorded

FLOOR = line("accuracy", min=0)


def test_a_case_that_nothing_grades_is_refused(project):
    rows = [{"id": 1, "truth": "a", "answer": "a"}, {"id": 2, "answer": "a"}, {"id": 3, "truth": "a", "answer": "a"}]
    recorded(project, rows, FLOOR)
    assert project.error().startswith("cases/set.jsonl:2: This case has no 'truth'")


def test_a_suite_that_grades_nothing_is_refused(project):
    project.write("cases/set.jsonl", [{"id": 1, "reply": "a"}])
    head = 'cases = "cases/set.jsonl"\n[candidate]\ncolumns = {output = "reply"}\n'
    project.write("thresholds/set.toml", head + line("pass_rate", min=1))
    assert "nothing to grade the cases by" in project.error()


def test_an_answered_field_that_nothing_grades_is_refused(project):
    cases = [{"text": "apple", "kind": "fruit", "tone": "calm"}]
    code = "def predict(text):\n    return {'label': 'fruit', 'tone': 'cross'}\n"
    project.notes(cases=cases, code=code)
    assert 'Add also = ["tone"]' in project.error()
    project.notes(cases=cases, code=code, top="also = []")
    assert project.gate().passed


def test_a_third_class_is_refused_where_a_score_decides_between_two(project):
    rows = [{"truth": "yes", "answer": "yes", "risk": 0.9}, {"truth": "no", "answer": "maybe", "risk": 0.1}]
    recorded(project, rows, '[score]\nthreshold = 0.5\npositive = "yes"\n' + FLOOR, 'label = "answer", score = "risk"')
    assert "third class" in project.error()


@pytest.mark.parametrize(
    ("new", "old", "fields", "verdict"),
    [
        ("'Fruit'", "'fruit'", "", "undecided"),
        ("['Fruit']", "['fruit']", '[fields]\nkind = "set"\n', "undecided"),
        ("'Fruit'", "'Fruit'", "", "pass"),
        ("'Nut'", "'nut'", "", "pass"),
        ("'Fruit'", "'veg'", "", "pass"),
    ],
)
def test_a_label_whose_letter_case_changed_is_undecided(project, new, old, fields, verdict):
    project.write("old.py", f"def predict(text):\n    return {old}\n")
    project.notes(
        f'[baseline]\npython = "old.py:predict"\n{fields}{FLOOR}', code=f"def predict(text):\n    return {new}\n"
    )
    assert project.gate().verdict == verdict


def test_a_further_field_is_enough_to_grade_a_case(project):
    rows = [{"id": 1, "truth": "a", "answer": "a"}, {"id": 2, "tone": "calm", "said": "calm"}]
    recorded(project, rows, FLOOR, 'label = "answer", tone = "said"', 'also = ["tone"]')
    assert project.gate().passed


@pytest.mark.parametrize("fields", ["", '[fields]\ntone = "set"\n'])
def test_a_further_field_whose_letter_case_changed_is_undecided(project, fields):
    code = "def predict(text):\n    return {{'label': 'fruit', 'tone': '{}'}}\n"
    project.write("old.py", code.format("calm"))
    cases = [{"text": "apple", "kind": "fruit", "tone": "calm"}]
    rest = f'[baseline]\npython = "old.py:predict"\n{fields}{FLOOR}'
    project.notes(rest, cases=cases, code=code.format("Calm"), top='also = ["tone"]')
    assert project.gate().verdict == "undecided"
