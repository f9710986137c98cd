"""Lines that could not mean what their author intends are refused, and their sound neighbours are not."""

import pytest

from tests.gate.generated import line, recorded

EXPECTED = {"topics": ["x"], "slots": {"a": "b"}}
GIVEN = {"given_topics": ["x"], "given_slots": {"a": "b"}}
ROWS = [
    {"id": at, "truth": truth, "answer": truth, "risk": 0.5, "size": at, **EXPECTED, **GIVEN}
    for at, truth in enumerate("abc")
]
COLUMNS = 'label = "answer", score = "risk", topics = "given_topics", slots = "given_slots"'
FIELDS = '[fields]\ntopics = "set"\nslots = "entities"\n'
SCORE = '[score]\nthreshold = 0.5\nfallback = "c"\n'
CHECK = '[[check]]\nname = "c"\nregex = "."\n'


def suite(project, rest):
    recorded(project, ROWS, FIELDS + rest, COLUMNS, 'also = ["topics", "slots"]')


@pytest.mark.parametrize(
    ("rest", "says"),
    [
        (line("accuracy", min=80), "Write 80% as 0.8"),
        (line("accuracy", min=-0.1), "range for accuracy, 0 to 1."),
        (line("mcc", max_drop=2.1), "range for mcc, 0 to 2."),
        (line("mcc", min=-1.1), "range for mcc, -1 to 1."),
        (line("accuracy"), "has no bound"),
        (line("accuracy", min=0.5, report=True), "gates nothing"),
        (line("accuracy", min=0.6, max=0.5), "nothing could pass"),
        (line("accuracy", max_gap=0.5), "needs `per`"),
        (line("brier", max=0.5), "needs a [score] table"),
        (SCORE + line("brier", max=0.5, field="topics"), "takes no other field"),
        (line("recall", min=0.5), "is about one class"),
        (line("f1", min=0.5), "is about one class"),
        (line("recall", min=0.5, of="z"), "No case has the label 'z'"),
        (line("accuracy", min=0.5, of="a"), "`of` does not apply"),
        (line("recall", min=0.5, of="a", per="label"), "Keep one"),
        (CHECK + line("accuracy", min=0.5, check="c"), "`check` counts cases"),
        (CHECK + line("pass_rate", min=0.5, check="c", field="topics"), "each say what is counted"),
        (line("macro_f1", min=0.5, confidence=0.9), "is for shares"),
        (line("accuracy", max_drop=0.5, confidence=0.9), "needs `min` or `max`"),
        (line("pass^2", min=0.5), "needs more than attempts = 1"),
        (line("cost", max=1), "needs a [[price]]"),
        (line("accuracy", max_rise_percent=1), "is for tokens, latency and cost"),
        (line("churn", max=0.1), "needs traffic"),
        (line("rewording_churn", max=0.1, where="size > 1"), "is not about the cases"),
        (line("rewording_churn", max=0.1, field="topics"), "is not about the cases"),
        (line("regressions", max_rise=1), "Bound regressions with `max`"),
        *(
            (SCORE + line(name, max_drop=0.1), "Lower is better")
            for name in ("failures", "brier", "ece", "tokens", "latency_p95", "unrun", "leaks")
        ),
        (line("false_positive_rate", of="a", max_drop=0.1), "Lower is better"),
        (line("false_negative_rate", of="a", max_drop=0.1), "Lower is better"),
        (line("kappa", min=0.5, field="topics"), "needs one label per case"),
        (line("false_positive_rate", max=0.5, field="slots", of="a"), "Entities have no"),
        (line("micro_f1", min=0.5, field="topics", per="label"), "covers all labels"),
        (line("accuracy", min=0.5, per="label", bands=[1]), "Name it with `per`"),
        (line("accuracy", min=0.5, per="size", bands=[2, 1]), "must rise"),
        (line("accuracy", min=0.5, per="answer", bands=[1]), "needs numbers"),
    ],
)
def test_a_faulty_line_is_refused(project, rest, says):
    suite(project, rest)
    assert says in project.error()


@pytest.mark.parametrize(
    "rest",
    [
        line("accuracy", min=1.0, max=1.0),
        line("mcc", min=-1),
        line("recall", min=1, field="topics", of="x"),
        line("recall", min=1, field="topics", per="topics"),
        line("recall", min=1, field="truth", per="truth"),
        line("accuracy", min=1, per=["label", "size"], bands=[1]),
        line("recall", min=1, per="label", where="truth <> 'c'"),
    ],
)
def test_a_sound_line_is_judged(project, rest):
    suite(project, rest)
    assert project.gate().verdict == "pass"


def test_a_filter_on_another_column_leaves_no_label_out(project):
    suite(project, line("recall", min=1, per="label", where="size < 2"))
    assert [(row.group, row.status) for row in project.gate().lines[:3]][-1] == ("c", "undecided")


def test_a_line_on_a_field_counts_only_the_cases_that_have_it(project):
    rows = [{"truth": "a", "answer": "a", "tone": "calm", "said": "calm"}, {"truth": "b", "answer": "b"}]
    recorded(
        project, rows, line("pass_rate", field="tone", min=1), 'label = "answer", tone = "said"', 'also = ["tone"]'
    )
    row = project.gate().lines[0]
    assert (row.status, row.n) == ("pass", 1)


def test_positive_names_a_class_of_the_label_and_not_of_another_field(project):
    rows = [{"truth": truth, "risk": 0.5, "tone": "yes"} for truth in ("yes", "no")]
    score = '[score]\nthreshold = 0.5\npositive = "yes"\n'
    recorded(project, rows, score + line("recall", field="tone", min=0), 'score = "risk"', 'also = ["tone"]')
    assert "is about one class" in project.error()


@pytest.mark.parametrize("risk", [-0.1, 1.1])
def test_a_score_that_is_no_probability_is_refused_only_where_a_line_needs_one(project, risk):
    rows = [{"truth": "yes", "risk": risk}, {"truth": "no", "risk": 0.5}]
    score = '[score]\nthreshold = 0.5\npositive = "yes"\n'
    recorded(project, rows, score + line("ece", max=1), 'score = "risk"')
    assert "needs scores from 0 to 1" in project.error()
    recorded(project, rows, score + line("roc_auc", min=0), 'score = "risk"')
    assert project.gate().passed


def test_a_check_and_a_filter_both_narrow_a_line(project):
    rows = [{"id": at, "truth": "a", "answer": "a"} for at in range(3)]
    recorded(
        project, rows, CHECK + line("cases", check="c", where="id > 0", min=0), 'label = "answer", output = "answer"'
    )
    assert project.gate().lines[0].n == 2


def test_a_filter_on_the_label_and_another_column_drops_the_labels_that_it_leaves_out(project):
    suite(project, line("recall", min=1, per="label", where="truth <> 'c' and size < 9"))
    assert project.gate().verdict == "pass"


@pytest.mark.parametrize("rest", [line("regressions", max=0), line("false_positive_rate", of="a", max=0)])
def test_a_line_near_to_a_faulty_one_is_not_refused(project, rest):
    suite(project, rest + line("recall", field="slots", of="a", min=0) + line("pass@1", min=0))
    assert project.gate().verdict != "fail"
