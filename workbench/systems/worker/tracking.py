"""Notes every file of the project that the user's code reads, and keeps that code fresh."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, update_wrapper
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from stat import S_ISREG
from types import CodeType, FrameType
from typing import Any

from ...base.stamps import Stamp, digest_of, stamp_of

_EVENTS = frozenset(("open", "os.listdir", "os.scandir", "sqlite3.connect", "os.rename", "os.mkdir"))
_NAMES = (str, bytes, os.PathLike)
_LOOKS = 1000
"""Code that looks for more files than this is trying its inputs as names."""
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
        self._looks, self._apart = _LOOKS, True
        self._environment = dict(os.environ)
        roots = {os.path.dirname(os.__file__), *(os.path.join(root, "lib") for root in (sys.prefix, sys.base_prefix))}
        roots.add(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
        self._installed = tuple(os.path.join(root, "") for root in roots)

    def install(self) -> None:
        sys.addaudithook(self._audit)
        self._track_looks()
        cached_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if self._is_installed(loader.path):
                # A library imported after the project set a variable may depend on it, so it must wait its turn.
                if self._apart and "-packages" in loader.path and dict(os.environ) == self._environment:
                    self.libraries.append(name)
                return cached_code(loader, name)
            if self._within_library():
                # Importing that library ahead of time would bring in this module too, unseen and soon stale.
                self._apart, self.libraries = False, []
            # Bytecode goes stale when a file changes within a second and keeps its size.
            self.note(loader.path)
            code = loader.source_to_code(loader.get_data(loader.path), loader.path)
            self._note_named_files(code, os.path.dirname(loader.path))
            return code

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        if self.shielded:
            sys.path[:] = [self.moved(entry) for entry in sys.path]
            sys.meta_path.insert(0, _Redirect(self))
            self._shield_children()
        sys.meta_path.append(_Missing(self))

    def _within_library(self) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame and not (frame.f_code.co_name == "<module>" and "-packages" in frame.f_code.co_filename):
            frame = frame.f_back
        return frame is not None

    def _shield_children(self) -> None:
        """A child process is beyond these hooks, so its own search paths must lead to the commit first."""
        root = os.getcwd()
        for name in ("PATH", "PYTHONPATH", "NODE_PATH"):
            entries = os.environ[name].split(os.pathsep) if os.environ.get(name) else []
            first = [self.moved(entry) for entry in entries if self.moved(entry) != entry]
            if name == "PYTHONPATH":
                first += [root, os.path.join(root, "src"), *filter(self.is_project, sys.path)]
            if first:
                os.environ[name] = os.pathsep.join(dict.fromkeys(first + entries))
        self._environment = dict(os.environ)

    def take(self) -> dict[str, tuple[Stamp, str] | None]:
        """The files noted since the last call. None marks one that the code writes itself, and so is no input."""
        fresh, self._fresh = self._fresh, {}
        return fresh

    def note(self, path: str) -> None:
        if path not in self._known and not getattr(self._busy, "on", False):
            self._known.add(path)
            with self._unheard():
                self._fresh[path] = stamp_of(path), digest_of(path)

    def note_named(self, path: str) -> None:
        """Native libraries and child processes open files unseen, so a file that the project names counts too."""
        if self.is_project(path) and not path.endswith(".log") and os.path.lexists(path) and os.path.isfile(path):
            self.note(path)

    @contextmanager
    def _unheard(self) -> Iterator[None]:
        """Our own reading is not the code's."""
        self._busy.on = True
        try:
            yield
        finally:
            self._busy.on = False

    def is_project(self, path: str) -> bool:
        inside = os.path.join(path, "")
        return inside.startswith(self.home) and not self._is_installed(inside)

    def _is_installed(self, path: str) -> bool:
        return path.startswith(self._installed) or any(part in path for part in _NOT_PROJECT)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event not in _EVENTS or getattr(self._busy, "on", False):
            return
        given = args[event == "os.rename"]
        if not isinstance(given, _NAMES) and given is not None:
            return
        name = os.fsdecode(given or ".")
        path = os.path.abspath(name)
        if self._is_installed(path + os.sep):
            return
        # What the code reaches by `..` is as much its own as what lies inside.
        ours = self.is_project(path) or os.pardir in name.split(os.sep)
        creates = event == "open" and args[2] & _WRITING and args[2] & os.O_CREAT
        if creates or event == "os.rename" or (event == "os.mkdir" and not os.path.lexists(path)):
            if ours or self.moved(path) != path:
                self._known.add(path)
                self._fresh[path] = None
        elif event == "open" and self.shielded and self.moved(real := os.path.realpath(path)) != real:
            self._admit(real)
        elif ours and (
            event == "open" or (event != "os.mkdir" and "importlib" not in sys._getframe(1).f_code.co_filename)
        ):
            self.note(path)

    def _admit(self, path: str) -> None:
        """Of the working tree, a commit may read only data that git lacks, such as weights, or that is unchanged."""
        with self._unheard():
            then = digest_of(self.moved(path)) if os.path.isfile(path) and path not in self._known else ""
            if path.endswith(".py") or (then and then != digest_of(path)):
                raise PermissionError(f"a git baseline may not load {path} from the working tree")
        self.note(path)

    def _track_looks(self) -> None:
        """No audit event tells of `exists()`. A file that was missing, or is a mere marker, counts all the same."""
        stat = os.stat

        def look(path: Any) -> None:
            if self._looks and isinstance(path, _NAMES) and not getattr(self._busy, "on", False):
                path = os.path.abspath(os.fsdecode(path))
                if path not in self._known and self.is_project(path):
                    self._looks -= 1
                    self.note(path)

        def looking(path: Any, **options: Any) -> os.stat_result:
            try:
                found = stat(path, **options)
            except FileNotFoundError:
                look(path)
                raise
            if not found.st_size and S_ISREG(found.st_mode):
                look(path)
            return found

        # Like the original, and unlike a function, it stays unbound where a class holds it, as older pathlib does.
        tracked = update_wrapper(partial(looking), stat)
        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            able.update([tracked] if stat in able else [])
        os.stat = tracked

    def _note_named_files(self, code: CodeType, folder: str) -> None:
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._note_named_files(constant, folder)
            elif isinstance(constant, str) and "." in constant[-9:] and len(constant) < 200 and "\0" not in constant:
                for base in (os.getcwd(), folder):
                    self.note_named(os.path.normpath(os.path.join(base, constant)))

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
