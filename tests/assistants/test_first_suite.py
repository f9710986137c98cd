"""`init` from an endpoint or a program, with labels and without."""

import sys
import tomllib

import pytest

from workbench import InputError
from workbench.cli.commands.init import TyperTerminal, queue_rows
from workbench.onboarding.options import InitOptions
from workbench.onboarding.start import start

LABELLED = "text,label\napple pie now,fruit\napple jam now,fruit\nleek soup now,veg\nleek tart now,veg\n"
QUESTIONS = "question,expected\nhow long is the wait,30 days\nwho do I write to,the help desk\n"


@pytest.fixture
def init(project):
    def run(cases, **flags):
        project.write("food.csv", cases)
        start(InitOptions(cases=["food.csv"], **flags), TyperTerminal(False), queue_rows)
        return tomllib.loads(project.read("thresholds/food.toml"))

    return run


def test_an_endpoint_is_not_called_unasked(project, server):
    server.answer = lambda text: "Fruit." if "apple" in text else "Veg."
    project.write("food.csv", LABELLED)
    project.write("prompt.md", "Answer with {label}.")
    flags = f"--url {server.url} --model m-2026-01 --prompt prompt.md --bound accuracy.min=1 --bound recall.min=1"
    done = project.run("init", "food.csv", *flags.split())
    assert (done.returncode, server.requests) == (0, []), done.stderr
    assert project.gate().passed
    assert server.requests[0]["messages"][0] == {"role": "system", "content": "Answer with {label}."}


def test_a_template_names_the_input_and_expected_answers_become_a_check(project, server, init):
    server.answer = lambda text: "In 30 days."
    project.write("user.md", "Q: {{question}}")
    project.commit()
    suite = init(QUESTIONS, candidate=server.url, model="m-2026-01", prompt="user.md", paid=False)
    assert (suite["input"], suite["check"][0]["contains"]) == ("question", "{expected}")
    assert (suite["candidate"]["chat"]["template"], suite["baseline"]) == ("user.md", {"git": "main"})
    assert project.gate().line("pass_rate").value == 0.5


def test_a_template_cannot_hand_over_the_answer(project, server, init):
    project.write("user.md", "{question} {expected}")
    with pytest.raises(InputError, match=r"fills \{expected"):
        init(QUESTIONS, candidate=server.url, model="m", prompt="user.md")


def test_questions_alone_cannot_pass_as_they_are(project, server, init, capsys):
    init("question\nhow long is the wait\nwho do I write to\n", candidate=server.url, model="m-2026-01", run=True)
    assert "until you replace it" in capsys.readouterr().out
    assert project.gate().verdict == "undecided"


@pytest.mark.parametrize(
    ("flags", "metric"), [({}, "accuracy"), ({"checks": ["equals={label}", "not-contains=sorry"]}, "pass_rate")]
)
def test_a_program(project, init, flags, metric):
    project.write("bot.py", "import sys\nfor _ in sys.stdin:\n    print('\"fruit\"', flush=True)\n")
    suite = init(LABELLED, command=f"{sys.executable} -S bot.py", paid=False, **flags)
    assert (suite["candidate"], suite["input"]) == ({"command": [sys.executable, "-S", "bot.py"]}, "text")
    assert project.gate().line(metric).value == 0.5


def test_rows_to_label_go_to_the_queue(server, init):
    suite = init("text\napple pie now\n", candidate=server.url, model="m", labels="fruit,veg")
    assert (list(suite["labels"]), suite["candidate"]["chat"]["model"]) == (["fruit", "veg"], "m")
