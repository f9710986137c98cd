"""Runs `chat` and a judge against a real small model. It needs the network once, and is no part of `make test`.

By default it installs `transformers serve` in an environment of its own, and serves SmolLM2-135M-Instruct.
A model that small should fail its calibration. The run is right if the workbench then refuses to rest a line on it.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import httpx

from workbench.result.case_table import CaseTable
from workbench.run.pipeline import Pipeline
from workbench.systems.job import Job, Reuse

ROOT = Path(__file__).parents[2]
PACKAGES = ["torch==2.13.0", "transformers[serving]", "requests", "pillow"]
CALIBRATION_CASES, QUESTIONS = 8, 4

SYSTEM = """
[candidate]
chat = {{ url = "{url}", model = "{model}", options = {{ temperature = 0, max_tokens = 96 }}{more} }}
context = "candidates/assistant/search.py:passages"
workers = 1
timeout = 300
"""
JUDGE = """cases = "cases/verdicts.jsonl"
input = ["question", "output"]
label = "verdict"
{system}rubric = "candidates/judge/rubric.md"

[[line]]
metric = "accuracy"
min = 0.8

[[line]]
metric = "kappa"
min = 0.6
"""
ASSISTANT = """cases = "cases/questions.jsonl"
input = "question"
{system}
[[check]]
name = "states the fact"
contains = "{{fact}}"

[[check]]
name = "grounded"
judge = "judge"

[[line]]
metric = "pass_rate"
check = "states the fact"
min = 0.5

[[line]]
name = "grounded"
metric = "pass_rate"
check = "grounded"
min = 0.5

[[line]]
metric = "latency_median"
report = true

[[line]]
metric = "tokens"
report = true
"""


@contextmanager
def served(environment, model):
    program = environment / "bin" / "transformers"
    if not program.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin" / "pip", "install", "--quiet", *PACKAGES], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [program, "serve", model, "--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(arguments, stdout=log, stderr=log, env={"OMP_NUM_THREADS": "1", **os.environ})
        try:
            deadline = time.monotonic() + 900
            while not healthy(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    sys.exit(f"The server did not start:\n{log.read()[-3000:]}")
                time.sleep(1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            server.wait()


def healthy(port):
    with suppress(httpx.HTTPError):
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    return False


def write_project(root, url, model):
    shutil.copytree(ROOT / "candidates", root / "candidates")
    questions = [json.loads(line) for line in (ROOT / "cases/assistant.jsonl").read_text().splitlines()[:QUESTIONS]]
    files = {
        "prompt.md": "Answer the customer in one short sentence, from the context.",
        "cases/questions.jsonl": "\n".join(json.dumps({k: row[k] for k in ("question", "fact")}) for row in questions),
        "cases/verdicts.jsonl": "\n".join((ROOT / "cases/judge.jsonl").read_text().splitlines()[:CALIBRATION_CASES]),
        "thresholds/judge.toml": JUDGE.format(system=SYSTEM.format(url=url, model=model, more="")),
        "thresholds/assistant.toml": ASSISTANT.format(
            system=SYSTEM.format(url=url, model=model, more=', prompt = "prompt.md"')
        ),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)


def gate(root, name, job):
    started = time.monotonic()
    with Pipeline(root / "thresholds" / f"{name}.toml") as pipeline:
        result = pipeline.run(job)
    print(
        f"\n{result.verdict.upper()} {name}, by {result.provenance.candidate.model}, {time.monotonic() - started:.0f} s"
    )
    for row in result.lines:
        print(f"  {row.status:10}{row.title}: {row.value}")
    answers = [view.candidate for view in CaseTable(result).views(range(len(result.cases)))]
    for answer in answers:
        print(f"  {answer.brief}: {(answer.output or answer.detail or '')[-160:]!r}")
    for words, times in Counter(filter(None, [*(answer.error for answer in answers), *result.warnings])).items():
        print(f"  {times} × {words}")
    return result, answers


def drafts(root):
    """The inputs that `vary --draft` leaves in the queue."""
    cases = root / "cases/questions.jsonl"
    rows = [json.loads(line) for line in cases.read_text().splitlines()]
    cases.write_text("\n".join(json.dumps(row | {"split": "dev" if at else "holdout"}) for at, row in enumerate(rows)))
    command = [Path(sys.executable).with_name("workbench"), "vary", "assistant", "--draft", "--calls", "3", "--spend"]
    subprocess.run(command, cwd=root, check=True)
    queued = (root / "thresholds/assistant.queue.jsonl").read_text().splitlines()
    texts = [json.loads(line)["cells"]["question"] for line in queued]
    print(*(f"  {text[:160]!r}" for text in texts), sep="\n")
    return texts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--url", help="a server that is running already, such as llama.cpp's")
    parser.add_argument("--environment", type=Path, default=ROOT / ".venv-real")
    given = parser.parse_args()
    server = nullcontext(given.url) if given.url else served(given.environment, given.model)
    with server as url, tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        write_project(root, url, given.model)
        judge, _ = gate(root, "judge", Job())
        assistant, answers = gate(root, "assistant", Job(reuse=Reuse.ALL))
        assert drafts(root), "no draft reached the queue"
    assert any(answer.output for answer in answers), "the model gave no usable answer"
    assert assistant.provenance.candidate.model, "the server's model was not recorded"
    assert judge.passed or assistant.line("grounded").status == "undecided", "a line rests on a judge that failed"
    print("\nThe workbench did right by this model.")


if __name__ == "__main__":
    main()
