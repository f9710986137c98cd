"""Answers with more than one label: how they are veiled, compared and searched."""

import json

import pytest

from tests.conftest import FLOOR
from workbench.reports.diff import diff_data, diff_text
from workbench.result.case_table import CaseTable
from workbench.result.explore import Exploration
from workbench.result.query import Query
from workbench.result.saved import load_saved_runs, saved_bytes
from workbench.run.pipeline import Pipeline
from workbench.suite.find import find_suite

PLACES = {"d1": "Lisbon", "d2": "Oslo", "h1": "Zanzibar", "h2": "Timbuktu"}
CASES = [
    {"id": id, "split": "dev" if id[0] == "d" else "holdout", "text": f"fly to {place}", "kind": {"to": place}}
    for id, place in PLACES.items()
]
CODE = """
def old(text):
    return {"to": text.split()[-1]}

def predict(text):
    place = text.split()[-1]
    found = {"to": place} if len(place) > 4 and place[0] != "T" else {"from": place, place: "x"}
    return {"kind": found, "rule": f"rule for {place}", "confidence": len(place), "vector": list(range(99))}
"""
BASELINE = '[baseline]\npython = "candidates/rules.py:old"\n'


def on_every_split():
    with Pipeline(find_suite(None), every_split=True) as pipeline:
        return pipeline.run()


@pytest.fixture
def result(project):
    project.notes(BASELINE + FLOOR, cases=CASES, code=CODE, top='fields = {kind = "entities"}')
    return on_every_split()


def test_entities_are_graded_under_the_veil_and_in_a_saved_run(project, result):
    [saved] = load_saved_runs(project.write("run.zip", saved_bytes(result)))
    for shown in (result, saved):
        assert (shown.lines[0].value, shown.lines[0].baseline) == (0.5, 1)
        frames = (shown.cases.values, shown.cases.meta, shown.gate.evidence.cases, shown.gate.cases)
        everything = "".join(frame.write_json() for frame in (*frames, shown.gate.baseline_cases)).lower()
        everything += str(shown.warnings).lower()
        assert [place for place in PLACES.values() if place.lower() in everything] == ["Lisbon", "Oslo"]


def test_the_diff_shows_what_is_missing_and_extra_and_searches_reach_the_answers(result):
    every, table = result.gate.cases["asked"], CaseTable(result)
    assert "−to=Oslo +from=Oslo" in diff_text(result, every, 9)
    data = diff_data(result, every, 9, Query(where="rule like '%oslo'"))
    [case] = json.loads(json.dumps(data["cases"]))
    assert (case["missing"], data["not_searched"]) == ({"kind": ["to=Oslo"]}, 1)
    assert case["other_keys"] == {"confidence": "4", "rule": "rule for Oslo"}
    found = {
        "RULE FOR LIS": ["d1"],
        "where candidate = 'from'": ["d2", "h2"],
        "where baseline = 'to' and confidence > 5": ["d1"],
        "where rule <> 'x'": ["d1", "d2"],
    }
    assert {query: result.gate.ids(table.search(query)) for query in found} == found
    assert table.finder.find(Query("fly")).note(every) == "2 hidden cases not searched"
    for words, order in (("order by confidence", [1, 0, 2, 3]), ("fly ORDER BY id desc", [3, 2, 1, 0])):
        assert table.finder.ordered(every.arg_true(), Query.typed(words)).to_list() == order


def test_an_output_beside_an_unchanged_label_is_no_change(project):
    code = 'old = lambda text: "veg"\npredict = lambda text: {"label": "veg", "output": text}\n'
    project.notes(BASELINE + FLOOR, code=code)
    assert not project.gate().gate.flipped("changed").any()


@pytest.mark.parametrize(("splits", "size"), [(["train", "valid", "holdout"], 2), (["Train", "Train", "holdout"], 4)])
def test_train_is_left_out_of_dev_where_there_is_another(project, splits, size):
    cases = [{"text": f"apple {at}", "kind": "fruit", "split": splits[at % 3]} for at in range(6)]
    project.notes(FLOOR + '[[line]]\nmetric = "cases"\nsplit = "dev"\nreport = true\n', cases=cases)
    result = on_every_split()
    assert (Exploration(result).parts[0].size, result.lines[1].value) == (size, size)
