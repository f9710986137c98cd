"""Landlock, with which the Linux kernel denies a process and its children any write to the project.

Landlock can only allow what is under a folder. So everything beside the project, and beside each folder above it, is
allowed one by one.
"""

from __future__ import annotations

import ctypes
import os
import struct
import sys
from contextlib import suppress
from functools import lru_cache

_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
_GET_VERSION = 1
_PATH_BENEATH = 1
_SET_NO_NEW_PRIVS = 38
_WRITE_FILE = 1 << 1
_TRUNCATE = 1 << 14
_CHANGE_FOLDER = sum(1 << bit for bit in range(4, 14))
"""The rights to remove, make and move each kind of entry."""

libc = ctypes.CDLL(None, use_errno=True)


def _as_c_value(argument: int | bytes | None) -> object:
    """Left to itself, ctypes would cut an address down to an `int`."""
    return ctypes.c_long(argument) if isinstance(argument, int) else argument


def system_call(number: int, *arguments: int | bytes | None) -> int:
    passed = [_as_c_value(argument) for argument in arguments]
    result: int = libc.syscall(ctypes.c_long(number), *passed)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def set_process_option(option: int, value: int) -> None:
    libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def renounce_privileges() -> None:
    """The kernel restricts only a process that has promised to run no setuid program, such as sudo."""
    set_process_option(_SET_NO_NEW_PRIVS, 1)


def _version() -> int:
    if sys.platform == "linux":
        with suppress(OSError):
            return system_call(_CREATE_RULESET, None, 0, _GET_VERSION)
    return 0


def is_available() -> bool:
    """The first version would also forbid moving a file between any two folders."""
    return _version() >= 2


class Rules:
    def __init__(self, project: str, tree: str) -> None:
        """`tree` may be written even if it lies inside the project."""
        self._file_rights = _WRITE_FILE
        if _version() >= 3:
            self._file_rights |= _TRUNCATE
        handled = struct.pack("Q", self._file_rights | _CHANGE_FOLDER)
        self._ruleset = os.fdopen(system_call(_CREATE_RULESET, handled, len(handled), 0), "rb", buffering=0)
        self._allow(tree, is_folder=True)
        path = project
        while path != os.sep:
            with suppress(OSError):
                for entry in list(os.scandir(os.path.dirname(path))):
                    if entry.path != path and not entry.is_symlink():
                        self._allow(entry.path, entry.is_dir())
            path = os.path.dirname(path)

    def _allow(self, path: str, is_folder: bool) -> None:
        rights = self._file_rights
        if is_folder:
            rights |= _CHANGE_FOLDER
        with suppress(OSError):  # It may have gone since the folder was listed.
            opened = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            try:
                system_call(_ADD_RULE, self._ruleset.fileno(), _PATH_BENEATH, struct.pack("=Qi", rights, opened), 0)
            finally:
                os.close(opened)

    def enforce(self) -> None:
        """Restricts this process for good."""
        renounce_privileges()
        system_call(_RESTRICT_SELF, self._ruleset.fileno(), 0)

    def __del__(self) -> None:
        self._ruleset.close()


@lru_cache(maxsize=64)
def rules_for(project: str, tree: str) -> Rules:
    """The fork server makes the rules once for each tree, and its workers inherit them."""
    return Rules(project, tree)
