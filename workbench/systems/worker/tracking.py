"""Notes the files that the user's code reads, and compiles that code from its source."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType
from typing import Any

from ...base.stamps import SQLITE_LOG, Stamp, digest_of, stamp_of
from . import named_files, path_hooks
from .project_paths import ProjectPaths

_EVENTS = frozenset(("open", "os.listdir", "os.scandir", "sqlite3.connect", "os.rename", "os.mkdir"))
_STARTS = {"subprocess.Popen": 1, "os.system": 0}
"""The events that start another program, each with the position of its arguments."""
_MOST_PROGRAMS = 20
"""The arguments of only so many programs are looked at, since code may start one for each case."""
_PATH_TYPES = (str, bytes, os.PathLike)
_MOST_LOOKUPS = 1000
"""Only so many looked-for files are noted. Code that looks for more is trying its inputs as file names."""
_MARKER_BYTES = 200
"""A file this small may matter just by existing, as a marker or a Git LFS pointer does."""


class _ThreadFlag(threading.local):
    on = False


class Tracker(ProjectPaths):
    def __init__(self, home: str, working_tree: str | None, strict: bool, enabled: bool) -> None:
        """If `strict`, the working tree's code and changed data are refused. If not `enabled`, no file is noted."""
        super().__init__(home, working_tree)
        self.strict, self.enabled = strict, enabled
        self.folders: list[str] = []
        """Where the project's own modules are looked for."""
        self.libraries: list[str] = []
        """Third-party modules that a spare worker may import ahead of time."""
        self.before_writing: Callable[[], None] | None = None
        self._noted: set[str] = set()
        self._admitted: set[str] = set()
        self._unreported: dict[str, tuple[Stamp, str] | None] = {}
        self._named = named_files.NamedFiles(self.working_tree)
        self._possible_outputs: dict[str, Stamp] = {}
        """Data files that a program's script names. One that changes is the program's output."""
        self._paused = _ThreadFlag()
        self._lookups_left, self._programs_left, self._preloadable = _MOST_LOOKUPS, _MOST_PROGRAMS, True
        self._environment = dict(os.environ)

    def install(self) -> None:
        if self.enabled:
            sys.addaudithook(self._audit)
            path_hooks.watch_stat(self._note_lookup)
            if not (self.working_tree and self.strict):
                path_hooks.watch_paths(self._note_made_path)
            sys.meta_path.append(_MissingModuleFinder(self))
        cached_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if self.is_installed(loader.path):
                # A library that is imported after the project set a variable may depend on it, so it is not preloaded.
                if self._preloadable and "-packages" in loader.path and dict(os.environ) == self._environment:
                    self.libraries.append(name)
                return cached_code(loader, name)
            if self._within_library():
                # Preloading that library would import this module too, which would not be noted and would go stale.
                self._preloadable, self.libraries = False, []
            self.note(loader.path)
            # Bytecode goes stale when a file changes within a second and keeps its size.
            code = loader.source_to_code(loader.get_data(loader.path), loader.path)
            if self.enabled:
                self._note_words(named_files.constants(code), loader.path)
            return code

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        if self.working_tree:
            self.redirect_imports()
            self._environment = dict(os.environ)

    def _within_library(self) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame and not (frame.f_code.co_name == "<module>" and "-packages" in frame.f_code.co_filename):
            frame = frame.f_back
        return frame is not None

    def take_new_files(self) -> dict[str, tuple[Stamp, str] | None]:
        """The files noted since the last call. None marks a file that the code writes, which is not an input."""
        with self._untracked():
            for path in [path for path, stamp in self._possible_outputs.items() if stamp_of(path) != stamp]:
                self._unreported[path] = None
                del self._possible_outputs[path]
        files, self._unreported = self._unreported, {}
        return files

    def note(self, path: str) -> None:
        if self.enabled and path not in self._noted and not self._paused.on:
            self._noted.add(path)
            with self._untracked():
                self._unreported[path] = stamp_of(path), digest_of(path)

    def has_noted(self, paths: Iterable[str]) -> bool:
        return not self._noted.isdisjoint(paths)

    def note_script(self, path: str) -> None:
        """Notes a file that a command is given, and whatever that file names, such as the modules that it imports."""
        if not (self.enabled and self._is_new_file(path)):
            return
        self.note(path)
        suffix = os.path.splitext(path)[1]
        with self._untracked():
            words_in = named_files.full_paths if path.endswith(named_files.SETTINGS) else named_files.script_words
            named = list(self._named.paths(words_in(path), os.path.dirname(path)))
        self._note_named(named, (suffix, *named_files.SCRIPTS) if suffix else ())

    def _note_program(self, arguments: Any) -> None:
        """Notes the files that may be named in the arguments of a program that the code starts."""
        self._programs_left -= 1
        given = [arguments] if isinstance(arguments, _PATH_TYPES) else arguments
        with self._untracked():
            words = named_files.command_words(" ".join(os.fsdecode(it) for it in given if isinstance(it, _PATH_TYPES)))
            named = list(self._named.paths(words, os.getcwd()))
        self._note_named(named, named_files.SCRIPTS)

    def _note_named(self, named: list[str], scripts: tuple[str, ...]) -> None:
        for other in named:
            if other.endswith(scripts):
                self.note_script(other)
            elif self._is_new_file(other):
                self._note_data(other)
                self._possible_outputs[other] = stamp_of(other)
            else:
                self._note_if_not_exported(other)

    def _note_if_not_exported(self, path: str) -> None:
        """Notes a file that only the working tree has. Without it, a commit's program may be weaker than it was."""
        if self.working_tree and self.is_project(path) and not path.endswith(".log") and not os.path.lexists(path):
            with self._untracked():
                is_there_today = os.path.isfile(self.working_tree + path[len(self.home) :])
            if is_there_today:
                self.note(path)
                self._possible_outputs[path] = ()

    def _note_words(self, words: Iterable[str], file: str) -> None:
        with self._untracked():
            named = list(self._named.paths(words, os.path.dirname(file)))
        for path in filter(self._is_new_file, named):
            self._note_data(path)

    def _note_data(self, path: str) -> None:
        """Notes a file, and for a file of settings also the full paths in it."""
        self.note(path)
        if path.endswith(named_files.SETTINGS):
            with self._untracked():
                words = named_files.full_paths(path)
            self._note_words(words, path)

    def _is_new_file(self, path: str) -> bool:
        if path in self._noted or path.endswith(".log") or not os.path.lexists(path):
            return False
        with self._untracked():
            return os.path.isfile(path) and self._is_user_data(path)

    def _is_user_data(self, path: str) -> bool:
        return self.is_project(path) or self.is_outside_data(path, self._named.names)

    @contextmanager
    def _untracked(self) -> Iterator[None]:
        """What we read ourselves must not be noted as read by the user's code."""
        before, self._paused.on = self._paused.on, True
        try:
            yield
        finally:
            self._paused.on = before

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event in _STARTS and self._programs_left:
            self._note_program(args[_STARTS[event]])
        if event not in _EVENTS or self._paused.on:
            return
        given = args[1] if event == "os.rename" else args[0]
        if not isinstance(given, _PATH_TYPES) and given is not None:
            return
        name = os.fsdecode(given or ".")
        if event == "sqlite3.connect":
            self._note_database(name)
            return
        path = os.path.abspath(name)
        if self.is_installed(path + os.sep):
            return
        # A file that the code reaches through `..` counts as the project's too.
        ours = self.is_project(path) or os.pardir in name.split(os.sep)
        writes = event == "open" and (args[2] & os.O_WRONLY or (args[2] & os.O_RDWR and args[2] & os.O_CREAT))
        if writes or event == "os.rename" or (event == "os.mkdir" and not os.path.lexists(path)):
            if ours or self._is_user_data(path):
                if self.before_writing:
                    self.before_writing()
                self._noted.add(path)
                self._unreported[path] = None
        elif event == "open" and self.working_tree and self.in_copy(real := os.path.realpath(path)) != real:
            self._admit(real)
        elif event == "open":
            if (ours and path not in self._noted) or self._is_new_file(path):
                self._note_data(path)
        elif ours and event != "os.mkdir" and "importlib" not in sys._getframe(1).f_code.co_filename:
            self.note(path)

    def _note_database(self, name: str) -> None:
        """SQLite also takes a URI. In WAL mode it keeps the latest changes in a second file."""
        if name.startswith("file:"):
            from urllib.parse import unquote, urlsplit

            name = unquote(urlsplit(name).path)
        path = os.path.abspath(name)
        if name not in (".", "", ":memory:") and self._is_user_data(path):
            self.note(path)
            self.note(os.path.realpath(path) + SQLITE_LOG)

    def _admit(self, path: str) -> None:
        """Lets a commit's system open a file of the working tree, unless it is code or has changed since the commit."""
        with self._untracked():
            compared = self.strict and os.path.isfile(path) and path not in self._admitted
            then = digest_of(self.in_copy(path)) if compared else ""
            if (self.strict and path.endswith(".py")) or (then and then != digest_of(path)):
                raise PermissionError(f"a git baseline may not load {path} from the working tree")
        self._admitted.add(path)
        self.note(path)

    def _note_lookup(self, path: Any, size: int) -> None:
        if self._lookups_left and isinstance(path, _PATH_TYPES) and not self._paused.on:
            with self._untracked():
                path = os.path.abspath(os.fsdecode(path))
            may_be_marker = size <= _MARKER_BYTES and path not in self._noted
            if may_be_marker if self.is_project(path) else self._is_new_file(path):
                self._lookups_left -= 1
                self._note_data(path)

    def _note_made_path(self, path: str) -> None:
        if "." in path[-9:] and self._lookups_left and not self._paused.on and not self.is_installed(path):
            with self._untracked():
                path = os.path.abspath(path)
            if (path.endswith(named_files.TABLES) or not self.is_project(path)) and self._is_new_file(path):
                self._lookups_left -= 1
                self._note_data(path)
            elif self.working_tree and path not in self._noted and "-packages" in sys._getframe(2).f_code.co_filename:
                # A library is about to open it, perhaps in native code.
                self._note_if_not_exported(path)


class _MissingModuleFinder:
    """The last import finder, which sees only missing modules. It notes them, since creating one is a change."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        for folder in path or self.tracker.folders:
            if self.tracker.is_project(folder):
                stem = os.path.join(folder, name.rpartition(".")[2])
                self.tracker.note(stem + ".py")
                self.tracker.note(stem)
