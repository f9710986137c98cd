"""Reading a system's answers: which field is which, and when an answer is not usable."""

import pytest

from tests.gate.generated import line, recorded

POSITIVE = '[score]\nthreshold = 0.5\npositive = "yes"\n'
FALLBACK = '[score]\nthreshold = 0.5\nfallback = "no"\n'


def gate(project, new, rest="", old=None, top="", truths=("yes", "no"), **columns):
    rows = [{"id": at, "truth": truth, **columns} for at, truth in enumerate(truths)]
    systems = 'answers = "new.jsonl"\n' + ('[baseline]\nanswers = "old.jsonl"\n' if old else "")
    for name, answers in (("new", new), ("old", old or [])):
        project.write(f"{name}.jsonl", [{"id": at} | answer for at, answer in enumerate(answers)])
    recorded(project, rows, systems + rest + line("accuracy", min=0), "", top)
    return project.gate().gate


def scored(*pairs):
    return [{"label": label, "score": score} for label, score in pairs]


@pytest.mark.parametrize(
    ("answers", "scores"),
    [
        (scored(("yes", 0.8), ("no", 0.9)), [0.8, 0.1]),
        (scored(("YES", 0.8), ("No", 0.5)), [0.8, 0.5]),
        (scored(("no", 0.9), ("no", 0.4)), [0.9, 0.4]),
        (scored(("no", 0.9), ("no", 1.5)), [0.9, 1.5]),
        (scored(("yes", 0.8), ("yes", 0.9)), [0.8, 0.9]),
        ([{"score": 0.8}, {"score": 0.9}], [0.8, 0.9]),
    ],
)
def test_a_score_beside_the_other_label_is_that_labels_only_if_it_can_be(project, answers, scores):
    assert gate(project, answers, POSITIVE).cases["score"].to_list() == scores


@pytest.mark.parametrize(
    ("answer", "rest", "error"),
    [
        ({"score": 0.9}, "", "gave no label"),
        ({"score": 0.9}, FALLBACK, "gave no label"),
        ({"label": "yes"}, FALLBACK, "gave no score that is a finite number"),
        ({"label": "yes"}, POSITIVE, "gave no score that is a finite number"),
        ({"label": "yes", "score": "nan"}, POSITIVE, "gave no score that is a finite number"),
    ],
)
def test_an_answer_that_lacks_what_is_needed_is_unrun(project, answer, rest, error):
    found = gate(project, [answer, {"label": "no", "score": 0.1}], rest)
    assert (found.verdict, found.cases["error"].to_list()) == ("fail", [error, None])


def test_a_candidate_with_no_scores_at_all_is_unrun_and_such_a_baseline_is_a_plain_classifier(project):
    plain = [{"label": "yes"}, {"label": "yes"}]
    found = gate(project, plain, POSITIVE, old=plain)
    assert found.cases["unrun"].to_list() == [True, True]
    assert found.baseline_cases["ok"].to_list() == [True, False]


def test_an_answer_of_the_wrong_form_is_unrun(project):
    answers = [{"label": "yes", "slots": "in words"}, {"label": "no", "slots": {"a": "b"}}]
    found = gate(project, answers, '[fields]\nslots = "entities"\n', top='also = ["slots"]', slots={"a": "b"})
    assert found.cases["unrun"].to_list() == [True, False]


def test_a_field_that_the_candidate_never_gives_is_wrong_and_one_that_was_never_recorded_is_not(project):
    plain = [{"label": "yes"}, {"label": "no"}]
    found = gate(project, plain, old=plain, top='also = ["tone"]', tone="calm")
    assert found.flips.to_list() == ["broken", "broken"]


def test_a_further_field_called_label_does_not_stand_in_for_the_label(project):
    found = gate(project, [{"label": "yes"}, {"label": "yes", "truth": "no"}], top='also = ["label"]', label="yes")
    assert found.cases["ok"].to_list() == [False, True]


def test_one_unanswered_attempt_makes_the_case_unrun(project):
    answers = [{"id": 0, "attempt": 0, "label": "yes"}, *({"id": 1, "attempt": at, "label": "no"} for at in range(2))]
    found = gate(project, answers, top='attempts = 2\npasses_when = "any"')
    assert found.cases.select("unrun", "present", "ok").rows() == [(True, True, False), (False, True, True)]


def test_an_unrun_case_with_no_label_does_not_pass(project):
    rows = [{"id": 1, "truth": "a", "answer": "a", "reply": "fine"}, {"id": 2, "answer": "a"}]
    check = '[[check]]\nname = "c"\ncontains = "secret"\nnegate = true\n'
    lines = line("pass_rate", min=1) + line("unrun", max=9)
    recorded(project, rows, check + lines, 'label = "answer", output = "reply"')
    result = project.gate()
    assert (result.verdict, result.gate.cases["ok"].to_list()) == ("fail", [True, False])


def test_an_unrun_case_with_no_label_does_not_pass_on_the_fields_that_it_has(project):
    project.write("cases/set.jsonl", [{"id": 1, "truth": "a", "tone": "calm"}, {"id": 2, "tone": "calm"}])
    project.write(
        "new.jsonl", [{"id": at, "label": "a", "tone": "calm", "score": 1 if at == 1 else None} for at in (1, 2)]
    )
    head = 'cases = "cases/set.jsonl"\nlabel = "truth"\nalso = ["tone"]\n[candidate]\nanswers = "new.jsonl"\n'
    project.write("thresholds/set.toml", head + FALLBACK + line("pass_rate", min=1) + line("unrun", max=9))
    result = project.gate()
    assert (result.verdict, result.gate.cases["ok"].to_list()) == ("fail", [True, False])


@pytest.mark.parametrize(
    ("shipped", "code", "predicted"),
    [
        ("", "{'label': 'yes', 'score': float(text)}", ["yes", "yes", "yes"]),
        (FALLBACK, "{'label': 'yes', 'score': float(text)}", ["yes", "yes", "no"]),
        (POSITIVE.replace("yes", "no"), "float(text)", ["no", "no", "yes"]),
        (POSITIVE.replace("yes", "no"), "{'label': 'yes', 'score': 1 - float(text) / 2}", ["yes", "yes", "yes"]),
        (POSITIVE.replace("yes", "YES"), "float(text)", ["yes", "yes", "no"]),
    ],
)
def test_a_baseline_answers_as_it_shipped_whatever_the_scoring_is_today(project, shipped, code, predicted):
    cases = [{"id": text, "text": text, "kind": kind} for text, kind in (("0.9", "yes"), ("0.5", "yes"), ("0.2", "no"))]
    project.notes(shipped + line("accuracy", min=0), cases=cases, code=f"def predict(text):\n    return {code}\n")
    project.commit()
    today = '[baseline]\ngit = "main"\n' + POSITIVE.replace("0.5", "0.95") + line("accuracy", min=0)
    project.notes(today, cases=cases, code="def predict(text):\n    return float(text)\n")
    assert project.gate().gate.baseline_cases["predicted"].to_list() == predicted


def test_only_the_baseline_may_answer_with_a_labels_older_name(project):
    answers = [{"label": "aye"}, {"label": "no"}]
    found = gate(project, answers, '[labels.yes]\nwas = ["aye"]\n', old=answers)
    assert found.flips.to_list() == ["broken", None]


@pytest.mark.parametrize("top", ["", 'also = ["label"]'])
def test_a_bare_answer_is_the_label(project, top):
    project.notes(cases=[{"text": "apple", "kind": "fruit", "label": "x"}], top=top)
    assert project.gate().line("accuracy").value == 1


@pytest.mark.parametrize("label", ["", 'label = "kind"\n'])
def test_a_bare_answer_is_the_output_that_a_check_reads(project, label):
    project.notes('[[check]]\nname = "c"\nregex = "fruit|veg"\n' + line("pass_rate", min=1))
    project.replace("thresholds/notes.toml", 'label = "kind"\n', label)
    assert project.gate().passed


def test_a_wrong_form_in_the_label_is_not_forgotten_beside_a_further_field(project):
    answers = [{"label": "in words", "tone": "calm"}, {"label": {"a": "b"}, "tone": "calm"}]
    truths = [{"a": "b"}] * 2
    found = gate(project, answers, '[fields]\ntruth = "entities"\n', top='also = ["tone"]', truths=truths, tone="calm")
    assert "that is not" in found.cases["error"][0]


def test_tags_need_one_for_each_token(project):
    answers = [{"label": ["B-a"]}, {"label": ["B-a", "O"]}]
    found = gate(project, answers, '[fields]\ntruth = "tags"\n', truths=[["B-a", "O"]] * 2)
    assert found.cases.select("unrun", "ok").rows() == [(True, False), (False, True)]
