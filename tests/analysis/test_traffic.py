"""Traffic, rewordings and the estimate from a labelled sample."""

import json
import random

import polars as pl
import pytest

from workbench.analysis.estimate import estimated
from workbench.analysis.rewordings import rewording_run, summarise_rewordings
from workbench.analysis.traffic import TrafficStudy
from workbench.editing.editor import CaseEditor
from workbench.editing.importing import import_file
from workbench.editing.queue import Queue
from workbench.editing.queueing import keep_rewording, queue_inputs
from workbench.gate.whatif import WhatIf
from workbench.hygiene.repeats import exact_repeats
from workbench.hygiene.texts import leaked
from workbench.result.saved import load_saved_runs, saved_bytes
from workbench.run.pipeline import Pipeline
from workbench.systems.job import Job

CODE = 'FRUIT = ["apple"]\ndef predict(text):\n    return "fruit" if any(w in text for w in FRUIT) else "veg"\n'
CASES = [
    {"id": "D1", "split": "dev", "text": "apple pie today", "kind": "fruit"},
    {"id": "D2", "split": "dev", "text": "leek soup today", "kind": "veg"},
    {"id": "H1", "split": "holdout", "text": "a secret pear crumble", "kind": "fruit"},
    {"id": "H2", "split": "holdout", "text": "a secret onion tart", "kind": "veg"},
]
LINES = '[baseline]\ngit = "main"\n[[line]]\nmetric = "accuracy"\nmin = 0.5\n'
CHURN = '[[line]]\nmetric = "churn"\nmax = 0.1\n'


def changed(project, inputs, rest=""):
    path = project.notes(LINES + rest, cases=CASES, code=CODE, top='traffic = "traffic.txt"')
    project.write("traffic.txt", "\n".join(inputs))
    project.commit()
    project.replace("candidates/rules.py", '"apple"', '"apple", "pear", "spear"')
    return path


def study(path, then=TrafficStudy.summary):
    with Pipeline(path) as pipeline:
        return then(TrafficStudy(pipeline, pipeline.files.plan(pipeline.read_suite()), Job()))


def test_traffic_gives_flows_shares_and_the_edit_and_veils_the_holdout(project):
    changed(project, ["one pear, please", "A secret PEAR crumble!".lower(), "leek", "apple", ""])
    done = project.run("traffic", "--json")
    found = json.loads(done.stdout)
    [flow] = found["flows"]
    assert (found["inputs"], found["changed"], found["estimate"]) == (4, 2, None)
    assert (flow["from"], flow["to"], flow["count"], flow["veiled"]) == ("veg", "fruit", 2, 1)
    assert flow["examples"] == ["one pear, please"] and "secret" not in done.stdout
    assert "pear" in flow["edit"] and "spear" not in flow["edit"]
    assert found["fallback"] == {"label": "veg", "before": 0.75, "after": 0.25}


def test_the_edit_of_a_flow_is_veiled_if_it_quotes_a_holdout_case(project):
    changed(project, ["a secret onion tart for two", "leek"])
    project.replace("candidates/rules.py", '"spear"', '"a secret onion tart"')
    [flow] = json.loads(project.run("traffic", "--json").stdout)["flows"]
    assert "(veiled)" in flow["edit"] and "onion" not in flow["edit"]


def test_a_churn_line_fails_and_a_saved_run_keeps_it(project):
    changed(project, ["pear", "leek", "kale", "apple"], CHURN)
    result = project.gate()
    [again] = load_saved_runs(project.write("run.workbench", saved_bytes(result)))
    assert [(each.verdict, each.line("churn").value) for each in (result, again)] == [("fail", 0.25)] * 2


def test_inputs_that_neither_system_answers_are_no_agreement(project):
    changed(project, ["boom", "leek"], CHURN)
    project.replace("candidates/rules.py", "    return", '    assert text != "boom"\n    return')
    project.commit()
    assert project.gate().line("churn").value == 0.5


def test_churn_is_undecided_without_a_baseline_that_can_be_asked(project):
    changed(project, ["leek"], CHURN)
    project.write("old.jsonl", [{"id": case["id"], "label": case["kind"]} for case in CASES])
    assert project.gate(baseline="old.jsonl").line("churn").status == "undecided"


def test_a_what_if_moves_churn_as_a_real_run_does(project):
    code = "def predict(text):\n    return {'score': float(text.split()[0])}\n"
    cases = [{"id": "1", "text": "0.9", "kind": "fruit"}, {"id": "2", "text": "0.1", "kind": "veg"}]
    score = '[score]\npositive = "fruit"\nthreshold = 0.5\n[baseline]\npython = "candidates/rules.py:predict"\n'
    project.notes(score + "threshold = 0.5\n" + CHURN, cases=cases, code=code, top='traffic = "traffic.txt"')
    project.write("traffic.txt", "\n".join(f"{n / 10} x" for n in range(10)))
    what_if = WhatIf(project.gate().gate.evidence)
    for threshold, churn in ((0.25, 0.2), (0.5, 0), (0.6, 0.1), (0.85, 0.4)):
        assert what_if.summary(threshold).rows[0].value == pytest.approx(churn)
    assert project.gate(threshold=0.85).line("churn").value == pytest.approx(0.4)


def test_the_estimate_uses_no_holdout_label_and_a_full_count_has_no_interval(project):
    path = changed(project, [case["text"] for case in CASES])
    assert (study(path).changed, study(path).estimate) == (1, None)
    project.write("cases/notes.jsonl", [*CASES[:2], CASES[2] | {"split": "dev"}, CASES[3]])
    said = project.run("traffic").stdout
    assert "changes by +25.0 points. Every changed input has a label" in said and "interval" not in said


def test_a_labelled_sample_gives_an_estimate_that_a_new_candidate_withdraws(project):
    path = changed(project, [f"pear number {n}" for n in range(60)] + [f"kale {n}" for n in range(40)])
    editor, sample = CaseEditor(path), study(path, TrafficStudy.sample_to_label)
    editor.apply(lambda now: queue_inputs(now, sample, "input", 6))
    waiting = Queue(editor.snapshot().suite).items
    assert [(item.split, set(item.cells)) for item in waiting] == [("dev", {"text", "written_from"})] * 6
    labelled = [{"id": item.id, "split": "dev", "text": item.cells["text"], "kind": "fruit"} for item in waiting]
    project.write("cases/notes.jsonl", CASES + labelled)
    estimate = study(path).estimate
    assert (estimate.labelled, estimate.accuracy_change) == (6, 0.6)
    assert 0 < estimate.interval[0] < 0.6 == pytest.approx(estimate.interval[1])
    project.replace("candidates/rules.py", '"spear"', '"kale 7"')
    assert study(path).estimate is None


@pytest.mark.parametrize(("wins", "losses", "labels"), [(0.5, 0.3, 40), (0.9, 0.05, 20), (0.05, 0.05, 10)])
def test_the_interval_covers_the_true_change(wins, losses, labels):
    chance, covered = random.Random(1), 0
    gains = chance.choices([1, -1, 0], [wins, losses, 1 - wins - losses], k=300)
    for _ in range(300):
        sample = pl.Series([*chance.sample(gains, labels), *[None] * (300 - labels)], dtype=pl.Int8)
        low, high = estimated(sample, 5000, 5000).interval
        covered += low <= sum(gains) / 5000 <= high
        assert high - low < 1.3 * 300 / 5000
    assert covered / 300 >= 0.92


def test_import_takes_a_random_sample(project):
    editor = CaseEditor(project.notes(cases=CASES))
    file = project.write("new.jsonl", [{"text": f"row {n}"} for n in range(200)])
    editor.apply(lambda now: import_file(now, file, sample=10))
    numbers = [int(item.cells["text"].split()[1]) for item in Queue(editor.snapshot().suite).items]
    assert len(numbers) == 10 and max(numbers) > 100


def test_rewordings_are_counted_by_kind_gated_and_kept(project):
    path = project.notes('[[line]]\nmetric = "rewording_churn"\nmax = 0\n', cases=CASES, code=CODE)
    with Pipeline(path) as pipeline:
        result, own = pipeline.run(), pipeline.files.plan(pipeline.suite)
        found = summarise_rewordings(own, rewording_run(pipeline, own, Job()))
    upper = next(kind for kind in found.kinds if kind.kind == "upper case")
    assert (found.cases, upper.tried, upper.changed, upper.examples[0].text) == (2, 2, 1, "APPLE PIE TODAY")
    assert (result.verdict, result.line("rewording_churn").value) == ("fail", found.changed / found.tried)
    editor = CaseEditor(path)
    editor.apply(lambda now: keep_rewording(now, "D1", {"text": "APPLE PIE TODAY"}))
    now = editor.snapshot()
    assert now.cases.meta.select("split", "label").row(-1) == ("dev", "fruit")
    assert now.checker.rows["group"][0] == now.checker.rows["group"][-1] is not None
    assert not list(exact_repeats(now.checker.rows)) and not leaked(now.suite, now.cases).any()


def test_the_fallback_is_the_answer_without_rules_even_if_nonsense_trips_a_rule(project):
    code = 'import re\nBOTS = ["^[a-z ]+$", "spider"]\ndef predict(text):\n'
    code += '    return "fruit" if re.search("|".join(BOTS), text) else "veg"\n'
    path = project.notes(cases=CASES, code=code, top='traffic = "traffic.txt"')
    project.write("traffic.txt", "one\ntwo\nthree\nNumber 4")
    found = study(path).fallback
    assert (found.label, found.after) == ("veg", 0.25)
