"""A server gives the baseline today's files, so a change to one of them must not pass as "no worse than before"."""

import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import pytest

from tests.conftest import RULES
from tests.systems.test_baselines import NO_DROP
from tests.systems.test_unseen_changes import EXPLAIN, GIT, observed

pytestmark = observed

SERVER = """\
import socket, sys
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
while True:
    with server.accept()[0] as client:
        client.sendall(open(sys.argv[1].removeprefix("file-"), "rb").read())
"""
CLIENT = """\
import socket
def word():
    with socket.create_connection(("127.0.0.1", PORT)) as server:
        return server.recv(99).decode()
""" + RULES.replace('"apple"', "word()")


@contextmanager
def serving(project, where="inside", file="word.txt", settings="", code="", python=sys.executable):
    """Commits a project whose candidate asks a server for the word in `file`."""
    project.write("server.py", SERVER)
    served = f"file-{project.write(file, 'apple')}"
    folder, *arguments = {
        "inside": (project.root, "server.py"),
        "above": (project.root.parent, f"{project.root.name}/server.py"),
        "above, as a module": (project.root.parent, "-Bm", f"{project.root.name}.server"),
        "elsewhere": (project.root.parent, "-c", SERVER),
    }[where]
    with subprocess.Popen([python, *arguments, served], cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            port = int(server.stdout.readline())
            project.notes(GIT + NO_DROP, code=f"{code}PORT = {port}\n{CLIENT}", candidate=settings)
            project.commit()
            yield
        finally:
            server.kill()


def server_warnings(result):
    return [warning for warning in result.warnings if "called a server" in warning]


@pytest.mark.parametrize(
    ("where", "file", "watch"),
    [
        ("inside", "docs/faq.md", ""),
        ("inside", "cases/model.json", ""),
        ("above", "word.txt", ""),
        ("above, as a module", "word.txt", ""),
        ("elsewhere", "word.txt", 'watch = ["*.txt"]'),
        ("elsewhere", "data/words/word.txt", 'watch = ["data"]'),
        ("inside", "README.md", 'watch = ["README.md"]'),
    ],
)
def test_a_server_gives_the_baseline_todays_files(project, where, file, watch):
    with serving(project, where, file, watch):
        project.write(file, "no such word")
        assert f"a server that may use today's {file}. " in project.gate().problems[0]


@pytest.mark.parametrize("watch", ["", 'watch = ["word.txt"]'])
def test_a_file_that_the_client_reads_too_counts(project, watch):
    with serving(project, settings=watch, code="open('word.txt').read()\n"):
        project.write("word.txt", "no such word")
        assert "today's word.txt" in project.gate().problems[0]


def test_tests_ignore_files_and_the_client_only_get_a_warning(project):
    names = [".gitignore", "README.md", "tests/test_a.py"]
    for name in names:
        project.write(name, "")
    project.write("cases/other.jsonl", "")
    with serving(project):
        project.write("thresholds/other.toml", project.read("thresholds/notes.toml").replace("notes.", "other."))
        project.write("cases/other.jsonl", [{"text": "plum", "kind": "fruit"}])
        assert server_warnings(project.gate("notes")) == []
        for name in [*names, "candidates/rules.py"]:
            project.write(name, project.read(name) + "# edited\n")
        result = project.gate("notes")
        (warning,) = server_warnings(result)
        assert result.passed
        assert ".gitignore, README.md, candidates/rules.py and 1 more" in warning


def test_a_server_that_runs_elsewhere_gets_a_warning_that_names_watch(project):
    with serving(project, "elsewhere"):
        project.write("word.txt", "no such word")
        done = project.run("gate")
        said = " ".join(done.stdout.split())
        assert (done.returncode, "uses word.txt" in said, "under `watch`" in said) == (0, True, True)


def test_with_watch_only_its_files_and_the_servers_program_count(project):
    project.write("tool.py", "")
    with serving(project, settings='watch = ["word.txt"]'):
        project.write("tool.py", "changed = True")
        result = project.gate()
        assert (result.passed, server_warnings(result)) == (True, [])
        project.write("server.py", SERVER + "# edited\n")
        assert "today's server.py" in project.gate().problems[0]


@pytest.mark.parametrize("where", ["inside", "elsewhere"])
def test_the_servers_packages_need_no_watching(project, where):
    project.write("requirements.txt", "words==1.0\n")
    with serving(project, where, settings='watch = ["word.txt"]'):
        project.write("requirements.txt", "# Why\nwords==1.0\n")
        result = project.gate()
        assert (result.passed, server_warnings(result)) == (True, [])
        project.write("requirements.txt", "words==2.0\n")
        result = project.gate()
        said = result.problems if where == "inside" else server_warnings(result)
        assert "requirements.txt" in said[0]


def test_a_server_that_the_projects_own_python_runs_is_the_projects(project):
    python = project.root / "env/python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    project.write(".gitignore", "env\n")
    with serving(project, "elsewhere", python=python):
        project.write("word.txt", "no such word")
        assert "today's word.txt" in project.gate().problems[0]


def test_a_server_on_a_unix_socket_is_found(project):
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/my server.sock"
        project.write("word.txt", "apple")
        project.write("server.py", SERVER.replace('("127.0.0.1", 0)', f"{path!r}, family=socket.AF_UNIX"))
        client = CLIENT.replace(
            'create_connection(("127.0.0.1", PORT)) as server:', "socket(socket.AF_UNIX) as server:"
        )
        project.notes(GIT + NO_DROP, code=client.replace("return server", f"server.connect({path!r}); return server"))
        project.commit()
        command = [sys.executable, "server.py", "file-word.txt"]
        with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE) as server:
            try:
                server.stdout.readline()
                assert project.gate().passed
                project.write("word.txt", "no such word")
                assert "today's word.txt" in project.gate().problems[0]
            finally:
                server.kill()


def test_a_watched_file_counts_after_it_is_deleted_and_no_longer_watched(project):
    project.write("more.txt", "pear")
    with serving(project, "elsewhere", settings='watch = ["*.txt"]'):
        assert project.gate(candidate="git:main").passed
        (project.root / "more.txt").unlink()
        project.replace("thresholds/notes.toml", 'watch = ["*.txt"]', "")
        assert "today's more.txt" in project.gate().problems[0]


def test_a_server_does_not_run_the_files_of_a_candidate_from_git(project):
    with serving(project):
        project.git("checkout", "-qb", "other")
        project.write("word.txt", "no such word")
        project.commit()
        project.git("checkout", "-q", "main")
        assert "today's word.txt" in project.gate(candidate="git:other").problems[0]


def test_stored_answers_do_not_hide_a_server_and_a_reason_clears_it(project):
    with serving(project, settings="paid = true"):
        project.write("word.txt", "no such word")
        assert project.run("gate").returncode == 2
        assert project.run("gate", "--reuse").returncode == 2
        project.run(*EXPLAIN)
        project.commit()
        assert project.gate(baseline="git:main~1").passed


def test_a_system_that_starts_its_own_server_is_compared(project):
    starting = (
        "import subprocess, sys\n"
        "child = subprocess.Popen([sys.executable, 'server.py', 'word.txt'], stdout=subprocess.PIPE)\n"
        "PORT = int(child.stdout.readline())\n"
    )
    project.write("server.py", SERVER)
    project.write("word.txt", "apple")
    project.notes(GIT + NO_DROP, code=starting + CLIENT, candidate='watch = ["server.py"]')
    project.commit()
    project.write("server.py", SERVER + "# edited\n")
    assert project.gate().passed


def test_a_candidate_that_calls_the_baselines_server_is_undecided(project):
    """Both want one port. The baseline is made to win it, as it may by chance."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    starting = (
        "import socket, subprocess, sys, time\n"
        f"PORT = {port}\n"
        "if open('word.txt').read() == 'apple':\n"
        "    child = subprocess.Popen([sys.executable, 'server.py', 'word.txt'])\n"
        "while socket.socket().connect_ex(('127.0.0.1', PORT)):\n"
        "    time.sleep(0.02)\n"
    )
    project.write("server.py", SERVER.replace(", 0))", f", {port}))"))
    project.write("word.txt", "apple")
    project.notes(GIT + NO_DROP, code=starting + CLIENT)
    project.commit()
    project.write("word.txt", "no such word")
    assert f"called the server that the baseline had started at {port}" in project.gate().problems[0]
