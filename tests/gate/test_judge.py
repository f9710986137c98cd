"""Lines about one check, and the lines that a doubtful check or an unchosen threshold leaves undecided."""

import pytest
from msgspec import structs

from tests.gate.generated import line, recorded
from workbench.gate.verdict import Gate

CHECKS = """
[[check]]
name = "kind"
contains = "please"
where = "shop = 'x'"
[[check]]
name = "short"
regex = "^.{0,8}$"
"""
COLUMNS = 'label = "answer", output = "reply"'


def rows(*replies):
    return [
        {"id": at, "truth": "a", "answer": "a", "reply": reply, "shop": shop}
        for at, (shop, reply) in enumerate(replies)
    ]


def test_a_line_about_a_check_counts_only_that_check_where_it_applies(project):
    cases = rows(("x", "please"), ("x", "please sit down"), ("x", "sit"), ("x", None), ("y", "sit"))
    lines = "".join(line("pass_rate", name=name, check=name, min=0) for name in ("kind", "short"))
    recorded(project, cases, CHECKS + lines + line("pass_rate", min=0), COLUMNS)
    assert [(row.value, row.n) for row in project.gate().lines[:3]] == [(2 / 4, 4), (3 / 5, 5), (2 / 5, 5)]


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        (line("pass_rate", min=0), "undecided"),
        (line("pass_rate", min=0, check="kind"), "undecided"),
        (line("must_pass_failures", max=0, where="shop = 'y'"), "pass"),
        (line("pass_rate", min=0, check="short"), "pass"),
        (line("pass_rate", min=0, where="shop = 'y'"), "pass"),
        (line("pass_rate", min=0, field="truth"), "pass"),
        (line("accuracy", min=0), "pass"),
        (line("cases", min=0), "pass"),
    ],
)
def test_a_doubtful_check_leaves_undecided_just_the_lines_that_rest_on_it(project, keys, status):
    recorded(project, rows(("x", "please"), ("y", "sit")), CHECKS + keys, COLUMNS)
    gate = Gate(structs.replace(project.gate().gate.evidence, doubted_checks={"kind": "it is untested"}))
    assert gate.rows[0].status == status


@pytest.mark.parametrize(("must_pass", "status"), [("x", "undecided"), ("y", "pass")])
def test_a_must_pass_case_that_rests_on_a_doubtful_check_is_undecided(project, must_pass, status):
    cases = [row | {"must_pass": row["shop"] == must_pass} for row in rows(("x", "please"), ("y", "sit"))]
    recorded(project, cases, CHECKS + line("accuracy", min=0), COLUMNS)
    gate = Gate(structs.replace(project.gate().gate.evidence, doubted_checks={"kind": "it is untested"}))
    assert gate.verdict == status


def test_a_comparison_that_cannot_be_made_shows_no_value(project):
    recorded(project, rows(("x", "please")), line("regressions", max=0) + line("accuracy", max_drop=0))
    regressions, accuracy = project.gate().lines[:2]
    assert (regressions.status, regressions.value) == ("undecided", None)
    assert (accuracy.status, accuracy.value) == ("undecided", 1)


def test_a_line_whose_groups_are_all_too_small_is_undecided(project):
    recorded(project, rows(("x", "a"), ("y", "b")), line("accuracy", per="shop", min=0, min_cases=2))
    assert project.gate().verdict == "undecided"


def test_an_unchosen_threshold_leaves_undecided_every_line_that_it_can_move(project):
    cases = [
        {"truth": "yes", "risk": 0.7, "tone": "calm", "said": "calm"},
        {"truth": "no", "risk": 0.4, "tone": "calm", "said": "calm"},
    ]
    moved = ["accuracy", "pass_rate", "failures", "macro_f1", "mcc"]
    fixed = ["roc_auc", "brier", "ece", "cases", "leaks"]
    lines = "".join(line(name, max=1 if name != "cases" else 2) for name in (*moved, *fixed))
    score = '[score]\nthreshold = "NEEDS-OWNER"\npositive = "yes"\n'
    other_field = line("accuracy", name="tone", field="tone", min=1)
    recorded(project, cases, score + lines + other_field, 'score = "risk", tone = "said"', 'also = ["tone"]')
    result = project.gate()
    undecided = [row.line.metric for row in result.lines if row.status == "undecided"]
    assert undecided == [*moved, "must_pass_failures"]
    assert result.gate.cases["predicted"].to_list() == ["yes", "no"]
