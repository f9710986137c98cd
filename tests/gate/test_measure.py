"""When a line can be compared with the baseline, and with what."""

import json

import polars as pl
import pytest
from msgspec import structs

from tests.gate.generated import line, recorded
from workbench.gate.evidence import Side
from workbench.gate.verdict import Gate

ROWS = [
    {"id": at, "truth": truth, "answer": answer, "old": truth, "split": "holdout", "shop": "x", "tone": "calm"}
    for at, (truth, answer) in enumerate(["aa", "aa", "ab", "bb"])
]
SUMMARY = {"classifier": "v1", "split": "Holdout ", "cases": 4, "accuracy": 0.76, "recall": {"A": 0.67, "b": 0.99}}
BASELINE = '[baseline]\ncolumns = {label = "old"}\n'


def summarised(project, lines, **changes):
    project.write("old.json", json.dumps(SUMMARY | changes))
    recorded(project, ROWS, '[baseline]\nsummary = "old.json"\n' + lines)
    return project.gate()


def test_a_summary_is_compared_at_its_own_precision(project):
    lines = line("accuracy", max_drop=0) + line("recall", of="a", max_drop=0) + line("recall", per="label", max_drop=0)
    rows = summarised(project, lines + line("accuracy", per="label", name="each", max_drop=0)).lines[:6]
    assert [row.baseline for row in rows] == [0.76, 0.67, 0.67, 0.99, 0.67, 0.99]
    assert [row.status for row in rows] == ["fail", "pass", "pass", "pass", "pass", "pass"]


@pytest.mark.parametrize(
    "compared",
    [
        line("macro_f1", max_drop=1),
        line("precision", of="a", max_drop=1),
        line("accuracy", max_drop=1, where="shop = 'x'"),
        line("accuracy", max_drop=1, per="shop"),
        line("regressions", max=9),
    ],
)
def test_a_summary_cannot_stand_for_what_it_does_not_hold(project, compared):
    result = summarised(project, compared)
    assert result.verdict == "undecided"
    assert "holds only accuracy, and recall per label" in result.problems[0]


@pytest.mark.parametrize("changes", [{"cases": 5}, {"split": "dev"}])
def test_a_summary_of_other_cases_is_not_compared(project, changes):
    result = summarised(project, line("accuracy", max_drop=1), **changes)
    assert result.verdict == "undecided"
    assert "not 4 holdout ones" in result.problems[0]


def test_a_summary_without_a_label_leaves_its_row_undecided(project):
    result = summarised(project, line("recall", per="label", max_drop=1), recall={"a": 0.67})
    assert [row.status for row in result.lines[:2]] == ["pass", "undecided"]


@pytest.fixture
def evidence(project):
    recorded(project, ROWS, BASELINE + line("accuracy", max_drop=1) + line("regressions", max=9))
    found = project.gate().gate
    assert found.verdict == "pass"
    return found.evidence


def undecided_for(evidence):
    gate = Gate(evidence)
    assert [row.status for row in gate.rows[:2]] == ["undecided", "undecided"]
    return gate.rows[0].why


def test_a_baseline_that_users_do_not_have_is_not_compared(evidence):
    assert "it is stale" in undecided_for(structs.replace(evidence, incomparable="it is stale"))


def test_a_baseline_without_a_threshold_is_not_compared(evidence):
    unchosen = Side(evidence.baseline.outcomes, "NEEDS-OWNER")
    assert "the baseline's threshold" in undecided_for(structs.replace(evidence, baseline=unchosen))


def test_a_baseline_that_crashed_on_a_case_is_not_compared(evidence):
    crashed = Side(evidence.baseline.outcomes.with_columns(unrun=pl.col("case") == 2))
    assert "no usable answer to 1 of" in undecided_for(structs.replace(evidence, baseline=crashed))


def test_a_baseline_that_answered_nothing_is_not_compared(evidence):
    absent = Side(evidence.baseline.outcomes.with_columns(unrun=True, present=False))
    assert "answered none" in undecided_for(structs.replace(evidence, baseline=absent))


def test_cases_without_a_label_are_a_group_only_where_cases_are_counted(project):
    rows = [{"id": 1, "truth": "a", "answer": "a", "shop": "x"}, {"id": 2, "answer": "b", "shop": "x"}]
    check = '[[check]]\nname = "c"\nequals = "a"\n'
    lines = line("pass_rate", per="label", min=1) + line("accuracy", per=["shop", "label"], min=1)
    recorded(project, rows, check + lines, 'label = "answer", output = "answer"')
    found = [(row.group, row.n, row.status) for row in project.gate().lines[:-2]]
    assert found == [("(missing)", 1, "fail"), ("a", 1, "pass"), ("x/a", 1, "pass")]


@pytest.mark.parametrize(("recorded_cases", "least", "status"), [(2, 2, "pass"), (2, 3, "undecided"), (4, 4, "pass")])
def test_a_recorded_baseline_must_have_answered_min_cases(project, recorded_cases, least, status):
    project.write("old.jsonl", [{"id": row["id"], "label": row["old"]} for row in ROWS[:recorded_cases]])
    recorded(project, ROWS, '[baseline]\nanswers = "old.jsonl"\n' + line("regressions", max=9, min_cases=least))
    assert project.gate().verdict == status


def test_a_label_with_no_case_in_the_split_has_no_failure_and_does_not_pass(project):
    rows = [*ROWS, {"id": "d", "truth": "c", "answer": "c", "split": "dev"}]
    recorded(project, rows, line("failures", per="label", max=9))
    row = project.gate().line("failures", "c")
    assert (row.value, row.n, row.status) == (0, 0, "undecided")


def test_a_case_with_several_labels_is_in_the_group_of_each(project):
    rows = [{"id": 1, "truth": ["a", "b"], "answer": ["a"]}, {"id": 2, "truth": ["b"], "answer": ["b"]}]
    recorded(project, rows, '[fields]\ntruth = "set"\n' + line("pass_rate", per="label", min=0))
    assert [(row.group, row.value) for row in project.gate().lines[:-2]] == [("a", 0), ("b", 0.5)]


def test_a_summary_stands_for_sets_only_as_a_whole_and_as_recall(project):
    project.write("old.json", json.dumps(SUMMARY))
    lines = line("accuracy", max_drop=1) + line("recall", per="label", max_drop=1)
    lines += line("accuracy", name="each", per="label", max_drop=1)
    recorded(project, ROWS, '[baseline]\nsummary = "old.json"\n[fields]\ntruth = "set"\n' + lines)
    assert [row.status for row in project.gate().lines[:5]] == ["pass", "pass", "pass", "undecided", "undecided"]
