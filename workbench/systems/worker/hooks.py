"""What a worker changes in Python before it runs the user's code: how modules are loaded, and an audit hook."""

from __future__ import annotations

import builtins
import io
import os
import sys
import threading
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, FrameType
from typing import Any

from ...base.stamps import SQLITE_LOG
from .notes import Seen, Use, use_of_open
from .project_paths import LIBRARY_FOLDERS, ProjectPaths, is_hidden_in_home
from .seccomp import UNSEEN_FOLDER
from .tracking import Tracker

_PATH_TYPES = (str, bytes, os.PathLike)
_LISTINGS = ("os.listdir", "os.scandir")
_CHANGES = {
    "os.mkdir": (Use.MAKE,),
    "os.remove": (Use.REMOVE,),
    "os.rmdir": (Use.REMOVE,),
    "os.rename": (Use.MOVE, Use.REPLACE),
    "os.truncate": (Use.WRITE,),
}
"""The audit events that change files, with the use of each path among their first arguments."""
_SETTINGS = ("os.putenv", "os.unsetenv")
_EVENTS = frozenset(("open", "sqlite3.connect", *_SETTINGS, *_LISTINGS, *_CHANGES))


class _ThreadFlag(threading.local):
    on = False


class Hooks:
    def __init__(self, tracker: Tracker, observed: bool) -> None:
        """If the process is `observed`, the audit hook adds only what depends on who uses a file."""
        self.tracker = tracker
        self.paths = tracker.paths
        self.observed = observed
        self.folders: list[str] = []
        """Where the project's own modules are looked for."""
        self.libraries: list[str] = []
        """The installed modules that a spare worker or the fork server may import ahead of time."""
        self._busy = _ThreadFlag()
        self._preloadable = True
        self._environment: dict[str, str] = {}
        self._is_same_environment: bool | None = True
        """None if a variable has been set since the environment was last compared."""
        self._cached_code = SourceFileLoader.get_code

    def change_loading(self) -> None:
        """From now on, the project's modules are compiled from their source, and found in the tree if there is one."""
        if self.tracker.tree:
            if not self.observed:
                _redirect_open(self.paths)
            _redirect_imports(self.paths, self.tracker.tree["packages"])
        if self.observed:
            tree = self.tracker.tree["base"] if self.tracker.tree else None
            _look_for_libraries_unseen(tree)

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            return self._code(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    def note_files(self) -> None:
        for folder in sys.path:
            if os.path.basename(folder) in LIBRARY_FOLDERS:  # What was preloaded from there has not been seen.
                self.tracker.note(Seen.LIBRARY, os.path.join(folder, "*"))
        self._environment = dict(os.environ)
        sys.meta_path.append(self)
        sys.addaudithook(self._audit)

    def report(self, use: Use, path: str) -> None:
        """Tells the tracker of a use. What the tracker itself then reads is not reported."""
        if self._busy.on:
            return
        self._busy.on = True
        try:
            full = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
            copy = self.tracker.in_tree(use, full) if self.observed else None
            self.tracker.saw(use, copy or full)
        finally:
            self._busy.on = False

    def _code(self, loader: SourceFileLoader, name: str) -> CodeType | None:
        if self.paths.is_installed(loader.path):
            # A library that is imported after the project set a variable may depend on it, so it is not preloaded.
            if self._preloadable and self._has_first_environment() and not name.startswith("_workbench"):
                self.libraries.append(name)
            return self._cached_code(loader, name)
        if _is_importing_library():
            # Preloading that library would import this module too, which would not be noted and would go stale.
            self._preloadable = False
            self.libraries = []
        # Bytecode goes stale when a file changes within a second and keeps its size.
        return loader.source_to_code(loader.get_data(loader.path), loader.path)

    def _has_first_environment(self) -> bool:
        if self._is_same_environment is None:
            self._is_same_environment = dict(os.environ) == self._environment
        return self._is_same_environment

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """As the last import finder, this sees only missing modules. It notes them, since creating one is a change."""
        for folder in path or self.folders:
            if self.paths.is_project(folder):
                stem = os.path.join(folder, name.rpartition(".")[2])
                self.report(Use.LOOK, stem + ".py")
                self.report(Use.LOOK, stem)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or self._busy.on:
            return
        if event in _SETTINGS:
            self._is_same_environment = None
            return
        given = "." if arguments[0] is None else arguments[0]
        if not isinstance(given, _PATH_TYPES):
            return
        name = os.fsdecode(given)
        if "\0" in name:
            return
        if event in _LISTINGS:
            if "importlib" not in sys._getframe(1).f_code.co_filename:
                self.report(Use.LIST, name)
        elif event == "open":
            self._audit_open(name, use_of_open(arguments[2]))
        elif self.observed:
            return
        elif event == "sqlite3.connect":
            self._audit_database(name)
        else:
            for use, path in zip(_CHANGES[event], arguments):  # noqa: B905
                self.report(use, os.fsdecode(path))

    def _audit_open(self, name: str, use: Use) -> None:
        if not self.observed:
            self.report(use, name)
        # Where libraries keep their caches, a file is the user's only if the project's own code opens it.
        if use is Use.READ and is_hidden_in_home(name) and not self.paths.is_installed(name) and not _is_in_library():
            self.tracker.note(Seen.READ, os.path.normpath(name))

    def _audit_database(self, name: str) -> None:
        """SQLite also takes a URI. In WAL mode it keeps the latest changes in a second file."""
        if name.startswith("file:"):
            from urllib.parse import unquote, urlsplit

            name = unquote(urlsplit(name).path)
        if name in ("", ":memory:"):
            return
        for path in (name, os.path.realpath(name) + SQLITE_LOG):
            try:
                self.report(Use.UPDATE, path)
            except PermissionError:
                if not self.tracker.tree:
                    raise


def _callers() -> list[CodeType]:
    found = []
    frame: FrameType | None = sys._getframe()
    while frame:
        found.append(frame.f_code)
        frame = frame.f_back
    return found


def _is_importing_library() -> bool:
    return any(code.co_name == "<module>" and "-packages" in code.co_filename for code in _callers())


def _is_in_library() -> bool:
    ours = os.path.dirname(__file__)
    return any("-packages" in code.co_filename and not code.co_filename.startswith(ours) for code in _callers())


def _look_for_libraries_unseen(tree: str | None) -> None:
    """Importing scikit-learn looks at 5,000 installed files, and pausing for each would make it a tenth slower."""
    importer: Any = sys.modules["_frozen_importlib_external"]
    standard = os.path.dirname(os.__file__) + os.sep

    def path_stat(path: str) -> os.stat_result:
        is_installed = path.startswith(standard) or (path.startswith(os.sep) and "-packages/" in path)
        if is_installed and not (tree and path.startswith(tree)):
            return os.stat(path, dir_fd=UNSEEN_FOLDER)
        return os.stat(path)

    importer._path_stat = path_stat


def _redirect_open(paths: ProjectPaths) -> None:
    """From now on, `open` leads to the copy where it is given a full path into the working tree."""
    plain_open = io.open

    def open_in_copy(file: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(file, _PATH_TYPES) and os.path.isabs(file):
            name = os.path.normpath(os.fsdecode(file))
            if paths.in_copy(name) != name:
                file = paths.in_copy(name)
        return plain_open(file, *arguments, **options)

    builtins.open = io.open = open_in_copy


def _redirect_imports(paths: ProjectPaths, packages: list[str]) -> None:
    """From now on, modules are imported from the copy. `packages` are folders there that hide installed versions."""
    sys.path[:] = [*packages, *map(paths.in_copy, sys.path)]
    sys.meta_path.insert(0, _CopyFinder(paths))
    # These hooks do not reach a child process, so its own search paths must lead to the copy first.
    root = os.getcwd()
    for name in ("PATH", "PYTHONPATH", "NODE_PATH"):
        entries = os.environ[name].split(os.pathsep) if os.environ.get(name) else []
        first = [paths.in_copy(entry) for entry in entries if paths.in_copy(entry) != entry]
        if name == "PYTHONPATH":
            first += [root, os.path.join(root, "src"), *filter(paths.is_project, sys.path)]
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
        found = PathFinder.find_spec(name, [os.path.dirname(self.paths.in_copy(place))])
        if found is None:
            raise ModuleNotFoundError(f"No module named {name!r} at that commit", name=name)
        return found
