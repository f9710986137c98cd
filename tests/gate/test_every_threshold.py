"""On seeded suites, a what-if's rows and passing ranges are those of the gate itself, run at every threshold."""

import polars as pl
import pytest
from msgspec import structs

from tests.gate.generated import line, recorded
from tests.gate.scored_suites import FALLBACK, POSITIVE, SCORES, write_suite
from workbench.gate.verdict import Gate
from workbench.gate.whatif import WhatIf
from workbench.suite.line import BOUNDS

# The gate can change only as the threshold passes a score.
THRESHOLDS = [*SCORES, 2]


def figures(summary):
    found = []
    for row in summary.rows:
        numbers = (row.value, row.margin, *(row.interval or ()))
        found.append((row.title, row.status, row.n, [number and round(number, 9) + 0 for number in numbers]))
    return found


def passes_at(passing, thresholds):
    return [any(threshold in found for found in passing.ranges) for threshold in thresholds]


def with_bounds_only_on(kept, lines):
    no_bounds = dict.fromkeys(BOUNDS) | {"report": True}
    return [each if each is kept else structs.replace(each, **no_bounds) for each in lines]


@pytest.mark.parametrize("seed", range(12))
def test_each_line_holds_at_just_the_thresholds_at_which_it_holds_in_the_gate(project, seed):
    write_suite(project, seed)
    evidence = project.gate().gate.evidence
    whatif = WhatIf(evidence)
    gates = [Gate(evidence.at(threshold)) for threshold in THRESHOLDS]
    for threshold, gate in zip(THRESHOLDS, gates, strict=True):
        assert figures(whatif.summary(threshold)) == figures(gate), threshold
    assert passes_at(whatif.passing(), THRESHOLDS) == [gate.verdict == "pass" for gate in gates]
    for index, each in enumerate(evidence.lines[:-2]):
        passing = whatif.passing(with_bounds_only_on(each, evidence.lines))
        assert passes_at(passing, THRESHOLDS) == [index not in gate.judgement.blocking for gate in gates], each


def test_a_case_that_counts_as_wrong_does_so_under_the_lowest_score_too(project):
    rows = [{"id": "known", "truth": "a", "risk": 0.9}, {"id": "x", "truth": "a", "risk": 0.8}]
    rows.append({"id": "y", "truth": "b", "risk": 0.3})
    recorded(project, rows, POSITIVE + line("recall", min=1), 'score = "risk"')
    evidence = structs.replace(project.gate().gate.evidence, in_files={"rules.py": ["known"]})
    thresholds = [-1, 0, 0.2, 0.3, 0.8, 1]
    passes = [Gate(evidence.at(threshold)).verdict == "pass" for threshold in thresholds]
    assert passes_at(WhatIf(evidence).passing(), thresholds) == passes == [True, True, False, False, False, False]


def test_a_case_that_counts_as_wrong_is_a_false_positive_until_it_gets_the_fallback(project):
    rows = [{"id": truth + number, "truth": truth, "said": truth, "risk": 0.9} for truth in "abc" for number in "123"]
    recorded(project, rows, FALLBACK + line("false_positive_rate", of="a", max=0.4), 'label = "said", score = "risk"')
    evidence = structs.replace(project.gate().gate.evidence, in_files={"rules.py": ["b1", "b2", "c1"]})
    whatif = WhatIf(evidence)
    thresholds = [0.5, 0.95, 2]
    verdicts = [Gate(evidence.at(threshold)).verdict for threshold in thresholds]
    assert [whatif.summary(threshold).verdict for threshold in thresholds] == verdicts
    assert verdicts == ["undecided", "undecided", "pass"]
    assert passes_at(whatif.passing(), thresholds) == [False, False, True]


def test_a_gain_that_only_another_threshold_shows_is_as_suspect_as_in_the_gate(project):
    rows = []
    for split, risk in (("holdout", 0.4), ("dev", 0.1)):
        rows += [{"split": split, "truth": "a", "risk": risk, "old": 0.1}] * 30
        rows += [{"split": split, "truth": "b", "risk": 0.2, "old": 0.1}] * 30
    rows = [row | {"id": number} for number, row in enumerate(rows)]
    rest = '[baseline]\ncolumns = {score = "old"}\n' + POSITIVE + line("accuracy", min=0.9)
    recorded(project, rows, rest, 'score = "risk"')
    evidence = project.gate().gate.evidence
    tried = WhatIf(evidence).summary(0.3)
    assert tried.verdict == "undecided"
    assert tried.problems == Gate(evidence.at(0.3)).problems
    # A gain at the saved threshold is not held against another.
    relaxed = [structs.replace(evidence.lines[0], min=0.1), *evidence.lines[1:]]
    assert WhatIf(evidence.at(0.3)).summary(0.5, relaxed).verdict == "pass"


def test_a_slice_with_no_positive_case_and_no_false_alarm_has_a_false_positive_rate_of_0(project):
    rows = [{"truth": "a", "risk": 0.9, "shop": "x"}, {"truth": "b", "risk": 0.1, "shop": "x"}]
    rows += [{"truth": "b", "risk": 0.2, "shop": "y"}, {"truth": "b", "risk": 0.3, "shop": "y"}]
    recorded(project, rows, POSITIVE + line("false_positive_rate", per="shop", max=0), 'score = "risk"')
    gate = project.gate().gate
    assert [(row.value, row.n, row.status) for row in gate.rows[:2]] == [(0, 1, "pass"), (0, 2, "pass")]
    # The two cases of one group count as one in the interval.
    grouped = Gate(gate.evidence.with_cases(group=pl.Series([0, 1, 2, 2])))
    assert [row.per_group for row in grouped.rows[:2]] == [1, 2]
