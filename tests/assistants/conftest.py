"""A chat server on the loopback interface, which can also stall, rate-limit and send rubbish."""

import json
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from workbench.result.case_table import CaseTable
from workbench.run.pipeline import Pipeline
from workbench.systems.job import Job


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.lock:
            sent = {"path": self.path, "key": self.headers["authorization"], "headers": self.headers, "at": time.time()}
            server.requests.append(body | sent)
            server.open += 1
            server.most = max(server.most, server.open)
        reply = server.answer(body["messages"][-1]["content"])
        with server.lock:
            server.open -= 1
        status, data, headers = reply if isinstance(reply, tuple) else (200, server.completion(reply), {})
        with suppress(OSError):
            self.send_response(status)
            for name, value in ({"content-length": len(data)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def do_GET(self):
        self.server.requests.append({"path": self.path})
        self.send_error(404)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`answer` takes the user's message, and gives text, a message's fields, or a status, bytes and headers."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.model, self.answer = "m-2026-01", lambda text: f"You said {text}"
        self.requests, self.open, self.most = [], 0, 0
        self.lock, self.closing = threading.Lock(), threading.Event()

    def completion(self, reply):
        message = {"content": reply} if isinstance(reply, str) else dict(reply)
        choice = {"finish_reason": message.pop("finish_reason", "stop"), "message": message}
        usage = message.pop("usage", {"total_tokens": 12})
        return json.dumps({"model": self.model, "choices": [choice], "usage": usage}).encode()

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # A run that stops hangs up on its requests.
            super().handle_error(request, address)

    def stall(self):
        self.closing.wait(20)
        return "too late"

    def table(self, more="", model="m-2026-01"):
        return f'chat = {{ url = "{self.url}", model = "{model}"{more and ", " + more} }}'


@pytest.fixture
def server():
    with Server() as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.closing.set()
        running.shutdown()


class Bot:
    """The suite `bot`, whose cases have a question `q`."""

    def __init__(self, project):
        self.project, self.path = project, project.root / "thresholds/bot.toml"

    def suite(self, candidate, check='contains = "said"', cases=("a", "b"), top="", rest=""):
        rows = [{"q": case} if isinstance(case, str) else case for case in cases]
        self.project.write("cases/bot.jsonl", [{"id": str(n), "q": "?"} | row for n, row in enumerate(rows, 1)])
        self.project.write(
            "thresholds/bot.toml",
            f'cases = "cases/bot.jsonl"\ninput = "q"\n{top}\n[candidate]\n{candidate}\n[[check]]\nname = "c"\n{check}\n'
            f'[[line]]\nmetric = "pass_rate"\nmin = 1\n{rest}',
        )

    def recorded(self, check, answers, cases=None, **more):
        rows = [answer if isinstance(answer, dict) else {"output": answer} for answer in answers]
        self.project.write("answers.jsonl", [{"id": str(n)} | row for n, row in enumerate(rows, 1)])
        self.suite('answers = "answers.jsonl"', check, cases or [f"q{n}" for n in range(len(rows))], **more)

    def run(self, **job):
        with Pipeline(self.path) as pipeline:
            return pipeline.run(Job(**job))

    def views(self, result=None):
        result = result or self.run()
        return CaseTable(result).views(range(len(result.cases)))

    def marks(self, result=None):
        """For each case, whether it passes, or why it is unrun."""
        return [view.candidate.error or view.candidate.ok for view in self.views(result)]

    def error(self):
        return self.project.error("bot")


@pytest.fixture
def bot(project):
    return Bot(project)
