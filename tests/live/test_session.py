"""The live result is always the one that a fresh gate gives."""

import gc
import json
import os
import random
import sys
import threading
import time

import psutil
import pytest

from tests.conftest import FLOOR, NOTES, RULES
from workbench import InputError
from workbench.live.session import Session
from workbench.reports.data import gate_data

COUNTED = """def predict(text):
    open('../calls', 'a').write(text + '\\n')
    return 'fruit' if 'apple' in text else 'veg'
"""


class Live:
    def __init__(self, project, suite="notes"):
        self.snapshots = []
        self.session = Session(project.root / f"thresholds/{suite}.toml", self.note)
        self.session.start()

    def close(self):
        self.session.close()

    def note(self, snapshot):
        self.snapshots.append(snapshot.word)

    def until(self, holds):
        deadline = time.monotonic() + 20
        while (snapshot := self.session.snapshot).running or not holds(snapshot):
            assert time.monotonic() < deadline, snapshot
            time.sleep(0.005)
        return snapshot

    def accuracy(self, value):
        return self.until(lambda now: not now.stale and now.result.line("accuracy").value == value)


@pytest.fixture
def live(project):
    started = []
    yield lambda: started.append(Live(project)) or started[-1]
    for each in started:
        each.close()


def comparable(result):
    report = gate_data(result)
    del report["provenance"]["at"], report["provenance"]["commit"]
    del report["other_splits"]  # The screen runs dev too, and a plain gate does not.
    return report


def fresh(project):
    try:
        return comparable(project.gate())
    except InputError as error:
        return str(error)


def agrees_with(expected):
    return lambda now: (str(now.error) if now.error else now.result and comparable(now.result)) == expected


def save(project, name, text, style):
    path = project.root / name
    if style == "rename":
        os.replace(project.write(f"{name}.swp", text), path)
        return
    if style == "delete":
        path.unlink(missing_ok=True)
    project.write(name, text)


def test_imports_data_and_missing_files_are_watched(project, live):
    code = "from lib.words import word\ndef predict(text):\n    return 'fruit' if word() in text else 'veg'"
    project.notes(code=code)
    screen = live()
    screen.until(lambda now: now.word == "ERROR")
    project.write("lib/words.py", "def word():\n    return open('data/' + 'word').read()")
    screen.accuracy(0)
    project.write("data/word", "apple")
    screen.accuracy(1)
    project.write("data/word", "melon")
    assert screen.accuracy(0.5).cause == "word saved"


def test_a_half_typed_file_shows_over_the_last_good_result(project, live):
    project.notes()
    screen = live()
    screen.accuracy(1)
    for name in ("candidates/rules.py", "thresholds/notes.toml", "cases/notes.jsonl"):
        good = project.read(name)
        project.write(name, good + "{(\n")
        broken = screen.until(lambda now: now.error)
        assert (broken.word, broken.error.file, broken.result.verdict) == ("ERROR", name, "pass")
        project.write(name, good)
        screen.accuracy(1)


@pytest.mark.parametrize("opened", ["'../calls'", "os.open('../calls', os.O_WRONLY | os.O_APPEND)"])
def test_only_what_changed_is_redone(project, live, opened):
    project.write("../calls", "")
    project.notes(code="import os\n" + COUNTED.replace("'../calls'", opened))
    screen = live()
    screen.accuracy(1)
    project.replace("thresholds/notes.toml", "min = 0.5", "min = 0.9")
    project.write("cases/notes.jsonl", [*NOTES, {"id": "5", "text": "pear", "kind": "fruit"}])
    assert screen.until(lambda now: now.word == "FAIL").result.line("accuracy").value == 0.8
    assert project.read("../calls").splitlines() == [*(row["text"] for row in NOTES), "pear"]


def test_a_newer_save_cancels_the_run_in_flight(project, live):
    project.notes(code="import time\ndef predict(text):\n    open('../calls', 'w')\n    time.sleep(25)")
    screen = live()
    while not (project.root / "../calls").exists():
        time.sleep(0.01)
    project.write("candidates/rules.py", RULES)
    screen.accuracy(1)
    assert "FAIL" not in screen.snapshots


def test_a_paid_system_waits_for_a_key(project, live):
    project.notes(code=COUNTED, candidate="paid = true")
    screen = live()
    assert screen.until(lambda now: now.waiting).waiting.calls == 4
    assert not (project.root / "../calls").exists()
    screen.session.rerun()
    screen.accuracy(1)
    project.write("candidates/rules.py", COUNTED.replace("apple", "melon"))
    assert screen.until(lambda now: now.waiting).word == "UNDECIDED"


def test_a_moved_ref_reruns_the_baseline(project, live):
    project.notes('[baseline]\ngit = "main"\n' + FLOOR, code=RULES.replace("apple", "pie"))
    project.commit()
    project.write("candidates/rules.py", RULES)
    screen = live()
    assert screen.accuracy(1).result.line("accuracy").baseline == 0.75
    project.commit()
    screen.until(lambda now: now.result.line("accuracy").baseline == 1)


def test_a_system_that_writes_what_it_reads_still_gets_a_verdict(project, live):
    project.write("count", "0")
    project.notes(code="with open('count', 'r+') as file:\n    file.write(file.read()[:1])\n" + RULES)
    screen = live()
    deadline = time.monotonic() + 30
    while "PASS" not in screen.snapshots:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_after_random_edits_the_live_result_equals_a_fresh_one(project, live):
    rng, words = random.Random(7), ["apple", "leek", "pie", "jam", "a"]
    project.write("candidates/words.py", "WORD = 'apple'")
    project.write("old.jsonl", [{"id": "1", "label": "fruit"}])
    rules = "from words import WORD\n" + RULES.replace('"apple"', "WORD")
    suite = project.notes('[baseline]\nanswers = "old.jsonl"\n' + FLOOR + "max_drop = 0.3\n", code=rules).read_text()

    def rows(make):
        return "".join(json.dumps({"id": n} | make(n)) + "\n" for n in range(rng.randint(2, 7)))

    def case(n):
        split = "holdout" if n % 3 == 0 else rng.choice(["dev", "holdout"])
        return {
            "text": " ".join(rng.sample(words, 2)),
            "kind": rng.choice(["fruit", "veg"]),
            "split": split,
            "must_pass": rng.random() < 0.1,
        }

    edits = {
        "candidates/words.py": lambda: rng.choice([*(f"WORD = {word!r}" for word in words), "WORD = None", "WORD = ("]),
        "candidates/rules.py": lambda: rng.choice([rules, rules.replace(" in ", " not in "), RULES]),
        "cases/notes.jsonl": lambda: rows(case),
        "old.jsonl": lambda: rows(lambda _: {"label": rng.choice(["fruit", "veg"])}),
        "thresholds/notes.toml": lambda: suite.replace(
            *rng.choice([("0.5", "0.2"), ('"text"', '"{text} pie"'), ("min", "mni"), ("min", "per = 'label'\nmin")])
        ),
    }
    screen = live()
    for _ in range(40):
        for name in rng.sample(sorted(edits), rng.randint(1, 2)):
            save(project, name, edits[name](), rng.choice(["place", "rename", "delete"]))
        screen.until(agrees_with(fresh(project)))


def test_a_thousand_rapid_saves(project, live):
    rng, me = random.Random(1), psutil.Process()
    project.notes()
    project.commit()
    screen = live()

    def burst(saves):
        for _ in range(saves):
            style = rng.choice(["place", "rename", "delete"] * 3 + ["git"])
            if style == "git":
                project.git("checkout", "-q", "--", "candidates")
            else:
                save(
                    project,
                    "candidates/rules.py",
                    RULES.replace("apple", rng.choice(["melon", "leek ", "e pie"])),
                    style,
                )
            time.sleep(rng.choice([0, 0, 0, 0.002, 0.02]))
        screen.until(agrees_with(fresh(project)))

    def in_use():
        gc.collect()
        return me.memory_info().rss, threading.active_count(), me.num_fds(), len(me.children(recursive=True))

    burst(200)
    memory, threads, files, processes = in_use()
    for _ in range(4):
        burst(200)
    # The spare worker may not have started by the first count. It is two processes, since one observes the other.
    most = memory + 30e6, threads, files + 10, processes + 2
    # A last run may still be going on, and what it holds is no leak.
    screen.until(lambda _: all(used <= limit for used, limit in zip(in_use(), most, strict=True)))


def test_a_task_that_is_given_up_or_panics_does_not_stop_the_runs(project, live):
    project.notes()
    screen, gate = live(), threading.Event()
    screen.session.submit(lambda _: gate.wait(20))
    assert screen.session.submit(lambda _: None).cancel()
    gate.set()
    assert isinstance(screen.session.submit(lambda _: sys.exit()).exception(5), InputError)
    project.write("candidates/rules.py", RULES.replace("apple", "melon"))
    screen.accuracy(0.5)
