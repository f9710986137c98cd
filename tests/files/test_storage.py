import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from workbench.base.errors import InputError
from workbench.base.storage import decode, locked, read_bytes, write_atomic


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b"0")
    return path


def test_only_a_regular_file_within_the_limit_is_read(file, tmp_path):
    assert read_bytes(file, "a", limit=1) == b"0"
    os.mkfifo(tmp_path / "pipe")
    for path, cause in (
        (tmp_path / "no", "no such"),
        (tmp_path, "folder"),
        (tmp_path / "pipe", "pipe"),
        (file, "limit"),
    ):
        with pytest.raises(InputError, match=f"^a: .*{cause}"):
            read_bytes(path, "a", limit=0)


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_late_accent_is_decoded(codec):
    text = "plain text\n" * 20_000 + "Le café est déjà très cher"
    assert decode(text.encode(codec), "a", "cp1252") == text


def test_a_write_keeps_the_mode_and_the_link_and_leaves_nothing(file, tmp_path):
    file.chmod(0o640)
    (link := tmp_path / "link.csv").symlink_to(file)
    write_atomic(link, b"new")
    assert (file.read_bytes(), file.stat().st_mode & 0o777, link.is_symlink()) == (b"new", 0o640, True)
    assert sorted(os.listdir(tmp_path)) == ["a.csv", "link.csv"]


def test_a_read_only_file_is_refused(file):
    file.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_atomic(file, b"new")
    assert file.read_bytes() == b"0"


def test_a_write_that_runs_out_of_room_changes_nothing(file):
    code = (
        "import resource, sys, pathlib; from workbench.base.storage import write_atomic\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)); write_atomic(pathlib.Path(sys.argv[1]), bytes(99))"
    )
    done = subprocess.run([sys.executable, "-c", code, file], capture_output=True, text=True)
    assert "InputError" in done.stderr
    assert (file.read_bytes(), os.listdir(file.parent)) == (b"0", ["a.csv"])


def test_the_lock_holds_between_threads_and_processes(file):
    code = (
        "import sys, pathlib; from workbench.base.storage import *\n"
        "path = pathlib.Path(sys.argv[1])\n"
        "for _ in range(30):\n"
        "    with locked(path): write_atomic(path, b'%d' % (int(path.read_bytes()) + 1))"
    )
    others = [subprocess.Popen([sys.executable, "-c", code, file]) for _ in range(2)]

    def add(_):
        with locked(file), locked(file):
            write_atomic(file, b"%d" % (int(file.read_bytes()) + 1))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(add, range(60)))
    assert [other.wait() for other in others] == [0, 0]
    assert file.read_bytes() == b"120"
