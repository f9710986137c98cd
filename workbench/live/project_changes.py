"""Notices a change to any file of the project, since a system may depend on one without being seen to read it."""

import os
import time
from collections import Counter
from collections.abc import Collection, Iterator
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
        stamps = ((path, _stamp(path)) for path in _files(str(self.home)))
        self._stamps = {path: stamp for path, stamp in stamps if stamp and stamp[2] < self._opened}

    def ran(self, began: int, ended: int) -> None:
        """Notes that the systems were asked between these times, in nanoseconds."""
        self._run = self._run[0] if self._run else began, ended

    def since_last_scan(self, written: Collection[Path]) -> dict[Path, bool]:
        """The files that have changed, each with whether it did so during a run.

        The systems' own output is left out. `written` are the files that they are known to write.
        """
        own = {str(path) for path in written if not path.is_dir()}
        run, self._run = self._run, None
        now = {path: stamp for path in (*_files(str(self.home)), *own) if (stamp := _stamp(path))}
        before, self._stamps = self._stamps, now
        changed = {path for path, _ in now.items() ^ before.items()}
        # A system may name each output anew, so a new or deleted file counts under its folder.
        lasting = own | (before.keys() & now.keys())
        keys = {path: path if path in lasting else os.path.dirname(path) for path in changed}
        during: set[str] = set()
        if run:
            during = {path for path in changed & now.keys() if run[0] - _CLOCK_LAG_NS <= now[path][2] <= run[1]}
            self._find_outputs({keys[path] for path in during} | during)
            changed -= during & own
        return {Path(path): path in during for path in sorted(changed) if self._outputs.isdisjoint((path, keys[path]))}

    def _find_outputs(self, changed: set[str]) -> None:
        self._streaks = Counter({key: self._streaks[key] + 1 for key in changed})
        self._outputs &= changed
        for key in (key for key, runs in self._streaks.items() if runs == RUNS_TO_BE_OUTPUT):
            if os.path.isdir(key) or not self.is_in_git(Path(key)):
                self._outputs.add(key)

    def is_in_git(self, path: Path) -> bool:
        return bool(repo.git(self.home, "ls-files", "--", str(path)))


def _stamp(path: str) -> Stamp:
    """A link has its target's stamp, which differs once it points elsewhere. A folder's dates are ignored."""
    stamp = stamp_of(path)
    if stamp and path.endswith(SQLITE_LOG):
        return (*stamp[:2], stamp[1]) if stamp[0] else ()
    return (0, 0, 0, stamp[3]) if stamp and os.path.isdir(path) else stamp


def _files(folder: str) -> Iterator[str]:
    for path in project_files(folder, (*ENVIRONMENT_MARKERS, "CACHEDIR.TAG")):
        name = path.rpartition(os.sep)[2]
        is_hidden = name.startswith((".", "~$")) and not name.startswith(".env")
        if not is_hidden and not name.endswith(_SKIPPED_ENDINGS):
            yield path
