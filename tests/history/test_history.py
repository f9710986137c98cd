import json
import random
import sqlite3

import pytest

from workbench.analysis.history.outcomes import PastTable
from workbench.analysis.history.record import restoring
from workbench.analysis.history.source import Hunk, source_diff
from workbench.analysis.history.store import History, Point, digest
from workbench.analysis.history.timeline import Timeline
from workbench.base import limits
from workbench.base.errors import InputError
from workbench.result.splits import SplitScore, is_widening
from workbench.suite.load import load_suite
from workbench.systems.job import Job

RULES = "candidates/rules.py"
CASES = [
    {"id": "d1", "text": "apple pie", "kind": "fruit", "split": "dev"},
    {"id": "d2", "text": "plum cake", "kind": "fruit", "split": "dev"},
    {"id": "d3", "text": "leek soup", "kind": "veg", "split": "dev"},
    {"id": "h1", "text": "apple crumble with custard", "kind": "fruit", "split": "holdout"},
    {"id": "h2", "text": "leek tart", "kind": "veg", "split": "holdout"},
]


def blobs(history):
    with sqlite3.connect(history.path) as database:
        return database.execute("SELECT count(*) FROM blobs").fetchone()[0]


def test_distinct_saves_are_kept_once_by_content_and_measured_on_todays_cases(project, save):
    project.notes(cases=CASES)
    first = project.read(RULES)
    save()
    project.replace(RULES, '"apple"', '"plum"')
    history, _ = save()
    stored = blobs(history)
    project.write(RULES, first)
    save()
    assert blobs(history) == stored
    project.write(RULES, first + "# a comment\n")
    save()
    # A corrected label is no save, and no flip of any save.
    project.write("cases/notes.jsonl", [CASES[2] | {"kind": "fruit"}, *CASES[:2], *CASES[3:]])
    history, result = save()
    steps = Timeline(history).steps(result, [], Job())
    assert [(step.point.number, step.point.same_answers) for step in steps] == [(n, n == 4) for n in (1, 2, 3, 4)]
    assert steps[1].passed.to_list() == [None, False, True, False, True]
    assert steps[1].scores == [SplitScore("dev", 1, 2, 2, 1, 1), SplitScore("holdout", 1, 2, 2, 0, 1)]
    line = first.splitlines()[1]
    assert list(source_diff(history, steps[0].point, steps[1].point)) == [
        Hunk(f"{RULES}:2", line, line.replace("apple", "plum"))
    ]
    now = result.provenance.candidate.files
    assert history.source_named("save:last", now) == ("save 3", {RULES: first.encode()})
    assert history.source_named("main", now) is None
    with pytest.raises(InputError, match="It has save:1 to save:4"):
        history.source_named("save:9", now)


@pytest.mark.parametrize("limit", [("HISTORY_POINTS", 3), ("HISTORY_BYTES", 1000)])
def test_the_oldest_points_go_when_the_history_is_full(project, monkeypatch, limit):
    history = History(load_suite(project.notes()))
    monkeypatch.setattr(limits, *limit)
    for number in range(8):
        data = random.Random(number).randbytes(300)
        history.put(Point(at="", files={RULES: digest(data)}), [data])
    assert ([save.number for save in history.saves()], blobs(history)) == ([6, 7, 8], 3)
    assert history.source(history.saves()[-1]) == {RULES: data}


def test_a_damaged_history_says_what_to_do(project):
    history = History(load_suite(project.notes()))
    project.write(history.path, "no database, but long enough to be read as one" * 9)
    with pytest.raises(InputError, match="Deleting this file"):
        history.saves()


def test_keys_and_cases_are_no_source_and_text_that_never_ran_survives_a_restore(project, save):
    key = "sk-" + "a1B2" * 8
    reads = "".join(f"open({name!r}).read()\n" for name in (".env", "settings.json", "cases/notes.jsonl"))
    project.write(".env", "PASS=hunter2")
    project.write("settings.json", json.dumps({"key": key}))
    project.notes(cases=CASES)
    project.write(RULES, first := reads + project.read(RULES))
    history, _ = save()
    assert history.source(history.saves()[0]) == {RULES: first.encode()}
    project.write(RULES, "def half written(")
    project.write("cases/notes.jsonl", labels := [*CASES, CASES[0] | {"id": "new", "text": "pear"}])
    restoring(history, history.saves()[0]).apply()
    assert project.read(RULES) == first
    assert project.read("cases/notes.jsonl").count("\n") == len(labels)
    restoring(history, history.saves()[1]).apply()
    assert project.read(RULES) == "def half written("
    project.write(RULES, f"KEY = {key!r}")
    with pytest.raises(InputError, match="Nothing was restored"):
        restoring(history, history.saves()[0])


def test_what_was_said_of_a_case_that_is_veiled_now_stays_veiled(project, save):
    project.notes(cases=CASES, code='def predict(text):\n    return {"label": text, "output": text}\n')
    save(revealed=["h1"])
    project.write(RULES, 'def predict(text):\n    return "veg"\n')
    history, result = save()
    shown = repr(PastTable(result, history.saves()[0]).views(range(len(CASES))))
    assert ("plum cake" in shown, "crumble" in shown) == (True, False)


def test_a_gap_widens_only_when_dev_gains_more_than_chance_would_give():
    holdout = SplitScore("holdout", 60, 100, 100, 2, 2)
    assert is_widening([SplitScore("dev", 80, 100, 100, 20, 0), holdout])
    assert not is_widening([SplitScore("dev", 66, 100, 100, 16, 10), holdout])
    assert not is_widening([SplitScore("dev", 55, 100, 100, 20, 0), holdout])


def test_a_range_gives_a_row_for_each_commit_and_marks_the_first_that_fails(project):
    project.notes('[[line]]\nmetric = "accuracy"\nmin = 1\n', cases=CASES)
    project.commit("Start")
    project.git("checkout", "-qb", "work")
    project.replace(RULES, '"apple" in text', '"apple" in text or "plum" in text')
    project.commit("Know [b]plums")
    project.replace(RULES, '"plum"', '"leek"')
    guilty = project.commit("Call leeks fruit")
    project.write(RULES, "def (")
    project.commit("Break the file")
    project.git("checkout", "-q", "main")
    rows = [" ".join(line.split()) for line in project.run("compare", "notes", "git:main..work").stdout.splitlines()]
    assert [row[8:] for row in rows[3:6]] == [
        "✓ PASS 1.000 1.000 0 1 Know [b]plums",
        "✗ FAIL 0.333 0.500 2 0 Call leeks fruit ← first to fail",
        "✗ ERROR Break the file",
    ]
    data = json.loads(project.run("compare", "notes", "git:main..work~", "--json").stdout)
    assert [(row["target"], row["first_failing"]) for row in data][1:] == [(f"git:{guilty}", True)]
    assert "has no commit that" in project.run("compare", "notes", "git:work..").stderr
