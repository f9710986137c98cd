"""Whatever a user's function can return, raise, print or do to its process."""

import os
import pickle
import random
import subprocess
import sys
import textwrap

import psutil
import pytest

from tests.conftest import FLOOR, NOTES, RULES
from workbench.systems.process import WorkerPool

HEAD = "import asyncio, collections, ctypes, dataclasses, enum, os, signal, sys, time, types\n"
BASELINE = '[baseline]\npython = "candidates/old.py:predict"\n[[line]]\nmetric = "accuracy"\nmax_drop = 0.5\n'


def on_jam(project, body, **keys):
    """A right candidate, but for what it does on case 2."""
    jam = textwrap.indent(body, " " * 8)
    code = f"{HEAD}def predict(text):\n    if 'jam' in text:\n{jam}\n    return 'fruit' if 'apple' in text else 'veg'\n"
    project.notes(code=code, **keys)
    return project.gate()


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("1 / 0", "raised ZeroDivisionError"),
        ("sys.exit(0)", "raised SystemExit"),
        ("raise KeyboardInterrupt", "raised KeyboardInterrupt"),
        ("return predict(text)", "raised RecursionError"),
        ("input()", "raised EOFError"),
        ("os._exit(0)", "exited with code 0"),
        ("ctypes.string_at(0)", "was ended by a signal (Segmentation fault)"),
        ("os.killpg(0, signal.SIGKILL)", "was ended by a signal (Killed)"),
        ("while True: pass", "timed out after 0.5 s"),
        ("os.kill(os.getpid(), signal.SIGSTOP)", "timed out after 0.5 s"),
        ("while True: print('x' * 9999)", "timed out after 0.5 s"),
        ("return None", "answered None"),
        ("return ''", "gave no label"),
        ("return float('nan')", "gave no label"),
        ("return {'label': None}", "gave no label"),
        ("return ['fruit']", "answered with a list"),
        ("return (word for word in ['fruit'])", "answered with a generator"),
        ("return {'answer': 'fruit'}", "answered with a dict"),
        ("return 'x' * 5_000_000", "larger than the limit"),
        ("loop = []; loop.append(loop); return {'label': 'fruit', 'trace': loop}", "raised ValueError"),
    ],
)
def test_a_fault_costs_one_case(project, body, error):
    result = on_jam(project, body, candidate="timeout = 0.5" if "timed" in error else "")
    assert (result.verdict, result.unrun, result.line("accuracy").value) == ("fail", ["2"], 0.75)
    assert error in result.gate.cases["error"][1]


@pytest.mark.parametrize(
    "body",
    [
        "print('{', end=''); os.write(1, b'\\xff' * 300_000); sys.stdout.close()",
        "os.chdir('/'); sys.modules['json'].dumps = None",
        "os.fork() and os.wait()",
        "return enum.Enum('Kind', {'APPLE': 'fruit'}).APPLE",
        "return ' FRUIT\\n'",
        "return b'fruit'",
        "return {'Kind': 'fruit', 'why': object(), 'output': '\\ud800'}",
        "return collections.namedtuple('Answer', 'kind')('fruit')",
        "return dataclasses.make_dataclass('Answer', ['label'], slots=True)('fruit')",
        "return asyncio.sleep(0, 'fruit')",
        "import numpy; return numpy.array(['fruit'])",
    ],
)
def test_an_odd_but_right_answer_counts(project, body):
    assert on_jam(project, body).line("accuracy").value == 1


def test_no_worker_or_grandchild_is_left(project):
    on_jam(project, "import subprocess; open('pid', 'w').write(str(subprocess.Popen(['sleep', '60']).pid))")
    pid = int(project.read("pid"))
    left = [psutil.Process(pid)] if psutil.pid_exists(pid) else []
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in psutil.wait_procs(left, 0.5)[1])


@pytest.mark.parametrize(
    ("code", "says"),
    [
        ("x = 1\ndef broken(:", "candidates/rules.py:2: The candidate does not load: SyntaxError"),
        ("\n\nimport absent", "candidates/rules.py:3: The candidate does not load: ModuleNotFoundError"),
        ("def predit(text): ...", "Did you mean 'predit'?"),
        ("predict = 3", "not a function"),
        ("import os; print('bye', flush=True); os._exit(3)", "exited with code 3 after printing: bye"),
    ],
)
def test_a_system_that_does_not_load(project, code, says):
    project.notes(code=code)
    assert says in project.error()


def test_classes_objects_packages_and_versions(project):
    project.notes()
    project.write("src/shop/__init__.py", "")
    project.write("src/shop/types.py", RULES)
    code = """from . import types
class Sorter:
    version = 'v2'
    async def predict(self, text):
        return types.predict(text)
"""
    project.write("src/shop/model.py", code + "sorter = Sorter()")
    for target in ("shop.model:Sorter", "src/shop/model.py:sorter", "src/shop/model.py:sorter.predict"):
        result = project.gate(candidate=target)
        assert (result.line("accuracy").value, result.candidate) == (1, "v2")
        assert "src/shop/types.py" in result.provenance.candidate.files


@pytest.mark.parametrize(
    ("answer", "unrun"),
    [
        ("[sort(text) for text in texts]", []),
        ("[sort(text) for text in texts[1:]]", ["1", "2", "3", "4"]),
        ("'veg!'", ["1", "2", "3", "4"]),
        ("[sort(text) if 'jam' not in text else 1 / 0 for text in texts]", ["2"]),
    ],
)
def test_batches(project, answer, unrun):
    project.notes(
        code=RULES.replace("predict", "sort") + f"def predict(texts):\n    return {answer}", candidate="batch = true"
    )
    assert project.gate().unrun == unrun


def test_a_pickled_pipeline_with_scores(project):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(
        [row["text"] for row in NOTES], [row["kind"] for row in NOTES]
    )
    project.notes('[score]\nthreshold = 0.5\npositive = "veg"\n' + FLOOR)
    project.write("model.pkl", pickle.dumps(model))
    result = project.gate(candidate="model.pkl")
    assert result.gate.cases["score"].to_list() == pytest.approx(
        model.predict_proba([row["text"] for row in NOTES])[:, 1]
    )


def test_another_environment_needs_no_workbench(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    next(project.root.glob("env/lib/*/site-packages")).joinpath("theirs.py").write_text(RULES)
    project.notes(code="from theirs import predict")
    assert "name that with `interpreter`" in project.error()
    project.notes(code="from theirs import predict", candidate='interpreter = "env"')
    assert project.gate().passed


def test_many_workers_and_crashes_keep_answers_with_their_cases(project):
    rows = [{"id": n, "text": str(n), "kind": f"k{n % 7}"} for n in range(9000)]
    code = "import os\ndef predict(text):\n    return os._exit(1) if int(text) % 2500 == 9 else f'k{int(text) % 7}'"
    project.notes(cases=rows, code=code, candidate="workers = 3")
    result = project.gate()
    assert (result.unrun, result.line("accuracy").value) == (["9", "2509", "5009", "7509"], 8996 / 9000)


def test_a_same_size_edit_beats_stale_bytecode(project):
    project.notes(code="from words import WORD\n" + RULES.replace('"apple"', "WORD"))
    words = project.write("candidates/words.py", 'WORD = "apple"')
    subprocess.run([sys.executable, "-m", "compileall", "-q", "candidates"], check=True)
    was = words.stat()
    words.write_text('WORD = "melon"')
    os.utime(words, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert project.gate().line("accuracy").value == 0.5


def test_a_field_that_nothing_grades(project):
    rows = [NOTES[0] | {"priority": 1}, NOTES[1]]
    code = "def predict(text):\n    return {'kind': 'fruit', 'priority': 2.0}"
    project.notes(cases=rows, code=code)
    assert 'also = ["priority"]' in project.error()
    for also, passes in (("[]", [True, True]), ('["priority"]', [False, True])):
        project.notes(cases=rows, code=code, top=f"also = {also}")
        assert project.gate().gate.cases["ok"].to_list() == passes


def test_a_crashing_baseline_decides_nothing(project):
    project.notes(BASELINE)
    project.write("candidates/old.py", RULES.replace('"veg"', "1 / 0"))
    result = project.gate()
    assert (result.verdict, result.flipped("fixed")) == ("undecided", [])


def test_a_label_in_another_letter_case_needs_a_decision(project):
    project.write("candidates/old.py", RULES)
    for top, verdict in (("", "undecided"), ("match_case = false", "pass"), ("match_case = true", "fail")):
        project.notes(BASELINE.replace("0.5", "0.1"), code=RULES.replace('"veg"', '"Veg"'), top=top)
        assert project.gate().verdict == verdict


def test_keys_reach_no_result(project, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "fake-key-12345")
    result = on_jam(project, "print(os.environ['SHOP_API_KEY']); raise ValueError(os.environ['SHOP_API_KEY'])")
    assert result.printed["candidate"] == "[SHOP_API_KEY]\n"
    assert "ValueError: [SHOP_API_KEY]" in result.gate.cases["detail"][1]


def test_rubbish_on_the_protocol_pipe_costs_cases_and_nothing_else(project):
    rng = random.Random(0)
    reply = b'{"type":"Answered","files":{},"count":2,"columns":{":bare":["a"]},"others":[]}'
    for rubbish in (b"\xff" * 9, len(reply).to_bytes(8, "big") + reply, (3).to_bytes(8, "big") + b"[[["):
        result = on_jam(project, f"os.write(int(sys.orig_argv[5]), {rubbish!r}); time.sleep(9)")
        assert (result.unrun, result.gate.cases["error"][1]) == (["2"], "wrote to the workbench's own pipe")
    process = WorkerPool().take(sys.executable, "candidate")
    for _ in range(2000):
        at = rng.randrange(len(reply))
        damaged = reply[:at] + rng.randbytes(rng.randint(0, 2)) + reply[at + 1 :]
        process._unread, process.ended = bytearray(len(damaged).to_bytes(8, "big") + damaged), None
        replies = process.receive()
        assert process.ended or all(len(cells) == replies[0].count for cells in replies[0].columns.values())
    process.close()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes(project, method):
    pool = f"""import multiprocessing
def predict(texts):
    with multiprocessing.get_context({method!r}).Pool(2) as pool:
        return pool.map(sort, texts)"""
    project.notes(code=RULES.replace("predict", "sort") + pool, candidate="batch = true")
    assert project.gate().line("accuracy").value == 1


def test_a_class_may_hold_os_stat(project):
    holder = "import os\nclass Files:\n    stat = os.stat\nFiles().stat('.')\nassert os.stat in os.supports_fd\n"
    project.notes(code=holder + RULES)
    assert project.gate().passed
