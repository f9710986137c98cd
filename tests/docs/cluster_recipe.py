"""Runs the recipe of docs/slow.md on a local Dask cluster. `make cluster` installs Dask and runs this file."""

import json
import subprocess

import pytest

from tests.conftest import NOTES, ROOT
from tests.docs.test_docs import blocks

PAGE, ENVIRONMENT = ROOT / "docs/slow.md", ROOT / ".venv-dask"
CLUSTER = """
import sys
from dask.distributed import LocalCluster

quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""
MODEL = """
import pathlib

FRUIT = pathlib.Path("fruit.txt").read_text().split()


def predict(text):
    from distributed import get_worker

    get_worker()  # Raises an error anywhere but on the cluster.
    return "fruit" if any(word in text for word in FRUIT) else "veg"
"""
SUITE = """
cases = "cases/notes.jsonl"
input = "text"
label = "kind"

{candidate}
[baseline]
git = "main"

[[line]]
metric = "accuracy"
max_drop = 0
"""


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Its workers cannot import the project, as those on other machines could not."""
    command = [ENVIRONMENT / "bin/python", "-c", CLUSTER]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", process.stdout.readline().strip())
        yield


def test_each_version_runs_its_own_code_and_data_on_the_cluster(project, cluster):
    candidate = blocks(PAGE, "toml")[0].replace(".venv", str(ENVIRONMENT))
    project.write("thresholds/notes.toml", SUITE.format(candidate=candidate))
    project.write("on_cluster.py", blocks(PAGE, "python")[0])
    project.write("cases/notes.jsonl", NOTES)
    project.write("model.py", MODEL)
    project.write("fruit.txt", "apple\n")
    project.commit()
    assert project.gate().verdict == "pass"

    project.write("fruit.txt", "apple\ntart\n")
    project.replace("model.py", "in text for", "in text and 'jam' not in text for")
    result = project.gate()
    assert (result.verdict, result.flipped("broken")) == ("fail", ["2", "4"])

    done = project.run("blame", "--json")
    assert done.returncode == 0, done.stderr
    blamed = json.loads(done.stdout)
    assert {edit["file"]: edit["broke"] for edit in blamed["edits"]} == {"model.py": ["2"], "fruit.txt": ["4"]}
