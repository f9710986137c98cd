"""Replies and errors as providers give them. An outage or an account problem is never scored."""

import json
import socket
import socketserver
import threading
from contextlib import suppress

import httpx
import pytest

from workbench.systems import endpoint

MANY = [f"question {n}" for n in range(50)]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_WAIT", 0.001)


def error(status, message="Not today", headers=None, **fields):
    return status, json.dumps({"error": {"message": message} | fields}).encode(), headers or {}


def test_reasoning_is_no_part_of_the_output(bot, server):
    replies = [
        "<think>Is it 30 days?</think> You have 14 days.",
        "Is it 30 days?\n</think>\n\nYou have 14 days.",
        "[THINK]30 days?[/THINK]<thinking>30 days!</thinking>You have 14 days.",
        {"content": "You have 14 days.", "reasoning_content": "30 days?"},
        {"content": [{"type": "thinking", "thinking": "30 days?"}, {"type": "text", "text": "You have 14 days."}]},
        "<|channel|>analysis<|message|>30 days?<|end|><|start|>assistant<|channel|>final<|message|>You have 14 days.",
        "<think>It is 30 days",
        "Wait 30 days, then write <think> and </think>.",
    ]
    server.answer = lambda text: replies[int(text)]
    bot.suite(server.table(), 'contains = "30 days"', map(str, range(len(replies))))
    result = bot.run()
    assert bot.marks(result) == [False] * 6 + ["got reasoning and no answer", True]
    assert result.gate.cases["output"].to_list()[:6] == ["You have 14 days."] * 6


def test_labels_and_verdicts_follow_reasoning(bot, project, server):
    server.answer = lambda text: "<think>hm</think>\n" + ("fruit" if "apple" in text else '{"kind": "veg"}')
    project.notes()
    project.replace("thresholds/notes.toml", 'python = "candidates/rules.py:predict"', server.table())
    assert project.gate("notes").line("accuracy").value == 1
    server.answer = lambda text: '<think>hm</think>{"reason": "Fine.", "verdict": "pass"}'
    project.write("rubric.md", "Be fair.")
    bot.recorded(f'judge = {{ {server.table()}, rubric = "rubric.md" }}', ["hello"])
    assert bot.marks() == [True]


def test_only_known_finish_reasons_count_as_complete(bot, server):
    server.answer = lambda text: {"content": "Sure, the", "finish_reason": text}
    endings = ["stop", "STOP", "eos", "content_filter: PROHIBITED_CONTENT", "recitation"]
    bot.suite(server.table(), 'contains = "password"\nnegate = true', endings)
    cut = [f"got a reply that was cut short ({why})" for why in ("content_filter", "recitation")]
    assert bot.marks() == [True, True, True, *cut]


def test_a_legacy_function_call_is_in_the_trace(bot, server):
    call = {"name": "refund", "arguments": "{}"}
    server.answer = lambda text: {
        "content": "Done",
        "function_call": call,
        "tool_calls": [{"function": call}] if text == "b" else None,
    }
    bot.suite(server.table(), 'calls = "refund"\nnegate = true')
    assert bot.marks() == [False, False]
    bot.suite(server.table(), 'calls = {tool = "refund", times = 1}')
    assert bot.marks() == [True, True]


@pytest.mark.parametrize(
    ("reply", "times"),
    [
        (error(429), 40),
        (error(429, headers={"retry-after-ms": 2, "retry-after": 999}), 40),
        (error(200, code=429), 40),
        (error(200, code=502), 3),
        (error(200), 3),
        ((200, b'{"choices": [{"error": {"code": 503, "message": "Gone"}}]}', {}), 3),
    ],
)
def test_a_temporary_error_is_retried(bot, server, reply, times):
    server.answer = lambda text: reply if len(server.requests) <= times else "said"
    bot.suite(server.table(), cases="abcde")
    assert bot.run().passed


def test_cases_that_met_a_short_outage_are_asked_again(bot, server):
    server.answer = lambda text: error(503) if 2 <= len(server.requests) <= 5 else "said"
    bot.suite(server.table("retries = 1") + "\nworkers = 1", cases="abcde")
    assert bot.run().passed


@pytest.mark.parametrize(
    "reply",
    [
        error(429, code="insufficient_quota"),
        error(402),
        error(200, code=402),
        error(400, code="unsupported_value"),
        error(400),
        error(403),
        (400, b'[{"error": {"code": 400, "message": "Not today", "status": "INVALID_ARGUMENT"}}]', {}),
        (200, b"<html>Not today</html>", {}),
        error(429, headers={"retry-after": 86400}),
        error(503),
    ],
)
@pytest.mark.parametrize("answered", [0, 10])
def test_a_server_that_answers_nothing_more_stops_the_run(bot, server, reply, answered):
    server.answer = lambda text: reply if len(server.requests) > answered else "said"
    bot.suite(server.table("retries = 0"), cases=MANY)
    assert "Not today" in bot.error()
    assert len(server.requests) <= answered + 12


def test_a_rate_limit_without_end_stops_the_run(bot, server, monkeypatch):
    monkeypatch.setattr(endpoint, "LONGEST_WAIT", 0.05)
    server.answer = lambda text: error(429)
    bot.suite(server.table())
    assert "rate limit has lasted" in bot.error()


def test_inputs_that_a_working_server_refuses_cost_only_themselves(bot, server):
    replies = {"long": error(400, code="context_length_exceeded"), "odd": error(400), "crash": error(500)}
    server.answer = lambda text: replies.get(text.split()[0], "said")
    cases = [*(f"long {n}" for n in range(5)), "fine", *(f"odd {n}" for n in range(6)), "crash"]
    bot.suite(server.table() + "\nworkers = 1", cases=cases)
    refused = "got HTTP 400 from the server"
    assert bot.marks() == [*[refused] * 5, True, *[refused] * 6, "got HTTP 500 from the server"]


def test_a_request_that_is_too_large_is_no_rate_limit(bot, server):
    server.answer = lambda text: error(413, code="rate_limit_exceeded") if text == "a" else "said"
    bot.suite(server.table())
    assert (bot.marks(), len(server.requests)) == (["got HTTP 413 from the server", True], 2)


def test_the_servers_reason_does_not_quote_the_holdout(bot, server):
    bot.suite(server.table(), cases=[{"q": "hush about the merger", "split": "holdout"}])
    server.answer = lambda text: error(400, f"Cannot parse {text[:15]!r}")
    assert "hush" not in bot.error()
    server.answer = lambda text: error(400, "Unknown option: topk")
    assert "Unknown option: topk" in bot.error()


def test_azure_gets_its_own_header(bot, server, monkeypatch):
    monkeypatch.setenv("SHOP", "fake-key-for-tests")
    bot.suite(server.table('key_env = "SHOP"').replace("/v1", "/openai/deployments/m?api-version=1"), cases="a")
    assert bot.run().passed
    (sent,) = server.requests
    assert sent["path"] == "/openai/deployments/m/chat/completions?api-version=1"
    assert sent["headers"]["api-key"] == "fake-key-for-tests"


@pytest.fixture
def no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def test_a_socks_proxy_beside_an_ipv6_range(bot, server, monkeypatch, no_proxies):
    def relay(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Socks(socketserver.BaseRequestHandler):
        """Connects every client to the test's own server, whatever name it asks for."""

        def handle(self):
            for reply in (b"\5\0", b"\5\0\0\1" + bytes(6)):
                self.request.recv(512)
                self.request.sendall(reply)
            with socket.create_connection(server.server_address) as upstream:
                threading.Thread(target=relay, args=(upstream, self.request), daemon=True).start()
                relay(self.request, upstream)

    with socketserver.TCPServer(("127.0.0.1", 0), Socks) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5h://127.0.0.1:{proxy.server_address[1]}")
        monkeypatch.setenv("NO_PROXY", "localhost,fd00::/8")
        bot.suite(server.table().replace("127.0.0.1", "model.invalid"), cases="a")
        assert bot.run().passed


def test_which_addresses_bypass_the_proxy(monkeypatch, no_proxies):
    monkeypatch.setenv("HTTP_PROXY", "proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", "fd00::/8, 10.0.0.0/8,.inside.invalid")
    hosts = ["[fd00::1]", "10.1.2.3:8000", "a.inside.invalid", "outside.invalid", "192.0.2.1"]
    direct = [endpoint.proxy_for(httpx.URL(f"http://{host}/v1")) is None for host in hosts]
    assert direct == [True, True, True, False, False]


def test_a_server_error_on_one_case_is_undecided_unless_the_rest_fail(bot, server):
    server.answer = lambda text: error(500) if text == "b" else "said"
    bot.suite(server.table("retries = 0"), cases="abc")
    result = bot.run()
    assert result.verdict == "undecided"
    assert "the server kept failing" in result.problems[0]
    server.answer = lambda text: error(500) if text == "b" else "no"
    assert bot.run().verdict == "fail"


def test_a_judges_server_error_is_not_held_against_the_candidate(bot, project, server):
    verdict = '{"reason": "Fine.", "verdict": "pass"}'
    server.answer = lambda text: error(500) if "second" in text else verdict
    project.write("rubric.md", "Be fair.")
    bot.recorded(f'judge = {{ {server.table("retries = 0")}, rubric = "rubric.md" }}', ["first", "second"])
    assert "got HTTP 500" in bot.error()
