"""Notes every file of the project that the user's code reads, and keeps that code fresh."""

from __future__ import annotations

import os
import sys
import threading
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType
from typing import Any

from ...stamps import Stamp, digest_of, stamp_of

_WRITING = os.O_WRONLY | os.O_RDWR
_NOT_PROJECT = tuple(f"{os.sep}{name}{os.sep}" for name in ("site-packages", "dist-packages", "__pycache__", ".git"))


class Tracker:
    def __init__(self, home: str, shielded: str | None) -> None:
        """`home` holds the project. `shielded` is a working tree from which no code may be loaded."""
        self.home = os.path.join(home, "")
        self.shielded = shielded and os.path.join(shielded, "")
        self.folders: list[str] = []
        """Where the project's own modules are looked for."""
        self.libraries: list[str] = []
        """Third-party modules that a spare worker may import ahead of time."""
        self._known: set[str] = set()
        self._fresh: dict[str, tuple[Stamp, str] | None] = {}
        self._busy = threading.local()
        self._environment = dict(os.environ)
        roots = {os.path.dirname(os.__file__), *(os.path.join(root, "lib") for root in (sys.prefix, sys.base_prefix))}
        roots.add(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
        self._installed = tuple(os.path.join(root, "") for root in roots)

    def install(self) -> None:
        sys.addaudithook(self._audit)
        cached_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if self._is_installed(loader.path):
                # A library imported after the project set a variable may depend on it, so it must wait its turn.
                if "-packages" in loader.path and dict(os.environ) == self._environment:
                    self.libraries.append(name)
                return cached_code(loader, name)
            # Bytecode goes stale when a file changes within a second and keeps its size.
            self.note(loader.path)
            code = loader.source_to_code(loader.get_data(loader.path), loader.path)
            self._note_named_files(code, os.path.dirname(loader.path))
            return code

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        if self.shielded:
            sys.path[:] = [self.moved(entry) for entry in sys.path]
            sys.meta_path.insert(0, _Redirect(self))
        sys.meta_path.append(_Missing(self))

    def take(self) -> dict[str, tuple[Stamp, str] | None]:
        """The files noted since the last call. None marks one that the code writes itself, and so is no input."""
        fresh, self._fresh = self._fresh, {}
        return fresh

    def note(self, path: str) -> None:
        if path not in self._known and not getattr(self._busy, "on", False):
            self._known.add(path)
            self._busy.on = True
            try:
                self._fresh[path] = stamp_of(path), digest_of(path)
            finally:
                self._busy.on = False

    def is_project(self, path: str) -> bool:
        inside = os.path.join(path, "")
        return inside.startswith(self.home) and not self._is_installed(inside)

    def _is_installed(self, path: str) -> bool:
        return path.startswith(self._installed) or any(part in path for part in _NOT_PROJECT)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir", "sqlite3.connect", "os.rename"):
            return
        name = args[event == "os.rename"]
        if not isinstance(name, (str, bytes, os.PathLike)):
            return
        path = os.path.abspath(os.fsdecode(name))
        if self.moved(path) != path and path.endswith(".py") and event == "open":
            raise PermissionError(f"a git baseline may not load {path} from the working tree")
        if not self.is_project(path):
            return
        if event == "os.rename" or (event == "open" and args[2] & _WRITING and args[2] & os.O_CREAT):
            self._known.add(path)
            self._fresh[path] = None
        elif event == "open" or "importlib" not in sys._getframe(1).f_code.co_filename:
            self.note(path)

    def _note_named_files(self, code: CodeType, folder: str) -> None:
        """Native libraries and child processes open files unseen, so a file that the source names counts too."""
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._note_named_files(constant, folder)
            elif isinstance(constant, str) and "." in constant[-9:] and len(constant) < 200 and "\0" not in constant:
                for base in (os.getcwd(), folder):
                    path = os.path.normpath(os.path.join(base, constant))
                    if self.is_project(path) and not path.endswith(".log") and os.path.isfile(path):
                        self.note(path)

    def moved(self, path: str) -> str:
        """A path in the working tree, as the same path in the exported commit."""
        inside = path + os.sep
        if not self.shielded or not inside.startswith(self.shielded) or inside.startswith(self.home):
            return path
        return path if self._is_installed(inside) else os.path.normpath(self.home + path[len(self.shielded) :])


class _Redirect:
    """Editable installs find modules in the working tree. This finds the same ones in the exported commit."""

    def __init__(self, tracker: Tracker) -> None:
        self.moved = tracker.moved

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


class _Missing:
    """Asked last, so only about modules that do not exist. Creating one of those is a change too."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        for folder in path or self.tracker.folders:
            if self.tracker.is_project(folder):
                stem = os.path.join(folder, name.rpartition(".")[2])
                self.tracker.note(stem + ".py")
                self.tracker.note(stem)
