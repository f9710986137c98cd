"""What a threshold makes of each answer, and when a case with several attempts passes."""

import pytest

from tests.gate.generated import line, recorded


@pytest.mark.parametrize(
    ("score", "predicted"), [('positive = "yes"', ["yes", "yes", "no"]), ('fallback = "?"', ["yes", "no", "?"])]
)
def test_a_score_at_the_threshold_reaches_it(project, score, predicted):
    rows = [
        {"truth": truth, "answer": truth, "risk": risk} for truth, risk in (("yes", 0.9), ("no", 0.3), ("no", 0.29))
    ]
    rest = f"[score]\nthreshold = 0.3\n{score}\n" + line("accuracy", min=0)
    recorded(project, rows, rest, 'label = "answer", score = "risk"')
    assert project.gate().gate.cases["predicted"].to_list() == predicted


@pytest.mark.parametrize(("passes_when", "passed"), [("all", [True, False, False]), ("any", [True, True, False])])
def test_which_attempts_a_case_needs(project, passes_when, passed):
    given = ["aa", "ab", "bb"]
    project.write("new.jsonl", [{"id": at, "attempt": n, "label": given[at][n]} for at in range(3) for n in range(2)])
    rows = [{"id": at, "truth": "a"} for at in range(3)]
    top = f'attempts = 2\npasses_when = "{passes_when}"'
    recorded(project, rows, 'answers = "new.jsonl"\n' + line("pass_rate", min=0), "", top)
    assert project.gate().gate.cases["ok"].to_list() == passed
