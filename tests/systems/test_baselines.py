"""Recorded answers and git commits."""

import subprocess
import sys

import pytest

from tests.conftest import FLOOR, NOTES, RULES

NO_DROP = '[[line]]\nmetric = "accuracy"\nmax_drop = 0\n'
WORSE = RULES.replace('"apple"', '"pie"')


def test_answers_join_on_id_and_a_missing_one_is_unrun(project):
    project.notes()
    project.write("new.csv", "ID;Label\n4.0;VEG\n2;fruit\n1;fruit\n99;veg\n")
    result = project.gate(candidate="new.csv")
    assert (result.unrun, result.line("accuracy").value) == (["3"], 0.75)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("label\nfruit\n", "joined on id"),
        ("id,label\n1,fruit\n1,veg\n", "new.csv:3: This case is answered twice"),
        ("id,attempt,label\n1,1,fruit\n1,2,veg\n", "new.csv:3: This case has more answers"),
        ("id,label\nx,fruit\n", "None of these answers belongs"),
        ("id,kind,guess\n1,fruit,veg\n3,veg,veg\n", "Either 'kind' or 'guess'"),
        ("id,kind,guess\n1,fruit,other\n3,veg,other\n2,fruit,fruit\n", "Either 'kind' or 'guess'"),
        ("id,kind,label\n1,fruit,veg\n3,veg,veg\n", "Either 'label' or 'kind'"),
    ],
)
def test_answers_that_could_mislead_are_refused(project, text, says):
    project.notes()
    project.write("new.csv", text)
    assert says in project.error(candidate="new.csv")


def test_a_recorded_baseline(project):
    project.notes('[baseline]\nanswers = "baselines/notes.jsonl"\n' + NO_DROP)
    assert "Recorded 4 answers" in project.run("baseline").stdout
    assert project.gate().passed
    newer = [NOTES[0] | {"text": "pear pie"}, *NOTES[1:], {"id": "5", "text": "plum", "kind": "fruit"}]
    project.write("cases/notes.jsonl", newer)
    result = project.gate()
    assert (result.verdict, result.line("accuracy").value, result.line("accuracy").paired) == ("pass", 0.6, 1)
    assert "no recorded answer: 2 cases" in " ".join(result.warnings)
    project.write("candidates/rules.py", WORSE)
    assert project.gate().flipped("broken") == ["2"]
    kept = project.read("baselines/notes.jsonl")
    assert "would hide that" in project.run("baseline").stderr
    assert project.run("baseline", "-o", "cases/notes.jsonl").returncode == 2
    assert project.read("baselines/notes.jsonl") == kept


def test_shipping_a_baseline_is_one_command(project):
    project.write("candidates/old.py", WORSE)
    project.notes('[baseline]\npython = "candidates/old.py:predict"\n\n# Agreed with support.\n' + NO_DROP)
    project.commit()
    assert project.run("baseline", "--use", "--reason", "v2 shipped", "--role", "release owner").returncode == 0
    assert "# Agreed with support." in project.read("thresholds/notes.toml")
    assert project.gate().line("accuracy").baseline == 1
    assert project.run("gate", "--against", "main").returncode == 0


def test_a_recorded_baseline_keeps_its_threshold(project):
    code = "def predict(text):\n    return 0.6 if 'apple' in text else 0.1"
    project.notes(
        '[baseline]\nanswers = "b.jsonl"\n[score]\nthreshold = 0.5\npositive = "fruit"\n' + NO_DROP, code=code
    )
    project.run("baseline")
    project.replace("thresholds/notes.toml", "0.5", "0.7")
    assert (project.gate().verdict, project.gate().line("accuracy").baseline) == ("fail", 1)


def test_a_git_baseline_has_its_own_imports_data_input_and_threshold(project):
    code = "from helper import word\ndef predict(text):\n    return 0.6 if word() in text else 0.1"
    project.notes('[baseline]\ngit = "v1"\n[score]\nthreshold = 0.5\npositive = "fruit"\n' + NO_DROP, code=code)
    project.write("helper.py", "def word():\n    return open('word.txt').read()")
    project.write("word.txt", "apple")
    project.write(".gitattributes", "word.txt export-ignore\n")
    commit = project.commit()
    project.git("tag", "v1")
    assert "candidate is the baseline" in project.gate().warnings[0]
    project.write("word.txt", "leek")
    project.write("candidates/rules.py", code.replace("in text", "in text['text']"))
    project.replace("thresholds/notes.toml", "0.5", "0.9")
    project.replace("thresholds/notes.toml", '"text"', '["text"]')
    result = project.gate()
    assert (result.line("accuracy").value, result.line("accuracy").baseline) == (0.5, 1)
    assert result.provenance.baseline.commit == result.provenance.commit == commit
    assert f"vs v1 @ {commit[:7]}" in project.run("gate").stdout


def test_a_commit_older_than_the_suite_keeps_the_files_threshold(project):
    project.write("candidates/rules.py", code := "def predict(text):\n    return 0.6 if 'apple' in text else 0.1")
    project.commit()
    project.notes('[baseline]\ngit = "HEAD"\n[score]\nthreshold = 0.5\npositive = "fruit"\n' + NO_DROP, code=code)
    assert project.gate(threshold=0.9).line("accuracy").baseline == 1


@pytest.mark.parametrize("editable", ["path", "finder"])
def test_a_git_baseline_ignores_an_editable_install(project, editable):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    packages, lib = next(project.root.glob(".venv/lib/*/site-packages")), project.root / "lib"
    finder = f"""import sys
from importlib.util import spec_from_file_location
class Finder:
    def find_spec(self, name, path=None, target=None):
        return spec_from_file_location(name, {str(lib / "shop/__init__.py")!r}) if name == "shop" else None
sys.meta_path.append(Finder())"""
    (packages / "finder.py").write_text(finder)
    (packages / "shop.pth").write_text(str(lib) if editable == "path" else "import finder")
    project.write(".gitignore", ".venv")
    project.write("lib/shop/__init__.py", "from .rules import predict")
    project.write("lib/shop/rules.py", RULES)
    project.notes(
        '[baseline]\ngit = "HEAD"\n' + NO_DROP, code="from shop import predict", candidate='interpreter = ".venv"'
    )
    project.commit()
    project.write("lib/shop/rules.py", WORSE)
    assert project.gate().flipped("broken") == ["2"]


def test_a_ref_that_is_not_there(project, monkeypatch):
    project.notes('[baseline]\ngit = "v1"\n' + FLOOR)
    assert "not in a git repository" in project.error()
    project.commit()
    assert "notes.toml:9: Git knows no commit 'v1'" in project.error()
    project.git("tag", "v1")
    project.commit()
    project.git("clone", "-q", "--depth", "1", f"file://{project.root}", "../shallow")
    monkeypatch.chdir("../shallow")
    assert "fetch-depth: 0" in project.error()
