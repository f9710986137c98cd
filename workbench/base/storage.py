"""Reading files, and replacing one file in a single step. A user's own files are written through `ChangeSet`."""

import fcntl
import json
import os
import stat
import sys
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.base import limits
from workbench.base.errors import InputError

LOCK_SECONDS = 30.0


class ChangedMeanwhile(InputError):
    """The file is no longer what the edit was based on. Read it again and redo the edit."""


def changed_meanwhile(name: str) -> ChangedMeanwhile:
    return ChangedMeanwhile("the file was changed meanwhile, so nothing was written. Try again.", name)


def read_bytes(path: Path, name: str, limit: int = limits.FILE_BYTES) -> bytes:
    """A regular file's content. `name` is what messages call it."""
    try:
        found = os.stat(path)
        if stat.S_ISDIR(found.st_mode):
            raise InputError("this is a folder, not a file", name)
        if not stat.S_ISREG(found.st_mode):
            raise InputError("this is a pipe or a device, not a file", name)
        if found.st_size > limit:
            raise InputError(f"the file is larger than the limit of {limits.size(limit)}", name)
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        raise InputError("no such file", name) from None
    except OSError as error:
        raise InputError(f"cannot read the file: {_cause(error)}", name) from None
    except ValueError:
        raise InputError("no file can have this name", name) from None


def read_if_there(path: Path, name: str) -> bytes | None:
    return read_bytes(path, name) if path.exists() else None


def read_whole(path: Path, name: str) -> bytes | None:
    """Like `read_if_there`, but at any size, since whatever is overwritten must be kept."""
    return read_bytes(path, name, sys.maxsize) if path.exists() else None


def codec_of(data: bytes, code_page: str | None = None) -> str:
    """The Unicode encoding that the first bytes show, or `code_page` if it is given and the file is not Unicode."""
    codec = json.detect_encoding(data)
    if codec in ("utf-16", "utf-32"):
        byte_order = "le" if data.startswith(b"\xff") else "be"
        return f"{codec}-{byte_order}"
    if codec == "utf-8" and code_page:
        is_unicode = not data.isascii() and data.decode(errors="replace").encode() == data
        if not is_unicode:
            return code_page
    return codec.removesuffix("-sig")


def decode(data: bytes, name: str, code_page: str | None = None, remedy: str = "Save it as UTF-8.") -> str:
    """A file's text, without its byte order mark."""
    codec = codec_of(data, code_page)
    try:
        return data.decode(codec).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(codec, "replace")
        line = (before.count("\n") or before.count("\r")) + 1
        raise InputError(f"this line is not {codec.upper()} text. {remedy}", name, line) from None


class _Locks(threading.local):
    def __init__(self) -> None:
        self.folders: set[str] = set()


_locks = _Locks()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other processes and threads from writing `path`. The thread that holds the lock may take it again.

    The lock is on the file's folder, which is made if it is missing. Such a lock outlasts a rename of the file,
    leaves no lock file behind, works between users, and is freed when a process dies.
    """
    folder = os.path.dirname(os.path.realpath(path))
    if folder in _locks.folders:
        yield
        return
    with writing(path):
        os.makedirs(folder, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY)
    try:
        with writing(path):
            _wait_for_lock(handle, path)
        _locks.folders.add(folder)
        yield
    finally:
        _locks.folders.discard(folder)
        os.close(handle)


def _wait_for_lock(handle: int, path: Path) -> None:
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        if time.monotonic() > deadline:
            raise InputError("another workbench is still writing in this folder. Try again.", _shown(path))
        time.sleep(0.002)


def write_atomic(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replaces or creates a file of our own, such as a report. A kill leaves the old content or the new."""
    check_replaceable(path)
    with locked(path):
        try:
            write_draft(path, data, mode)
            publish_draft(path)
        except BaseException:
            with suppress(OSError):
                draft_of(path).unlink()
            raise


def check_replaceable(path: Path) -> None:
    """Refuses a read-only file, which a rename would replace without complaint, even for root."""
    with writing(path):
        if path.exists():
            if not path.is_file():
                raise InputError("cannot write here: this is a folder, a pipe or a device, not a file", _shown(path))
            has_write_bit = path.stat().st_mode & 0o222
            if not has_write_bit or not os.access(path, os.W_OK):
                raise InputError("the file is read-only, so nothing was written", _shown(path))
        folder = next(folder for folder in path.resolve().parents if folder.exists())
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError("permission denied in this file's folder, so nothing was written", _shown(path))


def is_replaceable(path: Path) -> bool:
    try:
        check_replaceable(path)
    except InputError:
        return False
    return True


def draft_of(path: Path) -> Path:
    """Where a file's new content waits. The name is fixed, so the next write removes a draft that a kill left."""
    target = Path(os.path.realpath(path))
    return target.with_name(f".workbench-draft-{zlib.crc32(os.fsencode(target.name)):08x}")


def write_draft(path: Path, data: bytes, mode: int | None = None) -> None:
    """Puts `data` on disk beside the file, with the file's owner and permissions. `mode` is for a new file."""
    draft = draft_of(path)
    with writing(path):
        old = path.stat() if path.exists() else None
        draft.unlink(missing_ok=True)
        with open(draft, "xb") as file:
            if old:
                owner = old.st_uid if os.geteuid() == 0 else -1  # Only root may give a file away.
                with suppress(OSError):
                    os.fchown(file.fileno(), owner, old.st_gid)
                mode = stat.S_IMODE(old.st_mode)
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())


def publish_draft(path: Path) -> None:
    """Renames the draft into place. If `path` is a symbolic link, the link stays and its target is replaced."""
    draft = draft_of(path)
    with writing(path):
        os.replace(draft, os.path.realpath(path))
    sync_folder(draft.parent)


def sync_folder(path: Path) -> None:
    """Makes a rename last. The rename is done, so a file system that cannot sync a folder is no failure."""
    with suppress(OSError):
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns an error of the operating system into a message about the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write the file: {_cause(error)}. Nothing was changed.", _shown(path)) from None


def _cause(error: OSError) -> str:
    return (error.strerror or type(error).__name__).lower()


def _shown(path: Path) -> str:
    with suppress(ValueError, OSError):
        return str(path.relative_to(Path.cwd()))
    return str(path)
