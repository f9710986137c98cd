import json
import time
from contextlib import closing
from email.utils import formatdate

import pytest

from tests.live.test_session import Live
from workbench.run.pipeline import Pipeline
from workbench.systems import endpoint
from workbench.systems.cost import NeedsApproval
from workbench.systems.job import Cancelled, Job, Reuse
from workbench.systems.request_errors import retry_after

KEY = "fake-key-for-tests"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_WAIT", 0.005)


def stored(project):
    return "".join(path.read_text() for path in project.root.glob(".workbench/answers/*/*"))


def test_what_is_sent_and_what_is_recorded(bot, project, server, monkeypatch):
    monkeypatch.setenv("SHOP", KEY)
    project.write("prompt.md", "Be brief.\r\n")
    project.write("policy.md", "No refunds.")
    project.write("tools.json", '[{"name": "find"}]')
    table = server.table('prompt = "prompt.md", tools = "tools.json", key_env = "SHOP", options = {temperature = 0}')
    server.answer = lambda text: {"content": None, "tool_calls": [{"function": {"name": "find", "arguments": "{}"}}]}
    costs = '[[line]]\nmetric = "tokens"\nmax = 12\n[[line]]\nmetric = "latency_p95"\nmax = 20'
    bot.suite(f'{table}\ncontext = "*.md"'.replace("*", "pol*"), 'calls = "find"', [{"q": "hi", "x": "y"}], rest=costs)
    result = bot.run()
    assert result.passed
    assert (result.line("tokens").value, result.provenance.candidate.model) == (12, "m-2026-01")
    (sent,) = server.requests
    assert (sent["path"], sent["key"], sent["temperature"]) == ("/v1/chat/completions", f"Bearer {KEY}", 0)
    assert sent["tools"] == [{"type": "function", "function": {"name": "find"}}]
    assert [turn["content"] for turn in sent["messages"]] == ["Be brief.\n\nContext:\nNo refunds.", "hi"]


def test_a_classifier_behind_an_endpoint(project, server):
    server.answer = lambda text: "Fruit\n" if "apple" in text else '{"kind": "veg"}'
    project.notes()
    project.replace("thresholds/notes.toml", 'python = "candidates/rules.py:predict"', server.table())
    assert project.gate().line("accuracy").value == 1


def test_each_bad_reply_costs_its_own_case(bot, server):
    replies = {
        "fine": "said",
        "cut": {"content": "said", "finish_reason": "length"},
        "empty": " ",
        "html": (200, b"<html>\xff", {}),
        "hollow": (200, b'{"choices": []}', {}),
        "huge": "said" * 1_100_000,
        "moved": (307, b"", {"location": "/elsewhere"}),
        "bad": (400, b"{}", {}),
        "down": (503, b"", {}),
        "unfinished": (200, b"{", {"content-length": 99}),
    }
    server.answer = lambda text: replies.get(text) or server.stall()
    bot.suite(server.table("retries = 1") + "\ntimeout = 1.5", cases=[*replies, "stall"])
    assert bot.marks() == [
        True,
        "got a reply that was cut short (length)",
        "got an empty reply",
        *["got a reply that is not a chat completion"] * 2,
        "the answer is larger than the limit of 4 MB",
        *(f"got HTTP {status} from the server" for status in (307, 400, 503)),
        *["timed out after 1.5 s"] * 2,
    ]
    asked = [sent["messages"][0]["content"] for sent in server.requests]
    assert [asked.count(text) for text in ("down", "bad", "stall")] == [3, 1, 1]  # Only an outage is tried again.


def test_retry_after_is_honoured(bot, server):
    server.answer = lambda text: (429, b"", {"retry-after": "0.3"}) if len(server.requests) == 1 else "said"
    bot.suite(server.table(), cases=["a"], rest='[[line]]\nmetric = "latency_median"\nreport = true')
    assert bot.run().passed
    assert server.requests[1]["at"] - server.requests[0]["at"] >= 0.3
    assert retry_after({"retry-after": formatdate(time.time() + 60, usegmt=True)}) == pytest.approx(60, abs=5)
    assert retry_after({"retry-after": "soon"}) is None


def test_concurrency_is_bounded_and_attempts_are_separate_calls(bot, server):
    server.answer = lambda text: time.sleep(0.05) or "said"
    bot.suite(server.table() + "\nworkers = 3", cases="abcda", top="attempts = 3")
    assert bot.run().passed
    assert (len(server.requests), server.most) == (12, 3)


def test_a_key_reaches_no_report_or_store(bot, project, server, monkeypatch):
    bot.suite(server.table('key_env = "SHOP"'))
    assert "SHOP is not set" in bot.error()
    monkeypatch.setenv("SHOP", KEY)
    server.answer = lambda text: f"said {KEY}" if text == "a" else (400, f"bad key {KEY}".encode(), {})
    assert KEY not in repr(bot.views()) + stored(project)
    server.answer = lambda text: (401, KEY.encode(), {})
    assert "HTTP 401 from the server: [SHOP]. Check the variable" in bot.error()
    for table in (server.table(f'key_env = "{KEY}"'), server.table().replace("//", f"//me:{KEY}@")):
        bot.suite(table)
        assert KEY not in bot.error()


def test_there_is_no_default_endpoint(bot):
    bot.suite('chat = { model = "m" }')
    assert "`url` is missing" in bot.error()


def test_stored_answers_serve_only_when_asked_for(bot, project, server):
    project.write("prompt.md", "one")
    server.answer = lambda text: "said"
    bot.suite(server.table('prompt = "prompt.md"'), cases=["private question"], top="attempts = 2")

    def calls(**job):
        server.requests.clear()
        result = bot.run(**job)
        assert bool(result.provenance.candidate.answered) == (not server.requests)
        return len(server.requests)

    assert (calls(store=False), stored(project)) == (2, "")
    assert [calls(), calls(), calls(reuse=Reuse.ALL), calls(reuse=Reuse.ALL, store=False)] == [2, 2, 0, 2]
    assert "private" not in stored(project)
    project.replace("thresholds/bot.toml", '"said"', '"other"')
    assert calls(reuse=Reuse.ALL, spend=False) == 0
    for name, old, new in [
        ("prompt.md", "one", "two"),
        ("cases/bot.jsonl", "private", "another"),
        ("thresholds/bot.toml", "m-2026-01", "m-2026-02"),
        ("thresholds/bot.toml", '.md"', '.md", options = {seed = 1}'),
    ]:
        project.replace(name, old, new)
        with pytest.raises(NeedsApproval) as held:
            calls(reuse=Reuse.ALL, spend=False)
        assert held.value.calls == calls(reuse=Reuse.ALL) == 2


def test_an_interrupted_run_resumes(bot, project, server):
    job = Job()
    server.answer = lambda text: (job.cancelled.set() or server.stall()) if text == "c" else "said"
    bot.suite(server.table() + "\nworkers = 1", cases="abcd")
    with Pipeline(bot.path) as pipeline, pytest.raises(Cancelled):
        pipeline.run(job)
    (file,) = project.root.glob(".workbench/answers/*/*")
    file.write_text(file.read_text() + '\n{"type": "answer", "quest')
    server.answer = lambda text: "said"
    assert bot.run(reuse=Reuse.ALL).passed
    assert bot.run(reuse=Reuse.ALL).passed
    assert [sent["messages"][0]["content"] for sent in server.requests] == list("abccd")


def test_paid_code_is_asked_again_when_a_file_that_it_read_changes(bot, project):
    project.write("paid.py", "version = 'v1'\ndef f(q):\n    return open('word' + 's').read()\n")
    project.write("words", "said")
    bot.suite('python = "paid.py:f"\npaid = true')
    first, again = bot.run(), bot.run(reuse=Reuse.ALL, spend=False)
    assert (again.passed, again.candidate) == (True, "v1")
    assert again.provenance.candidate.fingerprint == first.provenance.candidate.fingerprint
    project.write("words", "mute")
    assert not bot.run(reuse=Reuse.ALL).passed


def test_a_retrievers_passages_are_part_of_the_question(bot, project, server):
    project.write("find.py", "def f(q):\n    return [{'a': 'old'}[q]]\n")
    bot.suite(server.table() + '\ncontext = "find.py:f"', top="attempts = 2")
    assert bot.marks() == [True, "has no context: its retriever raised KeyError"]
    project.replace("find.py", "old", "new")
    bot.run(reuse=Reuse.ALL)
    assert [sent["messages"][0]["content"][-3:] for sent in server.requests] == ["old", "old", "new", "new"]


def test_the_screen_asks_a_retriever_again_after_any_change_and_keeps_the_other_answers(bot, project, server):
    project.write("find.py", "import os\ndef f(q):\n    return os.popen('cat pass' + 'age-' + q).read()\n")
    project.write("passage-a", "old")
    project.write("passage-b", "same")
    bot.suite(server.table() + '\ncontext = "find.py:f"\npaid = false\nworkers = 1')
    with closing(Live(project, "bot")) as screen:
        screen.until(lambda now: now.result)
        project.write("passage-a", "new")
        screen.until(lambda _: len(server.requests) > 2)
    assert [sent["messages"][0]["content"].split()[-1] for sent in server.requests] == ["old", "same", "new"]


def test_the_prompt_is_watched(bot, project, server):
    prompt = project.write("prompt.md", "one")
    bot.suite(server.table('prompt = "prompt.md"'))
    with Pipeline(bot.path) as pipeline:
        pipeline.run()
        assert (pipeline.changed(), pipeline.systems.sources["candidate"].remarks.calls) == (None, 2)
        prompt.write_text("two")
        assert pipeline.changed() == prompt


def test_a_git_baseline_has_its_own_prompt(bot, project, server):
    project.write("prompt.md", "one")
    bot.suite(server.table('prompt = "prompt.md"'), cases="a", rest='[baseline]\ngit = "HEAD"')
    project.commit()
    project.write("prompt.md", "two")
    bot.run()
    bot.run(reuse=Reuse.ALL)
    assert sorted(sent["messages"][0]["content"] for sent in server.requests) == ["one", "two"]


def test_an_alias_is_warned_of(bot, server):
    bot.suite(server.table(model="m-latest"))
    assert any("unpinned alias" in warning and "m-2026-01" in warning for warning in bot.run().warnings)
    bot.suite(server.table())
    assert not any("alias" in warning for warning in bot.run().warnings)


def test_what_is_remote_is_known_without_asking(bot, project, server):
    def remote():
        with Pipeline(bot.path) as pipeline:
            return pipeline.remote_systems(pipeline.read_suite())

    bot.suite(server.table())
    assert remote() == []
    bot.suite(server.table() + "\npaid = true")
    project.write("r", "A polite answer passes.")
    project.commit()
    judge = json.dumps("j.py:f")
    bot.suite(
        server.table(), f'judge = {{python = {judge}, rubric = "r", paid = true}}', rest='[baseline]\ngit = "HEAD"'
    )
    assert remote() == ["the baseline", "the judge of 'c'"]
    assert server.requests == []
