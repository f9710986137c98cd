"""Whatever can change a system's answers is noticed, so the screen never rests on old ones."""

import subprocess
import sys

import pytest

from tests.conftest import FLOOR, RULES
from workbench.run.pipeline import Pipeline
from workbench.run.try_inputs import try_inputs
from workbench.suite.find import find_suite


def with_word(expression):
    return f"import os, pathlib\nWORD = {expression}\n" + RULES.replace('"apple"', "WORD")


def accuracy_after(suite, change, side="value"):
    """The figure before and after a change, from one pipeline."""
    with Pipeline(find_suite(suite)) as pipeline:
        before = getattr(pipeline.run().line("accuracy"), side)
        assert pipeline.changed() is None
        change()
        assert pipeline.changed()
        return before, getattr(pipeline.run().line("accuracy"), side)


@pytest.mark.parametrize(
    "there", ["os.path.exists('local')", "pathlib.Path('local').is_file()", "'local' in os.listdir()"]
)
def test_a_file_that_is_only_looked_for(project, there):
    project.notes(code=with_word(f"'melon' if {there} else 'apple'"))
    project.write(".workbench/.gitignore", "*")
    assert accuracy_after(None, lambda: project.write("local", "")) == (1, 0.5)
    assert accuracy_after(None, (project.root / "local").unlink) == (0.5, 1)


def test_folders_that_a_system_makes_are_no_change(project):
    project.notes(code="import os, time\nos.makedirs(f'runs/{time.time()}/logs')\n" + RULES)
    assert accuracy_after(None, lambda: project.write("candidates/rules.py", with_word("'melon'"))) == (1, 0.5)


def test_data_beside_the_project(project):
    project.notes(code=with_word("open('../word').read()"))
    project.write("../word", "apple")
    assert accuracy_after(None, lambda: project.write("../word", "melon")) == (1, 0.5)


def test_a_project_reached_through_a_link(project):
    project.notes(code=with_word("open('word').read()"))
    project.write("word", "apple")
    (link := project.root.with_name("link")).symlink_to(project.root)
    assert accuracy_after(link / "thresholds/notes.toml", lambda: project.write("word", "melon")) == (1, 0.5)


def test_a_name_too_long_for_a_file(project):
    code = "try:\n    open('x' * 300)\nexcept OSError:\n    pass\n" + RULES
    project.notes(code=code)
    with Pipeline(find_suite(None)) as pipeline:
        assert pipeline.run().passed
        assert pipeline.changed() is None and project.root in pipeline.folders()


def test_data_that_git_lacks_and_a_git_baseline_reads(project):
    word = project.write("word", "apple")
    project.write(".gitignore", "word")
    project.notes(
        '[baseline]\ngit = "HEAD"\nshared = ["word"]\n' + FLOOR, code=with_word(f"open({str(word)!r}).read()")
    )
    project.commit()
    project.write("candidates/rules.py", RULES)
    assert accuracy_after(None, lambda: word.write_text("melon"), "baseline") == (1, 0.5)


def test_trying_an_input_leaves_a_recorded_baseline_watched(project):
    project.notes('[baseline]\nanswers = "old.jsonl"\n' + FLOOR)
    project.write("old.jsonl", [{"id": "1", "label": "fruit"}])
    with Pipeline(find_suite(None)) as pipeline:
        pipeline.run()
        try_inputs(pipeline, [{"text": "apple", "kind": "fruit"}])
        project.write("old.jsonl", [{"id": "1", "label": "veg"}])
        assert pipeline.changed() == project.root / "old.jsonl"


def test_project_code_that_a_library_imports_is_not_loaded_ahead(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    packages = next(project.root.glob("env/lib/*/site-packages"))
    (packages / "framework.py").write_text("from plugin import predict")
    (packages / "editable.pth").write_text(str(project.root / "lib"))
    project.write("lib/plugin.py", RULES)
    project.notes(code="from framework import predict", candidate='interpreter = "env"')
    with Pipeline(find_suite(None)) as pipeline:
        pipeline.run()
        pipeline.workers.restock()
        project.write("candidates/rules.py", "from framework import predict  # saved")
        pipeline.run()
        project.write("lib/plugin.py", with_word("'melon'"))
        assert pipeline.run().line("accuracy").value == 0.5
