"""Finds the changes that reach both systems through a server, so that a comparison with a commit cannot show them.

A server that the baseline did not start runs today's files, and not that commit's.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from workbench.base.stamps import digest_of
from workbench.base.tracked_files import TrackedFiles, digests_of, fingerprint
from workbench.base.words import some
from workbench.systems.answers import UnseenChange
from workbench.systems.source import Source
from workbench.systems.tree import CommitTree
from workbench.systems.worker.notes import Seen

_LISTENING = "0A"
_REMEDY = (
    "Record the baseline while the server has the old version, with `workbench baseline`, "
    "or let the system start its own server"
)


def served_changes(tree: CommitTree, baseline: Source, candidate: Source, ref: str) -> Iterator[UnseenChange]:
    """`baseline` is the system that ran in the tree. It has called a server."""
    changed = _watched_changes(tree, candidate)
    if _listens_in(tree.project, _local_ports(baseline)):
        changed |= _project_changes(tree, candidate)
    changed -= _opened(candidate)
    changed -= {tree.original_of(path) for path in _opened(baseline)}
    if not changed:
        return
    paths = sorted(changed)
    names = [candidate.setup.suite.shown(path) for path in paths]
    version = fingerprint(*names, *(digest_of(str(path)) for path in paths))
    words = f"the baseline at {ref} called a server that may use today's {some(names, 3)}. {_REMEDY}"
    yield UnseenChange("baseline's server", "the commit's files", f"today's files {version}", words, "baseline")


def _opened(source: Source) -> set[Path]:
    use = source.file_use()
    return use[Seen.READ] | use.changed


def _watched_changes(tree: CommitTree, candidate: Source) -> set[Path]:
    """The files under `watch` that the commit lacks, or has in another version."""
    root = candidate.setup.suite.root
    digests = digests_of(candidate.files())
    changed = set()
    for pattern in candidate.setup.system.watch:
        for name in TrackedFiles(root).matching(pattern):
            path = Path(os.path.normpath(root / name))
            if tree.is_shared(path):
                continue
            if digests.get(path) != digest_of(str(tree.copy_of(path))):
                changed.add(path)
    return changed


def _project_changes(tree: CommitTree, candidate: Source) -> set[Path]:
    """The changed files that a server might use, which leaves out the suites, the cases and the documentation."""
    suite = candidate.setup.suite
    folders = [suite.path.parent]
    cases: set[Path] = set()
    for pattern in candidate.setup.case_patterns:
        cases.update(suite.root / name for name in TrackedFiles(suite.root).matching(pattern))
    folders += [path.parent for path in cases]
    folders = [folder for folder in folders if not suite.root.is_relative_to(folder)]

    def is_of_the_gate(path: Path) -> bool:
        is_beside_suite = path.parent == suite.path.parent and path.name.startswith(f"{suite.path.stem}.")
        is_data_there = path.parent in folders and path.suffix != ".py"
        return is_beside_suite or is_data_there or path in cases

    def is_documentation(path: Path) -> bool:
        return path.stem.upper() in ("README", "CHANGELOG") or path.is_relative_to(tree.project / "docs")

    return {path for path in tree.changed_files() if not is_of_the_gate(path) and not is_documentation(path)}


def _local_ports(source: Source) -> set[int]:
    """The ports of this machine that a system has called."""
    called = source.file_use()[Seen.CALLED].copy()
    ports = {int(path.name) for path in called if path.name.isdigit()}
    chat = source.setup.system.chat
    if chat:
        with suppress(ValueError):
            address = urlsplit(chat.url)
            if address.hostname in ("localhost", "127.0.0.1", "0.0.0.0", "::1") and address.port:
                ports.add(address.port)
    return ports


def _listens_in(project: Path, ports: set[int]) -> bool:
    """Whether a process that runs in the project's folder listens on one of these ports. Only Linux can tell."""
    sockets = _listening_sockets(ports)
    if not sockets:
        return False
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if not (process / "cwd").readlink().is_relative_to(project):
                continue
            for file in (process / "fd").iterdir():
                with suppress(OSError):
                    if os.readlink(file) in sockets:
                        return True
    return False


def _listening_sockets(ports: set[int]) -> set[str]:
    """They are named as among a process's open files. `man 5 proc_net` describes the tables."""
    sockets: set[str] = set()
    if not ports:
        return sockets
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError):
            for line in Path(table).read_text().splitlines()[1:]:
                cells = line.split()
                port = int(cells[1].rpartition(":")[2], 16)
                if cells[3] == _LISTENING and port in ports:
                    sockets.add(f"socket:[{cells[9]}]")
    return sockets
