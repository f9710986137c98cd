"""No audit event tells of `exists()`, nor of what native code opens. These hooks see the paths on their way there."""

from __future__ import annotations

import os
import pathlib
from collections.abc import Callable
from functools import update_wrapper
from stat import S_ISREG
from typing import Any


def watch_stat(look: Callable[[Any, int], None]) -> None:
    """Calls `look` with each file that is looked for, and with its size, which is 0 if it is missing."""
    stat = os.stat

    def watched(path: Any, **options: Any) -> os.stat_result:
        try:
            found = stat(path, **options)
        except FileNotFoundError:
            look(path, 0)
            raise
        if S_ISREG(found.st_mode):
            look(path, found.st_size)
        return found

    os.stat = update_wrapper(_Unbound(watched), stat)
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if stat in able:
            able.add(os.stat)


def watch_paths(made: Callable[[str], None]) -> None:
    """Calls `made` with each path that is joined, expanded or turned into text."""

    def watching(function: Callable[..., Any]) -> Any:
        def watched(*arguments: Any, **options: Any) -> Any:
            path = function(*arguments, **options)
            if type(path) is str:
                made(path)
            return path

        return update_wrapper(watched, function)

    os.path.join, os.path.expanduser = watching(os.path.join), watching(os.path.expanduser)
    pathlib.PurePath.__str__ = watching(pathlib.PurePath.__str__)  # type: ignore[method-assign]


class _Unbound:
    """Like a built-in, and unlike a function or a `partial`, this does not become a method where a class holds it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._function(*arguments, **options)
