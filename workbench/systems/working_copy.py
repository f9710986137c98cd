"""A tree whose base is the working tree. Variants run in one, and so does a candidate that reads the cases."""

import os
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from workbench.base import limits, repo
from workbench.base.errors import InputError
from workbench.suite.model import Suite
from workbench.systems.file_use import FileUse
from workbench.systems.packages import RepositoryPackage
from workbench.systems.shared import shared_by_both
from workbench.systems.tree import Tree
from workbench.systems.worker.copies import remove
from workbench.systems.worker.notes import Seen
from workbench.systems.worker.project_paths import is_inside, project_files

Overlay = Mapping[Path, bytes | None]
"""Each changed file's content, by its path in the working tree. None removes the file."""


class WorkingCopy(Tree):
    """It is kept from one variant, and one analysis, to the next."""

    def __init__(self, project: Path) -> None:
        super().__init__(project)
        self._overlay: dict[str, bytes | None] = {}
        """The overlay that is in place, by each file's path in the tree."""
        self._needed: list[Path] = []
        self._to_share: list[Path] = []

    def sync(self, suite: Suite, needed: Collection[Path], lazy: bool) -> None:
        """Makes the tree equal to the working tree. `needed` are the files that the candidate is known to read.

        Unless it is `lazy`, the tree also gets all that git does not ignore, since no observer will copy on demand.
        """
        self.lazy = lazy
        self._packages = {}
        self._to_share = shared_by_both(suite)
        self.shared = set(self._to_share)
        unshared = [path for path in needed if not self.is_shared(path)]
        too_large = _too_large_to_copy(self.project, unshared)
        if too_large:
            raise InputError(_too_large_message(suite.shown(too_large)))
        self._needed = [suite.root, *unshared]
        if not lazy:
            self._needed += unignored_files(self.project)
        self._refresh()

    def _refresh(self) -> None:
        while self._overlay:
            remove(self._overlay.popitem()[0])
        self._copies.drop_outdated(str(self.base))
        self.share(self._to_share)
        if not self.lazy:
            self.link_libraries(map(str, self._needed))
        for path in self._needed:
            copy = self._copies.reach(str(self.copy_of(path)))
            if is_inside(copy, str(self.base)) and os.path.isfile(copy):
                self._copies.fill(copy, whatever_its_size=True)

    def _make_folder(self, copy: Path) -> None:
        self._copies.reach(str(copy))
        super()._make_folder(copy)

    def _link(self, path: Path) -> None:
        """The link takes the place of an earlier copy."""
        if self._has_place_for(path):
            remove(self._copies.reach(str(self.copy_of(path)), follow=False))
            super()._link(path)

    def _has_place_for(self, path: Path) -> bool:
        """It has none for a file behind a link that leads out of the tree."""
        folder = self._copies.reach(str(self.copy_of(path.parent)))
        return is_inside(folder, str(self.base))

    def put(self, overlay: Overlay) -> None:
        """Replaces the overlay. Its files are newer than all others, so a build tool rebuilds what depends on them."""
        wanted = {self._place_of(path): data for path, data in overlay.items()}
        for copy in self._overlay.keys() - wanted.keys():
            self._restore(copy)
        for copy, data in wanted.items():
            if copy not in self._overlay or self._overlay[copy] != data:
                self._overlay[copy] = data
                self._write(copy, data)

    def _place_of(self, path: Path) -> str:
        """A change to a link is made to the file that it leads to, if the tree has a copy of that."""
        if not self._has_place_for(path):
            raise InputError(f"{path} is installed or `shared`, so it cannot be tried with a change.")
        copy = str(self.copy_of(path))
        target = self._copies.reach(copy)
        return target if is_inside(target, str(self.base)) else self._copies.reach(copy, follow=False)

    def _write(self, copy: str, data: bytes | None) -> None:
        if data is None and self.lazy:
            self._copies.keep_out(copy)
        remove(copy)
        if data is None:
            return
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        with open(copy, "wb") as file:
            file.write(data)
        original = self._copies.original_of(copy)
        if os.path.isfile(original):
            shutil.copymode(original, copy)

    def undo(self, use: FileUse) -> None:
        """Takes back what a system has changed in the tree, so that the next one starts from the same state."""
        changed = {path for path in use.changed if self.holds(path)}
        if not self.lazy or any(self.original_of(path) in self.shared for path in changed):
            self._refresh()
            return
        for path in changed:
            if changed.isdisjoint(path.parents):
                self._restore(str(path))
        root_and_shared = [*self._needed[:1], *self._to_share]
        if not all(self.copy_of(path).exists() for path in root_and_shared):
            self._refresh()

    def _restore(self, copy: str) -> None:
        remove(copy)
        self._overlay = {other: data for other, data in self._overlay.items() if not is_inside(other, copy)}
        if os.path.isdir(os.path.dirname(copy)):
            self._copies.place(copy)
        # The workbench itself may read it next, as it does a prompt, and no observer sees that.
        is_needed = not self.lazy or Path(self._copies.original_of(copy)) in self._needed
        if is_needed and os.path.isfile(copy):
            self._copies.fill(copy, whatever_its_size=True)

    def is_changed(self, path: Path) -> bool:
        """Whether the overlay has this file of the working tree."""
        return str(self.copy_of(path)) in self._overlay

    def _differs(self, path: Path, use: FileUse) -> bool:
        return self.is_changed(path) or self.copy_of(path) in use[Seen.WRITTEN]

    def _imports_from_tree(self, package: RepositoryPackage) -> bool:
        return package.is_plain_copy()

    def obstacle(self, suite: Suite, read: Collection[Path], use: FileUse) -> str | None:
        """Why the candidate's answers in this tree say nothing about the overlay, if they do not."""
        for path in sorted(use[Seen.TOO_LARGE]):
            return _too_large_message(suite.shown(path))
        for path in sorted(use[Seen.DENIED]):
            return (
                f"The candidate tries to write {suite.shown(path)}, which is outside its copy of the project. "
                "Let it write inside the project by a relative path, and not under `shared`."
            )
        for path in self.bypassed(read, use):
            return (
                f"The candidate reaches {suite.shown(path)} by its full path, so it would not see a change to the "
                "copy. Give it that file by a relative path."
            )
        return None


def unignored_files(project: Path) -> list[Path]:
    """The files that git tracks or would track. Outside git, these are all the project's files."""
    if repo.top_of(project) is None:
        return [Path(path) for path in project_files(str(project))]
    found = []
    listing = repo.run_git(project, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in filter(None, listing.split("\0")):
        path = project / name
        found += unignored_files(path) if os.path.exists(f"{path}/.git") else [path]
    return found


def _too_large_to_copy(project: Path, files: list[Path]) -> Path | None:
    """The file or folder to share, if those of the files that git does not track are past the limit together."""
    sizes = {path: path.stat().st_size for path in files if path.is_file()}
    if sum(sizes.values()) <= limits.COPIED_BYTES:
        return None
    ignored = set(sizes)
    if repo.top_of(project):
        ignored.difference_update(unignored_files(project))
    if sum(sizes[path] for path in ignored) <= limits.COPIED_BYTES:
        return None
    largest = max(ignored, key=lambda path: sizes[path])
    is_one_of_many = sizes[largest] < limits.COPIED_BYTES / 2 and largest.parent != project
    return largest.parent if is_one_of_many else largest


def _too_large_message(name: str) -> str:
    return (
        f"The candidate needs {name}, which git does not track, and a copy of the project takes at most "
        f'{limits.size(limits.COPIED_BYTES)} of such files. If it is only read, add shared = ["{name}"] under '
        "[candidate]."
    )
