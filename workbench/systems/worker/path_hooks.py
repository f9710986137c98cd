"""Hooks that see paths for which Python raises no audit event: `exists()` tests, and files that native code opens."""

from __future__ import annotations

import os
import pathlib
from collections.abc import Callable
from functools import update_wrapper
from stat import S_ISREG
from typing import Any


class _WatchedStat:
    """Replaces `os.stat`. It is not a function, which would become a method in a class that stores `os.stat`."""

    def __init__(self, on_stat: Callable[[Any, int], None]) -> None:
        self._stat, self._on_stat = os.stat, on_stat

    def __call__(self, path: Any, **options: Any) -> os.stat_result:
        try:
            found = self._stat(path, **options)
        except FileNotFoundError:
            self._on_stat(path, 0)
            raise
        if S_ISREG(found.st_mode):
            self._on_stat(path, found.st_size)
        return found


def watch_stat(on_stat: Callable[[Any, int], None]) -> None:
    """Calls `on_stat` with each file that is looked for, and with its size, which is 0 if it is missing."""
    stat, os.stat = os.stat, update_wrapper(_WatchedStat(on_stat), os.stat)
    for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if stat in supported:
            supported.add(os.stat)


def watch_paths(on_path: Callable[[str], None]) -> None:
    """Calls `on_path` with each path that is joined, expanded or turned into text."""

    def watching(function: Callable[..., Any]) -> Any:
        def watched(*arguments: Any, **options: Any) -> Any:
            path = function(*arguments, **options)
            if type(path) is str:
                on_path(path)
            return path

        return update_wrapper(watched, function)

    os.path.join, os.path.expanduser = watching(os.path.join), watching(os.path.expanduser)
    pathlib.PurePath.__str__ = watching(pathlib.PurePath.__str__)  # type: ignore[method-assign]
