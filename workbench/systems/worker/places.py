"""Whose a path is: the project's, the working tree's, a library's or the machine's."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable

_INSTALLED = ("site-packages", "dist-packages", "node_modules", "__pycache__", ".git")
_NOT_PROJECT = tuple(f"{os.sep}{name}{os.sep}" for name in _INSTALLED)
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


class Places:
    def __init__(self, home: str, shielded: str | None) -> None:
        """`home` holds the project. For a project exported from git, `shielded` is the working tree."""
        self.home = os.path.join(home, "")
        self.shielded = shielded and os.path.join(shielded, "")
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

    def is_data_elsewhere(self, path: str, named: Iterable[str]) -> bool:
        """Whether a file outside the project is the user's. `named` are the file names in the project's code."""
        if self.is_installed(path + os.sep):
            return False
        if self.moved(path) != path:
            return True
        # Libraries keep their settings and caches in hidden folders of the home folder.
        top = os.path.relpath(path, os.path.expanduser("~")).split(os.sep)[0]
        if top == "Library" or (top.startswith(".") and top != os.pardir):
            return any(top in name.split(os.sep) for name in list(named))
        return not path.startswith((*_SYSTEM, *_SYSTEM_DATA))

    def moved(self, path: str) -> str:
        """A path in the working tree, as the same path in the exported commit."""
        inside = path + os.sep
        if not self.shielded or not inside.startswith(self.shielded) or inside.startswith(self.home):
            return path
        return path if self.is_installed(inside) else os.path.normpath(self.home + path[len(self.shielded) :])
