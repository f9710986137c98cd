"""The real command, in a real terminal and without one."""

import os
import pty
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

COMMAND = str(Path(sys.executable).with_name("workbench"))
HANGS = "import time\ndef predict(text):\n    open('../asked', 'w')\n    time.sleep(600)\n"
ON_EXIT = b"\x1b[?1049l"


class Terminal:
    def __init__(self, *command):
        self.ours, self.theirs = pty.openpty()
        termios.tcsetwinsize(self.theirs, (24, 100))
        self.settings, self.written = termios.tcgetattr(self.theirs), b""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.theirs)
        env = {name: value for name, value in os.environ.items() if name != "WORKBENCH_DEBUG"}
        self.process = subprocess.Popen(command, **streams, env=env | {"TERM": "xterm"}, start_new_session=True)

    def until(self, holds):
        deadline = time.monotonic() + 30
        while not holds():
            assert time.monotonic() < deadline, self.written[-2000:]
            if select.select([self.ours], [], [], 0.02)[0]:
                self.written += os.read(self.ours, 1 << 16)

    def sees(self, words):
        self.until(lambda: words in self.written)

    def ends(self):
        self.until(lambda: self.process.poll() is not None and not select.select([self.ours], [], [], 0)[0])
        assert termios.tcgetattr(self.theirs) == self.settings
        assert ON_EXIT in self.written
        return self.process.returncode


@contextmanager
def terminal(*command):
    opened = Terminal(*command)
    try:
        yield opened
    finally:
        opened.process.kill()
        opened.process.wait()
        for end in (opened.ours, opened.theirs):
            with suppress(OSError):
                os.close(end)


def busy_workers(project, term):
    term.sees(b"quit")
    term.until((project.root / "../asked").exists)
    workers = psutil.Process(term.process.pid).children(recursive=True)
    assert workers
    return workers


@pytest.mark.parametrize(("way", "code"), [(b"q", 0), (b"\x03", 0), (signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_every_way_out_ends_the_workers_and_restores_the_terminal(project, way, code):
    project.notes(code=HANGS)
    with terminal(COMMAND) as term:
        workers = busy_workers(project, term)
        os.write(term.ours, way) if isinstance(way, bytes) else term.process.send_signal(way)
        assert term.ends() == code
        assert not [worker for worker in workers if worker.is_running()]


@pytest.mark.parametrize("way", [b"\x03", signal.SIGTERM])
def test_answers_that_are_still_being_written_survive_quitting(project, way):
    project.notes()
    project.write("new.txt", "".join(f"unlabelled row {letter * 9}\n" for letter in "abcdefghijklmnopqrst"))
    assert project.run("import", "notes", "new.txt").returncode == 0
    with terminal(COMMAND, "label", "--queue") as term:
        term.sees(b"Enter")
        os.write(term.ours, b"\r")
        term.sees(b"Tab skip")
        os.write(term.ours, b"1\r" * 20)
        term.sees(b"This list is done")
        os.write(term.ours, way) if isinstance(way, bytes) else term.process.send_signal(way)
        term.ends()
    assert project.read("cases/notes.jsonl").count("unlabelled row") == 20


def test_a_terminal_that_closes_leaves_nothing_running(project):
    project.notes(code=HANGS)
    with terminal(COMMAND) as term:
        workers = busy_workers(project, term)
        os.close(term.ours)  # No SIGHUP comes, as under `make run`.
        assert term.process.wait(10) != 0
        assert not [worker for worker in workers if worker.is_running()]


def test_a_signal_ends_the_editor_too(project, monkeypatch):
    project.notes()
    monkeypatch.setenv("VISUAL", f"{sys.executable} -c 'import time; print(6 * 7, \"edits\"); time.sleep(600)'")
    with terminal(COMMAND) as term:
        term.sees(b"accuracy")
        os.write(term.ours, b"c")
        term.sees(b"42 edits")
        children = psutil.Process(term.process.pid).children(recursive=True)
        term.process.terminate()
        assert term.ends() == 143
        assert not [child for child in children if child.is_running()]


def test_a_crash_prints_no_locals(project):
    project.notes()
    crashing = """
from workbench.cli.main import main
from workbench.tui.gate.pane import RequirementsView
def show(self, result):
    texts = result.cases.inputs.to_list()
    raise KeyError(texts[0])
RequirementsView.show = show
main()
"""
    with terminal(sys.executable, "-c", crashing) as term:
        assert term.ends() == 2
        assert b"The workbench itself failed (KeyError" in term.written
        assert b"apple" not in term.written


def test_without_a_terminal_it_is_the_gate(project):
    lost = project.run()
    assert (lost.returncode, "workbench init" in lost.stderr, "workbench demo" in lost.stderr) == (2, True, True)
    project.notes('[[line]]\nmetric = "accuracy"\nmax = 0.5\n')
    live = project.run("notes", "--input", "text")
    assert (live.returncode, live.stdout[:4]) == (1, "FAIL")
    assert "input text" in live.stdout
    project.run("gate", "--save", "run.workbench")
    saved = project.run("run.workbench")
    assert (saved.returncode, saved.stdout[:4]) == (1, "FAIL")


def test_demo_opens_a_copy_and_overwrites_nothing(project):
    with terminal(COMMAND, "demo", "scratch") as term:
        term.sees(b"FAIL")
        os.write(term.ours, b"q")
        assert term.ends() == 0
        assert f"is in {project.root / 'scratch'}".encode() in term.written
    project.write("scratch/candidates/rules.py", "mine")
    assert project.run("demo", "scratch").returncode == 2
    assert project.read("scratch/candidates/rules.py") == "mine"


def test_a_terminal_that_closes_while_the_screen_draws_leaves_nothing_running(project):
    project.notes()
    with terminal(COMMAND) as term:
        term.sees(b"PASS")
        os.close(term.ours)
        # Textual's writer dies with the terminal, and these frames then fill its queue.
        for turn in range(40):
            project.notes(f'[[line]]\nmetric = "accuracy"\nmax = {turn % 2}\n')
            time.sleep(0.06)
        term.process.send_signal(signal.SIGHUP)
        assert term.process.wait(10) != 0


@pytest.mark.parametrize(("command", "niceness"), [("open", 5), ("gate", 0)])
def test_a_system_cannot_reach_the_terminal_and_yields_only_to_the_screen(project, command, niceness):
    scribbles = """
import os
def predict(text):
    open("../nice", "w").write(str(os.nice(0)))
    try:
        open("/dev/tty", "w").write("scribble")
    except OSError:
        return "fruit"
"""
    project.notes(code=scribbles)
    owning = "import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); os.execv(sys.argv[1], sys.argv[1:])"
    with terminal(sys.executable, "-c", owning, COMMAND, command) as term:
        term.sees(b"accuracy")
        assert (b"PASS" in term.written, b"scribble" in term.written) == (True, False)
    assert int(project.read("../nice")) == min(19, os.nice(0) + niceness)
