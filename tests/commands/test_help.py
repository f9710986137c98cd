"""A first word that is neither a command nor a suite."""

import pytest

from workbench.cli.main import run


@pytest.mark.parametrize(
    ("word", "hint"),
    [
        ("balme", "Did you mean `workbench blame`?"),
        ("Gate", "Did you mean `workbench gate`?"),
        ("help", "Did you mean `workbench --help`?"),
        ("ntoes", "Did you mean `workbench notes`?"),
        ("zzz", "The suites here are notes."),
    ],
)
def test_a_mistyped_command_is_named(project, capsys, word, hint):
    project.notes()
    assert run([word, "notes"]) == 2
    assert hint in " ".join(capsys.readouterr().err.split())
