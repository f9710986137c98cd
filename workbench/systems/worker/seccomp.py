"""Has the Linux kernel pause each system call that names a file, until another process has seen it.

This is seccomp's user notification, which `man 2 seccomp_unotify` describes. It covers native code and child programs,
and needs no privileges.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import re
import signal
import struct
import sys
from contextlib import suppress
from typing import NamedTuple

from .landlock import renounce_privileges, system_call
from .notes import Use, use_of_open


class _Name(NamedTuple):
    """A file that a system call names. The numbers are positions among its arguments."""

    use: Use | None
    """None for an `open`, whose flags follow the path and tell the use."""
    path: int
    folder: int | None = None


class _SystemCall(NamedTuple):
    x86_64: int
    aarch64: int | None
    names: tuple[_Name, ...]
    flags: int | None = None
    """With `AT_EMPTY_PATH` here, the call is about an open file, and need not be seen."""


def _plain(use: Use | None) -> tuple[_Name, ...]:
    return (_Name(use, 0),)


def _at(use: Use | None) -> tuple[_Name, ...]:
    return (_Name(use, 1, 0),)


_SYSTEM_CALLS = {
    "open": _SystemCall(2, None, _plain(None)),
    "openat": _SystemCall(257, 56, _at(None)),
    "execve": _SystemCall(59, 221, _plain(Use.RUN)),
    "execveat": _SystemCall(322, 281, _at(Use.RUN)),
    "stat": _SystemCall(4, None, _plain(Use.LOOK)),
    "lstat": _SystemCall(6, None, _plain(Use.LOOK)),
    "newfstatat": _SystemCall(262, 79, _at(Use.LOOK), flags=3),
    "statx": _SystemCall(332, 291, _at(Use.LOOK), flags=2),
    "access": _SystemCall(21, None, _plain(Use.LOOK)),
    "faccessat": _SystemCall(269, 48, _at(Use.LOOK)),
    "faccessat2": _SystemCall(439, 439, _at(Use.LOOK)),
    "readlink": _SystemCall(89, None, _plain(Use.LOOK)),
    "readlinkat": _SystemCall(267, 78, _at(Use.LOOK)),
    "chdir": _SystemCall(80, 49, _plain(Use.LOOK)),
    "creat": _SystemCall(85, None, _plain(Use.WRITE)),
    "truncate": _SystemCall(76, 45, _plain(Use.WRITE)),
    "chmod": _SystemCall(90, None, _plain(Use.WRITE)),
    "fchmodat": _SystemCall(268, 53, _at(Use.WRITE)),
    "fchmodat2": _SystemCall(452, 452, _at(Use.WRITE)),
    "chown": _SystemCall(92, None, _plain(Use.WRITE)),
    "lchown": _SystemCall(94, None, _plain(Use.WRITE)),
    "fchownat": _SystemCall(260, 54, _at(Use.WRITE)),
    "utime": _SystemCall(132, None, _plain(Use.WRITE)),
    "utimes": _SystemCall(235, None, _plain(Use.WRITE)),
    "futimesat": _SystemCall(261, None, _at(Use.WRITE)),
    "utimensat": _SystemCall(280, 88, _at(Use.WRITE)),
    "mkdir": _SystemCall(83, None, _plain(Use.MAKE)),
    "mkdirat": _SystemCall(258, 34, _at(Use.MAKE)),
    "mknod": _SystemCall(133, None, _plain(Use.MAKE)),
    "mknodat": _SystemCall(259, 33, _at(Use.MAKE)),
    "symlink": _SystemCall(88, None, (_Name(Use.MAKE, 1),)),
    "symlinkat": _SystemCall(266, 36, (_Name(Use.MAKE, 2, 1),)),
    "link": _SystemCall(86, None, (_Name(Use.UPDATE, 0), _Name(Use.MAKE, 1))),
    "linkat": _SystemCall(265, 37, (_Name(Use.UPDATE, 1, 0), _Name(Use.MAKE, 3, 2))),
    "unlink": _SystemCall(87, None, _plain(Use.REMOVE)),
    "rmdir": _SystemCall(84, None, _plain(Use.REMOVE)),
    "unlinkat": _SystemCall(263, 35, _at(Use.REMOVE)),
    "rename": _SystemCall(82, None, (_Name(Use.MOVE, 0), _Name(Use.REPLACE, 1))),
    "renameat": _SystemCall(264, 38, (_Name(Use.MOVE, 1, 0), _Name(Use.REPLACE, 3, 2))),
    "renameat2": _SystemCall(316, 276, (_Name(Use.MOVE, 1, 0), _Name(Use.REPLACE, 3, 2))),
    "connect": _SystemCall(42, 203, ()),
    "rt_sigaction": _SystemCall(13, 134, ()),
}
UNSEEN_FOLDER = 2**31 - 1
"""A `stat` with this `dir_fd` is not paused. The kernel ignores `dir_fd` where the path is a full one."""
_ABSENT_CALLS = (425, 437)
"""io_uring_setup and openat2 would open files unseen. Programs do without them, as they must on older kernels."""
_MACHINES = {"x86_64": (0xC000003E, 317), "aarch64": (0xC00000B7, 277)}
"""Each processor's number in a filter, and the number of its `seccomp` call."""
_MACHINE = os.uname().machine
_BY_NUMBER = {getattr(call, _MACHINE, None): (name, call) for name, call in _SYSTEM_CALLS.items()}
_BY_NUMBER.pop(None, None)

# The operations of a BPF program, what it may return, and where it finds the parts of a call.
_LOAD = 0x20
_IF_EQUAL = 0x15
_IF_ANY_BIT = 0x45
_RETURN = 0x06
_ALLOW = 0x7FFF0000
_NOTIFY = 0x7FC00000
_FAIL = 0x00050000
_NUMBER_OFFSET = 0
_MACHINE_OFFSET = 4
_ARGUMENTS_OFFSET = 16

# The operation and the flags with which a filter is installed.
_SET_FILTER = 1
_ALL_THREADS = 1 | 16
_NO_SLOWDOWN = 4
_NEW_LISTENER = 8
_UNINTERRUPTED = 32

# The requests that a listener takes, and their flags.
_RECEIVE = 0xC0502100
_SEND = 0xC0182101
_ADD_FILE = 0x40182103
_SET_FLAGS = 0x40082104
_IS_WAITING = 0x40082102
_CONTINUE = 1
_AS_RESULT = 2
_WAKE_ON_SAME_CORE = 1

_RESTART = 0x10000000
AT_FDCWD = -100
_AT_EMPTY_PATH = 0x1000
_PATH_MAX = 4096
_NOTIFICATION = struct.Struct("=QI4xi12x6Q")


def _kernel() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


def is_available() -> bool:
    return sys.platform == "linux" and _MACHINE in _MACHINES and sys.maxsize > 2**32 and _kernel() >= (5, 14)


def _steps_for(name: str, call: _SystemCall) -> list[tuple[int, int, int, int]]:
    """The steps that pause one system call, unless its arguments show that it need not be seen."""
    allow = (_RETURN, 0, 0, _ALLOW)
    load_first_argument = (_LOAD, 0, 0, _ARGUMENTS_OFFSET)
    steps = []
    if name == "rt_sigaction":
        steps += [load_first_argument, (_IF_EQUAL, 1, 0, int(signal.SIGCHLD)), allow]
    if call.flags is not None:
        load_flags = (_LOAD, 0, 0, _ARGUMENTS_OFFSET + 8 * call.flags)
        steps += [load_first_argument, (_IF_EQUAL, 0, 1, UNSEEN_FOLDER), allow]
        steps += [load_flags, (_IF_ANY_BIT, 0, 1, _AT_EMPTY_PATH), allow]
    steps.append((_RETURN, 0, 0, _NOTIFY))
    return steps


def _filter() -> bytes:
    """A BPF program. Each step has an operation, how far to jump if true and if false, and a value."""
    steps = [
        (_LOAD, 0, 0, _MACHINE_OFFSET),
        (_IF_EQUAL, 1, 0, _MACHINES[_MACHINE][0]),
        (_RETURN, 0, 0, _ALLOW),
        (_LOAD, 0, 0, _NUMBER_OFFSET),
    ]
    actions = {number: [(_RETURN, 0, 0, _FAIL | errno.ENOSYS)] for number in _ABSENT_CALLS}
    for number, (name, call) in _BY_NUMBER.items():
        actions[number or 0] = _steps_for(name, call)
    for number, action in actions.items():
        steps += [(_IF_EQUAL, 0, len(action), number), *action]
    steps.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("HBBI", *step) for step in steps)


_FILTER = _filter() if _MACHINE in _MACHINES else b""


def pause_file_calls() -> int:
    """Returns the listener, on which the calls of this process and its children wait from now on."""
    flags = _ALL_THREADS | _NO_SLOWDOWN | _NEW_LISTENER
    if _kernel() >= (5, 19):
        flags |= _UNINTERRUPTED
    steps = ctypes.create_string_buffer(_FILTER)
    program = struct.pack("HP", len(_FILTER) // 8, ctypes.addressof(steps))
    renounce_privileges()
    listener = system_call(_MACHINES[_MACHINE][1], _SET_FILTER, flags, program)
    with suppress(OSError):  # Linux has had this since 6.6.
        fcntl.ioctl(listener, _SET_FLAGS, _WAKE_ON_SAME_CORE)
    return listener


class PausedCall:
    """The next call that waits on a listener. Any method raises OSError if the caller has ended meanwhile."""

    def __init__(self, listener: int) -> None:
        self._listener = listener
        received = fcntl.ioctl(listener, _RECEIVE, bytes(_NOTIFICATION.size))
        self._id, self.thread, self.number, *self.arguments = _NOTIFICATION.unpack(received)
        self.name, self._call = _BY_NUMBER[self.number]

    def files(self) -> list[tuple[Use, str]]:
        """Each file that the call names, by its full path. Empty if the caller's memory cannot be read."""
        found = []
        with suppress(OSError, OverflowError):
            for name in self._call.names:
                use = name.use or use_of_open(self.arguments[name.path + 1])
                found.append((use, self._path(name)))
        return found

    def socket_address(self) -> bytes:
        """The address in a `connect`. Empty if the caller's memory cannot be read."""
        try:
            return self._read(self.arguments[1], min(self.arguments[2], _PATH_MAX))
        except (OSError, OverflowError):
            return b""

    def _path(self, name: _Name) -> str:
        memory = self._read(self.arguments[name.path], _PATH_MAX)
        text = os.fsdecode(memory.partition(b"\0")[0])
        if text.startswith(os.sep):
            return text
        folder = AT_FDCWD if name.folder is None else ctypes.c_int(self.arguments[name.folder]).value
        link = "cwd" if folder == AT_FDCWD else f"fd/{folder}"
        start = os.readlink(f"/proc/{self.thread}/{link}")
        if not text or not start.startswith(os.sep):
            raise FileNotFoundError(text)
        return os.path.join(start, text)

    def _read(self, address: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)

    def restart_after_handler(self) -> None:
        """Adds SA_RESTART to the SIGCHLD handler that this call sets.

        A signal can interrupt a paused call. So in dash, `[ -f x ]` would be false whenever a background job ends.
        """
        address = self.arguments[1]
        with suppress(OSError, OverflowError, struct.error):
            handler, flags = struct.unpack("=QQ", self._read(address, 16))
            if handler > signal.SIG_IGN:
                self.write(address, struct.pack("=QQ", handler, flags | _RESTART))

    def write(self, address: int, data: bytes) -> None:
        memory = os.open(f"/proc/{self.thread}/mem", os.O_WRONLY)
        try:
            # If the caller has given the call up meanwhile, that memory may be in other use.
            fcntl.ioctl(self._listener, _IS_WAITING, struct.pack("=Q", self._id))
            os.pwrite(memory, data, address)
        finally:
            os.close(memory)

    def after_path(self, distance: int) -> int:
        """An argument that follows the first path, such as the flags of an `open`."""
        return int(self.arguments[self._call.names[0].path + distance] & 0x7FFFFFFF)

    def resume(self) -> None:
        fcntl.ioctl(self._listener, _SEND, struct.pack("=QqiI", self._id, 0, 0, _CONTINUE))

    def end(self, error: int = 0) -> None:
        """Ends the call without running it."""
        fcntl.ioctl(self._listener, _SEND, struct.pack("=QqiI", self._id, 0, -error, 0))

    def end_with_file(self, file: int, close_on_exec: bool) -> None:
        """Ends an `open` with a file that we have opened."""
        flags = os.O_CLOEXEC if close_on_exec else 0
        request = struct.pack("=QIIII", self._id, _AS_RESULT, file, 0, flags)
        fcntl.ioctl(self._listener, _ADD_FILE, request)
