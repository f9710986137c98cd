"""Notices when packages are installed, upgraded or removed in the environments that systems import from."""

import threading
from collections.abc import Iterable
from pathlib import Path

from workbench.base.stamps import Stamp, stamp_of


class InstalledLibraries:
    """An installer always adds or renames something at the top of `site-packages`, which changes that folder's date."""

    def __init__(self) -> None:
        self._stamps: dict[Path, Stamp] = {}
        self._version = 0
        self._lock = threading.Lock()
        self.last_changed = Path()

    def watch(self, folders: Iterable[Path]) -> None:
        with self._lock:
            for folder in set(folders) - self._stamps.keys():
                self._stamps[folder] = library_stamp(folder)

    def folders(self) -> set[Path]:
        with self._lock:
            return set(self._stamps)

    def version(self) -> int:
        """A number that rises whenever a watched folder is found to have changed."""
        with self._lock:
            for folder, stamp in self._stamps.items():
                now = library_stamp(folder)
                if now != stamp:
                    self._stamps[folder] = now
                    self.last_changed = folder
                    self._version += 1
            return self._version


def library_stamp(folder: Path) -> Stamp:
    """npm may change only a nested folder, but it always rewrites its own record."""
    return stamp_of(str(folder / ".package-lock.json")) or stamp_of(str(folder))
