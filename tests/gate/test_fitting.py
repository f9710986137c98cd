"""The tests against a fitted holdout, on evidence that is made directly."""

import polars as pl
import pytest
from msgspec import structs
from statsmodels.stats.proportion import proportions_ztest

from tests.gate.generated import line, recorded
from workbench.gate import fitting
from workbench.gate.chance import errors_ahead, flips_between
from workbench.gate.verdict import Gate

BASELINE = '[baseline]\ncolumns = {label = "old"}\n'
OUTCOMES = {"kept": "aa", "fixed": "ba", "broken": "ab", "failing": "bb"}


def rows_of(split, **counts):
    outcomes = [name for name, times in counts.items() for _ in range(times)]
    return [
        {
            "id": f"{split} {name} {at}",
            "split": split,
            "truth": "a",
            "old": OUTCOMES[name][0],
            "answer": OUTCOMES[name][1],
        }
        for at, name in enumerate(outcomes)
    ]


def evidence(project, rows, lines, columns='label = "answer"', baseline=BASELINE, top=""):
    recorded(project, rows, baseline + lines, columns, top)
    return project.gate().gate.evidence


def flips(kept, fixed, broken, failing):
    before = [True] * kept + [False] * fixed + [True] * broken + [False] * failing
    now = [True] * (kept + fixed) + [False] * (broken + failing)
    return flips_between(pl.Series(before), pl.Series(now))


@pytest.mark.parametrize(
    ("fixed", "bound", "verdict", "is_suspect"),
    [
        (15, {"min": 0.5}, "undecided", True),
        (7, {"min": 0.5}, "pass", True),
        (7, {"min": 0.7}, "pass", True),
        (7, {"min": 0.75}, "undecided", True),
        (4, {"min": 0.5}, "pass", False),
        (4, {"min": 0.74}, "undecided", True),
        (3, {"min": 0.73}, "pass", False),
    ],
)
def test_less_evidence_stops_a_pass_that_needs_the_holdouts_lead(project, fixed, bound, verdict, is_suspect):
    rows = rows_of("holdout", kept=70, fixed=fixed, failing=30 - fixed) + rows_of("dev", kept=70, failing=30)
    found = evidence(project, rows, line("accuracy", **bound))
    gate = Gate(found)
    assert (gate.verdict, gate.suspect_gain is not None) == (verdict, is_suspect)
    assert (gate.gain_needs_reason, gate.may_be_fitted) == (verdict == "undecided", is_suspect)
    assert Gate(structs.replace(found, gain_reason="QA: new rules")).verdict == "pass"


@pytest.mark.parametrize(
    ("lines", "kept", "is_needed"),
    [
        (line("accuracy", min=0.76), 0.5, True),
        (line("accuracy", min=0.75), 0.5, False),
        (line("accuracy", min=0.71), 0, True),
        (line("failures", max=24), 0.5, True),
        (line("failures", max=25), 0.5, False),
        (line("accuracy", min=0.9), 0, False),
        (line("accuracy", min=0.72, split="dev"), 0, False),
    ],
)
def test_the_rows_that_need_the_gain(project, lines, kept, is_needed):
    rows = rows_of("holdout", kept=70, fixed=10, failing=20) + rows_of("dev", kept=70, fixed=5, failing=25)
    judgement = Gate(evidence(project, rows, lines)).judgement
    assert bool(fitting.rows_needing_gain(judgement, kept)) == is_needed


@pytest.mark.parametrize(
    ("holdout", "dev", "found"),
    [
        # Each is the cases kept, fixed, broken and failing. A gain is found as (borne out, may be training).
        ((70, 0, 0, 30), (70, 0, 0, 30), None),
        ((70, 1, 0, 29), (70, 0, 0, 30), (0, False)),
        ((70, 10, 0, 20), (65, 0, 5, 30), (0, False)),
        ((70, 10, 0, 20), (70, 5, 0, 25), (0.5, False)),
        ((70, 10, 0, 20), (70, 10, 0, 20), None),
        # Dev is the training set, and the gap of 0.2 shrinks to 0.09, 0.07, 0.05 and 0.04.
        ((800, 110, 0, 90), (1000, 0, 0, 0), None),
        ((800, 130, 0, 70), (1000, 0, 0, 0), (0, True)),
        ((800, 150, 0, 50), (1000, 0, 0, 0), (0, True)),
        ((800, 160, 0, 40), (1000, 0, 0, 0), (0, False)),
        # The baseline had learnt dev by heart.
        ((70, 2, 0, 28), (72, 0, 28, 0), None),
        ((70, 5, 0, 25), (75, 0, 25, 0), (0, False)),
        # Dev is harder, so a quarter or at most a half of it is set aside.
        ((80, 10, 0, 10), (60, 3, 0, 37), (0.4, False)),
        ((80, 10, 0, 10), (20, 1, 0, 79), (0.2, False)),
        ((80, 10, 0, 10), (76, 3, 0, 21), (0.3, False)),
    ],
)
def test_how_much_of_a_gain_dev_bears_out(holdout, dev, found):
    gain = fitting.compare_gains(flips(*holdout), flips(*dev))
    assert (gain and (round(gain.borne_out, 9), gain.may_be_training)) == found


def test_a_lead_is_the_z_of_two_proportions():
    assert errors_ahead(0.9, 50, 0.7, 200) == pytest.approx(proportions_ztest([45, 140], [50, 200])[0])
    assert errors_ahead(1, 50, 1, 200) == 0


@pytest.mark.parametrize(("fixed", "gained"), [(9, True), (1, False), (0, False)])
def test_the_holdout_has_gained_only_beyond_chance(project, fixed, gained):
    rows = rows_of("holdout", kept=12, fixed=fixed, failing=20 - fixed) + rows_of("dev", kept=12, failing=20)
    assert fitting.holdout_gained(Gate(evidence(project, rows, line("accuracy", min=0))).measures) == gained


def test_the_cases_on_which_the_splits_are_compared(project):
    odd = {"plain": {}, "must": {"must_pass": True}, "no old": {"old": None}, "leaked": {}, "lost": {}, "left": {}}
    rows = [
        {"id": f"{split} {name}", "split": split, "truth": "a", "old": "a", "answer": "a"} | cells
        for split in ("holdout", "dev")
        for name, cells in odd.items()
    ]
    name = pl.col("id").str.split(" ").list.last()
    found = evidence(project, rows, line("accuracy", min=0))
    found = found.with_cases(leaked=name == "leaked", outage=name == "lost", counted=name != "left")

    def compared(evidence, split):
        gate = Gate(evidence)
        return gate.ids(fitting.compared_cases(gate.measures, split))

    assert compared(found, "holdout") == ["holdout plain"]
    assert compared(found, "dev") == ["dev plain", "dev must", "dev leaked"]
    assert compared(found.with_cases(counted=name == "must"), "dev") == []


@pytest.mark.parametrize(
    ("counted", "verdict"),
    [
        (line("accuracy", min=0), "undecided"),
        (line("pass_rate", field="truth", min=0), "undecided"),
        (line("pass_rate", check="c", min=0), "pass"),
        (line("pass_rate", min=0), "pass"),
    ],
)
def test_a_gain_in_what_a_line_counts_is_seen_though_no_whole_case_passes(project, counted, verdict):
    rows = rows_of("holdout", kept=30, fixed=15, failing=5) + rows_of("dev", kept=30, failing=20)
    check = '[[check]]\nname = "c"\ncontains = "never"\n'
    baseline = '[baseline]\ncolumns = {label = "old", output = "old"}\n'
    found = evidence(project, rows, check + counted, 'label = "answer", output = "answer"', baseline)
    assert Gate(found).verdict == verdict
    assert Gate(structs.replace(found, incomparable="it is stale")).suspect_gain is None


@pytest.mark.parametrize(("floor", "verdict"), [(0.7, "pass"), (0.71, "undecided")])
def test_a_pass_must_hold_without_unsupported_gains_and_with_known_cases_wrong(project, floor, verdict):
    rows = rows_of("holdout", kept=6, fixed=2, failing=2) + rows_of("dev", kept=6, fixed=2, failing=2)
    found = evidence(project, rows, line("accuracy", min=floor))
    unsupported = Gate(structs.replace(found, unsupported={"truth": ["holdout fixed 6"]}))
    assert (unsupported.verdict, unsupported.gain_needs_reason) == (verdict, verdict != "pass")
    assert (unsupported.rows[0].status, unsupported.rests_on_known_cases) == ("pass", False)
    assert Gate(structs.replace(unsupported.evidence, gain_reason="QA: new rules")).verdict == "pass"
    known = Gate(structs.replace(found, in_files={"table.csv": ["holdout kept 0"]}))
    assert (known.verdict, known.rests_on_known_cases, known.gain_needs_reason) == (verdict, verdict != "pass", False)
    assert len(known.problems) == (verdict != "pass")
    assert fitting.with_known_cases_wrong(structs.replace(found, in_files={"table.csv": ["dev kept 0"]})) is None


def test_a_known_case_is_wrong_in_every_field_and_an_unsupported_one_only_in_its_own(project):
    rows = [row | {"tone": "a"} for row in rows_of("holdout", fixed=2) + rows_of("dev", fixed=2)]
    baseline = '[baseline]\ncolumns = {label = "old", tone = "old"}\n'
    lines = line("accuracy", min=0) + line("accuracy", name="tone", field="tone", min=0)
    lines += line("recall", field="tone", of="a", min=0)
    found = evidence(project, rows, lines, 'label = "answer", tone = "answer"', baseline, 'also = ["tone"]')

    def values(version):
        return [row.value for row in Gate(version[1]).rows[:3]]

    case = ["holdout fixed 0"]
    assert values(fitting.with_known_cases_wrong(structs.replace(found, in_files={"f": case}))) == [0.5, 0.5, 0.5]
    assert values(fitting.without_unsupported_gains(structs.replace(found, unsupported={"tone": case}))) == [
        1,
        0.5,
        0.5,
    ]


def test_a_known_case_gets_the_worst_score_and_an_unsupported_one_keeps_its_side_of_the_threshold(project):
    scores = [("yes", 0.9, 0.25), ("yes", 0.8, 0.35), ("no", 0.1, 0.1), ("no", 0.2, 0.1)]
    rows = [{"id": at, "split": "holdout", "truth": it[0], "new": it[1], "old": it[2]} for at, it in enumerate(scores)]
    baseline = '[baseline]\ncolumns = {score = "old"}\nthreshold = 0.3\n[score]\nthreshold = 0.5\npositive = "yes"\n'
    found = evidence(project, rows, line("accuracy", min=0), 'score = "new"', baseline)
    _, known = fitting.with_known_cases_wrong(structs.replace(found, in_files={"f": ["0", "2"]}))
    assert known.candidate.outcomes.select("answer", "score")[[0, 2]].rows() == [("no", 0), ("yes", 1)]
    _, taken_back = fitting.without_unsupported_gains(structs.replace(found, unsupported={"truth": ["0", "1"]}))
    assert taken_back.candidate.outcomes["score"].to_list() == pytest.approx([0.45, 0.55, 0.1, 0.2])


def test_a_lead_of_two_and_a_half_standard_errors_is_clear():
    assert 2 < errors_ahead(0.85, 100, 0.7, 100) < 3
    assert fitting.compare_gains(flips(60, 10, 0, 30), flips(85, 0, 0, 15)) is None


def test_with_no_dev_no_gain_is_compared(project):
    gate = Gate(evidence(project, rows_of("holdout", fixed=20), line("accuracy", min=1)))
    assert (gate.verdict, gate.suspect_gain) == ("pass", None)


def test_a_single_fix_is_weighed_where_a_line_needs_it(project):
    rows = rows_of("holdout", kept=9, fixed=1) + rows_of("dev", kept=100, failing=10)
    assert Gate(evidence(project, rows, line("accuracy", min=1))).verdict == "undecided"


def test_the_most_suspect_of_the_counted_gains_decides(project):
    # The label gains on the holdout alone. Whole cases gain little, since most of them fail on their tone.
    rows = rows_of("holdout", kept=30, fixed=15, failing=5) + rows_of("dev", kept=30, failing=20)
    rows = [row | {"tone": "a", "said": "a" if at % 15 == 0 else "b"} for at, row in enumerate(rows)]
    baseline = '[baseline]\ncolumns = {label = "old", tone = "said"}\n'
    columns = 'label = "answer", tone = "said"'
    gate = Gate(evidence(project, rows, line("accuracy", min=0), columns, baseline, 'also = ["tone"]'))
    assert (gate.verdict, gate.suspect_gain.holdout.fixed) == ("undecided", 15)
    whole, label = (fitting._flips(gate.measures, *pair, "holdout") for pair in fitting._outcomes(gate.measures))
    assert (whole.fixed, label.fixed, fitting.holdout_gained(gate.measures)) == (1, 15, True)


def test_a_gain_in_one_group_is_one_event_and_is_only_warned_of(project):
    rows = rows_of("holdout", kept=70, fixed=15, failing=15) + rows_of("dev", kept=70, failing=30)
    rows = [row | {"group": "one customer" if "fixed" in row["id"] else row["id"]} for row in rows]
    gate = Gate(evidence(project, rows, line("accuracy", min=0.5)))
    assert (gate.verdict, "too few groups" in gate.suspect_gain.warning) == ("pass", True)
    assert gate.flips_among(gate.gated).groups < 100


def test_a_known_case_is_worse_than_any_score_outside_zero_to_one(project):
    scores = [("yes", 9), ("yes", 3), ("no", -9), ("no", -3)]
    rows = [{"id": at, "split": "holdout", "truth": truth, "new": new} for at, (truth, new) in enumerate(scores)]
    score = '[score]\nthreshold = 5\npositive = "yes"\n'
    found = evidence(project, rows, line("accuracy", min=0), 'score = "new"', score)
    _, known = fitting.with_known_cases_wrong(structs.replace(found, in_files={"f": ["1", "3"]}))
    assert known.candidate.outcomes["score"].to_list() == [9, -9, -9, 9]


def test_every_stricter_version_is_tried_after_one_that_changes_nothing(project):
    rows = rows_of("holdout", kept=6, fixed=2, failing=2) + rows_of("dev", kept=6, fixed=2, failing=2)
    found = evidence(project, rows, line("accuracy", min=0.7))
    disputed = found.with_cases(
        other_label=pl.when(pl.col("id").is_in(["holdout kept 0", "holdout kept 1"])).then(pl.lit("b"))
    )
    gate = Gate(structs.replace(disputed, unsupported={"truth": ["holdout fixed 6"]}))
    assert (gate.verdict, gate.gain_needs_reason) == ("undecided", False)


def test_a_harder_dev_that_gained_nothing_is_counted_whole():
    gain = fitting.compare_gains(flips(80, 5, 0, 15), flips(40, 0, 0, 60))
    assert gain.p == fitting.chance_of_lead((5, 0), 100, (0, 0), 100)
