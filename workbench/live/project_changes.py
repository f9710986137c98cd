"""Notices a change to any file of the project, since a system may depend on one without being seen to read it."""

import os
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from workbench.base import repo
from workbench.base.stamps import SQLITE_LOG, Stamp, stamp_of
from workbench.systems.worker.project_paths import ENVIRONMENT_MARKERS, project_files

RUNS_TO_BE_OUTPUT = 3
"""A file that changes during so many runs in a row is the system's output, unless git tracks it.

This is for writes that nobody sees: those of a server that it calls, or any where there is no observer.
"""
_SKIPPED_ENDINGS = ("~", "#", ".swp", ".tmp", ".log", ".pyc", "-shm", "-journal")
_CLOCK_LAG_NS = 10**7
"""How far the file system's clock may be behind ours."""


class ProjectChanges:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._opened = time.time_ns()
        self._stamps: dict[str, Stamp] = {}
        self._run: tuple[int, int] | None = None
        """When the latest run began and ended, until the next scan."""
        self._streaks: Counter[str] = Counter()
        self._outputs: set[str] = set()

    def begin(self) -> None:
        """Makes the first scan. It is slow in a large project, so a file that is saved meanwhile counts as changed."""
        stamps = _stamps_of(_files(str(self.home)))
        self._stamps = {path: stamp for path, stamp in stamps.items() if _changed_at(stamp) < self._opened}

    def ran(self, began: int, ended: int) -> None:
        """Notes that the systems were asked between these times, in nanoseconds."""
        if self._run:
            began = self._run[0]
        self._run = began, ended

    def since_last_scan(self, written: Collection[Path]) -> dict[Path, bool]:
        """The files that have changed, each with whether it did so during a run.

        The systems' own output is left out. `written` are the files that they are known to write.
        """
        own = {str(path) for path in written if not path.is_dir()}
        run = self._run
        self._run = None
        before = self._stamps
        now = _stamps_of([*_files(str(self.home)), *own])
        self._stamps = now
        changed = {path for path, _ in now.items() ^ before.items()}

        # A system may name each output anew, so a new or deleted file counts under its folder.
        counted_under = {}
        for path in changed:
            is_lasting = path in own or (path in before and path in now)
            counted_under[path] = path if is_lasting else os.path.dirname(path)

        during_run: set[str] = set()
        if run:
            began, ended = run
            for path in changed & now.keys():
                if began - _CLOCK_LAG_NS <= _changed_at(now[path]) <= ended:
                    during_run.add(path)
            self._find_outputs(during_run | {counted_under[path] for path in during_run})
            changed -= during_run & own

        found = {}
        for path in sorted(changed):
            if path not in self._outputs and counted_under[path] not in self._outputs:
                found[Path(path)] = path in during_run
        return found

    def _find_outputs(self, changed: set[str]) -> None:
        """`changed` has the files and folders that changed during the latest run."""
        self._streaks = Counter({path: self._streaks[path] + 1 for path in changed})
        self._outputs &= changed
        for path, runs in self._streaks.items():
            if runs != RUNS_TO_BE_OUTPUT:
                continue
            if os.path.isdir(path) or not self.is_in_git(Path(path)):
                self._outputs.add(path)

    def is_in_git(self, path: Path) -> bool:
        return bool(repo.git(self.home, "ls-files", "--", str(path)))


def _changed_at(stamp: Stamp) -> int:
    return stamp[2]


def _stamps_of(paths: Iterable[str]) -> dict[str, Stamp]:
    """The stamps of those of the files that exist."""
    stamps = {}
    for path in paths:
        stamp = _stamp(path)
        if stamp:
            stamps[path] = stamp
    return stamps


def _stamp(path: str) -> Stamp:
    """A link has its target's stamp, which differs once it points elsewhere. A folder's dates are ignored."""
    stamp = stamp_of(path)
    if not stamp:
        return stamp
    size, modified, _, inode = stamp
    if path.endswith(SQLITE_LOG):
        # Merely reading a database makes an empty log, or touches the one that is there.
        return (size, modified, modified) if size else ()
    if os.path.isdir(path):
        return 0, 0, 0, inode
    return stamp


def _files(folder: str) -> Iterator[str]:
    for path in project_files(folder, (*ENVIRONMENT_MARKERS, "CACHEDIR.TAG")):
        name = path.rpartition(os.sep)[2]
        is_hidden = name.startswith((".", "~$")) and not name.startswith(".env")
        if not is_hidden and not name.endswith(_SKIPPED_ENDINGS):
            yield path
