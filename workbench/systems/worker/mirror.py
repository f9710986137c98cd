"""A mirror is a temporary copy of the working tree, in which files can change while the real ones stay as they are.

It starts as links to the working tree. A link becomes a copy just before it is written, or loaded as code.
"""

from __future__ import annotations

import builtins
import io
import os
import shutil
import sys
from collections import deque
from contextlib import suppress
from typing import Any

from .project_paths import INSTALLED_FOLDERS

COPIED_FILES, COPIED_BYTES = 5000, 8 << 20
"""Another program gets copies of this many files, up to this size each. It reaches the others through links."""
_NOT_COPIED = INSTALLED_FOLDERS | {".workbench"}
_STARTS = frozenset(("subprocess.Popen", "os.system", "os.posix_spawn", "os.exec"))
_WRITES = {"os.rename": (0, 1), "os.link": (1,), "os.symlink": (1,)} | dict.fromkeys(
    ("os.mkdir", "os.remove", "os.rmdir", "os.truncate", "os.chmod", "os.utime", "shutil.rmtree", "sqlite3.connect"),
    (0,),
)
"""The audit events that change files, each with the positions of its path arguments."""


class Mirror:
    def __init__(self, original: str, path: str) -> None:
        self.original, self.path = original, path
        self._busy = False

    def reset(self, folder: str = "") -> None:
        """Makes the mirror equal to the working tree again. It keeps the copies that are still equal."""
        ours, theirs = os.path.join(self.path, folder), os.path.join(self.original, folder)
        missing = set(os.listdir(theirs))
        for entry in list(os.scandir(ours)):
            if entry.is_symlink() and entry.name in missing:
                missing.discard(entry.name)
                continue
            real = os.path.join(theirs, entry.name)
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_folder and os.path.isdir(real):
                self.reset(os.path.join(folder, entry.name))
            elif is_folder:
                shutil.rmtree(entry.path)
                continue
            elif entry.name not in missing or not _alike(entry.path, real):
                os.unlink(entry.path)
                continue
            missing.discard(entry.name)
        for name in missing:
            os.symlink(os.path.join(theirs, name), os.path.join(ours, name))

    def write(self, name: str, data: bytes | None) -> None:
        """Gives a file other content. None removes it."""
        path = os.path.join(self.path, name)
        self.detach(os.path.dirname(name))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with suppress(FileNotFoundError):
            os.unlink(path)
        if data is not None:
            with open(path, "wb") as file:
                file.write(data)
            with suppress(FileNotFoundError):
                shutil.copymode(os.path.join(self.original, name), path)

    def detach(self, name: str) -> None:
        """Replaces the links on the way to a file or folder, so that writing there changes only the mirror."""
        ours, theirs = self.path, self.original
        for part in filter(None, name.split(os.sep)):
            ours, theirs = os.path.join(ours, part), os.path.join(theirs, part)
            if not os.path.islink(ours) or os.readlink(ours) != theirs:
                continue
            if os.path.isdir(theirs):
                os.unlink(ours)
                os.mkdir(ours)
                self.reset(os.path.relpath(ours, self.path))
            elif os.path.isfile(theirs):
                os.unlink(ours)
                shutil.copy2(theirs, ours)

    def detach_all(self) -> None:
        """Another program cannot be watched, so it gets copies in advance, the nearest to the top first."""
        folders, left = deque([""]), COPIED_FILES
        while folders and left > 0:
            self.detach(folder := folders.popleft())
            for entry in list(os.scandir(os.path.join(self.original, folder))):
                name = os.path.join(folder, entry.name)
                if entry.is_dir(follow_symlinks=False):
                    if entry.name not in _NOT_COPIED and not os.path.exists(os.path.join(entry.path, "pyvenv.cfg")):
                        folders.append(name)
                elif entry.is_file() and entry.stat().st_size <= COPIED_BYTES:
                    self.detach(name)
                    left -= 1

    def confine(self) -> None:
        """From now on, this process finds the mirror where it looks for the working tree, and writes only there."""
        self.redirect()
        sys.addaudithook(self._audit)

    def redirect(self) -> None:
        """From now on, `open` leads to the mirror even where it is given a full path into the working tree."""
        plain_open = io.open

        def mirrored_open(file: Any, *arguments: Any, **options: Any) -> Any:
            name = None if self._busy else _name_in(self.original, file)
            return plain_open(file if name is None else os.path.join(self.path, name), *arguments, **options)

        builtins.open = io.open = mirrored_open

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._busy or not (event == "open" or event in _WRITES or event in _STARTS):
            return
        self._busy = True
        try:
            if event in _STARTS:
                self.detach_all()
            elif event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR):
                for place in _WRITES.get(event, (0,)):
                    self._before_writing(arguments[place])
            elif str(arguments[0]).endswith(".py"):
                self.detach(_name_in(self.path, arguments[0]) or "")
        finally:
            self._busy = False

    def _before_writing(self, path: Any) -> None:
        if _name_in(self.original, path) is not None:
            raise PermissionError(f"a variant may not change {path} in the working tree")
        self.detach(_name_in(self.path, path) or "")


def _name_in(folder: str, path: Any) -> str | None:
    """A project file's path from a folder. None for anything else, such as an installed library or a descriptor."""
    if not isinstance(path, (str, bytes, os.PathLike)):
        return None
    full, inside = os.path.abspath(os.fsdecode(path)), os.path.join(folder, "")
    if not full.startswith(inside) or not _NOT_COPIED.isdisjoint(full[len(inside) :].split(os.sep)):
        return None
    return full[len(inside) :]


def _alike(copy: str, original: str) -> bool:
    try:
        ours, theirs = os.stat(copy), os.stat(original)
    except OSError:
        return False
    return (ours.st_size, ours.st_mtime_ns) == (theirs.st_size, theirs.st_mtime_ns)
