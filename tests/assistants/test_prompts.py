"""A prompt change from start to cost."""

import pytest

from workbench.systems.completion import bare_label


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
