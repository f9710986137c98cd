"""Traffic, rewordings, drafts and records for sets and entities, and churn with an edit undone."""

import json

import pytest

from workbench.analysis.blame.search import find_blame
from workbench.analysis.drafts import Drafter
from workbench.analysis.rewordings import rewording_run, summarise_rewordings
from workbench.analysis.traffic import TrafficStudy
from workbench.cases.kinds.items import entities_in
from workbench.editing import second_labels
from workbench.editing.editor import CaseEditor
from workbench.editing.queueing import keep_rewording
from workbench.release.recorded_baseline import recorded_answers
from workbench.run.pipeline import Pipeline
from workbench.systems.job import Job

SPANS = """import re
FOODS = ["leek", "pear"]
def predict(text):
    found = re.finditer("|".join(FOODS), text.lower())
    return {"kind": [{"type": "food", "start": it.start(), "end": it.end()} for it in found], "rule": "foods"}
"""
LEEK = "we eat a leek with our friends on every single evening of the long cold winter up north"
CASES = [
    {"id": "D1", "split": "dev", "text": LEEK, "kind": [{"type": "food", "start": 9, "end": 13}]},
    {"id": "H1", "split": "holdout", "text": "a pear or Quince", "kind": [{"type": "food", "start": 2, "end": 6}]},
]
REST = '[fields]\nkind = "entities"\n[baseline]\ngit = "main"\n[[line]]\nmetric = "accuracy"\nmin = 1\n'


def foods(project, rest=""):
    path = project.notes(REST + rest, cases=CASES, code=SPANS, top='traffic = "traffic.txt"')
    project.write("traffic.txt", "pear\nthe pear\nleek and pear\nkale\nfig\nleek\nbread\nsoup")
    project.commit()
    return path


def test_flows_and_shares_are_by_type_and_name_every_edit(project):
    path = foods(project)
    project.replace("candidates/rules.py", '"leek", "pear"', '"kale", "leek", "fig"')
    with Pipeline(path) as pipeline:
        study = TrafficStudy(pipeline, pipeline.files.plan(pipeline.read_suite()), Job())
        found = study.with_blame(study.summary(), Job())
    assert [(it.old, it.new, it.count) for it in found.flows] == [("food", "(none)", 3), ("(none)", "food", 2)]
    assert "kale" in found.flows[1].edit and "fig" in found.flows[1].edit
    assert {(it.label, it.before, it.after) for it in found.shares} == {("food", 0.5, 0.5), ("(none)", 0.5, 0.5)}


@pytest.mark.parametrize(("most", "verdict"), [(0.125, "pass"), (0.1, "fail")])
def test_the_verdict_with_an_edit_undone_measures_churn(project, most, verdict):
    lines = f'[[line]]\nmetric = "churn"\nmax = {most}\n[[line]]\nmetric = "rewording_churn"\nmax = 0.5\n'
    path = foods(project, lines)
    project.replace("candidates/rules.py", '"leek", "pear"', '"kale", "leek"')
    with Pipeline(path, every_split=True) as pipeline:
        found = find_blame(pipeline.gate(pipeline.read_suite(), Job()), pipeline.forks, Job()).blame
    assert found.edits[0].verdict_if_undone == verdict


def test_a_span_that_moves_with_its_words_is_the_same_and_is_kept_in_its_new_place(project):
    path = foods(project)
    with Pipeline(path) as pipeline:
        own = pipeline.files.plan(pipeline.read_suite())
        kinds = summarise_rewordings(own, rewording_run(pipeline, own, Job())).kinds
    assert {it.kind for it in kinds if it.changed} <= {"typing slip"} and len(kinds) > 4
    editor = CaseEditor(path)
    for text in (f"Hello, {LEEK}", LEEK.replace(" ", "  ")):
        editor.apply(lambda now, text=text: keep_rewording(now, "D1", {"text": text}))
        [(_, _, start, end)] = entities_in(editor.snapshot().cases.meta["label"][-1], None)
        assert text[start:end] == "leek"


def test_a_recorded_baseline_keeps_further_keys_and_drafts_name_types(project):
    path = foods(project, '[[line]]\nmetric = "churn"\nmax = 1\n')
    with Pipeline(path, every_split=True) as pipeline:
        data = recorded_answers(pipeline.gate(pipeline.read_suite(), Job()))
        assert "of the kind “food”" in Drafter(pipeline, Job()).tasks(1, ["thin-label"])[0].prompt
    assert [json.loads(line)["rule"] for line in data.splitlines()] == ["foods", "foods"]
    project.write("old.jsonl", data)
    assert project.gate(candidate="old.jsonl").verdict == "undecided"


def test_the_ledger_holds_no_entity_value_and_a_dispute_still_settles(project):
    path = project.notes(REST, cases=[CASES[0], {**CASES[1], "kind": {"food": "pear"}}], code=SPANS)
    project.commit()
    editor = CaseEditor(path)
    editor.apply(lambda now: second_labels.give(now, "H1", "food=Quince, meal=pudding", "person"))
    editor.apply(lambda now: second_labels.settle(now, "H1", "food=Quince, meal=pudding", "read again"), "read again")
    assert editor.snapshot().cases.kind().shown(editor.snapshot().cases.meta["label"][1]) == "food=Quince, meal=pudding"
    ledger = path.with_name("notes.ledger.jsonl").read_text().lower()
    assert "resolution" in ledger and "pear" not in ledger and "quince" not in ledger
