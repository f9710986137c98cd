"""Is the holdout large enough? It is answered before there is a candidate."""

import json

import pytest

import workbench
from workbench.cases.load import load_cases
from workbench.run.holdout_size import CasesWanted, cases_wanted
from workbench.suite.load import load_suite


def line(metric, rest="max_drop = 0.1"):
    return f'[[line]]\nmetric = "{metric}"\n{rest}\n'


def unstarted(project, cases, lines):
    path = project.notes(lines, cases=cases)
    project.replace(path, "candidates/rules.py:predict", "NEEDS-OWNER")
    return path


def test_each_line_says_what_it_detects_and_which_cases_it_lacks(project, tickets):
    lines = line("accuracy") + line("recall", 'per = "label"\nmax_drop = 0.2') + line("macro_f1")
    lines += line("false_positive_rate", 'of = "billing"\nmax_rise = 0') + line("failures", "max = 3") + line("mcc")
    unstarted(project, tickets.cases, lines)
    said = " ".join(project.run("hygiene").stdout.split())
    for sentence in (
        "accuracy can detect a drop of 0.13 or more with 60 cases. "
        "To detect its max_drop of 0.1, it needs more cases: 19 of any label.",
        "recall can detect a drop of 0.39 or more with its smallest part, 20 cases labelled other. "
        "To detect its max_drop of 0.2, it needs more cases: 20 labelled other.",
        "macro_f1 can detect a drop of 0.15 or more with 60 cases.",
        "can detect a rise of 0.39 or more with 20 cases not labelled billing. Its max_rise is 0",
        "failures counts cases",
        "mcc is no share",
    ):
        assert sentence in said
    assert json.loads(project.run("hygiene", "--json").stdout)["size"]["lines"] == workbench.holdout_size()["lines"]


def test_adding_the_cases_that_it_asks_for_is_just_enough(project, tickets):
    def lacking(more):
        added = [{"id": f"N{n}", "text": f"new {n}", "kind": "other", "split": "holdout"} for n in range(more)]
        unstarted(project, tickets.cases + added, line("recall", 'of = "other"\nmax_drop = 0.1'))
        [found] = workbench.holdout_size()["lines"]
        return found["parts"][0]["more"], found["drop"] <= 0.1

    assert [lacking(more) for more in (0, 58, 59)] == [(59, False), (1, False), (0, True)]


def test_the_size_counts_groups(project, tickets):
    cases = [case | {"group": f"customer {at // 6}"} for at, case in enumerate(tickets.cases)]
    unstarted(project, cases, line("accuracy"))
    [part] = workbench.holdout_size()["lines"][0]["parts"]
    assert (part["cases"], part["groups"], part["drop"], part["more"]) == (60, 10, pytest.approx(0.784), 69 * 6)


def test_the_goal_for_labelling_needs_no_holdout_yet(project, tickets):
    suite = load_suite(
        unstarted(project, tickets.cases, line("accuracy") + line("recall", 'per = "kind"\nmax_drop = 0.1'))
    )
    assert cases_wanted(suite) == CasesWanted(79, {})
    assert cases_wanted(suite, load_cases(suite)) == CasesWanted(158, {"billing": 79, "other": 79})


def test_fixtures_need_no_holdout_and_nothing_is_veiled(project):
    project.notes(line("failures", "max = 0"))
    result = project.gate()
    assert (result.verdict, result.warnings, result.veiled.any()) == ("pass", [], False)
    assert "enough" not in project.run("hygiene").stdout


def test_passes_when_takes_a_number_up_to_the_attempts(project):
    counting = 'seen = []\npredict = lambda t: seen.append(t) or ("fruit" if seen.count(t) < 3 else "veg")\n'
    path = project.notes(line("pass_rate", "min = 0"), code=counting, top="attempts = 3\npasses_when = 2")
    assert project.gate().line("pass_rate").value == 0.5
    project.replace(path, "when = 2", "when = 4")
    assert "passes_when = 4 is more than attempts = 3" in project.error()
    project.replace(path, "when = 4", "when = 0")
    assert '`passes_when` must be "all" or "any" or a whole number, at least 1' in project.error()


def test_a_suite_with_no_share_of_cases_is_told_that_its_size_is_not_judged(project, tickets):
    unstarted(project, tickets.cases, line("mcc"))
    assert "mcc is no share of the cases" in project.run("hygiene").stdout
