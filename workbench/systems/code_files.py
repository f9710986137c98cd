"""Keeps account of the files that a system's code has used, from the notes of its workers."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.base.stamps import digest_of, stamp_of
from workbench.base.tracked_files import TrackedFiles, digests_of
from workbench.systems.file_use import FileUse, Note
from workbench.systems.packages import RepositoryPackage, packages_among
from workbench.systems.process import WorkerPool
from workbench.systems.project_guard import doubtful_file
from workbench.systems.setup import Setup
from workbench.systems.worker.notes import INPUTS, Seen

if TYPE_CHECKING:
    import polars as pl

    from workbench.cases.model import Cases


class CodeFiles:
    """Fills in a source's `tracked` and `use`, and answers questions about them."""

    def __init__(self, tracked: TrackedFiles, use: FileUse, pool: WorkerPool) -> None:
        self.tracked = tracked
        self.use = use
        self.pool = pool
        self.cases: Cases | None = None
        """The suite's cases, which say which files hold the holdout. None until the system is first asked."""
        self._read_then_changed: set[Path] = set()
        self._packages: list[RepositoryPackage] = []
        self._libraries_searched = 0
        """How many libraries the code had used when they were last searched for the repository's packages."""

    # Inputs and outputs

    def note(self, notes: list[Note]) -> None:
        for note in notes:
            path = Path(note.path)
            self.use[note.kind].add(path)
            if note.kind is Seen.WRITTEN:
                self._untrack(path)
            elif note.kind is Seen.LIBRARY:
                self.pool.installed.watch([path.parent])
            elif note.kind in INPUTS and path not in self.use[Seen.WRITTEN]:
                self.tracked.files.setdefault(path, (note.stamp, note.digest))

    def note_last_writes(self, notes: list[Note]) -> None:
        """Takes the notes of a worker that has ended. It may have written files since its last reply."""
        for note in notes:
            if note.kind in (Seen.WRITTEN, Seen.UPDATED, Seen.DENIED, Seen.TOO_LARGE):
                self.use[note.kind].add(Path(note.path))

    def mentioned(self, setup: Setup) -> list[Note]:
        """Notes about the files that the code names, for where the kernel does not say which ones it uses."""
        from workbench.systems.unobserved import holds_path, mentioned_files

        found = mentioned_files(setup.home, self.tracked.files, bool(setup.system.command))
        tree = setup.tree
        if tree and holds_path(tree.project, [*self.tracked.files, *found]):
            # Python's own `open` leads to the tree, but nothing else does.
            for path in map(tree.original_of, found - self.tracked.files.keys()):
                self.tracked.note(path)
        # The code may write these files just as well as read them.
        paths = map(str, sorted(found))
        return [Note(Seen.UPDATED, path, stamp_of(path), digest_of(path)) for path in paths]

    def find_outputs(self) -> None:
        """A database that has changed while the code had it open for update is the code's output, such as a log."""
        for path in self.use[Seen.UPDATED] & self.tracked.files.keys():
            if not self.tracked.is_unchanged(path, *self.tracked.files[path]):
                self.use[Seen.WRITTEN].add(path)
                self._untrack(path)

    def _untrack(self, path: Path) -> None:
        """What the code writes is not among its inputs. It may still have looked answers up in what was there."""
        stamp, _ = self.tracked.files.pop(path, ((), ""))
        if not stamp or not stamp[0]:
            return
        # Without the kernel, a file also counts as updated if the code only mentions it.
        was_updated = self.pool.observes and path in self.use[Seen.UPDATED]
        if was_updated or path in self.use[Seen.READ]:
            self._read_then_changed.add(path)

    def found(self) -> set[Path]:
        """The files that were there when the code came to them, even if it has changed them since."""
        present = {path for path, digest in digests_of([self.tracked]).items() if digest and not path.is_dir()}
        return present | self._read_then_changed

    def forget(self, is_forgotten: Callable[[Path], bool]) -> None:
        for path in list(filter(is_forgotten, self.tracked.files)):
            del self.tracked.files[path]
        self._read_then_changed = {path for path in self._read_then_changed if not is_forgotten(path)}

    # The holdout

    def given(self, digests: dict[Path, str]) -> dict[Path, str]:
        """Corrects the digests of the tracked files, to those of the files whose content the code has seen."""
        # Another Python only looks at a module whose bytecode it then reads.
        unread = {path for path in self.use.only_looked_at if path.suffix != ".py"}
        given = {path: digest for path, digest in digests.items() if path not in unread}
        for path in self._read_then_changed.copy():
            if path.is_file():
                given[path] = digest_of(str(path))
        return given

    def has_read_holdout(self) -> bool:
        """Whether the code has read a file that holds holdout cases, as it does to learn from the dev cases there."""
        cases = self.cases
        if cases is None:
            return False
        for number, table in enumerate(cases.tables):
            path = self.tracked.root / table.name
            if path.is_dir():  # The folder has a file for each case, which that case's id names.
                names = cases.ids.filter(_holdout_in_file(cases, number))
                files = (Path(os.path.normpath(path / name)) for name in names)
                if not self.tracked.files.keys().isdisjoint(files):
                    return True
            elif self._has_opened(path) and _holdout_in_file(cases, number).any():
                return True
        return False

    def _has_opened(self, path: Path) -> bool:
        """Whether the code has opened this file, a link to it or a copy of it."""
        return not self.use.only_looked_at.issuperset(self.tracked.copies_of(path))

    # Packages that were installed from the repository

    def _imported_packages(self, setup: Setup) -> list[RepositoryPackage]:
        libraries = self.use[Seen.LIBRARY].copy()
        if len(libraries) != self._libraries_searched and not setup.is_variant:
            self._packages = packages_among(setup.project, libraries)
            self._libraries_searched = len(libraries)
        return self._packages

    def package_modules(self, setup: Setup) -> set[str]:
        """The top-level modules of the packages that the code has imported."""
        return {top.stem for package in self._imported_packages(setup) for top in package.installed}

    def track_packages(self, setup: Setup) -> None:
        """The source of an imported package counts as read."""
        tree = setup.tree
        for package in self._imported_packages(setup):
            for source in package.files().values():
                path = tree.copy_of(source) if tree else source
                self.tracked.note(path)

    def doubt(self, setup: Setup) -> str | None:
        """Why code that runs in the working tree may have used a file that is wrong or out of date."""
        suite = setup.suite
        doubtful = doubtful_file(suite.root)
        if doubtful:
            name = suite.shown(doubtful)
            return f"{name} changed while a change was being tried, so it may be wrong. Rebuild it, or delete it"
        for package in self._imported_packages(setup):
            outdated = package.outdated_source()
            if outdated:
                file = suite.shown(outdated)
                folder = suite.shown(package.source)
                return (
                    f"the {setup.role} imports an installed copy of {file}, which has changed since. "
                    f"Install it again, or once and for all with `pip install -e {os.path.join('.', folder)}`"
                )
        return None


def _holdout_in_file(cases: Cases, number: int) -> pl.Series:
    return cases.meta["holdout"] & (cases.meta["file"] == number)
