"""Drafting cases with a chat endpoint."""

import json

CASES = [
    {"id": "D1", "split": "dev", "text": "apple pie", "kind": "fruit"},
    {"id": "D2", "split": "dev", "text": "pear tart", "kind": "fruit"},
    {"id": "D3", "split": "dev", "text": "leek soup", "kind": "veg"},
    {"id": "H1", "split": "holdout", "text": "secret plum cake", "kind": "fruit"},
]


def test_drafts_wait_in_the_queue_and_no_veiled_text_is_sent(project, server):
    project.notes(cases=CASES)
    replies = iter(["“a new one”", "Secret plum cake!", "another new one"])
    server.answer = lambda text: next(replies)
    draft = ("vary", "--draft", "--url", server.url, "--model", "m-2026-01", "--calls", "3")
    refused = project.run(*draft)
    assert (refused.returncode, server.requests) == (2, []) and "3 paid calls" in refused.stderr
    assert project.run(*draft, "--spend").returncode == 0
    prompts = [request["messages"][-1]["content"] for request in server.requests]
    assert len(prompts) == 3 and not any("secret" in prompt for prompt in prompts)
    assert any("other words" in prompt and "pear tart" in prompt for prompt in prompts)
    assert any("mistaken for “veg”" in prompt for prompt in prompts)
    waiting = [json.loads(line) for line in project.read("thresholds/notes.queue.jsonl").splitlines()]
    assert {item["cells"]["text"] for item in waiting} == {"a new one", "another new one"}
    assert {(item["split"], item["cells"]["drafted_by"], "kind" in item["cells"]) for item in waiting} == {
        ("dev", "m-2026-01", False)
    }
    assert len(project.gate().cases) == len(CASES)


def test_a_holdout_case_is_never_paraphrased(project, server):
    project.notes(cases=CASES)
    draft = ("vary", "--draft", "--kind", "paraphrase", "--url", server.url, "--model", "m", "--spend")
    server.answer = lambda text: "a new one"
    assert project.run(*draft).returncode == 0
    assert len(server.requests) == 12 and "secret" not in str([it["messages"] for it in server.requests])
