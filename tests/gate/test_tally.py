"""Which outcomes a line's metric is given."""

import pytest

from tests.gate.generated import line, recorded


def test_a_metric_of_scores_counts_only_answered_cases_that_have_a_label(project):
    rows = [
        {"id": 1, "truth": "yes", "risk": 1, "reply": "x"},
        {"id": 2, "truth": "no", "risk": 0, "reply": "x"},
        {"id": 3, "truth": "no", "risk": 1},
        {"id": 4, "risk": 1, "reply": "x"},
    ]
    rest = '[score]\nthreshold = 0.5\npositive = "yes"\n[[check]]\nname = "c"\nregex = "."\n' + line("brier", max=0)
    recorded(project, rows, rest, 'score = "risk", output = "reply"')
    row = project.gate().lines[0]
    assert (row.value, row.n) == (0, 2)


def test_each_label_counts_the_groups_of_its_own_cases(project):
    rows = [{"id": f"a{at}", "truth": "a", "answer": "a", "group": at // 5} for at in range(10)]
    rows += [{"id": f"b{at}", "truth": "b", "answer": "b", "group": f"b{at}"} for at in range(10)]
    recorded(project, rows, line("recall", per="label", min=0) + line("recall", name="of b", of="b", min=0))
    # Wilson's 95% interval of 2 in 2 starts at 0.342, and that of 10 in 10 at 0.722.
    lows = [row.interval[0] for row in project.gate().lines[:3]]
    assert lows == pytest.approx([0.342, 0.722, 0.722], abs=0.001)


def test_a_false_positive_rate_counts_the_groups_of_the_cases_without_the_label(project):
    rows = [{"id": f"a{at}", "truth": "a", "answer": "a", "group": at // 5} for at in range(10)]
    rows += [{"id": f"b{at}", "truth": "b", "answer": "b", "group": f"b{at}"} for at in range(10)]
    lines = line("false_positive_rate", per="label", max=1) + line("false_positive_rate", name="of b", of="b", max=1)
    recorded(project, rows, lines)
    highs = [row.interval[1] for row in project.gate().lines[:3]]
    assert highs == pytest.approx([1 - 0.722, 1 - 0.342, 1 - 0.342], abs=0.001)
