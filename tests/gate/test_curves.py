"""The thresholds at which a what-if says that the gate passes are just those at which it does."""

import pytest
from msgspec import structs

from tests.gate.generated import line, recorded, scored_rows
from workbench.gate.verdict import Gate
from workbench.gate.whatif import WhatIf

SCORE = '[score]\nthreshold = 0.5\npositive = "a"\n'
THRESHOLDS = [0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.9, 2]


def evidence(project, lines):
    rows = [row | {"must_pass": False, "shop": f"s{at % 5}"} for at, row in enumerate(scored_rows(4, ["a", "b"], 100))]
    recorded(project, rows, SCORE + lines, 'score = "risk"')
    return project.gate().gate.evidence


@pytest.mark.parametrize(
    "lines",
    [
        line("accuracy", min=0) + line("recall", per="shop", max_gap=0.3),
        line("precision", per="shop", min=0, min_cases=12),
        line("failures", per="shop", max=8),
    ],
    ids=["a gap", "small groups", "a count"],
)
def test_the_passing_thresholds_of_a_line_with_groups(project, lines):
    found = evidence(project, lines)
    ranges = WhatIf(found).passing().ranges
    passes = [Gate(found.at(threshold)).verdict == "pass" for threshold in THRESHOLDS]
    assert [any(threshold in each for each in ranges) for threshold in THRESHOLDS] == passes
    assert len(set(passes)) == 2


def test_no_threshold_passes_a_line_with_no_case_or_a_gate_with_a_doubt(project):
    assert not WhatIf(evidence(project, line("accuracy", per="shop", min=0, where="shop = 'none'"))).passing().ranges
    doubted = structs.replace(evidence(project, line("accuracy", min=0)), doubts=("a reason",))
    assert not WhatIf(doubted).passing().ranges


def test_a_bound_may_move_only_as_far_as_its_worst_group(project):
    whatif = WhatIf(evidence(project, line("accuracy", per="shop", min=0, max=1, max_gap=1)))
    summary = whatif.summary()
    values = [row.value for row in summary.rows if row.group]
    ranges = whatif.bound_ranges(summary, None)
    found = [ranges[0, "min"].high, ranges[0, "max"].low, ranges[0, "max_gap"].low]
    assert found == pytest.approx([min(values), max(values), max(values) - min(values)])
