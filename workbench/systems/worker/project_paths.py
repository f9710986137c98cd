"""Tells the user's own files from installed libraries and from the files of the operating system."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress

OWN_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
LIBRARY_FOLDERS = ("site-packages", "dist-packages", "node_modules")
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_SKIPPED_FOLDERS = frozenset((*LIBRARY_FOLDERS, "__pycache__", ".git"))
# Only the bytecode in `__pycache__` is skipped, since libraries such as Numba keep caches of their own there.
_IN_SKIPPED_FOLDER = re.compile(rf"/({'|'.join(LIBRARY_FOLDERS)}|\.git)(/|$)|/__pycache__(/?$|/[^/]*\.pyc)")
_LIBRARY = re.compile(f"^.*?/({'|'.join(LIBRARY_FOLDERS)})/[^/]+")
_NODE_PACKAGE = re.compile(r"^.*/node_modules/(@[^/]+/)?[^/@][^/]*(?=/)")
_COMPILED_OR_STANDARD = re.compile(r"\.(so(\.[\d.]+)?|dylib)$|/lib(64)?/python3")
_PARTS_OF_AN_INSTALLATION = ("bin", "conf", "etc", "include", "lib", "lib64", "libexec", "share", "ssl", "pyvenv.cfg")
_SYSTEM_FOLDERS = re.compile(
    r"/(s?bin|dev|etc|lib\w*|nix|proc|run|snap|sys|Library|System|opt/homebrew|private/etc|var/(cache|run)"
    r"|usr(/local)?/(s?bin|include|lib\w*|share))(/|$)"
)


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def is_system_file(path: str, project: str) -> bool:
    return bool(_SYSTEM_FOLDERS.match(path)) and not is_inside(path, project)


def is_environment(folder: str, markers: tuple[str, ...] = ENVIRONMENT_MARKERS) -> bool:
    return any(os.path.lexists(os.path.join(folder, name)) for name in markers)


def is_library_folder(path: str) -> bool:
    return os.path.basename(path) in LIBRARY_FOLDERS or is_environment(path)


def library_of(path: str) -> str | None:
    """The installed package that a file belongs to, such as `site-packages/numpy`."""
    found = _LIBRARY.match(path)
    return found[0] if found else None


def node_package_of(path: str) -> str | None:
    """The innermost Node package that a file belongs to, such as `node_modules/@shop/words`."""
    found = _NODE_PACKAGE.match(path)
    return found[0] if found else None


def is_hidden_in_home(path: str) -> bool:
    """Libraries keep their settings and caches in hidden folders of the home folder."""
    home = os.path.expanduser("~").rstrip(os.sep)
    return path.startswith((f"{home}/.", f"{home}/Library/"))


def project_files(folder: str, markers: tuple[str, ...] = ENVIRONMENT_MARKERS) -> Iterator[str]:
    """Every file and link under a folder. It skips hidden and installed folders, and those that hold a marker file."""
    with suppress(OSError):
        entries = list(os.scandir(folder))
        folders = []
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry)
            else:
                yield entry.path
        for entry in folders:
            is_skipped = entry.name.startswith(".") or entry.name in _SKIPPED_FOLDERS
            if not is_skipped and not is_environment(entry.path, markers):
                yield from project_files(entry.path, markers)


class ProjectPaths:
    def __init__(self, home: str, project: str) -> None:
        """`project` is the working tree. `home` is where the system runs: there, or in a copy of it."""
        self.home = home
        self.project = project
        standard_library = os.path.dirname(os.__file__)
        self._installed: tuple[str, ...] = (OWN_PACKAGE + os.sep, standard_library + os.sep)
        self._environments: dict[str, bool] = {}
        for prefix in (sys.prefix, sys.base_prefix):
            self._add_installation(prefix)

    def _add_installation(self, prefix: str) -> None:
        top = os.path.join(prefix, "")
        parts = [top + part + os.sep for part in _PARTS_OF_AN_INSTALLATION]
        if self._holds(top):
            parts = [part for part in parts if not self._holds(part)]
        self._installed += tuple(part for part in parts if part not in self._installed)

    def _holds(self, folder: str) -> bool:
        folder = folder.rstrip(os.sep)
        return is_inside(self.project, folder) or is_inside(self.home, folder)

    def add_program(self, path: str) -> None:
        """A program outside the project, such as `/opt/node/bin/node`, is installed, and so is what comes with it."""
        real = os.path.realpath(path)
        folder = os.path.dirname(real)
        if os.path.basename(folder) == "bin" and os.path.isfile(real) and not self._is_ours(real):
            self._add_installation(os.path.dirname(folder))

    def _is_ours(self, path: str) -> bool:
        return is_inside(path, self.home) or is_inside(path, self.project)

    def is_project(self, path: str) -> bool:
        return is_inside(path, self.home) and not self.is_installed(path)

    def is_in_installation(self, path: str) -> bool:
        """Whether a file is part of Python, of a program that has been run, or of the operating system."""
        return path.startswith(self._installed) or is_system_file(path, self.project)

    def is_installed(self, path: str) -> bool:
        if _IN_SKIPPED_FOLDER.search(path) or (path + os.sep).startswith(self._installed):
            return True
        if not self._is_ours(path) and (_SYSTEM_FOLDERS.match(path) or _COMPILED_OR_STANDARD.search(path)):
            return True
        return self._is_in_environment(os.path.dirname(path))

    def _is_in_environment(self, folder: str) -> bool:
        if folder not in self._environments:
            is_top = not folder or self._holds(folder)
            found = not is_top and (is_environment(folder) or self._is_in_environment(os.path.dirname(folder)))
            self._environments[folder] = found
        return self._environments[folder]

    def in_copy(self, path: str) -> str:
        """A path in the working tree as the same path in the copy. Any other path is returned as it is."""
        if not is_inside(path, self.project) or is_inside(path, self.home) or self.is_installed(path):
            return path
        return os.path.normpath(self.home + path[len(self.project) :])
