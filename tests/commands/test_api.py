"""The Python API gives what the commands print."""

import io
import json
import re
import sys

import pytest

import workbench
from workbench.analysis.history.record import record_save
from workbench.cli.main import run

RULES = (
    'FRUIT = ["apple", "{}"]\n\n\ndef predict(text):\n    return "fruit" if any(w in text for w in FRUIT) else "veg"\n'
)
TEXTS = {"fruit": ["an apple", "one apple", "a pear", "ripe pear", "pear pie"], "veg": ["a leek", "leek soup", "kale"]}
SUITE = """
cases = "cases.jsonl"
traffic = "traffic.txt"
input = "text"
label = "label"
baseline = { git = "HEAD" }
line = [{ metric = "accuracy", min = 0.9 }]
[candidate]
python = "rules.py:predict"
"""


@pytest.fixture
def food(project):
    """The working tree's rules have `leek` where the commit's have `plum`."""
    dev = [{"id": text, "text": text, "label": label, "split": "dev"} for label in TEXTS for text in TEXTS[label]]
    project.write("cases.jsonl", [*dev, {"id": "H1", "text": "leek broth", "label": "veg", "split": "holdout"}])
    project.write("traffic.txt", "two leeks\nsome kale\n")
    project.write("thresholds/food.toml", SUITE)
    project.write("rules.py", RULES.format("plum"))
    project.commit()
    project.write("rules.py", RULES.format("leek"))
    return project


def test_blame_names_the_edit_as_the_command_does(food):
    found = workbench.blame()
    [edit] = found["edits"]
    assert (edit["broke"], edit["holdout"]["broke"], edit["verdict_if_undone"]) == (["a leek", "leek soup"], 1, "pass")
    assert found == json.loads(food.run("blame", "--json").stdout)


def test_rules_and_suggestions_write_nothing(food):
    worst = workbench.rules("food")["rules"][0]
    assert (worst["text"], worst["status"]) == ("leek", "harmful")
    [best] = workbench.suggestions(limit=1)["suggestions"]
    assert (best["phrase"], best["label"], best["fixes"]) == ("pear", "fruit", 3)
    assert food.read("rules.py") == RULES.format("leek")


def test_traffic_and_rewordings(food):
    [flow] = workbench.traffic()["flows"]
    assert (flow["from"], flow["to"], flow["count"]) == ("veg", "fruit", 1)
    food.write("other.txt", "kale\n")
    assert workbench.traffic(file="other.txt")["changed"] == 0
    # The rules know only lower case.
    assert workbench.rewordings()["changed"] >= 4


def test_suspects_finds_a_wrong_label(project):
    words = {"fruit": "sweet apple", "veg": "green leek"}
    project.write("thresholds/food.toml", SUITE)
    cases = [{"id": f"{label}{n}", "text": f"{words[label]} {n}", "label": label} for label in words for n in range(20)]
    cases[3]["label"] = "veg"
    project.write("cases.jsonl", cases)
    assert workbench.suspects(limit=1)["suspects"] == [{"id": "fruit3", "label": "veg", "suggested": "fruit"}]


def test_history_lists_the_saves(food):
    assert workbench.history()["saves"] == []
    for word in ("leek", "pear"):
        food.write("rules.py", RULES.format(word))
        record_save(workbench.run_gate(), {}, [])
    saves = workbench.history()["saves"]
    assert [(save["name"], save["verdict"]) for save in saves] == [("save:1", "fail"), ("save:2", "pass")]
    assert [split["fixed"] for split in saves[1]["splits"] if split["split"] == "holdout"] == [1]


@pytest.mark.parametrize("name", ["blame", "rules", "suggestions", "traffic", "rewordings", "history"])
def test_a_paid_system_is_not_asked_without_spend(food, name):
    food.write("thresholds/food.toml", SUITE + "paid = true\n")
    with pytest.raises(workbench.InputError, match=r"costs money.*spend=True"):
        getattr(workbench, name)()


def test_a_count_must_be_positive():
    with pytest.raises(workbench.InputError, match="limit must be 1 or more"):
        workbench.suspects(limit=-1)


@pytest.fixture
def called(food, tmp_path):
    """Makes the candidate a paid one, which creates the returned file when it is called."""
    called = tmp_path / "called"
    food.replace("rules.py", "    return", f"    open({str(called)!r}, 'w').close()\n    return")
    food.write("thresholds/food.toml", SUITE + "paid = true\n")
    return called


@pytest.mark.parametrize("command", ["blame", "rules", "traffic", "vary"])
def test_an_analysis_makes_no_paid_call_without_spend(called, capsys, command):
    assert run([command]) == 2 and not called.exists()
    assert re.search("costs money.*--spend", capsys.readouterr().err)
    assert run([command, "--spend"]) == 0 and called.exists()


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    "command",
    [
        "diff",
        "sweep",
        "baseline",
        "explain --against HEAD",
        "decide stop",
        "decide stop --against HEAD",
        "compare food rules.py:predict",
        "compare food git:HEAD~..HEAD",
    ],
)
def test_a_command_that_runs_the_gate_asks_before_it_pays(food, called, capsys, monkeypatch, command):
    if command == "sweep":
        food.write("thresholds/food.toml", SUITE + 'paid = true\n[score]\npositive = "fruit"\nthreshold = 0.5\n')
    food.commit()
    food.commit()
    monkeypatch.setattr(sys, "stdin", Keyboard("n\n"))
    assert run(command.split()) == 2 and not called.exists()
    assert re.search(r"costs money: it makes \d+ paid call.*Go on\?", capsys.readouterr().err)


@pytest.mark.parametrize("stdin", [Keyboard("y\n"), io.StringIO()], ids=["yes", "no terminal"])
def test_a_command_that_runs_the_gate_goes_on_after_stating_the_cost(called, capsys, monkeypatch, stdin):
    monkeypatch.setattr(sys, "stdin", stdin)
    assert run(["diff"]) == 0 and called.exists()
    assert "This costs money: it makes 9 paid calls to the candidate." in capsys.readouterr().err
