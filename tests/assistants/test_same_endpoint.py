"""An endpoint that is both candidate and baseline is asked once, and a prompt may not hold the holdout."""

from itertools import count

REST = '[[line]]\nmetric = "regressions"\nmax = 0\n[baseline]\ngit = "main"\n'


def test_an_unchanged_endpoint_is_asked_once_and_a_changed_one_twice(project, bot, server):
    turns = count()
    server.answer = lambda text: f"You said {next(turns)}"
    project.write("prompt.md", "Be brief.")
    bot.suite(server.table('prompt = "prompt.md"'), cases="abc", rest=REST)
    project.commit()
    project.write("README.md", "Notes")
    result = bot.run()
    assert (len(server.requests), result.calls, result.flipped("changed")) == (3, 3, [])
    project.write("prompt.md", "Be very brief.")
    result = bot.run()
    assert (len(server.requests), result.calls, len(result.flipped("changed"))) == (9, 6, 3)


def test_noise_asks_the_same_endpoint_twice(project, bot, server):
    turns = count()
    server.answer = lambda text: "You said so" if next(turns) < 3 else "No"
    bot.suite(server.table(), cases="abc", rest=REST)
    project.commit()
    assert "3 of 3 cases flipped" in project.run("diff", "--noise", "--spend").stdout
    assert len(server.requests) == 6


def test_a_holdout_case_among_a_prompt_s_examples_makes_a_pass_undecided(project, bot, server):
    question = "Can I return a kettle after forty days?"
    project.write("prompt.md", f"Example: {question}")
    bot.suite(server.table('prompt = "prompt.md"'), cases=[{"q": question, "split": "holdout"}])
    result = bot.run()
    assert (result.verdict, result.gate.evidence.in_files) == ("undecided", {"prompt.md": ["1"]})
