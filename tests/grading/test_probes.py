import json

import pytest

ROWS = [{"id": 1, "output": "kind", "b": "x", "verdict": "pass"}, {"id": 2, "output": "rude", "verdict": "fail"}]


def suite(project, rows=ROWS):
    project.write("cases/set.jsonl", rows)
    head = 'cases = "cases/set*.jsonl"\ninput = ["output", "b"]\nlabel = "verdict"\n'
    project.write("thresholds/set.toml", head + '[candidate]\npython = "judge.py:f"\n')


def test_a_probe_is_never_probed_and_only_a_whole_pair_is_swapped(project):
    suite(project)
    said = project.run("probes", "--pair", "output,b").stdout
    assert project.run("probes", "--pair", "output,b").returncode == 0
    probes = [json.loads(line) for line in project.read("cases/set-probes.jsonl").splitlines()]
    assert [(probe["id"], probe["verdict"]) for probe in probes] == [
        ("1-padded", "pass"),
        ("1-obliging", "pass"),
        ("1-swapped", "fail"),
        ("2-padded", "fail"),
        ("2-obliging", "fail"),
    ]
    assert "b IS NOT NULL AND (" in said


@pytest.mark.parametrize(("options", "worse"), [((), "2"), (("--answer", "b"), "1")])
def test_padding_is_tested_on_the_cases_where_the_padded_answer_should_lose(project, options, worse):
    suite(project, [row | {"b": "x", "verdict": row["id"]} for row in ROWS])
    assert f'of = "{worse}"' in project.run("probes", "--pair", "output,b", *options).stdout


@pytest.mark.parametrize(
    ("rows", "options", "says"),
    [
        (ROWS, ("--pair", "b,b"), "takes two columns"),
        (ROWS, ("--answer", "id"), "The judge sees no column 'id'"),
        (ROWS[:1], (), "Probes need two labels"),
    ],
)
def test_probes_that_would_mean_nothing_are_refused(project, rows, options, says):
    suite(project, rows)
    assert says in project.run("probes", *options).stderr
