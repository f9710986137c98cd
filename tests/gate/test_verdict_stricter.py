"""A pass must also hold without leaked cases and under disputed labels, and an outage is nobody's failure."""

import polars as pl
import pytest
from msgspec import structs

from tests.gate.generated import line, recorded
from workbench.gate.verdict import Gate


def gate(project, answers, rest, splits=None, **facts):
    """Every case has the label `a`. `facts` replace columns of the evidence."""
    rows = [{"id": f"c{at}", "truth": "a", "answer": answer.strip() or None} for at, answer in enumerate(answers)]
    for row, split in zip(rows, splits or (), strict=False):
        row["split"] = split
    recorded(project, rows, rest)
    return Gate(project.gate().gate.evidence.with_cases(**{name: pl.Series(cells) for name, cells in facts.items()}))


def test_disputes_that_would_be_won_do_not_offset_those_that_would_be_lost(project):
    found = gate(project, "aabb", line("accuracy", min=0.5), other_label=["b", None, "b", None])
    assert found.verdict == "undecided"
    assert "under the other label of 2 disputed cases it is 0.250" in found.problems[0]


def test_a_dispute_can_break_a_line_through_a_case_that_is_wrong_either_way(project):
    found = gate(project, "acb", line("recall", of="a", max=0.4), other_label=[None, "b", None])
    assert found.verdict == "undecided"


def test_a_pass_stands_if_it_holds_under_either_label(project):
    assert gate(project, "aaab", line("accuracy", min=0.5), other_label=["b", None, None, None]).verdict == "pass"


def test_leaks_and_disputes_never_soften_a_failure(project):
    found = gate(project, "ab", line("accuracy", min=1), other_label=[None, "b"], leaked=[False, True])
    assert (found.verdict, found.rows[0].status) == ("fail", "fail")


def test_only_the_leaks_among_the_needed_cases_are_counted(project):
    splits = ["holdout", "holdout", "dev"]
    found = gate(project, "aba", line("accuracy", min=0.5), splits, leaked=[True, False, True])
    assert "without the 1 leaked case it is 0.000" in found.problems[0]


@pytest.mark.parametrize(
    ("answers", "outage", "verdict", "statuses"),
    [
        ("aa ", [False, False, True], "undecided", ["undecided", "undecided"]),
        ("ab ", [False, False, True], "fail", ["fail", "undecided"]),
        ("a  ", [False, False, True], "fail", ["fail", "fail"]),
        ("aa ", [False, False, False], "fail", ["fail", "fail"]),
    ],
)
def test_an_outage_excuses_only_what_it_caused(project, answers, outage, verdict, statuses):
    found = gate(project, answers, line("accuracy", min=1), outage=outage)
    assert (found.verdict, [row.status for row in found.rows[:2]]) == (verdict, statuses)


@pytest.mark.parametrize(("answers", "verdict"), [("aa", "undecided"), ("ab", "fail")])
def test_a_doubt_takes_away_a_pass_and_nothing_else(project, answers, verdict):
    plain = gate(project, answers, line("accuracy", min=1))
    assert plain.without_pass("a reason").verdict == verdict
    assert Gate(structs.replace(plain.evidence, doubts=("a reason",))).verdict == verdict


def test_a_dispute_counts_also_where_every_case_is_disputed(project):
    assert gate(project, "a", line("accuracy", min=1), other_label=["b"]).verdict == "undecided"
