"""Notes the files that the user's code reads, and compiles that code from its source."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import update_wrapper
from importlib.machinery import SourceFileLoader
from stat import S_ISREG
from types import CodeType, FrameType
from typing import Any

from ...base.stamps import Stamp, digest_of, stamp_of
from . import mentions
from .shield import shield

_EVENTS = frozenset(("open", "os.listdir", "os.scandir", "sqlite3.connect", "os.rename", "os.mkdir"))
_NAMES = (str, bytes, os.PathLike)
_LOOKS = 1000
"""Code that looks for more files than this is trying its inputs as names."""
_WRITING = os.O_WRONLY | os.O_RDWR
_INSTALLED = ("site-packages", "dist-packages", "node_modules", "__pycache__", ".git")
_NOT_PROJECT = tuple(f"{os.sep}{name}{os.sep}" for name in _INSTALLED)
_SYSTEM = ("/bin/", "/dev/", "/etc/", "/lib", "/nix/", "/opt/homebrew/", "/private/etc/", "/proc/", "/run/", "/sys/")
_SYSTEM_DATA = ("/usr/bin/", "/usr/lib", "/usr/local/bin/", "/usr/local/lib/", "/usr/share/", "/Library/", "/System/")
_MARKER_BYTES = 200
"""A file this small may be a mere marker, or a Git LFS pointer."""
_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx")
"""Polars and its like only look at these from Python, and then read them in native code."""


class Tracker:
    def __init__(self, home: str, shielded: str | None, strict: bool = True) -> None:
        """`home` holds the project. `shielded` is a working tree from which no code may be loaded.

        If `strict`, data there that differs from the project's is refused too. Otherwise it is only noted.
        """
        self.strict = strict
        self.home = os.path.join(home, "")
        self.shielded = shielded and os.path.join(shielded, "")
        self.folders: list[str] = []
        """Where the project's own modules are looked for."""
        self.libraries: list[str] = []
        """Third-party modules that a spare worker may import ahead of time."""
        self._known: set[str] = set()
        self._admitted: set[str] = set()
        self._fresh: dict[str, tuple[Stamp, str] | None] = {}
        self._mentions = mentions.Mentions()
        self._guessed: dict[str, Stamp] = {}
        """Data that a command's script names, which may prove to be its output."""
        self._busy = threading.local()
        self._looks, self._apart = _LOOKS, True
        self._environment = dict(os.environ)
        parts = ("lib", "lib64", "share", "etc", "ssl", "pyvenv.cfg")
        roots = {os.path.join(root, part) for root in (sys.prefix, sys.base_prefix) for part in parts}
        roots |= {os.path.dirname(os.__file__), sys.executable}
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
        with self._unheard():
            for path in [path for path, stamp in self._guessed.items() if stamp_of(path) != stamp]:
                self._fresh[path] = None
                del self._guessed[path]
        fresh, self._fresh = self._fresh, {}
        return fresh

    def note(self, path: str) -> None:
        if path not in self._known and not getattr(self._busy, "on", False):
            self._known.add(path)
            with self._unheard():
                self._fresh[path] = stamp_of(path), digest_of(path)

    def note_script(self, path: str) -> None:
        """Notes a file that a command is given, and whatever that file names, such as the modules that it imports."""
        if not self._is_new_file(path):
            return
        self.note(path)
        suffix = os.path.splitext(path)[1]
        with self._unheard():
            words = mentions.full_paths(path) if path.endswith(mentions.SETTINGS) else mentions.script_words(path)
            named = list(self._mentions.paths(words, os.path.dirname(path)))
        for other in named:
            if suffix and other.endswith(suffix):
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
            with self._unheard():
                is_there_today = os.path.isfile(self.shielded + path[len(self.home) :])
            if is_there_today:
                self.note(path)
                self._guessed[path] = ()

    def _note_mentioned(self, words: Iterable[str], file: str) -> None:
        with self._unheard():
            named = list(self._mentions.paths(words, os.path.dirname(file)))
        for path in filter(self._is_new_file, named):
            self.note(path)
            self._note_settings(path)

    def _note_settings(self, path: str) -> None:
        if path.endswith(mentions.SETTINGS):
            with self._unheard():
                words = mentions.full_paths(path)
            self._note_mentioned(words, path)

    def _is_new_file(self, path: str) -> bool:
        if path in self._known or path.endswith(".log") or not os.path.lexists(path):
            return False
        with self._unheard():
            return os.path.isfile(path) and (self.is_project(path) or self._is_data_elsewhere(path))

    def _is_data_elsewhere(self, path: str) -> bool:
        """Whether a file outside the project is the user's, and not the machine's or a library's."""
        if self._is_installed(path + os.sep):
            return False
        if self.moved(path) != path:
            return True
        # Libraries keep their settings and caches in hidden folders of the home folder.
        top = os.path.relpath(path, os.path.expanduser("~")).split(os.sep)[0]
        if top == "Library" or (top.startswith(".") and top != os.pardir):
            return any(top in name.split(os.sep) for name in list(self._mentions.names))
        return not path.startswith((*_SYSTEM, *_SYSTEM_DATA))

    @contextmanager
    def _unheard(self) -> Iterator[None]:
        """What we read ourselves must not be noted as read by the user's code."""
        before, self._busy.on = getattr(self._busy, "on", False), True
        try:
            yield
        finally:
            self._busy.on = before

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
        if event == "sqlite3.connect":
            self._note_database(name)
            return
        path = os.path.abspath(name)
        if self._is_installed(path + os.sep):
            return
        # What the code reaches by `..` is as much its own as what lies inside.
        ours = self.is_project(path) or os.pardir in name.split(os.sep)
        creates = event == "open" and args[2] & _WRITING and args[2] & os.O_CREAT
        if creates or event == "os.rename" or (event == "os.mkdir" and not os.path.lexists(path)):
            if ours or self._is_data_elsewhere(path):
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
            self.note(os.path.realpath(path) + "-wal")

    def _admit(self, path: str) -> None:
        """Lets an exported system open a file of the working tree, unless that would mix today's into it."""
        with self._unheard():
            compared = self.strict and os.path.isfile(path) and path not in self._admitted
            then = digest_of(self.moved(path)) if compared else ""
            if (self.strict and path.endswith(".py")) or (then and then != digest_of(path)):
                raise PermissionError(f"a git baseline may not load {path} from the working tree")
        self._admitted.add(path)
        self.note(path)

    def _track_looks(self) -> None:
        """No audit event tells of `exists()`, which is also all that we see of many native libraries' reading."""
        stat = os.stat

        def look(path: Any, size: int) -> None:
            if self._looks and isinstance(path, _NAMES) and not getattr(self._busy, "on", False):
                path = os.path.abspath(os.fsdecode(path))
                own = self.is_project(path)
                telling = size <= _MARKER_BYTES or path.endswith(_TABLES)
                if (telling and path not in self._known) if own else self._is_new_file(path):
                    self._looks -= 1
                    self.note(path)

        def looking(path: Any, **options: Any) -> os.stat_result:
            try:
                found = stat(path, **options)
            except FileNotFoundError:
                look(path, 0)
                raise
            if S_ISREG(found.st_mode):
                look(path, found.st_size)
            return found

        tracked = update_wrapper(_Unbound(looking), stat)
        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            able.update([tracked] if stat in able else [])
        os.stat = tracked

    def moved(self, path: str) -> str:
        """A path in the working tree, as the same path in the exported commit."""
        inside = path + os.sep
        if not self.shielded or not inside.startswith(self.shielded) or inside.startswith(self.home):
            return path
        return path if self._is_installed(inside) else os.path.normpath(self.home + path[len(self.shielded) :])


class _Unbound:
    """Like a built-in, and unlike a function or a `partial`, this does not become a method where a class holds it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._function(*arguments, **options)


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
