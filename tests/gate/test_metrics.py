"""Every metric against scikit-learn, fairlearn and SciPy."""

import numpy as np
import pytest
from fairlearn import metrics as fair
from scipy import stats
from sklearn import metrics as sk

from tests.gate.generated import line, recorded, scored_rows
from workbench.gate.chance import paired_p
from workbench.gate.metrics import METRICS, AgreementMetric, AllClassesMetric, OneClassMetric, ProbabilityMetric

LABELS = ["a", "b", "c", "d"]
WHOLE = {
    "accuracy": sk.accuracy_score,
    "macro_f1": lambda y, p: sk.f1_score(y, p, average="macro", zero_division=0),
    "weighted_f1": lambda y, p: sk.f1_score(y, p, average="weighted", zero_division=0),
    "mcc": sk.matthews_corrcoef,
    "kappa": sk.cohen_kappa_score,
}
PER_CLASS = {
    "precision": lambda y, p: sk.precision_score(y, p, zero_division=np.nan),
    "recall": lambda y, p: sk.recall_score(y, p, zero_division=np.nan),
    "f1": lambda y, p: sk.f1_score(y, p, zero_division=np.nan),
    "false_positive_rate": lambda y, p: fair.false_positive_rate(y, p, pos_label=True),
    "false_negative_rate": lambda y, p: fair.false_negative_rate(y, p, pos_label=True),
}


def column(rows, name):
    return np.array([row[name] for row in rows])


def same(value, expected):
    return value is None if np.isnan(expected) else value == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_label_metrics_with_a_fallback(project, seed):
    rows, threshold = scored_rows(seed, LABELS), seed / 10 + 0.1
    lines = [line(name, report=True) + line(name, per="plan", report=True) for name in WHOLE]
    lines += [line(name, per="label", report=True) for name in PER_CLASS]
    # Odd seeds fall back on a label that no case has.
    score = f'[score]\nthreshold = {threshold}\nfallback = "{"z" if seed % 2 else "d"}"\n'
    recorded(project, rows, score + "".join(lines), 'label = "answer", score = "risk"')
    result, truth = project.gate(), column(rows, "truth")
    predicted = np.where(column(rows, "risk") >= threshold, column(rows, "answer"), "z" if seed % 2 else "d")
    for name, oracle in WHOLE.items():
        assert same(result.line(name).value, oracle(truth, predicted)), name
        paid = column(rows, "plan") == "paid"
        assert same(result.line(name, "paid").value, oracle(truth[paid], predicted[paid])), name
    for name, oracle in PER_CLASS.items():
        for label in LABELS:
            assert same(result.line(name, label).value, oracle(truth == label, predicted == label)), (name, label)


@pytest.mark.parametrize("seed", range(6))
def test_two_classes_with_ties_slices_and_gaps(project, seed):
    rows, threshold = scored_rows(seed, ["yes", "no"], 150), seed / 10 + 0.2
    lines = [line(name, report=True) for name in (*PER_CLASS, "roc_auc", "brier", "ece")]
    lines += [line(name, name=f"{name} slices", per=["region", "plan"], max_gap=1) for name in PER_CLASS]
    score = f'[score]\nthreshold = {threshold}\npositive = "YES"\n'
    recorded(project, rows, score + "".join(lines), 'score = "risk"')
    result, truth, scores = project.gate(), column(rows, "truth") == "yes", column(rows, "risk")
    slices = [f"{row['region']}/{row['plan']}" for row in rows]
    for name, oracle in PER_CLASS.items():
        frame = fair.MetricFrame(metrics=oracle, y_true=truth, y_pred=scores >= threshold, sensitive_features=slices)
        assert same(result.line(name).value, frame.overall), name
        assert all(same(result.line(f"{name} slices", group).value, value) for group, value in frame.by_group.items())
        assert same(result.line(f"{name} slices").value, np.nan if frame.by_group.isna().any() else frame.difference())
    assert same(result.line("roc_auc").value, sk.roc_auc_score(truth, scores))
    assert same(result.line("brier").value, sk.brier_score_loss(truth, scores))
    bins = np.minimum(np.round(scores * 10), 9)
    gaps = [abs(scores[bins == at].sum() - truth[bins == at].sum()) for at in range(10)]
    assert same(result.line("ece").value, sum(gaps) / len(rows))


def test_wilson_intervals_and_confidence(project):
    rows = [{"truth": "a", "answer": "a" if number < 27 else "b", "id": number} for number in range(30)]
    recorded(project, rows, line("accuracy", min=0.8) + line("accuracy", name="sure", min=0.8, confidence=0.9))
    result, test = project.gate(), stats.binomtest(27, 30)
    assert result.line("accuracy").interval == pytest.approx(tuple(test.proportion_ci(0.95, "wilson")))
    assert result.line("sure").interval == pytest.approx(tuple(test.proportion_ci(0.9, "wilson")))
    assert [result.line(name).status for name in ("accuracy", "sure")] == ["pass", "fail"]


@pytest.mark.parametrize(("fixed", "broken"), [(0, 1), (5, 5), (12, 1), (110, 98), (3, 40), (500_900, 499_100)])
def test_the_paired_test_is_exact(fixed, broken):
    assert paired_p(fixed, broken) == pytest.approx(stats.binomtest(fixed, fixed + broken).pvalue, rel=1e-6)


def test_an_unrun_case_takes_the_wrong_class(project):
    rows = [
        {"truth": "yes", "risk": 0.9},
        {"truth": "yes", "risk": "inf"},
        {"truth": "no", "risk": None},
        {"truth": "no", "risk": 0.1},
    ]
    lines = "".join(line(name, report=True) for name in ("precision", "recall", "accuracy", "roc_auc"))
    recorded(project, rows, '[score]\nthreshold = 0.5\npositive = "yes"\n' + lines, 'score = "risk"')
    result = project.gate()
    assert [row.value for row in result.lines[:5]] == [0.5, 0.5, 0.5, 1.0, 2]
    assert "roc_auc covers only the 2 answered cases." in result.warnings


def test_an_unrun_case_is_a_false_positive_among_many_classes(project):
    rows = [{"truth": "a", "answer": "a"}, {"truth": "b", "answer": None}, {"truth": "c", "answer": "c"}]
    recorded(project, rows, line("false_positive_rate", of="a", max=0.1))
    assert project.gate().lines[0].value == 0.5


@pytest.mark.parametrize("seed", range(4))
def test_the_cases_behind_a_figure_add_up_to_it(project, seed):
    shares = [name for name, metric in METRICS.items() if metric.share and metric.over in ("labels", "cases")]
    counts = [name for name, metric in METRICS.items() if metric.count and name != "cases"]
    lines = [line(name, per=per, report=True) for name in (*shares, *counts) for per in ("label", ["plan", "label"])]
    rest = '[baseline]\ncolumns = {label = "old", score = "old_risk"}\n[score]\nthreshold = 0.3\nfallback = "d"\n'
    recorded(project, scored_rows(seed, LABELS, unrun=0.1), rest + "".join(lines), 'label = "answer", score = "risk"')
    gate = project.gate().gate
    rows = [row for row in gate.rows if row.value is not None and not row.together]
    assert {row.line.metric for row in rows} == {*shares, *counts}
    for row in rows:
        among, against = (cases.sum() for cases in gate.cases_of(row))
        if row.metric.count:
            assert against == row.value, row.title
        else:
            lost = 1 - row.value if row.metric.higher_is_better else row.value
            assert (among, against) == (row.n, round(lost * row.n)), row.title


def test_metrics_of_all_classes_count_an_unanswered_case_as_given_no_label(project):
    truth, given = list("aaabbbccc"), [*"aab", None, *"bbca", None]
    rows = [{"id": at, "truth": label, "answer": given[at]} for at, label in enumerate(truth)]
    recorded(project, rows, "".join(line(name, report=True) for name in ("mcc", "micro_f1", "macro_f1")))
    named = [label or "none" for label in given]
    micro, macro = (sk.f1_score(truth, named, labels=list("abc"), average=how) for how in ("micro", "macro"))
    values = [row.value for row in project.gate().lines[:3]]
    assert values == pytest.approx([sk.matthews_corrcoef(truth, named), micro, macro])


def test_each_of_the_ten_bins_of_ece_is_closed_on_the_left(project):
    # Neighbouring scores err in opposite ways, so they would cancel if they shared a bin.
    scores = [0.05, *(tenth / 10 for tenth in range(1, 10))]
    rows = [{"truth": "yes" if at % 2 else "no", "risk": score} for at, score in enumerate(scores)]
    rest = '[score]\nthreshold = 0.5\npositive = "yes"\n' + line("ece", report=True)
    recorded(project, rows, rest, 'score = "risk"')
    assert project.gate().lines[0].value == pytest.approx(sum(abs(at % 2 - it) for at, it in enumerate(scores)) / 10)


def test_the_traits_that_decide_how_a_metric_is_judged():
    def having(trait, value=True):
        return {name for name, metric in METRICS.items() if getattr(metric, trait) == value}

    def of_kind(kind):
        return {name for name, metric in METRICS.items() if isinstance(metric, kind)}

    calls, scores = having("over", "calls"), {"roc_auc", "brier", "ece"}
    churn, error_rates = {"churn", "rewording_churn"}, {"false_positive_rate", "false_negative_rate"}
    faults = {"failures", "regressions", "unrun", "must_pass_failures", "leaks"}
    assert having("higher_is_better", False) == {"brier", "ece"} | calls | churn | error_rates | faults
    assert having("moves", False) == {"cases", "unrun", "leaks"} | calls | scores
    assert having("share") == {"accuracy", "precision", "recall", "pass_rate"} | churn | error_rates
    assert having("compares") == {"regressions"} | churn
    assert of_kind(OneClassMetric) == {"precision", "recall", "f1"} | error_rates
    assert of_kind(AllClassesMetric) == {"macro_f1", "micro_f1", "weighted_f1", "mcc", "kappa"}
    assert of_kind(AgreementMetric) == having("low", -1) == {"mcc", "kappa"}
    assert having("high", 1) == METRICS.keys() - calls - faults - {"cases"}
    assert of_kind(ProbabilityMetric) == {"brier", "ece"}
    assert having("counts_faults") == faults
    assert having("negatives") == {"false_positive_rate"}
    assert (having("of_answers"), having("attempts", 0)) == ({"precision"}, METRICS.keys())


def test_mcc_with_three_unanswered_cases_and_the_count_of_cases(project):
    truth, given = list("aaaabbbb"), [*"aab", None, *"bb", None, None]
    rows = [{"id": at, "truth": label, "answer": given[at]} for at, label in enumerate(truth)]
    rows.append({"id": 8, "truth": "c", "answer": "c"})
    recorded(project, rows, line("mcc", report=True) + line("cases", report=True))
    expected = sk.matthews_corrcoef([*truth, "c"], [*(label or "none" for label in given), "c"])
    assert [row.value for row in project.gate().lines[:2]] == pytest.approx([expected, 9])


def test_the_last_bin_of_ece_holds_one(project):
    rows = [{"truth": "yes", "risk": 0.9}, {"truth": "no", "risk": 1}, {"truth": "no", "risk": 0.85}]
    recorded(project, rows, '[score]\nthreshold = 0.5\npositive = "yes"\n' + line("ece", max=1), 'score = "risk"')
    assert project.gate().lines[0].value == pytest.approx((0.9 + 0.85) / 3)
