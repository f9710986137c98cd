"""What a judge is shown, and what may calibrate it."""

import json

import pytest
from msgspec import structs

from tests.assistants.test_judges import JUDGED, VERDICTS, fair, polite  # noqa: F401
from workbench.run.pipeline import Pipeline

pytestmark = pytest.mark.usefixtures("polite")
SUITE = "thresholds/polite.toml"


def shown(server):
    return json.loads(server.requests[-1]["messages"][1]["content"])


def test_a_judge_with_no_calibration_sees_the_input_the_output_and_any_trace(bot, server):
    inline = f'judge = {{{server.table()}, rubric = "rubric.md"}}'
    bot.recorded(inline, ["kind"], [{"q": "why", "input": "not this"}])
    bot.run()
    assert shown(server) == {"input": "why", "output": "kind"}
    bot.recorded(inline, [{"output": "kind", "trace": ["search"]}], ["why"])
    bot.run()
    assert shown(server) == {"input": "why", "output": "kind", "trace": ["search"]}


@pytest.mark.parametrize(("case", "seen"), [({"q": "why"}, "why"), ({"q": "why", "input": "a column"}, "a column")])
def test_a_calibrated_judge_sees_just_what_it_was_tested_with(bot, project, server, case, seen):
    project.write("cases/polite.jsonl", [row | {"input": row["q"]} for row in VERDICTS])
    project.replace(SUITE, '["q", ', '["input", ')
    bot.recorded(f'judge = "{SUITE}"', [{"output": "kind", "trace": ["search"]}], [case])
    assert bot.run().passed
    assert shown(server) == {"input": seen, "output": "kind"}


def test_a_column_that_the_judge_was_also_tested_without_may_be_missing(bot, project):
    project.write("cases/polite.jsonl", [VERDICTS[0] | {"reference": "r"}, VERDICTS[1]])
    project.replace(SUITE, '"output"]', '"output", "reference"]')
    bot.recorded(JUDGED, ["kind"])
    assert bot.run().passed


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('rubric = "rubric.md"', "", "cannot calibrate a judge"),
        ('["q", "output"]', '["q"]', "must list what its judge sees"),
        ('["q", "output"]', '"output"', "must list what its judge sees"),
    ],
)
def test_a_suite_that_does_not_test_a_judge_cannot_calibrate_one(bot, project, old, new, says):
    project.replace(SUITE, old, new)
    bot.recorded(JUDGED, ["kind"])
    assert says in bot.error()


def test_a_judges_outage_gives_no_verdict(bot, server):
    server.answer = lambda text: (503, b"", {"retry-after": "0"}) if "down" in text else fair(text)
    bot.recorded(JUDGED, ["kind", "down"])
    assert "so nothing was scored" in bot.error()


def test_a_judge_is_not_asked_about_cases_that_the_gate_does_not_need(bot, server):
    bot.recorded(JUDGED, ["kind", "kind"], [{"q": "gated", "split": "holdout"}, {"q": "other", "split": "dev"}])
    assert bot.run().passed
    assert "other" not in {json.loads(sent["messages"][1]["content"])["q"] for sent in server.requests}


def test_a_rubric_that_changes_while_the_judge_is_calibrated_voids_the_calibration(bot):
    bot.recorded(JUDGED, ["kind"])
    with Pipeline(bot.path) as pipeline:
        assert pipeline.run().passed
        [judge] = (function for _, function in pipeline.checker._checks)
        tested = judge.calibration.judge
        other = structs.replace(tested, files=tested.files | {"rubric.md": "an earlier version"})
        judge.calibration = structs.replace(judge.calibration, judge=other)
        assert "its files changed" in judge.doubt()
