"""Copies the user's files into a tree as a system reaches for them.

The tree's `base` folder stands for the root of the file system, so that `..` and links stay inside it. A file that has
not been copied yet has a stand-in: an empty, sparse file of the same size and date. A folder is a stand-in while it may
lack entries. Stand-ins carry the sticky bit, so that the workbench and the observer know them without sharing memory.
"""

from __future__ import annotations

import errno
import os
import stat
from contextlib import suppress

from ...base import limits
from ...base.cache import NAME as CACHE
from .project_paths import is_inside, is_library_folder, is_system_file

_MOST_LINKS = 40


class TooLarge(OSError):
    def __init__(self, path: str) -> None:
        super().__init__(errno.EFBIG, os.strerror(errno.EFBIG), path)


def _mode(path: str) -> int:
    try:
        return os.lstat(path).st_mode
    except OSError:
        return 0


def _is_stand_in(path: str) -> bool:
    return bool(_mode(path) & stat.S_ISVTX)


def remove(path: str) -> None:
    if stat.S_ISDIR(_mode(path)):
        import shutil  # It is slow to import, and a plain gate copies nothing.

        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


class Copies:
    def __init__(self, base: str, project: str) -> None:
        self.base = base
        self.project = project
        self.home = self.copy_of(project)

    def copy_of(self, path: str) -> str:
        return (self.base + path).rstrip(os.sep)

    def original_of(self, copy: str) -> str:
        return copy[len(self.base) :] or os.sep

    def reach(self, path: str, follow: bool = True, links: int = 0) -> str:
        """Puts stand-ins along a path in the tree, and returns where it leads. A link may lead out of the tree."""
        if path in (self.home, self.base) or not is_inside(path, self.base):
            return path
        folder, name = os.path.split(path)
        folder = self.reach(folder, links=links)
        path = os.path.normpath(os.path.join(folder, name))
        if not is_inside(folder, self.base) or not is_inside(path, self.base):
            return path
        if not os.path.lexists(path) and _is_stand_in(folder):
            self.place(path)
        if follow and links < _MOST_LINKS and os.path.islink(path):
            return self.reach(os.path.join(folder, os.readlink(path)), links=links + 1)
        return path

    def place(self, copy: str) -> None:
        """Makes the stand-in for a file, if the user has that file."""
        original = self.original_of(copy)
        try:
            found = os.lstat(original)
        except OSError:
            return
        name = os.path.basename(original)
        if stat.S_ISLNK(found.st_mode):
            os.symlink(self.target_in_tree(original), copy)
        elif name in (CACHE, "__pycache__"):
            return
        elif name == ".git" or is_library_folder(original) or is_system_file(original, self.project):
            self.link(original)
        elif stat.S_ISDIR(found.st_mode):
            os.mkdir(copy)
            self.mark_incomplete(copy)
        elif stat.S_ISREG(found.st_mode):
            with open(copy, "wb") as file:
                file.truncate(found.st_size)
            _set_mode_and_date(copy, found, stat.S_ISVTX)
        else:
            self.link(original)  # It is a socket or a pipe, which holds no data.

    def target_in_tree(self, link: str) -> str:
        target = os.readlink(link)
        return self.copy_of(target) if os.path.isabs(target) else target

    def link(self, original: str) -> None:
        """Lets the tree use the original itself."""
        copy = self.copy_of(original)
        name = os.path.basename(original)
        if not (name == "node_modules" or (name.startswith("@") and "node_modules" in original)):
            os.symlink(original, copy)
            return
        # npm installs a package of the same repository as a link. That package belongs to the tree.
        os.mkdir(copy)
        for entry in os.scandir(original):
            target = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
            if is_inside(target, self.project) and "node_modules" not in target[len(self.project) :]:
                os.symlink(self.copy_of(target), self.copy_of(entry.path))
            else:
                self.link(entry.path)

    def mark_incomplete(self, folder: str) -> None:
        os.chmod(folder, 0o755 | stat.S_ISVTX)

    def fill(self, copy: str, whatever_its_size: bool = False) -> None:
        """Turns a stand-in into a copy. A folder gets a stand-in for each of its entries."""
        mode = _mode(copy)
        original = self.original_of(copy)
        if not mode & stat.S_ISVTX:
            return
        if stat.S_ISDIR(mode):
            with suppress(FileNotFoundError):
                for name in set(os.listdir(original)) - set(os.listdir(copy)):
                    self.place(os.path.join(copy, name))
            os.chmod(copy, 0o755)
            return
        import shutil

        found = os.stat(original)
        if found.st_size > limits.COPIED_BYTES and not whatever_its_size:
            raise TooLarge(original)
        os.chmod(copy, 0o600 | stat.S_ISVTX)
        shutil.copyfile(original, copy)
        _set_mode_and_date(copy, found)

    def fill_all(self, copy: str) -> None:
        """A stand-in is known by its path, so all that is in a folder must be copied before the folder is moved."""
        self.fill(copy)
        if stat.S_ISDIR(_mode(copy)):
            for name in os.listdir(copy):
                self.fill_all(os.path.join(copy, name))

    def keep_out(self, copy: str) -> None:
        """Makes sure that a file which is about to be deleted is not copied again."""
        if os.path.lexists(self.original_of(copy)):
            self.fill(os.path.dirname(copy))

    def drop_outdated(self, folder: str) -> None:
        """Deletes whatever differs from its original. It is copied again when it is next needed."""
        self.mark_incomplete(folder)
        for entry in list(os.scandir(folder)):
            original = self.original_of(entry.path)
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_folder and stat.S_ISDIR(_mode(original)) and entry.name != "node_modules":
                self.drop_outdated(entry.path)
            elif not is_current(entry.path, original):
                remove(entry.path)


def is_current(copy: str, original: str) -> bool:
    """Whether a file was copied after the original last changed, and has not changed since."""
    try:
        ours = os.lstat(copy)
        theirs = os.stat(original)
    except OSError:
        return False
    alike = (ours.st_size, ours.st_mtime_ns) == (theirs.st_size, theirs.st_mtime_ns)
    alike &= ours.st_mode & 0o777 == theirs.st_mode & 0o777
    return alike and stat.S_ISREG(ours.st_mode) and ours.st_ctime_ns > theirs.st_ctime_ns


def _set_mode_and_date(copy: str, original: os.stat_result, more_bits: int = 0) -> None:
    """A build tool must find the same files newer as in the project."""
    os.chmod(copy, original.st_mode & 0o777 | more_bits)
    os.utime(copy, ns=(original.st_atime_ns, original.st_mtime_ns))
