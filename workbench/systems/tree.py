"""A tree is the project as it would be: a base, and an overlay of changed files, in a temporary folder.

The base is a commit or the working tree. Baselines, old gates, variants and a candidate that reads the cases each run
in a tree. It holds copies, apart from installed libraries and the paths in `shared`, which are links.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from workbench.base import repo
from workbench.base.export import export
from workbench.base.stamps import SQLITE_LOG, digest_of
from workbench.systems.file_use import FileUse
from workbench.systems.packages import RepositoryPackage, library_folders, repository_packages
from workbench.systems.worker.copies import Copies, is_current, remove
from workbench.systems.worker.project_paths import is_inside, is_library_folder

_CLOCK_LAG_NS = 10**8
"""How far the file system's clock may be behind ours."""
_PACKAGE_FILES = ("/package.json", "/pyproject.toml", "/requirements.txt")


class Tree:
    def __init__(self, project: Path) -> None:
        """`project` is the top of the working tree."""
        self.project = project
        self._folder = tempfile.TemporaryDirectory(prefix="workbench-", ignore_cleanup_errors=True)
        self._made = time.time_ns()
        self.base = Path(self._folder.name).resolve()
        """It stands for the root of the file system, so that a path with `..` stays inside the tree."""
        self._copies = Copies(str(self.base), str(project))
        self.home = self.copy_of(project)
        self.home.mkdir(parents=True, exist_ok=True)
        self._temporary = self.copy_of(self.base.parent)
        """The tree's own version of the folder for temporary files, where code may keep a cache."""
        self.shared: set[Path] = set()
        self._packages: dict[tuple[str, ...], list[str]] = {}
        """For some programs, the folders of the tree that they import from in place of installed packages."""
        self.lazy = False
        """Whether a file is copied only when a system reaches for it, which takes an observer."""

    def copy_of(self, path: Path) -> Path:
        return Path(self._copies.copy_of(os.path.normpath(path)))

    def original_of(self, path: Path) -> Path:
        """The reverse of `copy_of`. A path outside the tree is returned as it is."""
        return Path(self._copies.original_of(str(path))) if self.holds(path) else path

    def holds(self, path: Path) -> bool:
        return is_inside(str(path), str(self.base))

    def settings(self, programs: tuple[str, ...]) -> dict[str, Any]:
        """What a worker must know to run in this tree. `programs` are its Python and its command."""
        if programs not in self._packages:
            packages = filter(self._imports_from_tree, repository_packages(self.project, library_folders(programs)))
            self._packages[programs] = [str(self.copy_of(package.import_folder)) for package in packages]
        if not self._temporary.is_dir():
            self._make_folder(self._temporary)
        return {
            "base": str(self.base),
            "project": str(self.project),
            "made": self._made - _CLOCK_LAG_NS,
            "lazy": self.lazy,
            "temporary": str(self._temporary),
            "shared": [str(path) for path in self.shared],
            "packages": self._packages[programs],
        }

    def _imports_from_tree(self, package: RepositoryPackage) -> bool:
        raise NotImplementedError

    def _make_folder(self, copy: Path) -> None:
        copy.mkdir(parents=True, exist_ok=True)

    def share(self, paths: Iterable[Path]) -> None:
        """Lets a system read these files and folders in place. It still cannot write to those in the project."""
        for path in paths:
            self.shared |= {path, path.resolve(), Path(f"{path.resolve()}{SQLITE_LOG}")}
            self._link(path)

    def _link(self, path: Path) -> None:
        copy = self.copy_of(path)
        self._make_folder(copy.parent)
        if not self.holds(copy.parent.resolve()):
            return  # A folder above it is a link already.
        if not os.path.lexists(copy):
            self._copies.link(str(path))
        elif copy.is_dir() and not copy.is_symlink() and path.is_dir():
            for child in path.iterdir():
                self._link(child)

    def is_shared(self, path: Path) -> bool:
        return not self.shared.isdisjoint((path, *path.parents))

    def link_libraries(self, files: Iterable[str]) -> None:
        """Links the virtual environments and `node_modules` at the top, and beside each package among the files."""
        folders = {self.project, *(Path(file).parent for file in files if file.endswith(_PACKAGE_FILES))}
        for folder in filter(Path.is_dir, folders):
            for entry in os.scandir(folder):
                is_missing = entry.is_dir() and not os.path.lexists(self.copy_of(Path(entry.path)))
                if is_missing and is_library_folder(entry.path):
                    self._link(Path(entry.path))

    def bypassed(self, read: Collection[Path], use: FileUse) -> Iterator[Path]:
        """The files that a system reached in the working tree, as by a full path, although the tree's differ."""
        for path in sorted(read):
            is_in_working_tree = path.is_relative_to(self.project) and not self.holds(path)
            if not is_in_working_tree or self.is_shared(path) or path.is_dir():
                continue
            if self._differs(path, use):
                yield path

    def _differs(self, path: Path, use: FileUse) -> bool:
        raise NotImplementedError

    def close(self) -> None:
        self._folder.cleanup()


class CommitTree(Tree):
    """A commit with its submodules. It lacks what git ignores, since today's version may come from today's source."""

    def __init__(self, project: Path, commit: str) -> None:
        super().__init__(project)
        self.commit = commit
        exported = export(project, commit, self.home)
        self.missing_submodules = exported.missing_submodules
        for link in exported.links:
            self._redirect(self.copy_of(link))
        self.link_libraries(exported.files)

    def _redirect(self, link: Path) -> None:
        """A link that leads into the working tree by a full path means the commit's own file."""
        if link.is_symlink() and link.readlink().is_relative_to(self.project):
            target = self.copy_of(link.readlink())
            link.unlink()
            link.symlink_to(target)

    def copy_in(self, path: Path) -> None:
        """Gives the tree today's version of a file that git does not have."""
        copy = self.copy_of(path)
        self._make_folder(copy.parent)
        if self.holds(copy.resolve()) and not is_current(str(copy), str(path)):
            shutil.copy2(path, copy)

    def changed_files(self) -> list[Path]:
        """The files that git tracks today, and that differ from the commit's."""
        return repo.changed_since(self.project, self.commit)

    def put(self, overlay: Mapping[Path, bytes | None]) -> None:
        """Changes files for good. They are given by their paths in the tree, and None removes one."""
        for copy, data in overlay.items():
            if self.holds(copy.parent.resolve()):
                remove(str(copy))
                if data is not None:
                    copy.write_bytes(data)

    def has_changed(self, folder: Path) -> bool:
        """Whether a folder of the working tree differs from the commit's. In a submodule, any change there counts."""
        top = repo.top_of(folder)
        while top and top != self.project:
            folder = top
            top = repo.top_of(folder.parent)
        return repo.git(self.project, "--literal-pathspecs", "diff", "--quiet", self.commit, "--", str(folder)) is None

    def _imports_from_tree(self, package: RepositoryPackage) -> bool:
        """An unchanged package is used as it is installed, since it may have parts that were compiled."""
        return not package.installed or self.has_changed(package.source)

    def _differs(self, path: Path, use: FileUse) -> bool:
        return digest_of(str(path)) != digest_of(str(self.copy_of(path)))
