"""What a row that blocks the gate says about itself."""

import pytest

from tests.gate.generated import line, recorded

ROWS = [
    {"id": f"c{at}", "truth": truth, "answer": answer, "old": truth, "shop": shop}
    for at, (truth, answer, shop) in enumerate(["aax", "aax", "aay", "bay"])
]


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        (line("accuracy", min=0.8), "accuracy is 0.750, under the floor of 0.8"),
        (line("accuracy", max=0.7), "accuracy is 0.750, over the limit of 0.7"),
        (line("accuracy", min=0.75001), "accuracy is 0.750000, under the floor of 0.75001"),
        (line("accuracy", max_drop=0.1), "accuracy fell from 1.000 to 0.750, more than the 0.1 allowed"),
        (line("failures", max_rise=0), "failures rose from 0 to 1, more than the 0 allowed"),
        (line("failures", max=0), "failures is 1, over the limit of 0: c3"),
        (line("accuracy", min=0.7, confidence=0.9), "is 0.750, but may be 0.356 at 90% confidence, under the floor"),
        (line("accuracy", max=0.8, confidence=0.9), "is 0.750, but may be 0.942 at 90% confidence, over the limit"),
        (line("accuracy", per="shop", max_gap=0.4), "gap is 0.500, over the limit of 0.4"),
        (line("accuracy", per="shop", min=0.6), "· y is 0.500, under the floor of 0.6"),
        (line("accuracy", min=0, min_cases=5), "has 4 of the 5 cases that min_cases asks for"),
        (line("accuracy", min=0, min_cases=5, per="shop"), "no group has enough cases"),
        (line("accuracy", min=0, where="shop = 'z'"), "no case matches"),
        (line("accuracy", min=0, where="shop = 'z'", per="shop"), "no case matches"),
        (line("accuracy", per="answer", max_gap=1), "a gap needs two groups"),
        (line("recall", of="b", per="shop", max_gap=1), "a group's value is undefined"),
        (line("precision", of="b", min=0), "no case was given this label"),
        (line("recall", of="b", min=0, where="shop = 'x'"), "no case has this label"),
        (line("mcc", min=0), "it is undefined on these cases"),
    ],
)
def test_the_first_problem(project, rest, words):
    recorded(project, ROWS, '[baseline]\ncolumns = {label = "old"}\n' + rest)
    assert words in project.gate().problems[0]


def test_bounds_in_words(project):
    recorded(project, ROWS, line("accuracy", per="shop", min=0.1, confidence=0.9, max_gap=0.6))
    gap, group = project.gate().lines[:2]
    assert (gap.bounds_text, group.bounds_text) == ("gap ≤ 0.6", "≥ 0.1 at 90%")
    assert (group.figure(0.25, signed=True), group.figure(0, signed=True), group.figure(None)) == (
        "+0.250",
        "0.000",
        "–",
    )
