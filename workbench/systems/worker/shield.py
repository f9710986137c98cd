"""Keeps a system that was exported from git away from the working tree's code."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

Moved = Callable[[str], str]
"""Gives a path in the working tree as the same path in the exported commit, and any other path unchanged."""


def shield(moved: Moved, is_project: Callable[[str], bool]) -> None:
    sys.path[:] = [moved(entry) for entry in sys.path]
    sys.meta_path.insert(0, _Redirect(moved))
    # A child process is beyond these hooks, so its own search paths must lead to the commit first.
    root = os.getcwd()
    for name in ("PATH", "PYTHONPATH", "NODE_PATH"):
        entries = os.environ[name].split(os.pathsep) if os.environ.get(name) else []
        first = [moved(entry) for entry in entries if moved(entry) != entry]
        if name == "PYTHONPATH":
            first += [root, os.path.join(root, "src"), *filter(is_project, sys.path)]
        if first:
            os.environ[name] = os.pathsep.join(dict.fromkeys(first + entries))


class _Redirect:
    """Editable installs find modules in the working tree. This finds the same ones in the exported commit."""

    def __init__(self, moved: Moved) -> None:
        self.moved = moved

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        finders = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec is None:
            return None
        place = next(iter(spec.submodule_search_locations or ()), spec.origin or "")
        if self.moved(place) == place:
            return spec
        if found := PathFinder.find_spec(name, [os.path.dirname(self.moved(place))]):
            return found
        raise ModuleNotFoundError(f"No module named {name!r} at that commit", name=name)
