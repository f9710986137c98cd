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


def test_replies_that_are_no_labels_are_not_taken_for_answers_that_vary(project, server):
    rows = [{"id": f"d{n}", "text": f"apple {n}", "kind": "fruit", "split": "dev"} for n in range(4)]
    rows += [{"id": f"h{n}", "text": f"a secret leek of kind {n}", "kind": "veg", "split": "holdout"} for n in range(4)]
    project.write("cases/t.jsonl", rows)
    project.write("prompt.md", "Name the kind.\n")
    table = server.table('prompt = "prompt.md"')
    suite = f'cases = "cases/t.jsonl"\ninput = "text"\nlabel = "kind"\n[candidate]\n{table}\nworkers = 1\n'
    project.write("thresholds/t.toml", f'{suite}[baseline]\ngit = "main"\n[[line]]\nmetric = "accuracy"\nmin = 1\n')
    project.commit()

    def answer(text):
        kind = "fruit" if "apple" in text else "veg"
        return f"I think that this is {kind.title()}." if "Explain" in str(server.requests[-1]) else kind

    server.answer = answer
    workbench.fix("t", spend=True)
    project.write("prompt.md", "Name the kind. Explain why.\n")
    found = workbench.fix("t", spend=True)
    assert (found["verdict"], found["notes"]) == ("pass", [])
    assert (found["dev"]["candidate"], found["dev"]["patched"]) == (0, 4)
