"""A command never makes more paid calls than it has stated."""

import json
import re

import pytest

from tests.assistants.test_judges import VERDICTS, fair
from workbench.base.errors import InputError
from workbench.result.saved import load_saved_runs
from workbench.run.pipeline import Pipeline
from workbench.systems.cost import Calls, Cost
from workbench.systems.job import Job

CASES = [
    {
        "q": f"question {n}",
        "topic": "tax" if n < 3 else "other",
        "split": ["dev", "holdout"][n % 2],
        "must_pass": n == 9,
    }
    for n in range(10)
]


@pytest.fixture
def two_models(bot, server):
    bot.suite(server.table(), cases=CASES, rest=f"[baseline]\n{server.table(model='older')}\n")


def stated(ran):
    return [int(number) for number in re.findall(r"makes (?:up to )?(\d+) paid call", ran.stderr)]


@pytest.mark.parametrize(
    ("command", "calls"),
    [
        (["gate"], 10),
        (["diff"], 20),
        (["diff", "--spend"], 20),
        (["diff", "--split", "dev"], 10),
        (["diff", "--where", "topic = 'tax'"], 6),
        (["diff", "--where", "q like '%n 2'"], 2),
        (["diff", "--where", "q <> 'question 2'"], 10),
        (["diff", "--where", "topic = 'tax'", "--split", "dev"], 4),
        (["diff", "--where", "output like 'You%'"], 20),
        (["compare", "bot", "small", "large"], 15),
        (["try", "bot", "hello"], 2),
    ],
)
def test_the_number_stated_once_is_the_number_sent(project, server, two_models, command, calls):
    ran = project.run(*command)
    assert (stated(ran), len(server.requests)) == ([calls], calls), ran.stderr


def test_a_diff_of_some_cases_gives_no_verdict_and_stored_answers_cost_nothing(project, server, two_models):
    server.answer = lambda text: "no" if len(server.requests) % 2 else "You said so"
    said = project.run("diff", "--where", "topic = 'tax'").stdout
    assert said.startswith("UNDECIDED") and "only 3 of 10 cases were run" in said
    assert stated(project.run("diff")) == [14]
    assert (stated(project.run("diff")), len(server.requests)) == ([], 20)


@pytest.fixture
def judged(bot, project, server):
    def answer(text):
        usage = {"prompt_tokens": 100, "completion_tokens": 10}
        return {
            "content": fair(text) if text.startswith("{") else f"kind {len(server.requests)} {text}",
            "usage": usage,
        }

    server.answer = answer
    project.write("rubric.md", "Be polite.")
    project.write("cases/polite.jsonl", VERDICTS)
    head = 'cases = "cases/polite.jsonl"\ninput = ["q", "output"]\nlabel = "verdict"\n'
    floor = '[[line]]\nmetric = "accuracy"\nmin = 0.8\n'
    project.write("thresholds/polite.toml", f'{head}[candidate]\n{server.table()}\nrubric = "rubric.md"\n{floor}')
    price = '[[price]]\nmodel = "m-2026-01"\ninput = 1000\noutput = 10000\n'
    bot.suite(server.table(), 'judge = "polite"', cases="abc", rest=price)


def test_the_number_stated_and_the_usage_include_the_judges(project, server, judged):
    ran = project.run("gate", "bot", "--json", "--save", "run.workbench", "--analyse", "0")
    assert "up to 8 paid calls (candidate 3, calibration in polite 2, judge of 'c' up to 3)" in ran.stderr
    assert (stated(ran), len(server.requests)) == ([8], 8)
    calibration, judge = json.loads(ran.stdout)["usage"]["judges"]
    assert calibration == {"name": "calibration in polite", "calls": 2, "tokens": 220, "cost": None}
    assert judge == {"name": "judge of 'c'", "calls": 3, "tokens": 330, "cost": pytest.approx(0.6)}
    assert load_saved_runs(project.root / "run.workbench")[0].judges[1].calls == 3
    assert re.search(r"judge of 'c' +3 +330 +0.600", project.run("gate", "bot").stdout)
    assert "takes 3 calls, and about 5 for judging" in project.run("gate", "bot", "--trial", "1").stdout


def test_calls_beyond_those_agreed_are_stated_again():
    job, heard = Job(), []
    job.consent = lambda cost: heard.append(cost.calls)
    job.approve(Cost.of([Calls("candidate", 3), Calls("baseline", 2), Calls("slow one", 9, paid=False)]))
    for number in (3, 2, 1):
        job.pay(Cost.of([Calls("candidate", number)]))
    assert heard == [5, 1]


def test_a_refusal_stops_every_system_before_its_first_call(bot, server, two_models):
    def refuse(cost):
        raise InputError("no")

    job = Job()
    job.consent = refuse
    with pytest.raises(InputError, match="no"), Pipeline(bot.path) as pipeline:
        pipeline.run(job)
    assert server.requests == []


def test_a_command_never_refuses_a_free_system_for_being_slow(project, monkeypatch):
    for module in ("systems.live", "analysis.variants"):
        monkeypatch.setattr(f"workbench.{module}.SLOW_SECONDS", -1)
    project.notes(
        code='FRUIT = ["apple", "pear"]\npredict = lambda t: "fruit" if any(w in t for w in FRUIT) else "veg"\n'
    )
    assert project.run("rules").returncode == 0
