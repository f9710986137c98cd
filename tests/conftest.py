"""A scratch project on disk, and the real command to run in it."""

import compileall
import gc
import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

import workbench
from workbench.cli import main
from workbench.systems import live

ROOT = Path(__file__).parents[1]
COMMAND = str(Path(sys.executable).with_name("workbench"))

RULES = 'def predict(text):\n    return "fruit" if "apple" in text else "veg"\n'
NOTES = [
    {"id": "1", "text": "apple pie", "kind": "fruit"},
    {"id": "2", "text": "apple jam", "kind": "fruit"},
    {"id": "3", "text": "leek soup", "kind": "veg"},
    {"id": "4", "text": "leek tart", "kind": "veg"},
]
FLOOR = '[[line]]\nmetric = "accuracy"\nmin = 0.5\n'


def pytest_configure(config):
    """Where PYTHONDONTWRITEBYTECODE is set, each process that a test starts would compile the package again."""
    # The command does the same: collecting among so many imported objects costs a tenth of the run.
    gc.set_threshold(100_000)
    live.KEPT_SECONDS = float("inf")  # On a busy machine, any system could otherwise turn out to be slow.
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(ROOT / "workbench", quiet=2)


def pytest_xdist_auto_num_workers():
    """Tests often wait for a process or a screen, so one more worker than cores keeps the cores busy."""
    return os.cpu_count() + 1


class Project:
    def __init__(self, root):
        self.root = root

    def write(self, name, content):
        """Text, bytes, or a list of rows as JSON lines."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def notes(self, rest=FLOOR, *, cases=NOTES, code=RULES, top="", candidate=""):
        """The suite `notes`: `top` goes above the first table, `candidate` into that table, and `rest` after it."""
        self.write("cases/notes.jsonl", cases)
        self.write("candidates/rules.py", code)
        head = f'cases = "cases/notes.jsonl"\ninput = "text"\nlabel = "kind"\n{top}\n'
        table = f'[candidate]\npython = "candidates/rules.py:predict"\n{candidate}\n'
        return self.write("thresholds/notes.toml", head + table + rest)

    def sample(self):
        for folder in ("cases", "candidates", "thresholds"):
            shutil.copytree(ROOT / folder, self.root / folder, dirs_exist_ok=True)

    def gate(self, suite=None, **overrides):
        """The gate's result, through the Python API."""
        return workbench.run_gate(suite, **overrides)

    def error(self, suite=None, **overrides):
        with pytest.raises(workbench.InputError) as caught:
            self.gate(suite, **overrides)
        return str(caught.value)

    def run(self, *arguments, env=None, input=""):
        """Runs a command in this process, which saves half a second of imports. `spawn` starts the real program."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
            patch.chdir(self.root)
            patch.setattr(sys, "stdin", io.StringIO(input))
            for name, value in ({"COLUMNS": "200"} | (env or {})).items():
                patch.setenv(name, value)
            code = main.run([str(argument) for argument in arguments])
        done = subprocess.CompletedProcess(arguments, code, *(it.buffer.getvalue().decode() for it in (out, err)))
        assert "Traceback (most recent" not in done.stdout + done.stderr, done.stderr
        return done

    def spawn(self, *arguments, env=None, input=""):
        env = os.environ | {"COLUMNS": "200"} | (env or {})
        done = subprocess.run(
            [COMMAND, *arguments], cwd=self.root, env=env, input=input, capture_output=True, text=True, timeout=60
        )
        assert "Traceback (most recent" not in done.stdout + done.stderr, done.stderr
        return done

    def git(self, *arguments):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"]
        done = subprocess.run(["git", *settings, *arguments], cwd=self.root, capture_output=True, text=True, check=True)
        return done.stdout.strip()

    def commit(self, message="change"):
        if not (self.root / ".git").exists():
            self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--allow-empty")
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    return Project(root)


@pytest.fixture
def plain_kernel(monkeypatch):
    """Workers run as on a system that can neither observe them nor confine them, such as macOS."""
    monkeypatch.setattr("workbench.systems.worker_setup.KERNEL_FEATURES", {"observe": False, "confine": False})
