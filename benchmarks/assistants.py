"""Times `chat` against an endpoint with a fixed delay, and the text checks on recorded outputs.

python -m benchmarks.assistants
"""

import asyncio
import json
import math
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DELAY, OUTPUTS = 0.25, 100_000
LOADS = ((4, 80), (16, 320), (64, 1280))
"""Workers and cases."""
LINE = '[[line]]\nmetric = "pass_rate"\nmin = 0\n'
CHECKS = {
    "equals": 'equals = "{fact}"',
    "contains": 'contains = "{fact}"',
    "regex": "regex = 'ORD-\\d+'\nnegate = true",
    "regex with a {column} that differs in every case": "regex = '\\b{fact}\\b'",
}


async def serve():
    body = json.dumps({"model": "m-0001", "choices": [{"message": {"content": "yes"}}]}).encode()

    async def answer(reader, writer):
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
                await asyncio.sleep(DELAY)
                writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=512)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


def write(root, name, rows):
    (root / name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def timed(root, tables):
    """Seconds for a whole run, from the suite file to the verdict, with the libraries loaded already."""
    from workbench import run_gate

    suite = root / "thresholds" / "bench.toml"
    suite.write_text(f'cases = "cases.jsonl"\ninput = "q"\n{tables}\n{LINE}')
    started = time.perf_counter()
    result = run_gate(suite)
    seconds = time.perf_counter() - started
    assert result.passed, result
    return seconds


def time_chat(root):
    with subprocess.Popen([sys.executable, __file__, "serve"], stdout=subprocess.PIPE, text=True) as server:
        try:
            chat = f'chat = {{url = "http://127.0.0.1:{int(server.stdout.readline())}/v1", model = "m-0001"}}'
            for workers, cases in ((1, 1), *LOADS):
                write(root, "cases.jsonl", ({"q": f"question {n}"} for n in range(cases)))
                seconds = timed(
                    root, f'[candidate]\n{chat}\nworkers = {workers}\n[[check]]\nname = "c"\nequals = "yes"'
                )
                ideal = math.ceil(cases / workers) * DELAY
                if cases > 1:
                    print(f"chat, {cases} cases, {workers} at once: {seconds:.2f} s, {seconds / ideal:.3f} × the ideal")
        finally:
            server.kill()


def time_checks(root):
    draw = random.Random(7)
    words = ["".join(draw.choices("abcdefghijklmnopqrstuvwxyzé", k=draw.randint(2, 9))) for _ in range(5000)]
    write(root, "cases.jsonl", ({"id": n, "q": f"question {n}", "fact": f"{n} days"} for n in range(OUTPUTS)))
    outputs = (" ".join([*draw.choices(words, k=45), f"It takes {n - (n % 10 == 0)} days."]) for n in range(OUTPUTS))
    write(root, "answers.jsonl", ({"id": n, "output": text} for n, text in enumerate(outputs)))
    tables = {name: f'[[check]]\nname = "{name}"\n{check}\n' for name, check in CHECKS.items()}
    tables["the first three together"] = "".join(list(tables.values())[:3])
    for name, table in tables.items():
        seconds = min(timed(root, f'[candidate]\nanswers = "answers.jsonl"\n{table}') for _ in range(2))
        print(f"{name}, {OUTPUTS:,} outputs: {seconds:.2f} s")


if __name__ == "__main__":
    if sys.argv[1:] == ["serve"]:
        asyncio.run(serve())
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "thresholds").mkdir()
        for part in (time_chat, time_checks):
            if not sys.argv[1:] or part.__name__.endswith(sys.argv[1]):
                part(Path(folder).resolve())
