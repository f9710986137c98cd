"""The screen and `gate` agree, whatever way the candidate reads its rules and whatever state it keeps."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tests.conftest import FLOOR, NOTES, RULES
from tests.live.test_session import live  # noqa: F401
from tests.live.test_tracking import accuracy_after, with_word
from workbench import InputError
from workbench.analysis.variants import Variant, Variants
from workbench.live.project_changes import RUNS_TO_BE_OUTPUT, ProjectChanges
from workbench.live.session import SCAN_SECONDS
from workbench.run.pipeline import Pipeline
from workbench.suite.find import find_suite
from workbench.systems.job import Job
from workbench.systems.worker import seccomp

# No file name stands in this code, and another program does the reading.
UNSEEN = with_word("os.popen('cat wo' + 'rd').read()")
CASES = [row | {"split": "dev" if row["id"] in "13" else "holdout"} for row in NOTES]


@pytest.mark.parametrize("name", ["'../w.db'", "'file:w.db?mode=ro', uri=True"])
def test_a_database_in_wal_mode(project, name):
    project.notes(
        code="import sqlite3\n" + with_word(f"sqlite3.connect({name}).execute('select * from w').fetchone()[0]")
    )
    with closing(sqlite3.connect("../w.db" if ".." in name else "w.db")) as database:
        database.executescript("pragma journal_mode = wal; create table w(word); insert into w values ('apple')")
        assert accuracy_after(None, lambda: database.executescript("update w set word = 'melon'")) == (1, 0.5)


def test_a_file_outside_the_project(project):
    word = project.write("../word", "apple").resolve()
    project.notes(code=with_word(f"open({str(word)!r}).read()"))
    assert accuracy_after(None, lambda: word.write_text("melon")) == (1, 0.5)


def test_a_commands_import(project):
    project.notes()
    project.write("candidates/bot.py", "import json, rules\nwhile True:\n    print(json.dumps(rules.predict(input())))")
    command = f'command = ["{sys.executable}", "candidates/bot.py"]'
    project.replace("thresholds/notes.toml", 'python = "candidates/rules.py:predict"', command)
    assert accuracy_after(None, lambda: project.write("candidates/rules.py", with_word("'melon'"))) == (1, 0.5)


POOL = """import concurrent.futures, multiprocessing, pathlib
with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context('fork')) as pool:
    WORD = pool.submit(pathlib.Path('word').read_text).result()
""" + RULES.replace('"apple"', "WORD")
TRAINS = "import os\nif not os.path.exists('word'):\n    open('word', 'w').write('apple')\n" + with_word(
    "open('word').read()"
)


@pytest.mark.parametrize("code", [UNSEEN, POOL, TRAINS], ids=["another program", "a pool", "a file that it wrote"])
def test_a_file_that_is_read_unseen(project, live, plain_kernel, code):  # noqa: F811
    project.notes(code=code)
    if code != TRAINS:
        project.write("word", "apple")
    screen = live()
    screen.accuracy(1)
    project.write("word", "melon")
    screen.accuracy(0.5)


def test_a_file_that_a_check_reads_unseen(project, live, plain_kernel):  # noqa: F811
    check = '[[check]]\nname = "allowed"\npython = "checks.py:allowed"\n'
    project.notes(check + FLOOR.replace("accuracy", "pass_rate"))
    project.write("candidates/rules.py", "def predict(text):\n    return {'label': 'fruit', 'output': 'yes'}")
    project.write("checks.py", "import os\ndef allowed(output):\n    return output == os.popen('cat wo' + 'rd').read()")
    project.write("word", "yes")
    screen = live()
    screen.until(lambda now: now.word == "PASS")
    project.write("word", "no")
    assert screen.until(lambda now: now.word != "PASS").word == "FAIL"


def test_a_project_whose_root_is_also_a_virtual_environment_is_scanned(project):
    project.write("pyvenv.cfg", "")
    changes = ProjectChanges(project.root)
    changes.since_last_scan([])
    project.write("lib/site-packages/library.py", "")
    word = project.write("word", "apple")
    assert list(changes.since_last_scan([])) == [word]


def test_a_link_that_points_elsewhere(project, live):  # noqa: F811
    project.notes(code=with_word("(pathlib.Path('current').resolve() / 'word').read_text()"))
    project.write("v1/word", "apple")
    project.write("v2/word", "melon")
    (link := project.root / "current").symlink_to("v1")
    screen = live()
    screen.accuracy(1)
    link.unlink()
    link.symlink_to("v2")
    screen.accuracy(0.5)


def test_a_systems_own_output_stops_causing_runs(project):
    changes = ProjectChanges(project.root)
    for number in range(1, RUNS_TO_BE_OUTPUT + 2):
        began = time.time_ns()
        project.write(f"runs/{number}", "")
        changes.ran(began - 10**9, time.time_ns())
        found = changes.since_last_scan([])
    assert found == {}
    assert list(changes.since_last_scan([project.write("word", "")])) == [project.root / "word"]


@pytest.mark.parametrize(
    "memory",
    [
        "SEEN = []\ndef count():\n    SEEN.append(1)\n    return len(SEEN)",
        "N = 0\ndef count():\n    global N\n    N += 1\n    return N",
        "import itertools\nC = itertools.count(1)\ndef count():\n    return next(C)",
        "class Tally:\n    n = 0\ndef count():\n    Tally.n += 1\n    return Tally.n",
    ],
)
def test_code_that_keeps_state_gets_one_verdict(project, memory):
    project.notes(cases=CASES, code=memory + "\ndef predict(text):\n    return 'fruit' if count() == 1 else 'veg'")
    with Pipeline(find_suite(None), every_split=True) as screen:
        assert screen.run().line("accuracy").value == project.gate().line("accuracy").value == 1
        project.write("cases/notes.jsonl", [NOTES[3] | {"id": "0", "text": "kale", "split": "holdout"}, *CASES])
        assert screen.run().line("accuracy").value == project.gate().line("accuracy").value == 1 / 3


def test_no_pass_is_recorded_from_old_answers(project, live, plain_kernel):  # noqa: F811
    project.notes(FLOOR.replace("0.5", "1"), code=UNSEEN, candidate="paid = true")
    project.write("word", "apple")
    assert project.gate().passed
    screen = live()
    with pytest.raises(InputError, match="stored answers"):
        screen.session.confirm(screen.accuracy(1).result)
    screen.session.rerun()
    result = screen.until(lambda now: not now.answered).result
    screen.session.confirm(result)
    project.write("word", "melon")
    with pytest.raises(InputError, match="word has changed"):
        screen.session.confirm(result)
    assert '"verdict": "not run"' in project.run("matrix", "--json").stdout.replace('":"', '": "')
    assert "as an exception" in project.run("decide", "release", "--reason", "fine", "--role", "owner").stdout


def test_a_decision_is_checked_against_a_fresh_run(project, live, plain_kernel):  # noqa: F811
    project.notes(FLOOR.replace("0.5", "1"), code=with_word("os.popen('cat ../wo' + 'rd').read()"))
    project.write("../word", "apple")
    screen = live()
    result = screen.accuracy(1).result
    project.write("../word", "melon")
    with pytest.raises(InputError, match="the verdict is FAIL"):
        screen.session.confirm(result)


def test_a_paid_system_waits_after_a_change_that_it_may_have_read(project, live, plain_kernel):  # noqa: F811
    project.notes(code=UNSEEN, candidate="paid = true")
    project.write("word", "apple")
    screen = live()
    screen.until(lambda now: now.waiting)
    screen.session.rerun()
    screen.accuracy(1)
    project.write("word", "melon")
    assert screen.until(lambda now: now.stale).waiting.changed == "word"
    screen.session.rerun()
    screen.accuracy(0.5)


LOGS = """import sqlite3, subprocess
log = sqlite3.connect("requests.db")
log.execute("create table if not exists log(text)")
def predict(text):
    log.execute("insert into log values (?)", [text])
    log.commit()
    subprocess.run("mkdir -p runs; mktemp runs/XXXXXX; date >> calls.txt", shell=True)
    return "fruit" if "apple" in text else "veg"
"""


@pytest.mark.skipif(not seccomp.is_available(), reason="only Linux shows what other programs write")
def test_what_a_system_writes_causes_no_run(project, live):  # noqa: F811
    project.notes(code=LOGS)
    project.write("calls.txt", "")
    project.commit()
    screen = live()
    screen.accuracy(1)
    project.write("candidates/rules.py", LOGS.replace("apple", "melon"))
    screen.accuracy(0.5)
    time.sleep(3 * SCAN_SECONDS)
    assert len(project.read("calls.txt").splitlines()) == 2 * len(NOTES)


def test_an_upgraded_package_reaches_the_next_run_and_its_variants(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    packages = next(project.root.glob(".venv/lib/*/site-packages"))

    def install(version, word):
        project.write(packages / "words.py", f"WORD = {word!r}")
        (packages / f"words-{version}.dist-info").mkdir()

    def accuracies(pipeline):
        pipeline.drop_stale()
        run = pipeline.gate(pipeline.read_suite(), Job())
        pipeline.workers.restock()
        with Variants(run, pipeline.forks) as variants:
            [unedited] = variants.run([Variant({})], Job())
        return run.result.line("accuracy").value, unedited.cases["ok"].mean()

    install(1, "apple")
    path = project.notes(code="import words\n" + with_word("words.WORD"), candidate='interpreter = ".venv"')
    with Pipeline(path) as pipeline:
        assert accuracies(pipeline) == (1, 1)
        assert pipeline.changed() is None
        install(2, "watermelon")
        assert pipeline.changed() == packages
        assert accuracies(pipeline) == (0.5, 0.5)
