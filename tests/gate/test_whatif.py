"""A what-if must say what the gate itself would say."""

import random
from math import nextafter

import polars as pl
import pytest
from msgspec import structs

from tests.gate.generated import line, recorded, scored_rows
from workbench.gate.advice import flips_needed
from workbench.gate.ranges import Range
from workbench.gate.verdict import Gate
from workbench.gate.whatif import WhatIf

THRESHOLDS = [-1, 0, 0.1, 0.25, 0.3, nextafter(0.3, 1), 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 2]
RELAXED = line("unrun", max=50) + line("must_pass_failures", max=50)


def random_lines(rng, of):
    choices = [
        line("accuracy", min=0.3, max_drop=0.15),
        line("recall", min=0.3, confidence=0.8, **of),
        line("precision", per="label", min=0.3, min_cases=12),
        line("recall", per="region", max_gap=0.4, **of),
        line("precision", per=["plan", "region"], max_gap=0.6, min_cases=3, **of),
        line("f1", per=["plan", "label"], min=0.1),
        line("false_positive_rate", max=0.6, max_rise=0.4, **of),
        line("macro_f1", min=0.3),
        line("weighted_f1", per="plan", max_drop=0.2),
        line("mcc", min=0.05),
        line("kappa", min=0.05, where="plan <> 'free'"),
        line("regressions", max=18),
        line("pass_rate", per="label", min=0.1),
        line("roc_auc", min=0.4),
    ]
    return "".join(rng.sample(choices, 4)) + RELAXED


def figures(standing):
    return [(row.title, row.status, row.n, row.value and round(row.value, 9) + 0) for row in standing.rows]


def agree(evidence):
    whatif = WhatIf(evidence)
    passing = whatif.passing()
    for threshold in THRESHOLDS:
        fresh, tried = Gate(evidence.at(threshold)), whatif.summary(threshold)
        assert figures(tried) == figures(fresh), threshold
        assert tried.verdict == fresh.verdict
        assert any(threshold in found for found in passing.ranges) == (fresh.verdict == "pass"), threshold
    if passing.ranges:
        assert whatif.summary(whatif.recommended(passing)).verdict == "pass"
        assert whatif.summary(whatif.recommended(passing, 3, 1)).verdict == "pass"
    return passing


@pytest.mark.parametrize("seed", range(10))
def test_every_threshold_agrees_with_a_fresh_gate(project, seed):
    rng, many = random.Random(seed), seed % 2
    rows = scored_rows(seed, ["a", "b", "c"] if many else ["a", "b"], 80, unrun=0.03)
    # A recorded baseline that lacks the newest cases.
    project.write("old.jsonl", [{"id": row["id"], "label": row["old"], "score": row["old_risk"]} for row in rows[:70]])
    score = f'[baseline]\nanswers = "old.jsonl"\n[score]\nthreshold = 0.5\n{"fallback" if many else "positive"} = "a"\n'
    columns = 'label = "answer", score = "risk"' if many else 'score = "risk"'
    recorded(project, rows, score + random_lines(rng, {"of": "b"} if many else {}), columns)
    evidence = project.gate().gate.evidence
    if seed % 3 == 0:
        evidence = evidence.with_cases(leaked=pl.Series([rng.random() < 0.2 for _ in rows]))
    agree(evidence)


@pytest.mark.parametrize("passes_when", ["all", "any"])
def test_attempts_agree_too(project, passes_when):
    rows, rng = scored_rows(1, ["a", "b"], 30), random.Random(2)
    answers = [
        {"id": row["id"], "attempt": n, "score": round(row["risk"] + rng.random() / 4, 1)}
        for row in rows
        for n in "xyz"
    ]
    project.write("new.jsonl", answers)
    lines = line("pass_rate", min=0.4) + line("pass^2", min=0.4) + line("failures", max=18) + line("accuracy", min=0.5)
    top = f'attempts = 3\npasses_when = "{passes_when}"'
    recorded(
        project, rows, 'answers = "new.jsonl"\n[score]\nthreshold = 0.5\npositive = "a"\n' + lines + RELAXED, "", top
    )
    assert agree(project.gate().gate.evidence).ranges


def ladder(project, lines):
    scores = {"yes": [0.9, 0.8, 0.31, 0.15], "no": [0.7, 0.215, 0.2, 0.1]}
    rows = [{"truth": truth, "risk": risk} for truth, risks in scores.items() for risk in risks]
    recorded(project, rows, '[score]\nthreshold = 0.5\npositive = "yes"\n' + lines, 'score = "risk"')
    return WhatIf(project.gate().gate.evidence)


def test_the_range_is_exact(project):
    whatif = ladder(project, line("recall", min=0.75) + line("precision", min=0.7))
    passing = whatif.passing()
    assert passing.ranges == [Range(0.215, 0.31)]
    assert str(passing) == "passes from 0.22 to 0.31"
    assert whatif.recommended(passing) == 0.26
    assert [structs.astuple(counts)[:4] for counts in whatif.tradeoff.at(0.5, 0.31)] == [(2, 2, 1, 3), (3, 1, 1, 3)]
    assert whatif.tradeoff.moved(0.5, 0.21).select("score", "was", "now", "now_ok").rows() == [
        (0.215, "no", "yes", False),
        (0.31, "no", "yes", True),
    ]
    assert whatif.tradeoff.histograms(0, 1, 2) == {"yes": [2, 2], "no": [3, 1]}


def test_lines_that_conflict_are_named(project):
    whatif = ladder(project, line("accuracy", min=0.1) + line("recall", min=0.75) + line("precision", min=0.9))
    assert str(whatif.passing()) == "no threshold passes: recall holds up to 0.31; precision holds from 0.71 to 0.9"


def test_costs_choose_the_cheapest_passing_threshold(project):
    whatif = ladder(project, line("accuracy", min=0.5))
    passing = whatif.passing()
    assert whatif.recommended(passing, 10, 1) in Range(0.1, 0.15)
    assert whatif.recommended(passing, 1, 10) in Range(0.7, 0.8)


def test_where_a_bound_may_stand(project):
    whatif = ladder(project, line("recall", min="NEEDS-OWNER") + line("precision", min=0.6))
    standing = whatif.summary()
    assert structs.astuple(whatif.bound_ranges(standing, None)[0, "min"]) == (0, 0.5, True)
    assert structs.astuple(whatif.bound_ranges(standing, None)[1, "min"]) == (0, pytest.approx(2 / 3), False)


@pytest.mark.parametrize(
    "failing",
    [
        line("accuracy", min=0.9),
        line("accuracy", min=0.8, confidence=0.95),
        line("accuracy", max_drop=0),
        line("precision", of="b", min=0.95),
        line("f1", of="b", min=0.95),
        line("macro_f1", min=0.9),
        line("mcc", min=0.9),
        line("failures", max=3),
    ],
)
def test_just_that_many_fixes_make_a_line_hold(project, failing):
    rows = [row | {"must_pass": False, "best": row["truth"]} for row in scored_rows(3, ["a", "b", "c"])]
    rest = '[baseline]\ncolumns = {label = "best"}\n' + failing
    recorded(project, rows, rest)
    gate = project.gate().gate
    needed, wrong = flips_needed(gate, gate.rows[0]), gate.cases_of(gate.rows[0])[1].arg_true().to_list()
    for fixes, status in ((needed - 1, "fail"), (needed, "pass")):
        recorded(
            project,
            [row | {"answer": row["truth"]} if at in wrong[:fixes] else row for at, row in enumerate(rows)],
            rest,
        )
        assert project.gate().lines[0].status == status
