"""The tests and intervals, on evidence that is made directly, beside exact values and statsmodels."""

import random
from itertools import combinations

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from msgspec import structs
from scipy import stats
from sklearn import metrics
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from workbench.gate.advice import flips_needed
from workbench.gate.chance import flips_between, flips_words, interval_around
from workbench.gate.evidence import Evidence, Scope, Side
from workbench.gate.fitting import chance_of_lead, compare_gains, with_known_cases_wrong
from workbench.gate.power import cases_to_detect, smallest_drop
from workbench.gate.verdict import Gate
from workbench.gate.whatif import WhatIf
from workbench.grading.classes import Classes
from workbench.suite.line import Line
from workbench.systems.answers import Summary

LABELS = ["a", "b", "c"]


def evidence(labels, new, old, *lines, groups=None, scores=None, attempts=1):
    def side(answers):
        outcomes = pl.DataFrame({"answer": list(answers)}).with_columns(score=pl.Series(scores or [1.0] * len(answers)))
        outcomes = outcomes.with_columns(present=True, asked=True, said=0, unrun=False)
        return Side(outcomes.with_columns(case=pl.int_range(pl.len(), dtype=pl.UInt32) // attempts), scores and 0.5)

    facts = pl.DataFrame({"id": [str(at) for at in range(len(labels))], "label": list(labels)})
    facts = facts.with_columns(must_pass=False, gated=True, counted=True, leaked=False, other_label=None)
    if groups:
        facts = facts.with_columns(group=pl.Series(groups, dtype=pl.UInt32))
    scopes = tuple(Scope(facts["gated"], labels=LABELS if line.per else None, of=line.of) for line in lines)
    classes = Classes(LABELS, fallback=scores and "c")
    return Evidence(facts, lines, scopes, classes, side(new), old and side(old), attempts=attempts)


def noisy(seed, size=45):
    chance = random.Random(seed)
    labels = chance.choices(LABELS, k=size)
    new, old = ([it if chance.random() < 0.7 else chance.choice(LABELS) for it in labels] for _ in range(2))
    return labels, new, old, chance.choices(range(12), k=size)


def flips(passed, fixed, broken, failed, size=1):
    before = [True] * passed + [False] * fixed + [True] * broken + [False] * failed
    now = [True] * (passed + fixed) + [False] * (broken + failed)
    rows = pl.int_range(len(now) * size, eager=True) // size
    return flips_between(pl.Series(before)[rows], pl.Series(now)[rows], rows if size > 1 else None)


def test_a_small_and_a_large_loss_read_differently_and_neither_is_put_down_to_chance():
    assert flips_words(flips(2600, 76, 91, 313)) == (
        "76 cases fixed against 91 broken: -0.5 points (95% interval -1.3 to +0.3)."
    )
    assert flips_words(flips(2600, 8, 144, 328)).endswith(": -4.4 points (95% interval -5.2 to -3.6).")
    assert flips_words(flips(90, 2, 1, 7)).endswith("too few to show a gain (p = 1).")
    assert flips_words(flips(80, 10, 0, 10)).endswith("a gain that chance alone would rarely give (p = 0.002).")
    assert flips_words(flips(80, 10, 0, 10), suspect=True).endswith("(95% interval +3.4 to +16.6).")
    assert flips_words(flips(9, 0, 0, 1)) == "No case was fixed or broken."


def test_copies_of_a_case_in_its_group_add_no_evidence():
    alone, copied = flips(20, 5, 1, 4), flips(20, 5, 1, 4, size=25)
    assert copied.p == alone.p == pytest.approx(stats.binomtest(5, 6).pvalue)
    assert copied.interval == pytest.approx(alone.interval)


@pytest.mark.parametrize("groups", [2, 3, 5, 30, 1000])
def test_the_interval_uses_student_s_t(groups):
    assert interval_around(0, 1, groups, 0)[1] == pytest.approx(stats.t.ppf(0.975, groups - 1), rel=0.01)


@pytest.mark.parametrize("grouped", [False, True])
def test_the_variance_of_a_change_is_the_jackknife_s(grouped):
    labels, new, old, groups = noisy(1)
    formulas = {
        Line("accuracy", report=True): metrics.accuracy_score,
        Line("macro_f1", report=True): lambda *both: metrics.f1_score(*both, average="macro"),
        Line("precision", of="a", report=True): lambda *both: metrics.precision_score(*both, average=None)[0],
    }
    gate = Gate(evidence(labels, new, old, *formulas, groups=groups if grouped else None))
    units, truth, new, old = (np.array(it) for it in (groups if grouped else range(len(labels)), labels, new, old))
    for row, formula in zip(gate.rows, formulas.values(), strict=True):
        kept = [units != unit for unit in set(units)]
        changes = np.array([formula(truth[it], new[it]) - formula(truth[it], old[it]) for it in kept])
        spread = gate.changes.spread(row)
        assert spread.variance == pytest.approx(
            ((changes - row.value + row.baseline) ** 2).sum() * (1 - 1 / spread.groups)
        )


def test_the_standard_error_of_a_change_is_statsmodels_cluster_robust_one():
    labels, new, old, _ = noisy(2, 60)
    groups = [at // 4 for at in range(60)]
    gate = Gate(evidence(labels, new, old, Line("accuracy", max_drop=1), groups=groups))
    moved = [(now == it) - (was == it) for it, now, was in zip(labels, new, old, strict=True)]
    fit = sm.OLS(moved, np.ones(60)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert gate.changes.spread(gate.rows[0]).variance ** 0.5 == pytest.approx(fit.bse[0])
    half = stats.t.ppf(0.975, 14) * (fit.bse[0] ** 2 + 2 / 15**2) ** 0.5
    assert gate.changes.interval(gate.rows[0]) == pytest.approx((fit.params[0] - half, fit.params[0] + half), rel=0.002)


def test_the_change_since_a_summary_has_newcombe_s_interval():
    plain = evidence("a" * 50, "a" * 40 + "b" * 10, None, Line("accuracy", max_drop=1))
    gate = Gate(structs.replace(plain, summary=Summary("all", 50, accuracy=0.9, decimals=3)))
    assert gate.changes.interval(gate.rows[0]) == pytest.approx(confint_proportions_2indep(40, 50, 45, 50, "newcomb"))


def test_a_metric_of_scores_has_an_interval_and_a_count_of_unrun_cases_has_none():
    labels, new, old, _ = noisy(3, 400)
    lines = Line("brier", report=True), Line("unrun", max=0)
    gate = Gate(evidence(labels, new, old, *lines, scores=[0.9] * 400))
    moved = [0.8 * ((was == it) - (now == it)) for it, now, was in zip(labels, new, old, strict=True)]
    brier, unrun = gate.changes.with_intervals(gate.rows)
    assert (brier.change_interval[1] - brier.change_interval[0]) / 2 == pytest.approx(1.96 * stats.sem(moved), rel=0.25)
    assert unrun.change_interval is None


@pytest.mark.parametrize(
    ("metric", "counts"),
    [
        ("accuracy", lambda label, answer: label == "a"),
        ("recall", lambda label, answer: label == "a"),
        ("precision", lambda label, answer: answer == "a"),
        ("false_positive_rate", lambda label, answer: label != "a"),
    ],
)
def test_an_interval_counts_the_groups_of_the_cases_in_its_denominator(metric, counts):
    labels, new, _, groups = noisy(4)
    row = Gate(evidence(labels, new, None, Line(metric, per="label", min=0), groups=groups)).rows[0]
    sizes = np.bincount([group for group, *both in zip(groups, labels, new, strict=True) if counts(*both)])
    n = sizes.sum() ** 2 / (sizes**2).sum()
    assert (row.label, row.interval) == ("a", pytest.approx(proportion_confint(row.value * n, n, method="wilson")))


def test_three_customers_of_four_cannot_show_a_floor_and_no_fix_is_promised():
    line = Line("accuracy", min=0.6, confidence=0.95)
    both = "a" * 100, "a" * 75 + "b" * 25, None, line
    assert Gate(evidence(*both)).verdict == "pass"
    gate = Gate(evidence(*both, groups=[at // 25 for at in range(100)]))
    assert gate.rows[0].interval == pytest.approx(proportion_confint(3, 4, method="wilson"))
    assert (gate.verdict, flips_needed(gate, gate.rows[0])) == ("fail", None)


def test_a_what_if_counts_groups_as_the_gate_does():
    labels, new, old, groups = noisy(5)
    scores = [(at * 7 % 10) / 10 for at in range(len(labels))]
    lines = [Line(metric, per="label", min=0.2, confidence=0.9) for metric in ("precision", "recall")]
    saved = evidence(labels, new, old, *lines, groups=groups, scores=scores)
    what_if = WhatIf(saved)
    for threshold in (0, 0.25, 0.75):
        tried, real = what_if.summary(threshold).rows, Gate(saved.at(threshold)).rows
        assert [row.margin for row in tried] == pytest.approx([row.margin for row in real])


@pytest.mark.parametrize(("passes_when", "passing"), [("any", 3), (1, 3), (2, 2), (3, 1), ("all", 1)])
def test_a_case_passes_when_enough_attempts_are_right(passes_when, passing):
    asked = evidence("aaaa", "aaa" + "aba" + "bba" + "bbb", None, Line("pass_rate", min=0), attempts=3)
    assert Gate(structs.replace(asked, passes_when=passes_when)).rows[0].value == passing / 4


def test_the_chance_of_a_lead_is_that_of_every_way_to_draw_the_holdout():
    moves = [1] * 4 + [-1] * 3 + [0] * 5
    sums = [sum(drawn) for drawn in combinations(moves, 5)]
    expected = (sum(it > 2 for it in sums) + sums.count(2) / 2) / len(sums)
    assert chance_of_lead((3, 1), 5, (1, 2), 7) == pytest.approx(expected)


def test_for_many_flips_the_chance_of_a_lead_is_close_to_the_exact_one(monkeypatch):
    quick = chance_of_lead((130, 40), 1000, (80, 70), 1200)
    monkeypatch.setattr("workbench.gate.fitting._MOST_TERMS", 10**6)
    assert quick == pytest.approx(chance_of_lead((130, 40), 1000, (80, 70), 1200), rel=0.2)


@pytest.mark.parametrize(
    ("holdout", "dev", "stopped"),
    [
        ((57, 10, 0, 7), (60, 0, 2, 14), True),
        ((57, 9, 0, 8), (62, 0, 0, 14), True),
        ((57, 8, 0, 9), (62, 0, 0, 14), False),
        ((57, 10, 0, 7), (52, 9, 1, 14), False),
        # Dev is the training set. The holdout catches up with it only if it was trained on too.
        ((900, 40, 0, 60), (1000, 0, 0, 0), False),
        ((900, 90, 0, 10), (990, 0, 0, 10), True),
        ((800, 150, 0, 50), (1000, 0, 0, 0), False),
        ((800, 180, 0, 20), (1000, 0, 0, 0), True),
        # The baseline knew dev by heart, and the candidate does not.
        ((880, 22, 20, 78), (910, 0, 90, 0), False),
        # Half of dev is out of reach, which excuses half the gain and no less.
        ((700, 200, 0, 100), (350, 100, 0, 550), False),
        ((700, 200, 0, 100), (350, 50, 0, 600), True),
        ((800, 0, 0, 200), (700, 0, 100, 200), False),
    ],
)
def test_which_gains_are_stopped(holdout, dev, stopped):
    for size in (1, 3):
        gain = compare_gains(flips(*holdout, size=size), flips(*dev, size=size))
        assert bool(gain and gain.stops(is_needed=False)) == stopped


def test_known_cases_are_counted_wrong_in_labels_and_in_scores():
    lines = Line("accuracy", min=0), Line("precision", of="a", min=0), Line("roc_auc", min=0), Line("unrun", max=0)
    plain = evidence("aabb", "aabb", None, *lines, scores=[0.9, 0.8, 0.2, 0.1])
    known = structs.replace(plain, classes=Classes(["a", "b"], positive="a", negative="b"), in_files={"f": ["0", "3"]})
    assert [row.value for row in Gate(with_known_cases_wrong(known)[1]).rows] == [0.5, 0.5, 0.25, 0]


@pytest.mark.parametrize("swapped", [0, 0.03])
def test_the_cases_for_a_drop_detect_just_that_drop(swapped):
    cases = cases_to_detect(0.05, swapped)
    assert smallest_drop(cases, swapped) <= 0.05 < smallest_drop(cases - 1, swapped)
    assert (cases_to_detect(0.05), smallest_drop(7), smallest_drop(0)) == (157, None, None)


def test_a_pure_drop_of_that_size_is_detected_four_times_in_five():
    # Six broken cases and none fixed are the fewest that reach p < 0.05.
    assert stats.binom.sf(5, 400, smallest_drop(400)) == pytest.approx(0.8, abs=0.01)


def test_a_model_that_closes_most_of_the_gap_to_its_training_set_is_warned_of():
    dev = flips(1000, 0, 0, 0)
    assert compare_gains(flips(800, 110, 0, 90), dev) is None
    assert "learnt dev" in compare_gains(flips(800, 130, 0, 70), dev).warning
