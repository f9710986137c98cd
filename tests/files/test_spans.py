"""Entities mean what their own tools mean by them."""

import json

import pytest

from workbench.cases.load import load_cases
from workbench.cases.spans import Span, places_of
from workbench.suite.load import load_suite

FINDS_CITIES = """import re
def predict(text):
    return [{"type": "city", "start": it.start(), "end": it.end()} for it in re.finditer("Oslo|Rome", text)]
"""
# Oslo is at 14 in characters, at 16 in UTF-16, and at 12 or 14 where CRLF counts as one.
TEXT = "😀😀\r\n\r\nship to Oslo today"


def suite(project, cases, code=FINDS_CITIES, label="entities", also=""):
    project.write("m.py", code)
    top = (
        f'cases = {json.dumps(cases)}\ninput = "text"\nlabel = "{label}"\n{also}\nfields = {{entities = "entities"}}\n'
    )
    rest = '[candidate]\npython = "m.py:predict"\n[[line]]\nmetric = "pass_rate"\nmin = 1\n'
    return project.write("thresholds/s.toml", top + rest)


def label_studio(id, text, /, **value):
    result = {"from_name": "entities", "to_name": "text", "type": "labels", "value": value}
    return {"id": id, "data": {"text": text}, "annotations": [{"result": [result]}]}


@pytest.mark.parametrize("start", [12, 14, 16])
def test_the_stored_words_show_how_a_span_was_counted(start):
    assert places_of([Span(start, start + 4, "Oslo")], TEXT) == [(14, 18)]


@pytest.mark.parametrize("text", [TEXT, "ship to Oslo today"])
def test_a_span_that_covers_other_words_has_no_place(text):
    assert places_of([Span(9, 13, "Oslo")], text) is None


@pytest.mark.parametrize(("counts_utf16", "place"), [(True, (2, 4)), (False, (3, 5))])
def test_without_stored_words_the_tools_own_way_of_counting_decides(counts_utf16, place):
    assert places_of([Span(3, 5)], "😀去北京玩吧", counts_utf16=counts_utf16) == [place]


@pytest.mark.parametrize("start", [14, 16])
@pytest.mark.parametrize("tool", ["label studio", "prodigy", "doccano", "plain", "plain value"])
def test_a_right_tagger_passes_after_crlf_and_emoji(project, tool, start):
    span = {"start": start, "end": start + 4}
    record = {
        "label studio": label_studio(1, TEXT, **span, text="Oslo", labels=["city"]),
        "prodigy": {"text": TEXT, "spans": [span | {"label": "city", "text": "Oslo"}], "answer": "accept"},
        "doccano": {"id": 1, "text": TEXT, "label": [[start, start + 4, "city"]], "Comments": []},
        "plain": {"text": TEXT, "entities": [span | {"type": "city", "text": "Oslo"}]},
        "plain value": {"text": TEXT, "entities": [span | {"entity": "city", "value": "Oslo"}]},
    }[tool]
    project.write("cases.jsonl", [record])
    cases = load_cases(load_suite(suite(project, "cases.jsonl")))
    assert (cases.inputs[0], cases.meta["label"][0]) == (TEXT, '[{"type":"city","value":"Oslo","start":14,"end":18}]')


def test_a_wrong_span_names_its_case_but_a_value_may_be_a_synonym(project):
    span = {"type": "city", "start": 3, "end": 7}
    project.write("cases.jsonl", [{"id": "A", "text": "to Rome", "entities": [span | {"value": "Roma"}]}])
    suite(project, "cases.jsonl")
    assert (project.gate().verdict, project.gate().warnings) == ("pass", [])
    project.replace("cases.jsonl", '"value"', '"text"')
    assert project.gate().warnings[0].endswith("Correct it in: A.")
    project.write("cases.jsonl", [label_studio(7, "to Rome", start=2, end=6, text="Rome", labels=["city"])])
    assert project.gate().warnings[0].endswith("Correct it in: 7.")


def test_unfinished_and_partial_annotations_are_no_cases(project):
    rome = {"start": 3, "end": 7}
    project.write("a.jsonl", [label_studio(1, "to Rome", **rome, labels=["city"]), label_studio(2, "to Oslo", **rome)])
    task = {"text": "to Rome or Oslo", "spans": [rome | {"label": "city"}], "answer": "accept"}
    project.write("b.jsonl", [task | {"_view_id": "ner"}, task | {"_view_id": "ner_manual", "text": "in Rome"}])
    suite(project, ["a.jsonl", "b.jsonl"])
    result = project.gate()
    assert (result.verdict, result.counts["gated"]) == ("pass", 2)
    assert sum("Not counted: 1 record" in warning for warning in result.warnings) == 2


@pytest.mark.parametrize(
    ("details", "verdict"),
    [({"role": "to", "group": "1"}, "pass"), ({"role": "from", "group": "1"}, "fail"), ({"role": "to"}, "fail")],
)
def test_roles_and_groups_count(project, details, verdict):
    mark = '[Rome]{"entity": "city", "role": "to", "group": "1"}'
    project.write("nlu.yml", f"nlu:\n- intent: go\n  examples: |\n    # trips\n    -to {mark}\n")
    answer = [{"entity": "city", "start": 3, "end": 7} | details]
    suite(project, "nlu.yml", f"def predict(text):\n    return {answer}\n")
    result = project.gate()
    assert (result.verdict, result.cases.labels()) == (verdict, ["city.to#1"])


def test_roles_and_line_ends_do_not_change_the_id_that_a_ledger_may_hold(project):
    ids = []
    for text, details in (("to Rome\nnow", {}), ("to Rome\r\nnow", {"role": "to"})):
        project.write("cases.jsonl", [{"text": text, "entities": [{"type": "city", "start": 3, "end": 7} | details]}])
        ids.append(load_cases(load_suite(suite(project, "cases.jsonl"))).ids[0])
    assert ids[0] == ids[1]


@pytest.mark.parametrize("name", ["nlu.json", "nlu.yml"])
def test_a_rasa_example_with_no_entities_has_none(project, name):
    project.write("nlu.json", json.dumps({"rasa_nlu_data": {"common_examples": [{"text": "hi Rome", "intent": "hi"}]}}))
    project.write("nlu.yml", "nlu:\n- intent: hi\n  examples: |\n    - hi Rome\n")
    code = 'def predict(text):\n    return {"intent": "hi", "entities": {"city": "Rome"}}\n'
    suite(project, name, code, "intent", 'also = ["entities"]')
    assert project.gate().line("pass_rate").value == 0


@pytest.mark.parametrize(
    ("expected", "given", "verdict"),
    [("Oslo", "##slo", "pass"), ("Kiev", None, "pass"), ("Kiev", "Kiev", "pass"), ("Kiev", "Oslo", "fail")],
)
def test_a_value_is_graded_beside_its_span_only_for_a_synonym(project, expected, given, verdict):
    entity = {"type": "city", "start": 3, "end": 7}
    project.write("cases.jsonl", [{"text": "to Oslo", "entities": [entity | {"value": expected}]}])
    suite(project, "cases.jsonl", f"predict = lambda text: {[entity | {'value': given}]}", also="attempts = 2")
    assert project.gate().verdict == verdict
