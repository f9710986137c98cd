"""A repository whose main branch passes its gate, and the command run in this process."""

import json
from types import SimpleNamespace

import pytest

from tests.screen.conftest import screen  # noqa: F401
from workbench.cli.main import run

GOOD = 'def predict(text):\n    return "fruit" if "apple" in text or "pear" in text else "veg"\n'
WORSE = 'def predict(text):\n    return "fruit" if "apple" in text else "veg"\n'
WORDS = ["apple pie", "apple jam", "pear tart", "pear cider", "leek soup", "kale chips", "bean stew", "pea mash"]
CASES = [
    {"id": f"H{n}", "text": f"{words} zq{n}", "kind": "fruit" if n < 4 else "veg", "split": "holdout"}
    for n, words in enumerate(WORDS)
] + [
    {"id": "D0", "text": "toffee apple", "kind": "fruit", "split": "dev"},
    {"id": "D1", "text": "onion rings", "kind": "veg", "split": "dev"},
]
FLOOR = '[[line]]\nmetric = "accuracy"\nmin = 0.8\n'


@pytest.fixture
def cli(project, capsys):
    def call(*arguments):
        capsys.readouterr()
        code = run(list(arguments))
        out, err = capsys.readouterr()
        assert "itself failed" not in err, err
        return SimpleNamespace(code=code, out=out, err=err, data=json.loads(out) if "--json" in arguments else None)

    return call


@pytest.fixture
def repo(project, cli):
    """`start` commits a gate on main and branches off. The candidate `worse` scores 0.75."""

    def start(rest=FLOOR, cases=CASES, files=(), code=GOOD, **keys):
        project.notes(rest, cases=cases, code=code, **keys)
        for name, content in dict(files).items():
            project.write(name, content)
        project.commit("the gate")
        project.git("checkout", "-qb", "work")

    project.start, project.cases, project.good, project.floor = start, CASES, GOOD, FLOOR
    project.worse = lambda: project.write("candidates/rules.py", WORSE)
    project.suite = lambda old, new: project.replace("thresholds/notes.toml", old, new)
    project.against = lambda *more: cli("gate", "--against", "main", "--json", *more)
    project.explain = lambda *more: cli("explain", *more, "--reason", "agreed on Monday", "--role", "release owner")
    project.ledger = lambda: [json.loads(line) for line in project.read("thresholds/notes.ledger.jsonl").splitlines()]
    return project
