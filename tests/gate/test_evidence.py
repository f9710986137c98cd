"""Which cases a verdict needs, and which of them each line counts."""

import polars as pl
from msgspec import structs

from tests.gate.generated import line, recorded
from workbench.gate.churn import Churn
from workbench.gate.verdict import Gate

ROWS = [
    {"id": "gated", "split": "holdout", "answer": "a"},
    {"id": "must", "split": "dev", "must_pass": True},
    {"id": "in a line", "split": "dev", "shop": "x"},
    {"id": "not needed", "split": "dev", "shop": "y"},
]


def gate(project, lines):
    recorded(project, [row | {"truth": "a"} for row in ROWS], lines)
    return project.gate().gate


def test_the_cases_that_each_kind_of_line_counts(project):
    lines = line("accuracy", split="dev", where="shop = 'x'", min=0) + line("unrun", name="dev", split="holdout", max=9)
    found = gate(project, lines + line("accuracy", name="gated", min=0))
    assert found.ids(found.planned) == ["gated", "must", "in a line"]
    assert [(row.line.metric, row.value, row.n) for row in found.rows] == [
        ("accuracy", 0, 1),
        ("unrun", 0, 1),
        ("accuracy", 1, 1),
        ("unrun", 2, 3),
        ("must_pass_failures", 1, 2),
    ]


def test_a_case_that_is_left_out_is_not_needed(project):
    evidence = gate(project, line("accuracy", min=0)).evidence
    assert evidence.without(pl.Series([False, True, False, False])).needed.to_list() == [True, False, False, False]


def test_a_line_about_churn_is_undecided_until_that_is_measured(project):
    evidence = gate(project, line("accuracy", min=0) + line("must_pass_failures", max=9)).evidence
    first, *others = evidence.lines
    evidence = structs.replace(evidence, lines=(structs.replace(first, metric="churn", min=None, max=0.1), *others))
    measured = [{}, {"traffic": Churn(10, 1)}, {"traffic": Churn(10, 2)}, {"traffic": Churn(10, 0, doubt="stale")}]
    statuses = [Gate(structs.replace(evidence, churn=churn)).rows[0].status for churn in measured]
    assert statuses == ["undecided", "pass", "fail", "undecided"]
