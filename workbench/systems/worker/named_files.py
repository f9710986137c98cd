"""Finds the files that the project's code names. Native code and other programs may open these without our noticing."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice
from types import CodeType

from .project_paths import project_files

SCANNED_BYTES = 256 * 1024
SETTINGS = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".env")
SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".R")
TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx")
"""These may be files of cases, which Polars and similar libraries read in native code."""
_MATCHES, _MOST_FILES = 200, 10_000
_WORD = r"[\w./~@+*-]{2,200}"
_ENDING = r"(?:[_-][\w-]*)?\.[a-z][a-z0-9]{1,11}"
_FULL_PATH = r"""(?<=["'])~?/[^"'\n]{2,200}(?=["'])|(?<=[\s=])~?/[\w./@+-]{2,200}"""


class NamedFiles:
    def __init__(self, working_tree: str | None) -> None:
        """`working_tree` is given for code that was exported from git."""
        self._working_tree = working_tree
        self.names: set[str] = set()
        """The words that may be names of files."""
        self._folders: set[str] = set()
        """The folders that were named: by a full path, by an environment variable, or at the top of the project."""
        self._top = {entry.name for entry in os.scandir() if entry.is_dir()}

    def paths(self, words: Iterable[str], folder: str) -> Iterator[str]:
        """The paths that the words of a file in `folder` may stand for. Most of them will not exist."""
        for word in words:
            if len(word) > 200 or "\0" in word:
                continue
            if word.isupper():
                word = os.environ.get(word, word)
            if word.startswith(("/", "~/")) or word.rstrip("/") in self._top:
                yield (path := os.path.abspath(os.path.expanduser(word)))
                if path not in self._folders and os.path.isdir(path):
                    self._folders.add(path)
                    yield from (file for name in list(self.names) for file in self._files(path, name))
            if "." in word[-9:] or word.startswith((".", "~/.")):
                self.names.add(word)
                yield from (file for base in (os.getcwd(), folder, *self._folders) for file in self._files(base, word))

    def _files(self, folder: str, name: str) -> Iterable[str]:
        """A name may be a glob. In a working-tree folder that a commit's code names, it may be the end of any path."""
        # A name may start with the separator, as in `FOLDER + "/rules.csv"`.
        path = os.path.normpath(os.path.join(folder, name.lstrip("/")))
        is_todays = self._working_tree is not None and (folder + os.sep).startswith(self._working_tree)
        if is_todays and not os.path.lexists(path) and not name.endswith(SCRIPTS):
            ending = "*" + name if re.fullmatch(_ENDING, name) else name.lstrip("/")
            return islice((it for it in _files_under(folder) if fnmatchcase(it, f"*{os.sep}{ending}")), _MATCHES)
        if "*" in name and name.endswith((*TABLES, ".json")) and (path.startswith(os.getcwd()) or "**" not in name):
            return islice(glob.iglob(path, recursive=True), _MATCHES)
        return [path]


@cache
def _files_under(folder: str) -> list[str]:
    return list(islice(project_files(folder), _MOST_FILES))


def constants(code: CodeType) -> Iterator[str]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from constants(constant)
        elif isinstance(constant, str):
            yield constant


def full_paths(path: str) -> list[str]:
    """The full paths that a file of settings holds."""
    return re.findall(_FULL_PATH, _text(path))


def command_words(text: str) -> list[str]:
    return re.findall(_WORD, os.path.expandvars(text))


def script_words(path: str) -> list[str]:
    """The words of a script in any language, and the files that each would be if it named a module."""
    suffix, text = os.path.splitext(path)[1], _text(path)
    words = {*re.findall(_WORD, text), *re.findall(_FULL_PATH, text), *(command_words(text) if suffix == ".sh" else ())}
    words |= {word.rpartition(".")[2] for word in words if "env." in word}  # As in `process.env.RULES`.
    modules = {word if "/" in word else word.lstrip(".").replace(".", "/") for word in words}
    endings = (suffix, f"/index{suffix}", f"/__init__{suffix}") if suffix else ()
    return [*words, *(module + ending for module in modules if "*" not in module for ending in endings)]


def _text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(SCANNED_BYTES + 1)
    except OSError:
        return ""
    return "" if len(data) > SCANNED_BYTES or b"\0" in data else data.decode(errors="replace")
