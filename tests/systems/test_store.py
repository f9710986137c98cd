"""Stored answers: those of a paid system that reads a file for each case, and those of a slow, free one."""

import subprocess
import sys

import pytest

from tests.conftest import FLOOR, RULES
from workbench.run.pipeline import Pipeline
from workbench.suite.find import find_suite
from workbench.systems import live
from workbench.systems.job import Job, Reuse
from workbench.systems.worker import seccomp


def test_the_store_grows_with_the_cases_and_lapses_with_their_files(project):
    rows = [{"id": n, "text": f"{n}.txt", "kind": "fruit"} for n in range(60)]
    for row in rows:
        project.write(f"scans/{row['text']}", "apple")
    reads = "def predict(name):\n    open('../calls', 'a').write('.')\n    return sort(open('scans/' + name).read())"
    project.notes(cases=rows, code=RULES.replace("predict", "sort") + reads, candidate="paid = true")

    def run():
        project.write("../calls", "")
        with Pipeline(find_suite(None)) as pipeline:
            return pipeline.run(Job(reuse=Reuse.ALL)).line("accuracy").value, len(project.read("../calls"))

    assert run() == (1, 60)
    assert sum(path.read_text().count("scans/") for path in project.root.glob(".workbench/answers/*/*")) == 60
    assert run() == (1, 0)
    project.write("scans/50.txt", "leek")
    value, calls = run()
    assert value == 59 / 60 and calls >= 10
    assert run() == (59 / 60, 0)
    # Answers below a damaged head would otherwise outlive a change to the file that the head listed.
    for path in project.root.glob(".workbench/answers/*/*"):
        path.write_text(path.read_text().replace('"scans/20.txt":', '"scans/20.txt"'))
    project.write("scans/20.txt", "leek")
    assert run()[0] == 58 / 60


SCORED = """import glob, os, subprocess, words
if not os.path.exists("model"):
    open("model", "w").write("apple")
LISTED = subprocess.check_output("cat data/*", shell=True, text=True)
WORD = os.environ.get("FRUIT_WORD") or words.WORD or LISTED or open("model").read()
def predict(text):
    open(CALLS, "a").write(".")
    return 0.6 if WORD in text else 0.1
"""


@pytest.fixture
def slow(project, monkeypatch):
    """A scored system that counts as slow. Calling this gives the number of calls that a command made."""
    if not seccomp.is_available():
        pytest.skip("answers are kept only where all that they depend on is seen")
    monkeypatch.setattr(live, "KEPT_SECONDS", 0)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    project.write(next(project.root.glob(".venv/lib/*/site-packages")) / "words.py", "WORD = ''")
    project.write("data/empty", "")
    project.write(".gitignore", ".venv\nmodel\n")
    score = '[score]\nthreshold = 0.5\npositive = "fruit"\n'
    rest = '[baseline]\ngit = "main"\n' + score + FLOOR.replace("0.5", "1")
    code = SCORED.replace("CALLS", repr(str(project.root.parent / "calls")))
    project.notes(rest, code=code, candidate='interpreter = ".venv"')
    project.commit()

    def calls(*command, **options):
        project.write("../calls", "")
        done = project.run(*command, **options)
        assert done.returncode < 2, done.stderr
        return len(project.read("../calls"))

    return calls


def test_a_slow_system_is_asked_again_only_by_the_gate(project, slow):
    assert slow("gate") == 8
    project.replace("thresholds/notes.toml", "threshold = 0.5", "threshold = 0.7")
    project.write("report.html", "")
    assert (slow("sweep"), slow("diff")) == (0, 0)
    assert "Stored answers were used" in project.run("diff").stdout
    for command in (("gate", "--analyse", "0"), ("diff", "--fresh"), ("matrix",)):
        (project.root / "model").unlink()  # The candidate would otherwise be asked again without it.
        assert slow(*command) == 8
    project.write(
        "cases/notes.jsonl", project.read("cases/notes.jsonl") + '{"id": 5, "text": "fig", "kind": "fruit"}\n'
    )
    assert (slow("sweep"), slow("sweep")) == (2, 0)


def test_kept_answers_lapse_with_all_that_they_depend_on(project, slow):
    packages = next(project.root.glob(".venv/lib/*/site-packages"))
    assert slow("diff") == 8
    # From now on the candidate finds its model ready, so it is asked twice: with that cache, and without it.
    for name, text, calls in [
        ("model", "pie", 8),
        ("model", "tart", 4),
        ("data/new", "jam", 8),
        ("data/new", "leek", 8),
        ("candidates/rules.py", project.read("candidates/rules.py") + "# A comment", 8),
        (packages / "other-1.dist-info/METADATA", "", 12),
    ]:
        project.write(name, text)
        assert (slow("diff"), slow("diff")) == (calls, 0), name
    assert slow("diff", env={"FRUIT_WORD": "soup"}) == 12
    for path in project.root.glob(".workbench/kept-1/*/*"):
        assert "apple pie" not in path.read_text()
        path.write_bytes(path.read_bytes()[:-9])
    assert slow("diff") == 12


def test_blame_works_from_kept_answers(project, slow):
    project.replace("candidates/rules.py", "WORD in text", "WORD in text and 'pie' in text")
    first = project.run("blame").stdout
    assert "apple jam" in first
    assert project.run("blame").stdout == first
