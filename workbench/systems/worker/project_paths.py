"""Tells the project's files from installed ones, and keeps a copy of the project away from the working tree."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

INSTALLED_FOLDERS = frozenset(("site-packages", "dist-packages", "node_modules", "__pycache__", ".git"))
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_NOT_PROJECT = tuple(f"{os.sep}{name}{os.sep}" for name in INSTALLED_FOLDERS)
_SYSTEM = ("/bin/", "/dev/", "/etc/", "/lib/", "/lib64/", "/nix/", "/opt/homebrew/", "/private/etc/", "/proc/", "/run/")
_SYSTEM_DATA = (
    "/sys/",
    "/usr/bin/",
    "/usr/lib",
    "/usr/local/bin/",
    "/usr/local/lib/",
    "/usr/share/",
    "/Library/",
    "/System/",
)


def project_files(folder: str, markers: tuple[str, ...] = ENVIRONMENT_MARKERS) -> Iterator[str]:
    """Every file and link under a folder. It skips hidden and installed folders, and those that hold a marker file."""
    with suppress(OSError):
        entries = list(os.scandir(folder))
        yield from (entry.path for entry in entries if not entry.is_dir(follow_symlinks=False))
        for entry in entries:
            skipped = not entry.is_dir(follow_symlinks=False) or entry.name[0] == "." or entry.name in INSTALLED_FOLDERS
            if not skipped and not any(os.path.lexists(f"{entry.path}{os.sep}{name}") for name in markers):
                yield from project_files(entry.path, markers)


class ProjectPaths:
    def __init__(self, home: str, working_tree: str | None) -> None:
        """`home` holds the project. `working_tree` is given if `home` is a copy, such as an exported commit."""
        self.home = os.path.join(home, "")
        self.working_tree = working_tree and os.path.join(working_tree, "")
        parts = ("lib", "lib64", "share", "etc", "ssl", "pyvenv.cfg")
        roots = {os.path.join(root, part) for root in (sys.prefix, sys.base_prefix) for part in parts}
        roots |= {os.path.dirname(os.__file__), sys.executable}
        roots.add(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
        self._installed = tuple(os.path.join(root, "") for root in roots)

    def is_project(self, path: str) -> bool:
        inside = path + os.sep
        return inside.startswith(self.home) and not self.is_installed(inside)

    def is_installed(self, path: str) -> bool:
        return path.startswith(self._installed) or any(part in path for part in _NOT_PROJECT)

    def is_outside_data(self, path: str, named: Iterable[str]) -> bool:
        """Whether a file outside the project is the user's. `named` are the file names in the project's code."""
        if self.is_installed(path + os.sep):
            return False
        if self.in_copy(path) != path:
            return True
        # Libraries keep their settings and caches in hidden folders of the home folder.
        top = os.path.relpath(path, os.path.expanduser("~")).split(os.sep)[0]
        if top == "Library" or (top.startswith(".") and top != os.pardir):
            return any(top in name.split(os.sep) for name in list(named))
        return not path.startswith((*_SYSTEM, *_SYSTEM_DATA))

    def in_copy(self, path: str) -> str:
        """A path in the working tree as the same path in the copy. Any other path is returned as it is."""
        inside = path + os.sep
        if not self.working_tree or not inside.startswith(self.working_tree) or inside.startswith(self.home):
            return path
        return path if self.is_installed(inside) else os.path.normpath(self.home + path[len(self.working_tree) :])

    def redirect_imports(self) -> None:
        """From now on, modules that would be found in the working tree are imported from the copy."""
        sys.path[:] = [self.in_copy(entry) for entry in sys.path]
        sys.meta_path.insert(0, _CopyFinder(self))
        # These hooks do not reach a child process, so its own search paths must lead to the copy first.
        root = os.getcwd()
        for name in ("PATH", "PYTHONPATH", "NODE_PATH"):
            entries = os.environ[name].split(os.pathsep) if os.environ.get(name) else []
            first = [self.in_copy(entry) for entry in entries if self.in_copy(entry) != entry]
            if name == "PYTHONPATH":
                first += [root, os.path.join(root, "src"), *filter(self.is_project, sys.path)]
            if first:
                os.environ[name] = os.pathsep.join(dict.fromkeys(first + entries))


class _CopyFinder:
    """An editable install finds modules in the working tree. This finds the same modules in the copy."""

    def __init__(self, paths: ProjectPaths) -> None:
        self.paths = paths

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        finders = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec is None:
            return None
        place = next(iter(spec.submodule_search_locations or ()), spec.origin or "")
        if self.paths.in_copy(place) == place:
            return spec
        if found := PathFinder.find_spec(name, [os.path.dirname(self.paths.in_copy(place))]):
            return found
        raise ModuleNotFoundError(f"No module named {name!r} at that commit", name=name)
