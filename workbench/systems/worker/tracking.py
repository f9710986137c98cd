"""Decides what each use of a file means, and notes it for the workbench.

The observer reports the uses where there is one. Elsewhere only Python's audit hook does.
"""

from __future__ import annotations

import errno
import os
import re
import socket
import sys
from json import dumps
from typing import Any

from ...base import limits
from ...base.stamps import SQLITE_LOG, SQLITE_MEMORY, digest_of, stamp_of
from .copies import Copies, TooLarge
from .notes import CHANGES, INPUTS, OF_THE_NAME, Seen, Use
from .project_paths import (
    OWN_PACKAGE,
    ProjectPaths,
    is_hidden_in_home,
    is_inside,
    is_library_folder,
    library_of,
    node_package_of,
)

_MOST_LOOKS = 1000
"""Only so many looked-for files are noted. Code that looks for more is walking a folder, or trying its inputs."""
_LOOKED_AT_BYTES = 4 * limits.MB
"""A larger file counts as an input only once it is opened, since an input is hashed."""
_THIS_MACHINE = re.compile(r"0+1?|(0{20}ffff)?7f.{6}")
"""The loopback addresses of IPv4 and IPv6, and those that are all zero, in hexadecimal."""
_SERVICE_OF_THE_SYSTEM = re.compile(rb"nscd|systemd|dbus|sss|/dev/log")
"""The C library calls these by itself, as when it looks a user up."""


class Tracker:
    def __init__(self, settings: dict[str, Any], notes: int) -> None:
        """`settings` are those of `worker_setup.file_settings`. `notes` is the file that the notes are added to."""
        self.notes = notes
        self.tree = settings["tree"]
        project = self.tree["project"] if self.tree else settings["home"]
        self.paths = ProjectPaths(settings["home"], project)
        self._copies = Copies(self.tree["base"], self.tree["project"]) if self.tree else None
        self._hashes: bool = settings["hashes"]
        self._case_files = set(settings["case_files"])
        self._noted: set[tuple[Seen, str]] = set()
        self._made_elsewhere: set[str] = set()
        self._looks_left = _MOST_LOOKS
        self._has_read_cases = False

    def in_tree(self, use: Use, name: str) -> str | None:
        """The tree's copy of a file of the working tree that is named by its full path. None for any other file."""
        if not self._copies or is_inside(os.path.normpath(name), self._copies.base):
            return None
        if self._is_plainly_installed(name):
            return None
        path = self._where_it_leads(self._copies, use, name)
        if self.paths.in_copy(path) == path or is_library_folder(path) or self._is_shared(path):
            return None
        return self.paths.in_copy(path)

    def _is_shared(self, path: str) -> bool:
        return any(is_inside(path, shared) for shared in self.tree["shared"]) or self._is_beside_shared_database(path)

    def saw(self, use: Use, name: str) -> None:
        """Takes note of a file that is about to be used. Raises OSError if that must not happen."""
        if use in (Use.LOOK, Use.READ) and self._is_plainly_installed(name):
            return
        path = os.path.normpath(name)
        if use is Use.RUN:
            self.paths.add_program(path)
        if self._copies:
            path = self._where_it_leads(self._copies, use, name)
        elif "node_modules" in path:  # A package there may be a link to the project's own source.
            path = os.path.realpath(name)
        if use in CHANGES or use is Use.UPDATE:
            self._saw_change(use, path)
        elif self.paths.is_installed(path):
            self._saw_library(path)
        elif self.paths.is_project(path) or os.pardir in name.split(os.sep) or self._is_data_elsewhere(path):
            self._saw_input(use, path)

    def _is_plainly_installed(self, name: str) -> bool:
        """A quick test that most calls pass, as a program starts. A library is noted by the slower way, once."""
        if ".." in name or "node_modules" in name or (self._copies and name.startswith(self._copies.base)):
            return False
        library = library_of(name) if "-packages/" in name else None
        if library:
            return (Seen.LIBRARY, library) in self._noted
        return self.paths.is_in_installation(name)

    def _where_it_leads(self, copies: Copies, use: Use, name: str) -> str:
        """Follows the links on a path, and copies what the tree lacks for this use."""
        path = os.path.normpath(name)
        follow = use not in OF_THE_NAME
        if not is_inside(name, copies.base):
            if self.paths.is_installed(path) and "node_modules" not in path:
                return path
        elif self.tree["lazy"]:
            name = copies.reach(name.rstrip(os.sep), follow)
            if is_inside(name, copies.base):
                self._copy_for(copies, use, name)
                return name
        if follow:
            return os.path.realpath(name)
        folder, file = os.path.split(path)
        return os.path.join(os.path.realpath(folder), file)

    def _copy_for(self, copies: Copies, use: Use, path: str) -> None:
        try:
            if use is Use.MOVE:
                copies.fill_all(path)
            elif use is Use.REMOVE and os.path.isdir(path):
                copies.fill(path)  # Only an empty folder may be deleted.
            elif use not in OF_THE_NAME and use is not Use.LOOK:
                copies.fill(path)
        except TooLarge as error:
            self.note(Seen.TOO_LARGE, error.filename)
            raise
        if use in (Use.REMOVE, Use.MOVE):
            copies.keep_out(path)

    def _is_data_elsewhere(self, path: str) -> bool:
        """Whether a path that is neither installed nor in the system's own folder is the user's."""
        if self.tree and (is_inside(path, self.tree["base"]) or is_inside(path, self.tree["project"])):
            return True
        return os.path.isfile(path) and not is_hidden_in_home(path)

    def _saw_library(self, path: str) -> None:
        if is_inside(path, OWN_PACKAGE):
            return  # The worker's own modules are no part of the user's system.
        library = library_of(path)
        if library and (Seen.LIBRARY, library) not in self._noted and os.path.exists(library):
            self.note(Seen.LIBRARY, library)
        package = node_package_of(path)
        if package:
            self.note(Seen.NODE_PACKAGE, package)

    def saw_connection(self, address: bytes) -> None:
        """`address` is the `sockaddr` that the system is about to connect to."""
        family = int.from_bytes(address[:2], sys.byteorder)
        if family == socket.AF_UNIX and not _SERVICE_OF_THE_SYSTEM.search(address):
            name = os.fsdecode(os.path.basename(address[2:].partition(b"\0")[0]))
            self.note(Seen.CALLED, f"socket {name}" if name else "other")
        elif family in (socket.AF_INET, socket.AF_INET6):
            host = address[4:8] if family == socket.AF_INET else address[8:24]
            port = int.from_bytes(address[2:4], "big")
            server = str(port) if _THIS_MACHINE.fullmatch(host.hex()) else "other"
            self.note(Seen.CALLED, server)

    def _saw_input(self, use: Use, path: str) -> None:
        if use is Use.LIST:
            self.note(Seen.READ, path)
        elif os.path.isdir(path):
            if use is not Use.LOOK:
                self.note(Seen.LISTED, path)
        elif use is not Use.LOOK:
            self._has_read_cases |= path in self._case_files
            self.note(Seen.READ, path)
        elif self._looks_left and (Seen.LOOKED, path) not in self._noted and (Seen.READ, path) not in self._noted:
            self._looks_left -= 1
            is_large = stamp_of(path)[:1] > (_LOOKED_AT_BYTES,)
            kind = Seen.DATED if is_large else Seen.LOOKED
            self.note(kind, path)

    def _saw_change(self, use: Use, path: str) -> None:
        exists = os.path.lexists(path)
        if (use is Use.MAKE and exists) or (use in (Use.REMOVE, Use.MOVE) and not exists):
            return  # The call fails, and changes nothing.
        in_tree = self.tree and is_inside(path, self.tree["base"])
        if self.tree and not in_tree and is_inside(path, self.tree["project"]):
            self._deny(use, path)
        if in_tree and not exists:
            self._make_ignored_folder(os.path.dirname(path))
        if not in_tree and self.paths.is_installed(path):
            return
        if self.tree and not in_tree and not self.tree["is_todays"]:
            self._protect_elsewhere(use, path)
        if self._has_read_cases:
            # A cache or a model that was written now would carry the holdout into every later run.
            self.note(Seen.HALTED, path)
            raise PermissionError(errno.EACCES, "the candidate has read the cases", path)
        if not in_tree and not self.paths.is_project(path) and is_hidden_in_home(path):
            return
        may_be_input = use is Use.UPDATE and not path.endswith(SQLITE_MEMORY)
        kind = Seen.UPDATED if may_be_input else Seen.WRITTEN
        self.note(kind, path)

    def _deny(self, use: Use, path: str) -> None:
        if use is Use.UPDATE and self._is_beside_shared_database(path):
            return
        if use is Use.UPDATE and os.path.exists(path):
            self.note(Seen.UPDATED, path)  # SQLite goes on to open it for reading only.
        elif not self.paths.is_installed(path):
            self.note(Seen.DENIED, path)
        raise PermissionError(errno.EACCES, "a copy of the project may not write to the user's files", path)

    def _make_ignored_folder(self, folder: str) -> None:
        """A commit has no empty or ignored folder, such as `logs`, but its system may take one for granted."""
        assert self._copies
        may_lack_it = not self.tree["lazy"] and is_inside(folder, self.paths.home)
        if may_lack_it and not os.path.lexists(folder) and os.path.isdir(self._copies.original_of(folder)):
            os.makedirs(folder, exist_ok=True)

    def _protect_elsewhere(self, use: Use, path: str) -> None:
        """A model in `~/.cache` that a baseline or a variant rebuilt would give the candidate their answers."""
        if not os.path.lexists(path):
            self._made_elsewhere.add(path)
        has_content = os.path.isfile(path) and os.path.getsize(path) > 0
        if has_content and use not in (Use.APPEND, Use.UPDATE) and path not in self._made_elsewhere:
            self._deny(use, path)

    def _is_beside_shared_database(self, path: str) -> bool:
        """SQLite cannot even read a database in WAL mode without making these two files."""
        if not path.endswith((SQLITE_LOG, SQLITE_MEMORY)):
            return False
        return any(is_inside(path.rpartition("-")[0], shared) for shared in self.tree["shared"])

    def needs_help_to_change(self, name: str) -> bool:
        """Whether Landlock may deny a change that `saw` has allowed.

        Landlock's rules name what was beside the project, and beside each folder above it, when the tree was made.
        """
        if not self.tree or self.paths.is_installed(os.path.normpath(name)):
            return False
        path = os.path.realpath(name)
        if is_inside(path, self.tree["base"]):
            return False
        if is_inside(path, self.tree["project"]):
            return self._is_beside_shared_database(path)
        while not is_inside(self.tree["project"], os.path.dirname(path)):
            path = os.path.dirname(path)
        stamp = stamp_of(path)
        return path == os.path.realpath(name) or not stamp or stamp[2] >= self.tree["made"]

    def note(self, kind: Seen, path: str) -> None:
        if (kind, path) in self._noted:
            return
        self._noted.add((kind, path))
        is_hashed = self._hashes and kind in INPUTS
        stamp, digest = (stamp_of(path), digest_of(path)) if is_hashed else ((), "")
        line = dumps([kind.value, path, stamp, digest]) + "\n"
        os.write(self.notes, line.encode())
