import fcntl
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from workbench.base import storage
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


def test_a_lock_that_is_never_freed_gives_up_with_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "LOCK_SECONDS", 0.02)
    holder = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(holder, fcntl.LOCK_EX)
    with pytest.raises(InputError, match="still writing"):
        storage.write_atomic(tmp_path / "a", b"new")
    os.close(holder)


def test_a_pipe_is_never_replaced_and_a_missing_folder_is_made(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert [storage.is_replaceable(tmp_path / name) for name in ("pipe", "new/a")] == [False, True]
    storage.write_atomic(tmp_path / "new/a", b"new")
    assert (tmp_path / "new/a").read_bytes() == b"new"


def test_a_draft_that_a_kill_left_blocks_no_write_and_a_failed_write_leaves_none(tmp_path, monkeypatch):
    storage.draft_of(tmp_path / "a").write_bytes(b"half")
    storage.write_atomic(tmp_path / "a", b"new")
    monkeypatch.setattr(storage, "publish_draft", lambda path: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        storage.write_atomic(tmp_path / "a", b"newer")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"new"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_a_write_by_root_keeps_the_files_owner(tmp_path):
    path = tmp_path / "a"
    path.write_bytes(b"old")
    os.chown(path, 1234, 5678)
    storage.write_atomic(path, b"new")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


@pytest.mark.parametrize("line_end", [b"\n", b"\r"])
def test_a_byte_that_is_not_text_is_named_by_its_line(line_end):
    with pytest.raises(InputError, match=r"a\.csv:3:"):
        storage.decode(line_end.join([b"one", b"two", b"caf\xe9!"]), "a.csv")
