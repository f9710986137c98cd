"""Sets, alternatives and entities, against scikit-learn and seqeval."""

import json
import random

import numpy as np
import pytest
from seqeval.metrics import classification_report
from seqeval.scheme import IOB2
from sklearn import metrics as sk
from sklearn.preprocessing import MultiLabelBinarizer

from tests.gate.generated import line, recorded
from workbench.gate.advice import flips_needed
from workbench.gate.whatif import WhatIf

TOPICS = ["bill", "late", "lost", "fraud"]
PER_CLASS = ("precision", "recall", "f1")
AVERAGES = ("micro", "macro", "weighted")
LINES = "".join(line(f"{name}_f1", report=True) for name in AVERAGES) + line("accuracy", report=True)
LINES += "".join(line(name, per="label", report=True) for name in PER_CLASS)


def kind(name, field="truth"):
    return f"[fields]\n{field} = {name if name.startswith('{') else json.dumps(name)}\n"


def pairs(*cells):
    return [{"id": number, "truth": truth, "answer": answer} for number, (truth, answer) in enumerate(cells)]


def topic_rows(seed, size=50):
    rng, rows = random.Random(seed), []
    for number in range(size):
        truth = rng.sample(TOPICS, rng.randrange(4))
        answer = [topic.upper() for topic in TOPICS if (topic in truth) != (rng.random() < 0.2)]
        plan, risk = rng.choice(["free", "paid"]), round(rng.random(), 1)
        rows.append({"id": number, "truth": truth, "answer": answer, "plan": plan, "risk": risk})
    return rows


def binarized(rows):
    columns = MultiLabelBinarizer(classes=TOPICS)
    return [columns.fit_transform([[it.lower() for it in row[name]] for row in rows]) for name in ("truth", "answer")]


@pytest.mark.parametrize("seed", range(2))
def test_sets_score_as_in_scikit_learn(project, seed):
    rows = topic_rows(seed)
    more = line("micro_f1", name="plans", per="plan", report=True) + line("false_positive_rate", of="late", report=True)
    recorded(project, rows, kind("set") + LINES + more + line("accuracy", name="exact", per="label", report=True))
    result, (truth, given) = project.gate(), binarized(rows)
    assert result.line("accuracy").value == pytest.approx(sk.accuracy_score(truth, given))
    for average in AVERAGES:
        assert result.line(f"{average}_f1").value == pytest.approx(sk.f1_score(truth, given, average=average))
    for name, values in zip(PER_CLASS, sk.precision_recall_fscore_support(truth, given), strict=False):
        assert [result.line(name, topic).value for topic in TOPICS] == pytest.approx(values)
    paid, late = np.array([row["plan"] == "paid" for row in rows]), truth[:, 1] == 1
    assert result.line("plans", "paid").value == pytest.approx(sk.f1_score(truth[paid], given[paid], average="micro"))
    assert result.line("false_positive_rate").value == pytest.approx(given[~late, 1].mean())
    assert result.line("exact", "late").value == pytest.approx(sk.accuracy_score(truth[late], given[late]))
    for row in result.lines:
        if row.metric.share and not row.together:
            among, against = (cases.sum() for cases in result.gate.cases_of(row))
            lost = 1 - row.value if row.metric.higher_is_better else row.value
            assert (among, against) == (row.n, round(lost * row.n)), row.title


def spans(tags):
    found = []
    for at, tag in enumerate(tags):
        if tag[0] == "B":
            found.append({"type": tag[2:], "start": at, "end": at + 1})
        elif tag[0] == "I":
            found[-1]["end"] = at + 1
    return found


@pytest.mark.parametrize("seed", range(2))
def test_spans_score_as_in_seqeval(project, seed):
    rng, pieces = random.Random(seed), [["O", "O"], ["B-to", "I-to"], ["B-to", "O"], ["B-sum", "B-sum"], ["O", "B-day"]]
    chunks = [rng.choices(pieces, k=3) for _ in range(40)]
    truth = [[tag for piece in row for tag in piece] for row in chunks]
    given = [[tag for piece in row for tag in (piece if rng.random() < 0.7 else rng.choice(pieces))] for row in chunks]
    recorded(project, pairs(*zip(map(spans, truth), map(spans, given), strict=True)), kind("entities") + LINES)
    result, report = project.gate(), classification_report(truth, given, mode="strict", scheme=IOB2, output_dict=True)
    for average in AVERAGES:
        assert result.line(f"{average}_f1").value == pytest.approx(report[f"{average} avg"]["f1-score"])
    for name, key in zip(PER_CLASS, ("precision", "recall", "f1-score"), strict=True):
        for label in ("to", "sum", "day"):
            assert result.line(name, label).value == pytest.approx(report[label][key])
    assert result.line("accuracy").value == pytest.approx(np.mean([a == b for a, b in zip(truth, given, strict=True)]))


def test_alternatives_score_as_the_label_that_was_given_or_else_the_first(project):
    rng = random.Random(0)
    cells = [(rng.sample(TOPICS, rng.randint(1, 2)), rng.choice(TOPICS)) for _ in range(60)]
    recorded(project, pairs(*cells), kind("any") + LINES + line("kappa", report=True))
    result, given = project.gate(), [answer for _, answer in cells]
    truth = [answer if answer in accepted else accepted[0] for accepted, answer in cells]
    assert result.line("accuracy").value == pytest.approx(sk.accuracy_score(truth, given))
    assert result.line("kappa").value == pytest.approx(sk.cohen_kappa_score(truth, given))
    assert result.line("macro_f1").value == pytest.approx(sk.f1_score(truth, given, average="macro"))


ROME = {"entity": "to", "value": "Rome", "start": 3, "end": 7}
GRADED = {
    "set": [
        (["a", "b"], "['B', 'a', 'a']", "right"),
        (["a", "b"], "['a' 'b']", "right"),
        (["a"], "a", "right"),
        ([1, 2], "[2.0 1.0]", "right"),
        ([], {}, "right"),
        (['say "x"'], ['say "x"'], "right"),
        (["a", "b"], ["a"], "wrong"),
        ([], ["a"], "wrong"),
        ([], None, "unrun"),
        (["a"], {"a": 0.9}, "unrun"),
        ([0, 1], [0, 1, 0], "unrun"),
    ],
    '{kind = "set", separator = ";"}': [("a; b", "b;a;", "right"), ("a;b", ["b", "a"], "right"), ("a;b", "a", "wrong")],
    "any": [
        (["a", "b"], "B", "right"),
        ("a", ["a"], "right"),
        (["a", "b"], "c", "wrong"),
        (["a", "b"], ["a", "b"], "unrun"),
    ],
    "entities": [
        ({"sum": "20", "to": None}, {"Sum": 20.0}, "right"),
        ({"to": ["a", "b"]}, [{"type": "to", "value": "B"}, ["to", "a"]], "right"),
        ([ROME], {"to": "rome"}, "right"),
        ([ROME], [[3, 7, "to"]], "right"),
        ({}, [], "right"),
        ([ROME], [ROME | {"start": 2}], "wrong"),
        ({"to": "Rome"}, [[3, 7, "to"]], "wrong"),
        ({"to": "Rome"}, {"from": "Rome"}, "wrong"),
        ({"to": "Rome"}, "Rome", "unrun"),
        ({"to": "Rome"}, [{"type": "to"}], "unrun"),
    ],
}


@pytest.mark.parametrize("name", GRADED)
def test_values_as_people_write_them(project, name):
    recorded(project, pairs(*(row[:2] for row in GRADED[name])), kind(name) + line("accuracy", min=0))
    found = project.gate().gate.cases.select("unrun", "ok").rows()
    assert ["unrun" if unrun else "right" if ok else "wrong" for unrun, ok in found] == [row[2] for row in GRADED[name]]


@pytest.mark.parametrize(
    ("truth", "rest", "says"),
    [
        (["a", "b"], "", '"set" if all of them are needed, "any"'),
        ("['a', 'b']", "", "holds one label"),
        ("a,a", kind("set"), 'separator = ","'),
        ("[a, b]", kind("set"), "is not a list of labels"),
        ([0, 1, 0], kind("set"), "is not a list of labels"),
        ("a", kind("entities"), "is not entities"),
        ("a", kind("sets"), "Did you mean 'set'"),
        ("a", kind("set", "truht"), "Did you mean 'truth'"),
        ("a", kind("set") + line("kappa", min=0), "needs one label per case"),
        ("a", kind("set") + line("macro_f1", per="label", min=0), "use f1"),
        ("a", kind("set") + '[score]\nthreshold = 0.5\npositive = "a"\n', "use `fallback`"),
        ("a", line("accuracy", field="plan", min=0), "is not graded"),
        ("a", line("accuracy", bands=[1], min=0), "Name it with `per`"),
        ("a", line("accuracy", per="answer", bands=[1], min=0), "`bands` needs numbers"),
    ],
)
def test_what_would_be_misread_is_refused(project, truth, rest, says):
    recorded(project, pairs(("a", "a"), (truth, "a")), rest)
    assert says in project.error()


def two_fields(project, rest):
    cells = [("urgent", "urgent", "urgent"), ("urgent", "low", "urgent"), ("low", "low", "low"), (None, "low", "low")]
    rows = [
        {"id": at, "truth": "a", "answer": "b" if at == 0 else "a", "speed": truth, "new": new, "old": old}
        for at, (truth, new, old) in enumerate(cells)
    ]
    recorded(project, rows, rest, 'label = "answer", speed = "new"', 'also = ["speed"]')


def test_lines_on_an_also_field(project):
    lines = line("recall", field="Speed", of="URGENT", max_drop=0.1) + line("regressions", field="speed", max=0)
    lines += line("pass_rate", field="truth", min=0.7) + line("precision", field="speed", per="label", report=True)
    two_fields(project, '[baseline]\ncolumns = {label = "answer", speed = "old"}\n' + lines)
    result = project.gate()
    assert [(row.title, row.value, row.status) for row in result.lines[:5]] == [
        ("Speed recall of URGENT", 0.5, "fail"),
        ("speed regressions", 1, "fail"),
        ("truth pass_rate", 0.75, "pass"),
        ("speed precision · low", 0.5, "reported"),
        ("speed precision · urgent", 1, "reported"),
    ]
    assert result.gate.ids(result.gate.cases_of(result.lines[0])[1]) == ["1"]


@pytest.mark.parametrize(
    "compared", [line("accuracy", field="speed", max_drop=0), line("regressions", field="speed", max=0)]
)
def test_a_field_that_the_baseline_never_recorded_cannot_be_compared(project, compared):
    project.write("old.jsonl", [{"id": number, "label": "a"} for number in range(4)])
    two_fields(project, '[baseline]\nanswers = "old.jsonl"\n' + compared)
    result = project.gate()
    assert result.verdict == "undecided" and "have no speed" in result.problems[0]
    assert not result.gate.flipped("changed").any()


def test_a_filter_finds_one_label_among_several(project):
    rows = pairs((["a", "b"], ["a", "b"]), (["b"], []), ([], []), (["c"], ["c"]))
    wheres = {"label = 'B'": 2, "truth <> 'a'": 3, "truth in ('a', 'c')": 2}
    recorded(project, rows, kind("set") + "".join(line("cases", where=where, report=True) for where in wheres))
    assert [row.value for row in project.gate().lines[:3]] == list(wheres.values())


def test_bands_cut_numbers_and_keep_their_order(project):
    rows = [
        {"truth": "a", "answer": "a", "id": at, "sum": it} for at, it in enumerate([-3, "2,5", 5, 20, 100, 999, None])
    ]
    recorded(project, rows, line("cases", per="sum", bands=[2.5, 20, 100], report=True))
    found = [(row.group, row.value) for row in project.gate().lines if row.group]
    assert found == [("(missing)", 1), ("under 2.5", 1), ("2.5 to 20", 2), ("20 to 100", 1), ("100 and over", 2)]


@pytest.mark.parametrize("name", ["set", "any"])
def test_a_what_if_agrees_with_a_run_at_that_threshold(project, name):
    rows = topic_rows(1, 30)
    if name == "any":
        rows = [row | {"truth": row["truth"] or "bill", "answer": [*row["answer"], "late"][0]} for row in rows]
    more = line("pass_rate", per="label", report=True) + line("false_positive_rate", of="lost", report=True)
    score = '[score]\nthreshold = 0.2\nfallback = "lost"\n'
    recorded(project, rows, kind(name) + score + LINES + more, 'label = "answer", score = "risk"')
    whatif = WhatIf(project.gate().gate.evidence)
    project.replace("thresholds/set.toml", "threshold = 0.2", "threshold = 0.6")
    expected = [row.value for row in project.gate().lines]
    assert [row.value for row in whatif.summary(0.6).rows] == pytest.approx(expected)


def test_cases_to_fix_counts_cases_and_not_entities(project):
    rows = pairs(({"to": ["a", "b", "c"]}, {}), ({"to": "d"}, {}), ({"to": "e"}, {"to": "e"}))
    recorded(project, rows, kind("entities") + line("recall", of="to", min=0.8) + line("micro_f1", min=0.8))
    gate = project.gate().gate
    assert [flips_needed(gate, row) for row in gate.rows[:2]] == [1, 1]


def test_cases_to_fix_counts_cases_and_not_attempts(project):
    project.write("cases/set.jsonl", [{"id": number, "truth": "a", "plan": number < 5} for number in range(10)])
    wrong = {0: 1, 1: 3, 2: 3, 3: 3}
    answers = [
        {"id": n, "attempt": k, "label": "b" if k < wrong.get(n, 0) else "a"} for n in range(10) for k in range(3)
    ]
    project.write("answers.jsonl", answers)
    lines = line("accuracy", min=1) + line("accuracy", min=0.85) + line("accuracy", per="plan", max_gap=0)
    head = 'cases = "cases/set.jsonl"\nlabel = "truth"\nattempts = 3\n[candidate]\nanswers = "answers.jsonl"\n'
    project.write("thresholds/set.toml", head + lines)
    gate = project.gate().gate
    assert [flips_needed(gate, row) for row in gate.rows[:3]] == [4, 2, 4]


@pytest.mark.parametrize(("name", "wrap"), [("label", str), ("set", lambda label: [label, "pay"])])
def test_a_label_that_no_case_has_is_named_with_the_nearest(project, name, wrap):
    rows = pairs(*[(wrap("balance"), wrap("balence"))] * 2, (wrap("pay"), wrap("pay")))
    recorded(project, rows, kind(name) + line("accuracy", min=0))
    assert project.gate().warnings == [
        "The candidate answers 'balence' for 2 cases, and no case has that as its label. The nearest is 'balance'."
    ]
