import pytest

from workbench.cli.commands.init import TyperTerminal, queue_rows
from workbench.onboarding.options import InitOptions
from workbench.onboarding.start import start
from workbench.suite.reading import PLAIN


class Scripted(TyperTerminal):
    """Somebody who answers each question that holds one of these words, and presses Enter at the others."""

    def __init__(self, answers):
        super().__init__(answers is not None)
        self.answers = {words: [said] if isinstance(said, str) else said for words, said in (answers or {}).items()}

    def prompt(self, question, proposal):
        print(f"{question} [{proposal}]")
        said = next((left.pop(0) for words, left in self.answers.items() if words in question and left), proposal)
        assert said is not None, question
        return said

    def confirm(self, question, proposal):
        return self.prompt(question, None if proposal is None else "ny"[proposal]) == "y"


@pytest.fixture
def init(project, capsys):
    """Runs init in this process, and gives all that it printed. With `answers`, it has a terminal."""

    def run(*cases, answers=None, reading=PLAIN, **flags):
        start(InitOptions(cases=cases, **flags), Scripted(answers), queue_rows, reading)
        return capsys.readouterr().out

    return run
