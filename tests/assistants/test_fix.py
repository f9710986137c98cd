import pytest

import workbench


def test_the_guilty_sentence_of_a_paid_prompt_is_undone_and_the_other_stays(project, server, bot):
    project.write("prompt.md", "Help the customer. Never guess.\n")
    table = server.table('prompt = "prompt.md"')
    bot.suite(f"{table}\nworkers = 1", rest='[baseline]\ngit = "main"\n')
    project.commit()
    # This stores the baseline's answers, so that later requests are the candidate's alone.
    project.gate("bot")
    project.write("prompt.md", "Help the customer. Be kind. Be terse. Never guess.\n")
    server.answer = lambda text: "No" if text == "b" and "terse" in str(server.requests[-1]) else "You said it"
    asked = len(server.requests)
    with pytest.raises(workbench.InputError, match="spend=True"):
        workbench.fix("bot")
    assert len(server.requests) == asked
    found = workbench.fix("bot", spend=True)
    assert (found["verdict"], [step["before"] for step in found["steps"]]) == ("pass", ["+ Be terse."])
    assert "\n+Help the customer. Be kind. Never guess.\n" in found["patch"]
