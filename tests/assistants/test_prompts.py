"""A prompt change from start to cost."""

import json
import re
from collections import Counter

import pytest

from workbench.release.recorded_baseline import recorded_answers
from workbench.run.pipeline import Pipeline
from workbench.run.try_inputs import run_trial
from workbench.suite.find import find_suite
from workbench.systems.completion import bare_label
from workbench.systems.job import Job, Reuse
from workbench.tui.answers import answer_details


def sent(server):
    return [[turn["content"] for turn in request["messages"]] for request in server.requests]


@pytest.fixture
def classifier(project, server):
    server.answer = lambda text: "fruit" if "apple" in text else "veg"
    project.write("a.md", "Sort it.")
    project.notes()
    table = server.table('prompt = "a.md"')
    project.replace("thresholds/notes.toml", 'python = "candidates/rules.py:predict"', table)
    return project


def test_the_template_is_filled_from_the_input(bot, project, server):
    project.write("user.md", '{Q} / {{ topic }} / {"a": {"b": 1}} / \\{q} / {context}')
    project.write("policy.md", "No refunds.")
    bot.suite(server.table('template = "user.md"') + '\ncontext = "policy.md"', cases=[{"q": "{topic}", "topic": 7}])
    project.replace("thresholds/bot.toml", 'input = "q"', 'input = ["q", "topic"]')
    assert bot.run().passed
    assert sent(server) == [['{topic} / 7 / {"a": {"b": 1}} / {q} / No refunds.']]


@pytest.mark.parametrize(
    ("key", "text", "words"),
    [
        ("template", "{q} {custmer}", "Nothing fills {custmer}"),
        ("template", "{q} {{fact}}", "Add 'fact' to the suite's `input`"),
        ("template", "{q} {{ q | upper }}", "no filter or logic"),
        ("template", "{% if q %}{q}{% endif %}", "no filter or logic"),
        ("prompt", "Answer {q!r}", "as `template`"),
        ("template", "Answer well.", "no placeholder such as {q}"),
        ("prompt", "Answer {{ q }}", "as `template`"),
    ],
)
def test_an_unfilled_placeholder_costs_no_call(bot, project, server, key, text, words):
    project.write("file.md", text)
    bot.suite(server.table(f'{key} = "file.md"'), cases=[{"q": "a", "fact": "b"}])
    assert words in bot.error()
    assert server.requests == []


def test_editing_the_template_is_no_change_to_the_gate(bot, project, server):
    project.write("user.md", "Old {q}")
    bot.suite(server.table('template = "user.md"'), cases="a", rest='[baseline]\ngit = "main"')
    project.commit()
    project.git("checkout", "-qb", "work")
    project.write("user.md", "New {input}")
    assert project.run("gate", "--against", "main").returncode == 0
    assert sorted(sent(server)) == [["New a"], ["Old a"]]


@pytest.mark.parametrize("reply", ["Billing.", "**Billing**.", '"Billing."', "`Billing`\n", "**Label:** Billing"])
def test_what_a_model_puts_around_a_label(reply):
    assert bare_label(reply) == "Billing"


def test_a_reply_is_a_label_but_a_sentence_is_not(classifier, server):
    classifier.replace("cases/notes.jsonl", "veg", "U.S.")
    replies = {"apple pie": "Fruit.", "apple jam": "It is not fruit.", "leek soup": "u.s.", "leek tart": "**U.S.**"}
    server.answer = replies.get
    assert classifier.gate().gate.cases["ok"].to_list() == [True, False, True, True]


PRICES = '[[price]]\nmodel = "m-2026-01"\ninput = 2\noutput = 10\n'


@pytest.fixture
def longer_prompt(bot, project, server):
    """A call takes a token in for each character, and 5 out, of which the server counts 3 only in its total."""

    def start(rest="", cases=("a", "bb")):
        project.write("user.md", "{q}" + "." * 9)
        bot.suite(server.table('template = "user.md"'), cases=cases, rest=f'{rest}\n[baseline]\ngit = "main"\n{PRICES}')
        project.commit()
        project.write("user.md", "{q}" * 10 + "." * 90)

    server.answer = lambda text: {
        "content": "said",
        "usage": {"prompt_tokens": len(text), "completion_tokens": 2, "total_tokens": len(text) + 5},
    }
    return start


def test_usage_stands_beside_the_baselines_by_default(bot, project, longer_prompt):
    longer_prompt()
    done = project.run("gate", "--markdown", "r.md", "--report", "r.json")
    assert done.returncode == 0
    assert "tokens in 105 10.5 +900% 210 21" in " ".join(done.stdout.split())
    assert "Tokens rose most in case 2 (16 → 115), case 1 (15 → 105)." in done.stdout
    assert "| cost | 0.000260 | 0.0000710 | +266% | 0.000520 | 0.000142 |" in project.read("r.md")
    usage = json.loads(project.read("r.json"))["usage"]
    assert usage["tokens_out"]["candidate"] == {"total": 10, "per_call": 5, "calls": 2}
    assert usage["latency"]["baseline"]["calls"] == 2
    assert [(case["id"], case["tokens_in"], case["baseline_tokens_in"]) for case in usage["cases"]] == [
        ("1", 100, 10),
        ("2", 110, 11),
    ]
    detail = answer_details(bot.views(bot.run(reuse=Reuse.ALL))[0], 200)
    assert {"tokens in 10 → 100", "cost 0.0000700 → 0.000250"} < {line.plain for line in detail}


def test_lines_bound_usage_also_by_a_percentage(bot, longer_prompt):
    bounds = [("tokens_in", "max_rise_percent = 900"), ("tokens", "max_rise_percent = 20"), ("cost", "max = 0.0002")]
    longer_prompt("".join(f'[[line]]\nmetric = "{name}"\n{bound}\n' for name, bound in bounds))
    result = bot.run()
    assert [result.line(name).status for name, _ in bounds] == ["pass", "fail", "fail"]
    assert result.line("tokens").why == "rose from 15.5 to 110, more than the 20% allowed"


def test_a_model_without_a_price_is_not_free(bot, server, longer_prompt):
    longer_prompt()
    bot.suite(server.table(model="other-2026"), rest=f'[[line]]\nmetric = "cost"\nmax = 1\n{PRICES}')
    server.model = "other-2026"
    assert "has no price" in bot.run().line("cost").why
    bot.suite(server.table(), rest='[[line]]\nmetric = "cost"\nmax = 1')
    assert "needs a [[price]]" in bot.error()


def test_a_recorded_baseline_keeps_its_usage(project, longer_prompt):
    longer_prompt()
    with Pipeline(find_suite(None)) as pipeline:
        project.write("old.jsonl", recorded_answers(pipeline.gate(pipeline.read_suite(), Job())))
    assert project.gate(baseline="old.jsonl").gate.baseline_cases["cost"].to_list() == pytest.approx([25e-5, 27e-5])


def test_a_trial_is_small_and_never_a_pass(project, server, longer_prompt):
    longer_prompt(cases=[{"q": f"{n:02}", "split": "dev" if n < 10 else "holdout"} for n in range(30)])
    done = project.run("gate", "--trial", "2", "--report", "r.json")
    assert (done.returncode, json.loads(project.read("r.json"))["passed"]) == (2, False)
    assert sorted(text[:2] for (text,) in sent(server)) == ["00", "00", "05", "05"]
    assert "Cases that pass: 2 of 2" in done.stdout
    assert "20 calls of each system: tokens about 2,620, cost about 0.00684" in done.stdout
    with Pipeline(find_suite(None)) as pipeline:
        assert run_trial(pipeline, 99, Job()).verdict == "undecided"


@pytest.mark.parametrize("check", ['python = "absent.py:f"', 'judge = { TABLE, rubric = "a.md" }'])
def test_a_check_that_cannot_run_costs_no_call(bot, project, server, check):
    project.write("a.md", "Be fair.")
    bot.suite(server.table(), check.replace("TABLE", server.table('key_env = "NO_SUCH_VARIABLE"')))
    assert re.search("does not load|is not set", bot.error())
    assert server.requests == []


def test_diff_reuses_what_gate_just_asked(project, server, longer_prompt):
    longer_prompt()
    project.gate()
    assert "Stored answers were used" in project.run("diff").stdout
    assert len(server.requests) == 4
    project.run("diff", "--fresh")
    assert len(server.requests) == 8


def test_diff_without_a_baseline_costs_no_call(classifier, server):
    assert "needs a baseline" in classifier.run("diff").stderr
    assert server.requests == []


def test_diff_lists_a_judges_disagreements(project):
    project.sample()
    wrong = project.gate("judge").gate
    shown = json.loads(project.run("diff", "judge", "--json").stdout)
    assert set(shown["disagreements"]) >= set(wrong.ids(wrong.gated & ~wrong.cases["ok"])) != set()
    assert [case["id"] for case in shown["cases"] if case["expected"] == case["candidate"]] == []


def test_compare_takes_prompt_files_and_models(classifier, server):
    classifier.write("b.md", "Sort this.")
    classifier.write("c.md", "Is {text} an apple?")
    classifier.replace("cases/notes.jsonl", '"id": "3"', '"id": "3", "must_pass": true')
    classifier.write("d.md", "{text} {typo}")
    assert "Nothing fills {typo}" in classifier.run("compare", "notes", "b.md", "big:8b", "d.md").stderr
    assert server.requests == []
    classifier.gate()
    shown = " ".join(classifier.run("compare", "notes", "a.md", "b.md", "c.md", "big:8b").stdout.split())
    assert "verdict PASS PASS FAIL PASS accuracy" in shown
    assert "tokens per call 12 12 12 12" in shown and "must-pass 1 3 veg → fruit 2 3, 4" in shown
    asked = Counter((request["model"], request["messages"][0]["content"]) for request in server.requests)
    assert asked == {("m-2026-01", "Sort it."): 8, ("m-2026-01", "Sort this."): 4, ("big:8b", "Sort it."): 4}


def test_init_runs_promptfoos_prompt_as_it_was_written(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    provider = {"id": "openai:m-2026-01", "config": {"apiBaseUrl": server.url}}
    config = {"prompts": ['{{q}} as {"a": {"b": 1}}'], "providers": [provider], "tests": [{"vars": {"q": "Hi"}}]}
    project.write("c.json", json.dumps(config))
    assert "PASS" in project.run("init", "c.json", "--free", "--bound", "pass_rate.min=1").stdout
    assert sent(server) == [['Hi as {"a": {"b": 1}}']]


def test_a_check_that_takes_any_answer_is_no_pass(project, server):
    project.write("rows.csv", "question\nWhere is it?\nWhat is it?\n")
    project.run("init", "rows.csv", "--url", server.url, "--model", "m", "--bound", "pass_rate.min=1")
    assert project.gate().verdict == "undecided"
