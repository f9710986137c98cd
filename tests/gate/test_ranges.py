from math import inf

import pytest

from workbench.gate.ranges import PassingRanges, Range, round_step


@pytest.mark.parametrize(
    ("above", "up_to", "words", "middle"),
    [
        (0.2, 0.6, "from 0.21 to 0.6", 0.4),
        (0.201, 0.209, "from 0.202 to 0.209", 0.205),
        (-inf, 0.4, "up to 0.4", 0.2),
        (0.6, inf, "from 0.61 up", 0.8),
        (1, inf, "from 1.01 up", 1.01),
        (-inf, inf, "at any threshold", 0.5),
    ],
)
def test_a_range_is_rounded_inwards(above, up_to, words, middle):
    found = Range(above, up_to)
    assert (str(found), found.middle(0, 1)) == (words, middle)
    assert above not in found
    assert up_to in found


def test_only_the_three_widest_ranges_are_named():
    ranges = [Range(0, 0.1), Range(0.2, 0.21), Range(0.3, 0.5), Range(0.6, 0.9)]
    words = "passes from 0.01 to 0.1, from 0.31 to 0.5, from 0.61 to 0.9 and 1 more narrower range"
    assert str(PassingRanges(ranges, {}, [])) == words
    assert str(PassingRanges([], {}, ["a reason"])) == "no threshold passes: a reason"


@pytest.mark.parametrize(("width", "step"), [(1, 0.01), (2.2, 0.02), (4.5, 0.05), (9, 0.1), (0, 1)])
def test_a_step_is_round(width, step):
    assert round_step(width, 100) == step
