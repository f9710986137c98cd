import csv
import json

import pytest

from tests.whatif.conftest import LINES
from workbench import InputError
from workbench.reports.sweep import sweep_csv, sweep_data, sweep_of, sweep_text
from workbench.result.explore import Exploration
from workbench.result.slices import slice_named


def swept(result, *without, step=None, prices=None):
    return sweep_of(Exploration(result, [slice_named(result, typed) for typed in without]), step, prices)


def test_every_row_is_what_the_gate_says_at_that_threshold(project, ladder):
    ladder()
    costs = ["--miss-cost", "5", "--false-alarm-cost", "1"]
    data = json.loads(project.run("sweep", "--json", "--step", "0.25", *costs).stdout)
    assert data["recommended"] == {"threshold": 0.38, "chosen_on": "dev", "tuned_on_holdout": False}
    for part, above in zip(data["splits"], (0.3, 0.2), strict=True):
        assert part["passing"]["ranges"] == [{"above": above, "up_to": 0.5}]
        for row in part["rows"]:
            result = project.gate(split=part["split"], threshold=row["threshold"])
            assert row["verdict"] == result.verdict
            assert [line["value"] for line in row["lines"]] == [line.value for line in result.lines]
            assert (row["hits"] / 4, row["cost"]) == (
                result.line("recall").value,
                row["misses"] * 5 + row["false_alarms"],
            )


def test_a_gap_is_not_shown_as_the_worst_group(project, ladder):
    ladder('[[line]]\nmetric = "recall"\nper = "region"\nmin = 0.0\nmax_gap = 0.1\nmin_cases = 1\n')
    lines = sweep_text(swept(project.gate(), step=0.1)).splitlines()
    assert any("recall (worst)" in line for line in lines)
    # At 0.5 the north has a recall of 1, and the south of 0.
    assert all("gap 1.000 ✗" in line for line in lines if line.startswith("  0.5 "))
    assert sum(line.startswith("  0.5 ") for line in lines) == 2


def test_without_dev_the_recommendation_is_called_tuning(project, ladder):
    ladder(splits=["holdout"])
    assert "this is tuning on the holdout" in sweep_text(swept(project.gate()))


def test_a_line_that_names_the_holdout_does_not_steer_dev(project, ladder):
    ladder(LINES + 'split = "holdout"\n')
    assert [passing.ranges[0].above for passing in swept(project.gate()).advice.passing] == [0.3, 0.2]


def test_a_dev_that_was_not_asked_is_not_tuned_on(project, ladder):
    ladder()
    project.write("answers.jsonl", [{"id": id, "score": 0.5} for id in project.gate().cases.ids if id[0] == "h"])
    project.replace("thresholds/set.toml", 'columns = {score = "risk"}', 'answers = "answers.jsonl"')
    assert [part["split"] for part in sweep_data(swept(project.gate()))["splits"]] == ["holdout"]


def test_leaving_out_a_slice(project, ladder):
    ladder()
    result = project.gate()
    text = sweep_text(swept(result, "Region= =SOUTH"))
    assert "Without region = =south: 2 of 8 cases (25.0%) would go to a person" in text
    assert "holdout: passes from 0.31 to 0.5" in text
    for typed, cause in [("region=nort", "'North'"), ("text=secret yes 0", "not a column that"), ("region", "COLUMN=")]:
        with pytest.raises(InputError, match=cause):
            slice_named(result, typed)


def test_csv_keeps_users_text_inert_and_numbers_plain(project, ladder):
    ladder('[[line]]\nname = "=cmd"\nmetric = "recall"\nmin = 0.5\n', scale=-10)
    rows = list(csv.DictReader(sweep_csv(swept(project.gate(), step=1)).splitlines()))
    assert (rows[0]["threshold"], rows[0]["'=cmd"], rows[0]["verdict"]) == ("-9.0", "1.0", "pass")


def test_refusals(project, ladder):
    ladder()
    with pytest.raises(InputError, match="at most 1,000 steps"):
        swept(project.gate(), step=1e-9)
    project.notes()
    for arguments, cause in [(["notes"], "no [score]"), (["set", "--step", "nan"], "above 0")]:
        done = project.run("sweep", *arguments)
        assert (done.returncode, cause in done.stderr) == (2, True)


def test_conflicting_lines_of_one_name_are_both_named(project, ladder):
    ladder('[[line]]\nmetric = "recall"\nmin = 1\n[[line]]\nmetric = "recall"\nmax = 0.5\n')
    words = "no threshold passes: recall (no. 1) holds up to 0.4; recall (no. 2) holds from 0.51 up"
    assert str(swept(project.gate()).advice.passing[-1]) == words
