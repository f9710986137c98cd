"""Runs a paused system call in the observer, on other paths if need be, and gives the caller its result.

This is how a full path into the project leads to the tree. It also makes a new file in a folder above the project,
such as the home folder, which Landlock cannot allow without allowing the project too.
"""

from __future__ import annotations

import ctypes
import errno
import os

from .landlock import system_call
from .seccomp import AT_FDCWD, PausedCall

_STAT_BYTES = {"x86_64": 144, "aarch64": 128}.get(os.uname().machine, 0)
_STATX_BYTES = 256
_NO_FOLLOW = 0x100


def _open(call: PausedCall, paths: list[str]) -> None:
    flags = call.after_path(1)
    # A pipe with no other end must not hold the observer up.
    file = os.open(paths[0], flags | os.O_NONBLOCK, call.after_path(2) & 0o777)
    try:
        os.set_blocking(file, not flags & os.O_NONBLOCK)
        call.end_with_file(file, close_on_exec=bool(flags & os.O_CLOEXEC))
    finally:
        os.close(file)


def _stat(call: PausedCall, paths: list[str]) -> None:
    path = os.fsencode(paths[0])
    arguments = call.arguments
    size = _STATX_BYTES if call.name == "statx" else _STAT_BYTES
    result = ctypes.create_string_buffer(size)
    buffer = ctypes.addressof(result)
    if call.name == "statx":
        system_call(call.number, AT_FDCWD, path, call.after_path(1), call.after_path(2), buffer)
        address = arguments[4]
    elif call.name == "newfstatat":
        system_call(call.number, AT_FDCWD, path, buffer, call.after_path(2))
        address = arguments[2]
    else:
        system_call(call.number, path, buffer)
        address = arguments[1]
    call.write(address, result.raw)
    call.end()


def _access(call: PausedCall, paths: list[str]) -> None:
    os.stat(paths[0])
    if os.access(paths[0], call.after_path(1)):
        call.end()
    else:
        call.end(errno.EACCES)


def _make_folder(call: PausedCall, paths: list[str]) -> None:
    os.mkdir(paths[0], call.after_path(1) & 0o777)
    call.end()


def _rename(call: PausedCall, paths: list[str]) -> None:
    if call.name == "renameat2" and call.arguments[4] & 0xFF:
        call.end(errno.EINVAL)  # As where a file system lacks these flags, the caller goes on to a plain rename.
        return
    os.rename(*paths)
    call.end()


def _remove(call: PausedCall, paths: list[str]) -> None:
    if call.name == "rmdir" or (call.name == "unlinkat" and call.after_path(1)):
        os.rmdir(paths[0])
    else:
        os.unlink(paths[0])
    call.end()


RUNNERS = {
    **dict.fromkeys(("open", "openat"), _open),
    **dict.fromkeys(("stat", "lstat", "newfstatat", "statx"), _stat),
    **dict.fromkeys(("access", "faccessat", "faccessat2"), _access),
    **dict.fromkeys(("mkdir", "mkdirat"), _make_folder),
    **dict.fromkeys(("rename", "renameat", "renameat2"), _rename),
    **dict.fromkeys(("unlink", "unlinkat", "rmdir"), _remove),
}
"""The calls that can be run on a caller's behalf. Each raises OSError where the call fails."""


def follows_links(call: PausedCall) -> bool:
    """Whether a call that looks at a link is about the file that it leads to."""
    if call.name == "statx":
        return not call.after_path(1) & _NO_FOLLOW
    if call.name == "newfstatat":
        return not call.after_path(2) & _NO_FOLLOW
    return call.name != "lstat"
