"""Finds the processes of this machine that listen on a port. Only Linux can tell, and only of the user's own."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

_LISTENING = "0A"


class Listener(Struct, frozen=True):
    port: int
    folder: Path
    """The folder that it runs in."""
    named: frozenset[Path]
    """The files and folders that its command line names, by a path or as a Python module."""


def listeners_on(ports: Collection[int]) -> list[Listener]:
    sockets = _listening_sockets(ports)
    if not sockets:
        return []
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            for socket in _open_files(process) & sockets.keys():
                folder = (process / "cwd").readlink()
                found.append(Listener(sockets[socket], folder, _named_paths(process, folder)))
    return found


def _listening_sockets(ports: Collection[int]) -> dict[str, int]:
    """Each is named as among a process's open files, and has its port. `man 5 proc_net` describes the tables."""
    sockets: dict[str, int] = {}
    if not ports:
        return sockets
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError):
            for line in Path(table).read_text().splitlines()[1:]:
                cells = line.split()
                port = int(cells[1].rpartition(":")[2], 16)
                if cells[3] == _LISTENING and port in ports:
                    sockets[f"socket:[{cells[9]}]"] = port
    return sockets


def _open_files(process: Path) -> set[str]:
    names = set()
    for file in (process / "fd").iterdir():
        with suppress(OSError):
            names.add(os.readlink(file))
    return names


def _named_paths(process: Path, folder: Path) -> frozenset[Path]:
    """The program itself is left out, since one environment may serve many projects."""
    arguments = os.fsdecode((process / "cmdline").read_bytes()).partition("\0")[2]
    named = set()
    for word in filter(None, re.split("[\0=:]", arguments)):
        module = word.replace(".", "/")
        for name in (word, module, f"{module}.py"):
            if os.path.exists(folder / name):
                named.add((folder / name).resolve())
    return frozenset(named)
