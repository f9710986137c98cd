"""Metrics on sets that are small enough to work out by hand, with the cases that count against them."""

import pytest

from tests.gate.generated import line, recorded
from workbench.base.errors import InputError
from workbench.gate.metrics import metric_named
from workbench.gate.whatif import WhatIf


def cases(*cells, names=("truth", "answer")):
    return [{"id": number} | dict(zip(names, row, strict=True)) for number, row in enumerate(cells)]


def numbers_of(gate, row):
    """The numbers of the cases that a row is measured on, and of those that count against it."""
    return [mask.arg_true().to_list() for mask in gate.cases_of(row)]


def test_the_counts_of_failures(project):
    # Fixed, broken twice, wrong in both, and right in both twice. Two cases must pass, and one of them does.
    cells = [("a", "a", "b", False), ("a", "b", "a", True), ("b", "a", "b", False), ("b", "a", "a", False)]
    cells += [("a", "a", "a", True), ("b", "b", "b", False), ("b", "b", "b", False)]
    lines = line("failures", max=0) + line("regressions", max=0) + line("must_pass_failures", max=0)
    rows = cases(*cells, names=("truth", "answer", "old", "must_pass"))
    recorded(project, rows, '[baseline]\ncolumns = {label = "old"}\n' + lines + line("pass_rate", min=1))
    gate = project.gate().gate
    assert [row.value for row in gate.rows[:4]] == pytest.approx([3, 2, 1, 4 / 7])
    assert [numbers_of(gate, row)[1] for row in gate.rows[:4]] == [[1, 2, 3], [1, 2], [1], [1, 2, 3]]


def test_an_unanswered_case_is_a_false_positive_only_if_it_lacks_the_label(project):
    rows = cases(("a", "a"), ("a", None), ("b", "a"), ("b", None), ("b", "b"), ("c", "b"))
    recorded(project, rows, line("false_positive_rate", of="a", max=0) + line("f1", of="a", min=1))
    gate = project.gate().gate
    rate, f1 = gate.rows[:2]
    assert (rate.value, f1.value) == (0.5, 0.5)
    assert numbers_of(gate, rate) == [[2, 3, 4, 5], [2, 3]]
    assert numbers_of(gate, f1) == [[0, 1, 2], [1, 2]]


def test_a_label_that_a_threshold_stops_giving_leaves_macro_f1(project):
    rows = cases(("a", "a", 0.9), ("b", "b", 0.9), ("b", "odd", 0.3), names=("truth", "answer", "risk"))
    score = '[score]\nthreshold = 0.1\nfallback = "b"\n'
    recorded(project, rows, score + line("macro_f1", min=0), 'label = "answer", score = "risk"')
    assert WhatIf(project.gate().gate.evidence).summary(0.5).rows[0].value == pytest.approx(1)


def test_usage_is_known_only_if_every_call_reports_it(project):
    answers = [{"id": number, "label": "a", "latency": number + 1, "tokens": 10} for number in range(40)]
    del answers[0]["tokens"]
    project.write("new.jsonl", answers)
    rest = 'answers = "new.jsonl"\n' + line("latency_p95", max=100) + line("tokens", max=100)
    recorded(project, cases(*[("a", "a")] * 40), rest, "")
    assert [(row.value, row.status) for row in project.gate().lines[:2]] == [(39, "pass"), (None, "undecided")]


def test_accuracy_counts_each_attempt(project):
    labels = {0: "aab", 1: "bbb"}
    answers = [{"id": case, "attempt": at, "label": given[at]} for case, given in labels.items() for at in range(3)]
    project.write("new.jsonl", answers)
    rest = 'answers = "new.jsonl"\n' + line("accuracy", min=0, where="id = '0'")
    recorded(project, cases(("a", ""), ("b", "")), rest, "", "attempts = 3")
    row = project.gate().lines[0]
    assert (row.value, row.n) == (pytest.approx(2 / 3), 3)


def test_rows_keep_their_own_case_even_if_there_are_as_many_rows_as_cases(project):
    # Two labels of one case make two marks, and so do the two stretches of one scored case.
    rows = cases((["a", "b"], ["a", "b"], "x"), ([], [], "y"), names=("truth", "answer", "shop"))
    recorded(project, rows, '[fields]\ntruth = "set"\n' + line("micro_f1", min=1, where="shop = 'x'"))
    assert project.gate().lines[0].n == 2

    rows = cases(("a", 0.9, "dev"), ("b", 0.6, "holdout"), names=("truth", "risk", "split"))
    recorded(project, rows, '[score]\nthreshold = 0.5\npositive = "a"\n' + line("accuracy", min=1), 'score = "risk"')
    whatif = WhatIf(project.gate().gate.evidence)
    assert str(whatif.passing()) == "passes from 0.61 up"
    assert whatif.summary(0.7).rows[0].n == 1


def test_an_unknown_metric_is_refused():
    with pytest.raises(InputError, match="no metric 'acuracy'"):
        metric_named("acuracy")
