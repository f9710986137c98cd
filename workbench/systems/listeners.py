"""Finds the processes of this machine that listen at an address. Only Linux can tell, and only of the user's own."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

_LISTENING = "0A"
_ACCEPTING = "00010000"


class Listener(Struct, frozen=True):
    address: str
    """A port, or `socket` and the name of a Unix socket's file."""
    folder: Path
    """The folder that it runs in."""
    named: frozenset[Path]
    """The files and folders that its command line names, by a path or as a Python module."""


def listeners_on(addresses: Collection[str]) -> list[Listener]:
    if set(addresses) <= {"other"}:
        return []
    sockets = {f"socket:[{inode}]": address for inode, address in _listening_sockets() if address in addresses}
    if not sockets:
        return []
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            for socket in _open_files(process) & sockets.keys():
                folder = (process / "cwd").readlink()
                found.append(Listener(sockets[socket], folder, _named_paths(process, folder)))
    return found


def _listening_sockets() -> Iterator[tuple[str, str]]:
    """The inode and the address of each. `man 5 proc_net` describes the tables."""
    for cells in (*_rows("tcp"), *_rows("tcp6")):
        if cells[3] == _LISTENING:
            yield cells[9], str(int(cells[1].rpartition(":")[2], 16))
    for cells in _rows("unix"):
        if cells[3] == _ACCEPTING and len(cells) > 7:
            yield cells[6], f"socket {os.path.basename(' '.join(cells[7:]))}"


def _rows(table: str) -> list[list[str]]:
    with suppress(OSError):
        return [line.split() for line in os.fsdecode(Path("/proc/net", table).read_bytes()).splitlines()[1:]]
    return []


def _open_files(process: Path) -> set[str]:
    names = set()
    for file in (process / "fd").iterdir():
        with suppress(OSError):
            names.add(os.readlink(file))
    return names


def _named_paths(process: Path, folder: Path) -> frozenset[Path]:
    program, _, arguments = os.fsdecode((process / "cmdline").read_bytes()).partition("\0")
    # A virtual environment's Python is a link, and it is the link that lies in a project.
    named = {(folder / program).parent.resolve()} if os.sep in program else set()
    for word in filter(None, re.split("[\0=:]", arguments)):
        module = word.replace(".", "/")
        for name in (word, module, f"{module}.py"):
            if os.path.exists(folder / name):
                named.add((folder / name).resolve())
    return frozenset(named)
