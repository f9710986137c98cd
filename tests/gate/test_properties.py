"""The gate on evidence that is made directly, with no files and no system."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from workbench.cases.kinds import KINDS
from workbench.gate.advice import flips_needed
from workbench.gate.evidence import Evidence, Scope, Side
from workbench.gate.metrics import METRICS
from workbench.gate.verdict import Gate
from workbench.gate.whatif import WhatIf
from workbench.grading.classes import Classes
from workbench.suite.line import BUILT_IN, TIMED, Line

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)
LABELS = ["a", "b", "c"]
labels = st.sampled_from(LABELS)
tenths = st.integers(0, 10).map(lambda tenth: tenth / 10)
answers = st.fixed_dictionaries({"label": labels, "answer": labels, "old": labels, "score": tenths})
cases = st.lists(answers, min_size=1, max_size=12)
floors = st.builds(Line, st.sampled_from(["accuracy", "micro_f1", "pass_rate"]), min=tenths) | st.builds(
    Line, st.sampled_from(["recall", "f1"]), of=labels, min=tenths
)


def side(rows, key, kind, threshold):
    given = pl.Series([row[key] for row in rows], dtype=pl.String)
    outcomes = pl.DataFrame({"answer": kind.spelled(given, True), "score": [row["score"] for row in rows]})
    unrun = pl.col("answer").is_null()
    outcomes = outcomes.with_columns(present=True, asked=True, said=0, unrun=unrun, error=pl.lit(None, pl.String))
    return Side(outcomes.with_row_index("case"), threshold)


def evidence(rows, *lines, kind="label", threshold=None):
    facts = pl.DataFrame(
        {
            "id": [str(number) for number in range(len(rows))],
            "label": KINDS[kind].spelled(pl.Series([row["label"] for row in rows]), True),
            "leaked": [row.get("leaked", False) for row in rows],
        }
    ).with_columns(must_pass=False, gated=True, counted=True, other_label=pl.lit(None, pl.String))
    lines = (*lines, *BUILT_IN)
    return Evidence(
        cases=facts,
        lines=lines,
        scopes=tuple(Scope(facts["gated"], labels=LABELS if line.per else None, of=line.of) for line in lines),
        classes=Classes(LABELS, fallback=None if threshold is None else "c", kind_name=kind),
        candidate=side(rows, "answer", KINDS[kind], threshold),
        baseline=side(rows, "old", KINDS[kind], threshold),
    )


def values(standing):
    return [row.value for row in standing.rows]


@quick
@given(cases, floors, st.data())
def test_the_order_of_the_cases_changes_nothing(rows, line, data):
    first, second = (Gate(evidence(each, line)) for each in (rows, data.draw(st.permutations(rows))))
    assert first.verdict == second.verdict
    assert values(first) == pytest.approx(values(second))


@quick
@given(cases, floors, labels)
def test_a_case_without_an_answer_never_passes(rows, line, label):
    assert Gate(evidence([*rows, {"label": label, "answer": None, "old": label, "score": 1.0}], line)).verdict == "fail"


@quick
@given(cases, tenths, st.integers(0, 11))
def test_a_pass_holds_without_its_leaked_cases(rows, floor, leaked):
    rows = [row | {"leaked": number < leaked} for number, row in enumerate(rows)]
    clean = [row["label"] == row["answer"] for row in rows if not row["leaked"]]
    every = [row["label"] == row["answer"] for row in rows]
    holds = all(hits and sum(hits) / len(hits) >= floor for hits in (clean, every))
    assert (Gate(evidence(rows, Line("accuracy", min=floor))).verdict == "pass") == holds


@quick
@given(cases)
def test_fixed_less_broken_is_the_change_in_accuracy(rows):
    gate = Gate(evidence(rows, Line("accuracy", max_drop=0), Line("regressions", max=0)))
    accuracy, regressions = gate.rows[:2]
    fixed, broken, changed = (gate.flipped(how).sum() for how in ("fixed", "broken", "changed"))
    assert (accuracy.value - accuracy.baseline) * len(rows) == pytest.approx(fixed - broken)
    assert regressions.value == broken
    assert fixed + broken + changed == sum(row["answer"] != row["old"] for row in rows)


@quick
@given(cases, floors)
def test_putting_right_the_cases_to_fix_makes_the_line_hold_and_one_fewer_does_not(rows, line):
    gate = Gate(evidence(rows, line))
    if needed := flips_needed(gate, gate.rows[0]):
        against = gate.cases_of(gate.rows[0])[1].arg_true().to_list()
        for number, holds in ((needed, True), (needed - 1, False)):
            fixed = [row | {"answer": row["label"]} if at in against[:number] else row for at, row in enumerate(rows)]
            assert (Gate(evidence(fixed, line)).rows[0].status == "pass") == holds


@quick
@given(cases, floors, tenths, st.sampled_from(["label", "set", "any"]))
def test_a_what_if_is_the_gate_at_that_threshold(rows, line, threshold, kind):
    saved = evidence(rows, line, Line("precision", per="label", report=True), kind=kind, threshold=0.5)
    whatif, gate = WhatIf(saved), Gate(saved.at(threshold))
    assert values(whatif.summary(threshold)) == pytest.approx(values(gate))
    assert any(threshold in found for found in whatif.passing().ranges) == (gate.verdict == "pass")


@quick
@given(cases, st.sampled_from(["set", "any"]))
def test_one_label_scores_alike_in_every_kind(rows, kind):
    lines = [Line(name, report=True) for name in ("accuracy", "micro_f1", "macro_f1", "weighted_f1")]
    lines += [structs.replace(lines[0], metric=name, per="label") for name in ("f1", "false_positive_rate")]
    assert values(Gate(evidence(rows, *lines, kind=kind))) == pytest.approx(values(Gate(evidence(rows, *lines))))


def test_calls_are_timed_for_every_metric_of_latency():
    assert set(TIMED) == {name for name, metric in METRICS.items() if metric.topic == "latency"}
