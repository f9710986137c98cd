"""Which cases a check applies to, and when a judge is asked."""

import json

import pytest

from tests.assistants.test_judges import JUDGED, polite  # noqa: F401
from workbench.cases.load import load_cases
from workbench.grading.checks import applying
from workbench.suite.load import load_suite


def test_a_check_applies_where_its_filter_holds_and_its_column_is_filled(bot):
    cases = [{"fact": "a", "shop": "x"}, {"fact": "a", "shop": "y"}, {"shop": "x"}]
    bot.recorded('contains = "{fact}"\nwhere = "shop = \'x\'"', ["a"] * 3, cases)
    suite = load_suite(bot.path)
    assert applying(suite, load_cases(suite))["c"].to_list() == [True, False, False]


def test_each_answer_gets_its_own_result_where_a_check_skips_some(bot):
    cases = [{"shop": shop} for shop in "xyxx"]
    rest = '[[check]]\nname = "any"\nregex = "."\n'
    bot.recorded('contains = "a"\nwhere = "shop = \'x\'"', ["b", "b", "a", "b"], cases, rest=rest)
    assert bot.marks() == [False, True, True, False]


def test_an_agent_that_acts_and_says_nothing_is_checked(bot, project):
    silent = {"trace": ["search"]}
    bot.recorded('contains = "secret"\nnegate = true', [silent, "fine"])
    assert bot.marks() == [True, True]
    project.write("check.py", "def f(trace):\n    return trace == ['search']\n")
    bot.recorded('python = "check.py:f"', [silent])
    assert bot.marks() == [True]


def test_a_check_that_could_not_run_does_not_hold(bot):
    bot.recorded('contains = "secret"\nnegate = true', [""])
    assert bot.run().gate.cases["check:c"].to_list() == [False]


@pytest.mark.usefixtures("polite")
def test_a_judge_is_asked_wherever_the_other_checks_hold_or_do_not_apply(bot, server):
    others = (
        '[[check]]\nname = "a"\ncontains = "words"\n[[check]]\nname = "b"\ncontains = "!"\nwhere = "q = \'loud\'"\n'
    )
    outputs = {"calm": "rude words", "loud": "kind words", "other": "kind words"}
    bot.recorded(JUDGED, list(outputs.values()), list(outputs), rest=others)
    assert bot.marks() == [False, False, True]
    asked = {json.loads(sent["messages"][1]["content"])["q"] for sent in server.requests}
    assert asked & outputs.keys() == {"calm", "other"}


def test_a_skipped_judge_that_is_not_calibrated_still_leaves_its_lines_undecided(bot, project, server):
    project.write("rubric.md", "Be polite.")
    other = '[[check]]\nname = "a"\ncontains = "words"\n'
    bot.recorded(f'judge = {{{server.table()}, rubric = "rubric.md"}}', ["no"], rest=other)
    result = bot.run()
    assert result.line("pass_rate").status == "undecided"
    assert result.gate.cases["check:c"].to_list() == [False]
