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
from . import looks, mentions
from .places import Places
from .shield import shield

_EVENTS = frozenset(("open", "os.listdir", "os.scandir", "sqlite3.connect", "os.rename", "os.mkdir"))
_STARTS = {"subprocess.Popen": 1, "os.system": 0}
"""The events that start another program, each with the place of its arguments."""
_PROGRAMS = 20
"""The arguments of only so many programs are looked at, since code may start one for each case."""
_NAMES = (str, bytes, os.PathLike)
_LOOKS = 1000
"""Code that looks for more files than this is trying its inputs as names."""
_MARKER_BYTES = 200
"""A file this small may be a mere marker, or a Git LFS pointer."""


class Tracker(Places):
    def __init__(self, home: str, shielded: str | None, strict: bool = True) -> None:
        """If `strict`, the working tree's code and changed data are refused. Otherwise they are only noted."""
        super().__init__(home, shielded)
        self.strict = strict
        self.folders: list[str] = []
        """Where the project's own modules are looked for."""
        self.libraries: list[str] = []
        """Third-party modules that a spare worker may import ahead of time."""
        self.before_writing: Callable[[], None] | None = None
        self._known: set[str] = set()
        self._admitted: set[str] = set()
        self._fresh: dict[str, tuple[Stamp, str] | None] = {}
        self._mentions = mentions.Mentions(self.shielded)
        self._guessed: dict[str, Stamp] = {}
        """Data that a command's script names, which may prove to be its output."""
        self._busy = threading.local()
        self._looks, self._programs, self._preloadable = _LOOKS, _PROGRAMS, True
        self._environment = dict(os.environ)

    def install(self) -> None:
        sys.addaudithook(self._audit)
        looks.watch_stat(self._look)
        if not (self.shielded and self.strict):
            looks.watch_paths(self._note_made_path)
        cached_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if self.is_installed(loader.path):
                # A library imported after the project set a variable may depend on it, so it must wait its turn.
                if self._preloadable and "-packages" in loader.path and dict(os.environ) == self._environment:
                    self.libraries.append(name)
                return cached_code(loader, name)
            if self._within_library():
                # Importing that library ahead of time would bring in this module too, unseen and soon stale.
                self._preloadable, self.libraries = False, []
            # Bytecode goes stale when a file changes within a second and keeps its size.
            self.note(loader.path)
            code = loader.source_to_code(loader.get_data(loader.path), loader.path)
            self._note_mentioned(mentions.constants(code), loader.path)
            return code

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        if self.shielded:
            shield(self.moved, self.is_project)
            self._environment = dict(os.environ)
        sys.meta_path.append(_Missing(self))

    def _within_library(self) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame and not (frame.f_code.co_name == "<module>" and "-packages" in frame.f_code.co_filename):
            frame = frame.f_back
        return frame is not None

    def take(self) -> dict[str, tuple[Stamp, str] | None]:
        """The files noted since the last call. None marks one that the code writes itself, and so is no input."""
        with self._untracked():
            for path in [path for path, stamp in self._guessed.items() if stamp_of(path) != stamp]:
                self._fresh[path] = None
                del self._guessed[path]
        fresh, self._fresh = self._fresh, {}
        return fresh

    def note(self, path: str) -> None:
        if path not in self._known and not getattr(self._busy, "on", False):
            self._known.add(path)
            with self._untracked():
                self._fresh[path] = stamp_of(path), digest_of(path)

    def has_noted(self, paths: Iterable[str]) -> bool:
        return not self._known.isdisjoint(paths)

    def note_script(self, path: str) -> None:
        """Notes a file that a command is given, and whatever that file names, such as the modules that it imports."""
        if not self._is_new_file(path):
            return
        self.note(path)
        suffix = os.path.splitext(path)[1]
        with self._untracked():
            words = mentions.full_paths(path) if path.endswith(mentions.SETTINGS) else mentions.script_words(path)
            named = list(self._mentions.paths(words, os.path.dirname(path)))
        self._note_named(named, (suffix, *mentions.SCRIPTS) if suffix else ())

    def _note_program(self, arguments: Any) -> None:
        """Notes what the arguments of a program that the code starts may name."""
        self._programs -= 1
        given = [arguments] if isinstance(arguments, _NAMES) else arguments
        with self._untracked():
            words = mentions.command_words(" ".join(os.fsdecode(it) for it in given if isinstance(it, _NAMES)))
            named = list(self._mentions.paths(words, os.getcwd()))
        self._note_named(named, mentions.SCRIPTS)

    def _note_named(self, named: list[str], scripts: tuple[str, ...]) -> None:
        for other in named:
            if other.endswith(scripts):
                self.note_script(other)
            elif self._is_new_file(other):
                self.note(other)
                self._guessed[other] = stamp_of(other)
                self._note_settings(other)
            else:
                self._note_if_not_exported(other)

    def _note_if_not_exported(self, path: str) -> None:
        """A commit's program may do without a file that git ignores, and so be weaker than it was."""
        if self.shielded and self.is_project(path) and not path.endswith(".log") and not os.path.lexists(path):
            with self._untracked():
                is_there_today = os.path.isfile(self.shielded + path[len(self.home) :])
            if is_there_today:
                self.note(path)
                self._guessed[path] = ()

    def _note_mentioned(self, words: Iterable[str], file: str) -> None:
        with self._untracked():
            named = list(self._mentions.paths(words, os.path.dirname(file)))
        for path in filter(self._is_new_file, named):
            self.note(path)
            self._note_settings(path)

    def _note_settings(self, path: str) -> None:
        if path.endswith(mentions.SETTINGS):
            with self._untracked():
                words = mentions.full_paths(path)
            self._note_mentioned(words, path)

    def _is_new_file(self, path: str) -> bool:
        if path in self._known or path.endswith(".log") or not os.path.lexists(path):
            return False
        with self._untracked():
            return os.path.isfile(path) and (self.is_project(path) or self._is_data_elsewhere(path))

    def _is_data_elsewhere(self, path: str) -> bool:
        return self.is_data_elsewhere(path, self._mentions.names)

    @contextmanager
    def _untracked(self) -> Iterator[None]:
        """What we read ourselves must not be noted as read by the user's code."""
        before, self._busy.on = getattr(self._busy, "on", False), True
        try:
            yield
        finally:
            self._busy.on = before

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event in _STARTS and self._programs:
            self._note_program(args[_STARTS[event]])
        if event not in _EVENTS or getattr(self._busy, "on", False):
            return
        given = args[event == "os.rename"]
        if not isinstance(given, _NAMES) and given is not None:
            return
        name = os.fsdecode(given or ".")
        if event == "sqlite3.connect":
            self._note_database(name)
            return
        path = os.path.abspath(name)
        if self.is_installed(path + os.sep):
            return
        # What the code reaches by `..` is as much its own as what lies inside.
        ours = self.is_project(path) or os.pardir in name.split(os.sep)
        writes = event == "open" and (args[2] & os.O_WRONLY or (args[2] & os.O_RDWR and args[2] & os.O_CREAT))
        if writes or event == "os.rename" or (event == "os.mkdir" and not os.path.lexists(path)):
            if ours or self._is_data_elsewhere(path):
                if self.before_writing:
                    self.before_writing()
                self._known.add(path)
                self._fresh[path] = None
        elif event == "open" and self.shielded and self.moved(real := os.path.realpath(path)) != real:
            self._admit(real)
        elif event == "open":
            if (ours and path not in self._known) or self._is_new_file(path):
                self.note(path)
                self._note_settings(path)
        elif ours and event != "os.mkdir" and "importlib" not in sys._getframe(1).f_code.co_filename:
            self.note(path)

    def _note_database(self, name: str) -> None:
        """SQLite also takes a URI. In WAL mode it keeps the latest changes in a second file."""
        if name.startswith("file:"):
            from urllib.parse import unquote, urlsplit

            name = unquote(urlsplit(name).path)
        path = os.path.abspath(name)
        if name not in (".", "", ":memory:") and (self.is_project(path) or self._is_data_elsewhere(path)):
            self.note(path)
            self.note(os.path.realpath(path) + SQLITE_LOG)

    def _admit(self, path: str) -> None:
        """Lets an exported system open a file of the working tree, unless that would mix today's into it."""
        with self._untracked():
            compared = self.strict and os.path.isfile(path) and path not in self._admitted
            then = digest_of(self.moved(path)) if compared else ""
            if (self.strict and path.endswith(".py")) or (then and then != digest_of(path)):
                raise PermissionError(f"a git baseline may not load {path} from the working tree")
        self._admitted.add(path)
        self.note(path)

    def _look(self, path: Any, size: int) -> None:
        if self._looks and isinstance(path, _NAMES) and not getattr(self._busy, "on", False):
            with self._untracked():
                path = os.path.abspath(os.fsdecode(path))
            telling = size <= _MARKER_BYTES and path not in self._known
            if telling if self.is_project(path) else self._is_new_file(path):
                self._looks -= 1
                self.note(path)
                self._note_settings(path)

    def _note_made_path(self, path: str) -> None:
        if "." in path[-9:] and self._looks and not getattr(self._busy, "on", False) and not self.is_installed(path):
            with self._untracked():
                path = os.path.abspath(path)
            if (path.endswith(mentions.TABLES) or not self.is_project(path)) and self._is_new_file(path):
                self._looks -= 1
                self.note(path)
                self._note_settings(path)
            elif self.shielded and path not in self._known and "-packages" in sys._getframe(2).f_code.co_filename:
                # A library is about to open it, perhaps in native code.
                self._note_if_not_exported(path)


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
