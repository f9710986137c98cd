"""The commands as CI and people run them. Nothing that they print or save may hold holdout text."""

import json
import os
import signal
import subprocess
import sys
import time
import zipfile

import polars as pl
import psutil
import pytest

from tests.conftest import COMMAND, FLOOR, NOTES, RULES
from workbench.analysis.disagreement import disagreement_words
from workbench.reports.data import gate_data
from workbench.result.case_table import CaseTable
from workbench.result.saved import load_saved_runs
from workbench.run.pipeline import Pipeline

STUCK = """import os, re
def predict(text):
    open("pid", "w").write(str(os.getpid()))
    re.match("(a+)+$", "a" * 99 + "b")"""


def test_the_sample_opens_on_one_broken_case_and_one_line_mends_it(project):
    project.sample()
    done = project.spawn("gate", "tickets", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"], report["must_pass_failures"]) == (1, "fail", ["T101"])
    assert all(row["value"] >= row["baseline"] for row in report["lines"] if row["metric"] in ("accuracy", "recall"))
    assert report["lines"] == json.loads(json.dumps(gate_data(project.gate("tickets"))))["lines"]
    with Pipeline(project.root / "thresholds/tickets.toml") as pipeline:
        result = pipeline.run()
        assert disagreement_words(pipeline, CaseTable(result).views(result.gate.must_pass_failures.arg_true())[0]) == [
            "question"
        ]
    project.replace("candidates/rules.py", ", question", "")
    done = project.spawn("gate", "tickets")
    assert (done.returncode, done.stdout[:4]) == (0, "PASS")


def test_exit_codes_of_several_suites(project):
    text = project.notes().read_text()
    project.write("thresholds/broken.toml", text + "mni = 1")
    done = project.spawn("gate", "--json")
    assert (done.returncode, [each["verdict"] for each in json.loads(done.stdout)]) == (2, ["error", "pass"])
    project.write("thresholds/strict.toml", text + "max = 0.6")
    assert project.spawn("gate").returncode == 1
    done = project.spawn("gate", "nots", "--json")
    assert (done.returncode, json.loads(done.stdout)["passed"]) == (2, False)
    assert "Did you mean 'notes'?" in done.stderr


def test_users_text_stays_text(project):
    project.notes(cases=[*NOTES, {"id": "[/INST]", "text": "\x1b]0;title\x07[/bold]", "kind": "fruit", "must_pass": 1}])
    printed = project.spawn("gate").stdout
    assert "[/INST]" in printed and "[/bold]" in printed
    assert "\x1b" not in printed and "\x07" not in printed


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_imports_neither_polars_nor_textual(project, flag):
    done = project.spawn(flag, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "workbench" in imported
    assert not imported & {"polars", "textual"}


def test_compare_names_the_cases_behind_each_error(project):
    project.notes(code=RULES + "def always(text):\n    return 'veg' if 'jam' not in text else 1 / 0")
    reports = json.loads(project.spawn("compare", "notes", "candidates/rules.py:always", "--json").stdout)
    assert [report["errors"] for report in reports] == [{}, {"fruit → veg": ["1"], "unrun": ["2"]}]
    assert "fruit → veg  1  1" in project.spawn("compare", "notes", "candidates/rules.py:always").stdout


def leaky(project):
    """A candidate that quotes its input in every way that it can."""
    rows = [
        {"id": f"H{n}", "split": "holdout", "text": f"apple secret {n}", "kind": "fruit", "rationale": "secret"}
        for n in range(4)
    ]
    code = """def predict(text):
    print(text)
    if text.endswith("0"):
        raise ValueError(text)
    return text if text.endswith("1") else {"label": "veg", "output": text, "trace": [text]}"""
    project.write("candidates/old.py", RULES)
    project.notes(
        '[baseline]\npython = "candidates/old.py:predict"\n' + FLOOR,
        cases=[*rows, NOTES[0] | {"split": "dev"}],
        code=code,
    )


def test_nothing_printed_or_saved_holds_veiled_text(project):
    leaky(project)
    commands = [
        ("gate", "--save", "run.zip"),
        ("gate", "--json"),
        ("diff",),
        ("diff", "--json"),
        ("compare", "notes", "candidates/old.py"),
    ]
    for command in commands:
        done = project.spawn(*command)
        assert "H0" in done.stdout and "secret" not in done.stdout + done.stderr, command
    with zipfile.ZipFile("run.zip") as saved:
        parts = [
            pl.read_parquet(saved.read(name)).write_json() for name in saved.namelist() if name.endswith("parquet")
        ]
        assert "apple pie" in "".join(parts) and "secret" not in "".join(parts) + saved.read("run.json").decode()
    with Pipeline(project.root / "thresholds/notes.toml", every_split=True) as pipeline:
        result = pipeline.run()
    assert result.printed == {"candidate": "apple pie\n"}
    assert CaseTable(result).search("APPLE").to_list() == [False] * 4 + [True]
    assert gate_data(load_saved_runs(project.root / "run.zip")[0])["lines"] == gate_data(result)["lines"]
    assert not (project.root / "thresholds/notes.ledger.jsonl").exists()


def test_reveal_is_noted_in_the_ledger(project):
    leaky(project)
    assert "apple secret 2" in project.spawn("diff", "--reveal").stdout
    entry = json.loads(project.read("thresholds/notes.ledger.jsonl"))
    assert (entry["format"], entry["kind"], entry["cases"]) == (1, "reading", ["H0", "H1", "H2", "H3"])
    assert "secret" not in project.spawn("diff").stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_worker(project, number):
    project.notes(code=STUCK)
    gate, marker = subprocess.Popen([COMMAND, "gate"], stderr=subprocess.PIPE), project.root / "pid"
    while not (marker.exists() and marker.read_text()):
        assert gate.poll() is None
        time.sleep(0.02)
    worker = psutil.Process(int(marker.read_text()))
    os.kill(gate.pid, number)
    assert gate.wait(10) not in (0, 1)
    assert b"Traceback" not in gate.stderr.read()
    if sys.platform == "linux" or number != signal.SIGKILL:
        assert all(process.status() == psutil.STATUS_ZOMBIE for process in psutil.wait_procs([worker], 0.5)[1])
