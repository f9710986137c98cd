"""A cache that another version of the source has filled must not decide the verdict."""

import json

import pytest

from tests.conftest import FLOOR, NOTES
from tests.systems.test_baselines import NO_DROP
from workbench.run.pipeline import Pipeline
from workbench.systems import live
from workbench.systems.job import Job, Reuse
from workbench.systems.worker import seccomp

GIT = '[baseline]\ngit = "main"\n'
RULES = "candidates/rules.py"
START = """
import hashlib, sqlite3
from pathlib import Path
WORD = "apple"
def label(text, word=WORD):
    return "fruit" if word in text else "veg"
"""
MODEL = """
model = Path({!r})
model.parent.mkdir(exist_ok=True)
if not model.exists():
    model.write_text(WORD)
predict = lambda text: label(text, model.read_text())
"""
CACHES = {
    "a model": MODEL.format("cache"),
    "beside the bytecode": MODEL.format("__pycache__/cache"),
    "a file for each answer": """
Path("cache").mkdir(exist_ok=True)
def predict(text):
    kept = Path("cache", hashlib.md5(text.encode()).hexdigest())
    if not kept.exists():
        kept.write_text(label(text))
    return kept.read_text()
""",
    "a database": """
db = sqlite3.connect("cache", isolation_level=None, check_same_thread=False)
db.execute("create table if not exists kept(text primary key, label)")
def predict(text):
    db.execute("insert or ignore into kept values (?, ?)", (text, label(text)))
    return db.execute("select label from kept where text = ?", (text,)).fetchone()[0]
""",
}
pytestmark = pytest.mark.skipif(not seccomp.is_available(), reason="needs Linux 5.14")


def start(project, kind="a model", rest=GIT + NO_DROP, **options):
    project.write(".gitignore", "cache\n")
    suite = project.notes(rest, code=START + CACHES[kind], **options)
    project.commit()
    return suite


@pytest.mark.parametrize("kind", CACHES)
def test_the_verdict_is_that_of_a_fresh_clone(project, kind):
    start(project, kind)
    assert project.gate().passed
    project.replace(RULES, '"apple"', '"pie"')
    # A new entry gives a cache a new date.
    project.write("cases/notes.jsonl", [*NOTES, {"id": "5", "text": "kale", "kind": "veg"}])
    assert project.gate().line("accuracy").value == 0.8
    edits = json.loads(project.run("blame", "--json").stdout)["edits"]
    assert [(edit["summary"], edit["broke"]) for edit in edits] == [("WORD: apple → pie", ["2"])]

    project.git("clean", "-qfdX")
    assert project.gate().verdict == "fail"
    project.git("checkout", RULES)
    assert project.gate().line("accuracy").value == 1


@pytest.mark.parametrize("kind", ["a model", "a file for each answer", "a database"])
def test_rules_are_measured_without_the_cache(project, kind):
    code = (START + CACHES[kind]).replace('WORD = "apple"', 'WORDS = ["apple", "pear"]\nWORD = min(WORDS)')
    project.write(".gitignore", "cache\n")
    project.notes(GIT + NO_DROP, code=code)
    project.commit()
    project.gate()
    rules = json.loads(project.run("rules", "--json").stdout)["rules"]
    assert {rule["text"]: rule["helps"] for rule in rules if rule["section"] == "WORDS"} == {
        "apple": ["1", "2"],
        "pear": [],
    }


@pytest.mark.parametrize("kind", ["a model", "a database"])
def test_the_kept_answers_of_a_slow_system_do_not_bring_the_cache_back(project, kind, monkeypatch):
    monkeypatch.setattr(live, "KEPT_SECONDS", 0)
    suite = start(project, kind)
    project.gate()
    project.replace(RULES, '"apple"', '"pie"')
    project.write("cases/notes.jsonl", [*NOTES, {"id": "5", "text": "kale", "kind": "veg"}])
    for _ in range(2):
        with Pipeline(suite) as pipeline:
            assert pipeline.run(Job(reuse=Reuse.ALL)).verdict == "fail"


@pytest.mark.parametrize("before", ["predict = label", MODEL.format("cache-1")], ids=["added", "renamed"])
def test_a_cache_that_the_baseline_does_not_have(project, before):
    project.write(".gitignore", "cache*\n")
    project.notes(GIT + NO_DROP, code=START + before)
    project.commit()
    project.write(RULES, START + MODEL.format("cache-2"))
    assert project.gate().passed
    project.replace(RULES, '"apple"', '"pie"')
    assert project.gate().verdict == "fail"


def test_a_download_is_used_as_it_is_once_it_is_shared(project):
    project.write(".gitignore", "cache\n")
    other_cache = (
        "Path('cache/other').exists() or Path('cache/other').write_text('x')\nPath('cache/other').read_text()\n"
    )
    project.notes(GIT + NO_DROP, code=START + MODEL.format("cache/download") + other_cache)
    project.commit()
    project.gate()
    project.replace("thresholds/notes.toml", GIT, GIT + 'shared = ["cache/download"]\n')
    project.write("cache/download", "pie")
    assert project.gate().line("accuracy").value == 0.75


def test_several_workers_get_whole_files_in_their_copy(project):
    project.write("words.txt", "apple " * 2_000_000)
    start(project, candidate="workers = 4")
    project.replace(
        RULES, 'WORD = "apple"', 'WORD = "apple"\nassert len(open("words.txt").read().split()) == 2_000_000'
    )
    project.write("cache", "pie")
    assert project.gate().line("accuracy").value == 1


def test_a_candidate_that_learns_from_the_cases_without_its_cache_is_kept_from_the_holdout(project):
    code = """
import json, pathlib
cache = pathlib.Path("cache")
if not cache.exists():
    rows = map(json.loads, open("cases/notes.jsonl"))
    cache.write_text(json.dumps({row["text"]: row["kind"] for row in rows}))
predict = lambda text: json.loads(cache.read_text()).get(text, "veg")
"""
    cases = [case | {"split": "dev" if case["id"] in "13" else "holdout"} for case in NOTES]
    project.write(".gitignore", "cache\n")
    project.notes(GIT + FLOOR, code=code, cases=cases)
    project.commit()
    project.write("cache", '{"apple j": "fruit"}')
    result = project.gate()
    assert result.line("accuracy").value == 0.5
    assert any("is not given the holdout cases" in warning for warning in result.warnings)


def test_a_file_that_the_candidate_no_longer_builds_must_be_committed_or_shared(project):
    start(project)
    project.gate()
    project.replace(RULES, "model.write_text(WORD)", "raise OSError('Train the model first')")
    assert "It is not given cache, which was taken for a cache" in project.error()
    project.replace("thresholds/notes.toml", "[baseline]", 'shared = ["cache"]\n[baseline]')
    assert project.gate().passed
    project.replace("thresholds/notes.toml", 'shared = ["cache"]\n', "")
    project.write("cache", "apple")
    project.git("add", "--force", "cache")
    assert project.gate().passed


def test_a_paid_candidate_is_not_asked_twice_and_its_older_cache_is_doubted(project):
    start(project, candidate="paid = true")
    assert project.gate().passed
    project.replace(RULES, '"apple"', '"pie"')
    result = project.gate()
    assert (result.verdict, "older than the change to rules.py" in result.problems[0]) == ("undecided", True)
    (project.root / "cache").unlink()
    assert project.gate().verdict == "fail"
