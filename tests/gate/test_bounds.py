"""Each kind of bound, on both sides of the value at which it stops holding."""

import polars as pl
import pytest
from msgspec import structs

from tests.gate.generated import line, recorded
from workbench.gate.evidence import Side
from workbench.gate.verdict import Gate
from workbench.gate.whatif import WhatIf

PRICE = '[[price]]\nmodel = "m"\ninput = 2\noutput = 10\n'


def calls(project, new, old, rest):
    """Each of `new` and `old` has one answer's usage for each case."""
    rows = [{"id": number, "truth": "a"} for number in range(len(new))]
    for name, answers in (("new", new), ("old", old)):
        project.write(f"{name}.jsonl", [{"id": at, "label": "a"} | usage for at, usage in enumerate(answers)])
    systems = 'answers = "new.jsonl"\nname = "m"\n[baseline]\nanswers = "old.jsonl"\n'
    recorded(project, rows, systems + rest, "")
    return project.gate()


@pytest.mark.parametrize(
    ("new", "old", "bound", "status", "margin"),
    [(220, 200, 10, "pass", 0), (221, 200, 10, "fail", -1), (100, 200, 0, "pass", 100), (1, 0, 500, "fail", -1)],
)
def test_a_rise_in_percent(project, new, old, bound, status, margin):
    row = calls(project, [{"tokens": new}], [{"tokens": old}], line("tokens", max_rise_percent=bound)).lines[0]
    assert (row.status, row.margin) == (status, pytest.approx(margin))


def test_usage_is_averaged_over_the_answered_calls(project):
    usage = [{"tokens_in": 1000, "tokens_out": 100}, {"tokens_in": 3000, "tokens_out": 300}, {"label": None}]
    lines = "".join(line(name, report=True) for name in ("tokens", "tokens_in", "tokens_out", "cost"))
    result = calls(project, usage, usage, PRICE + lines)
    assert [row.value for row in result.lines[:4]] == pytest.approx([2200, 2000, 200, 0.006])


def test_one_call_of_unknown_usage_leaves_the_line_undecided(project):
    result = calls(project, [{"tokens": 1}, {}], [{}, {}], line("tokens", max=100))
    assert result.problems == ["tokens cannot be judged: not every answer says what it cost"]


def test_a_model_without_a_price_is_not_free(project):
    usage = [{"tokens_in": 1, "tokens_out": 1}]
    result = calls(project, usage, usage, PRICE.replace('"m"', '"another"') + line("cost", max=100))
    assert result.verdict == "undecided"
    assert result.problems[0].endswith("or its model has no price")


@pytest.mark.parametrize(
    ("metric", "bound", "status"),
    [
        # Wilson's 90% interval of 27 in 30 is 0.7745 to 0.9593, and that of 3 in 30 is its mirror image.
        ("recall", {"min": 0.774}, "pass"),
        ("recall", {"min": 0.775}, "fail"),
        ("false_negative_rate", {"max": 0.226}, "pass"),
        ("false_negative_rate", {"max": 0.225}, "fail"),
    ],
)
def test_with_confidence_the_worse_end_must_meet_the_bound(project, metric, bound, status):
    rows = [{"id": number, "truth": "a", "answer": "a" if number < 27 else "b"} for number in range(30)]
    recorded(project, rows, line(metric, of="a", confidence=0.9, **bound))
    assert project.gate().verdict == status


@pytest.mark.parametrize("bound", ["min", "max", "max_drop", "max_gap"])
def test_a_bound_that_nobody_chose_never_passes(project, bound):
    rows = [{"id": shop, "truth": "a", "answer": "a", "shop": shop} for shop in "xy"]
    baseline = '[baseline]\ncolumns = {label = "answer"}\n'
    recorded(project, rows, baseline + line("accuracy", per="shop", **{bound: "NEEDS-OWNER"}))
    result = project.gate()
    assert result.verdict == "undecided"
    assert f"`{bound}`" in result.problems[0]


@pytest.mark.parametrize("metric", ["accuracy", "pass_rate"])
def test_attempts_at_one_case_count_once_in_an_interval(project, metric):
    project.write("new.jsonl", [{"id": at, "attempt": n, "label": "a"} for at in range(10) for n in range(3)])
    rows = [{"id": at, "truth": "a"} for at in range(10)]
    # Wilson's 95% interval of 10 in 10 starts at 0.7225.
    lines = line(metric, min=0.722, confidence=0.95) + line(metric, name="over", min=0.723, confidence=0.95)
    recorded(project, rows, 'answers = "new.jsonl"\n' + lines, "", "attempts = 3")
    assert [row.status for row in project.gate().lines[:2]] == ["pass", "fail"]


def test_a_line_fails_if_any_of_its_bounds_does(project):
    recorded(project, [{"truth": "a", "answer": "a"}], line("accuracy", min=0.1, max=0.9))
    assert project.gate().verdict == "fail"


@pytest.mark.parametrize(("bound", "status"), [(0.25, "pass"), (0.24, "fail")])
def test_a_gap_is_between_the_groups_that_are_large_enough(project, bound, status):
    answers = {"x": "aaaa", "y": "aaab", "z": "b"}
    rows = [
        {"id": f"{shop}{at}", "truth": "a", "answer": answer, "shop": shop}
        for shop, given in answers.items()
        for at, answer in enumerate(given)
    ]
    recorded(project, rows, line("accuracy", per="shop", min_cases=2, max_gap=bound))
    assert project.gate().verdict == status


@pytest.mark.parametrize(("bound", "status"), [(20, "pass"), (19, "fail")])
def test_a_rise_is_from_the_baselines_value(project, bound, status):
    assert calls(project, [{"tokens": 220}], [{"tokens": 200}], line("tokens", max_rise=bound)).verdict == status


@pytest.mark.parametrize(("key", "least"), [("max_rise_percent", 10), ("max_rise", 20)])
def test_a_what_if_knows_the_least_rise_that_holds(project, key, least):
    whatif = WhatIf(calls(project, [{"tokens": 220}], [{"tokens": 200}], line("tokens", **{key: 1})).gate.evidence)
    assert whatif.bound_ranges(whatif.summary(), None)[0, key].low == pytest.approx(least)


def test_a_gap_needs_two_groups_that_each_have_a_value(project):
    rows = [
        {"id": shop, "truth": truth, "answer": truth, "shop": shop} for shop, truth in zip("xyz", "aab", strict=True)
    ]
    lines = line("accuracy", per="shop", where="shop = 'x'", max_gap=1) + line("recall", of="a", per="shop", max_gap=1)
    recorded(project, rows, lines)
    assert [row.status for row in project.gate().lines if row.together] == ["undecided", "undecided"]


def test_usage_and_latency_are_measured_for_each_group_on_its_answered_calls(project):
    rows = [{"id": at, "truth": "a", "shop": "xy"[at % 2]} for at in range(5)]
    answers = [{"id": at, "label": "a", "tokens": 10 * at} for at in range(4)]
    project.write("new.jsonl", answers)
    recorded(project, rows, 'answers = "new.jsonl"\n' + line("tokens", per="shop", max=15), "")
    result = project.gate()
    assert [(row.value, row.n, row.status) for row in result.lines[:2]] == [(10, 2, "pass"), (20, 2, "fail")]
    evidence = result.gate.evidence
    timed = Side(evidence.candidate.outcomes.with_columns(latency=pl.Series([1.0, 2, 3, 4, 9])))
    lines = tuple(structs.replace(it, metric="latency_p95") if it.per else it for it in evidence.lines)
    assert [row.value for row in Gate(structs.replace(evidence, candidate=timed, lines=lines)).rows[:2]] == [3, 4]


def test_the_slowest_twentieth_of_calls_is_left_out_of_latency_p95(project):
    recorded(project, [{"id": at, "truth": "a", "answer": "a"} for at in range(41)], line("accuracy", min=0))
    evidence = project.gate().gate.evidence
    timed = Side(evidence.candidate.outcomes.with_columns(latency=pl.int_range(41).cast(pl.Float64)))
    lines = (structs.replace(evidence.lines[0], metric="latency_p95"), *evidence.lines[1:])
    assert Gate(structs.replace(evidence, candidate=timed, lines=lines)).rows[0].value == 38


def test_one_call_without_usage_makes_the_mean_unknown(project):
    project.write("new.jsonl", [{"id": 0, "label": "a", "tokens": 5}, {"id": 1, "label": "a"}])
    rows = [{"id": at, "truth": "a"} for at in range(2)]
    recorded(project, rows, 'answers = "new.jsonl"\n' + line("tokens", max=10), "")
    result = project.gate()
    assert (result.verdict, result.line("tokens").value) == ("undecided", None)
