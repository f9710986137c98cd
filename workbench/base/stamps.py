"""Tells whether a file has changed. The worker process loads this too, so it imports nothing from the package."""

from __future__ import annotations

import os
from hashlib import sha256

Stamp = tuple[int, ...]
"""A file's size, change times and inode. It is empty for a missing file."""
SQLITE_LOG = "-wal"
"""The suffix of SQLite's write-ahead log. Reading a database creates an empty log, which is no change."""
SQLITE_MEMORY = "-shm"
"""The suffix of the file through which SQLite's readers and writers share that log."""


def stamp_of(path: str) -> Stamp:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return ()
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino


def digest_of(path: str) -> str:
    """The hash of a file's bytes or of a folder's names. Empty where there is neither."""
    digest = sha256()
    try:
        if os.path.isdir(path):
            names = filter(_is_content, os.listdir(path))
            digest.update(os.fsencode("\0".join(sorted(names))))
        elif path.endswith(SQLITE_LOG) and not os.path.getsize(path):
            return ""
        elif os.path.isfile(path):
            with open(path, "rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
        else:
            return ""
    except OSError:
        return ""
    return digest.hexdigest()


def _is_content(name: str) -> bool:
    """Hidden files, editors' backups and bytecode come and go, and do not change what a folder holds."""
    return not name.startswith(".") and not name.endswith("~") and name != "__pycache__"
