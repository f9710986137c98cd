"""Exports a commit to a temporary folder, and checks that a system run there read only that commit's files."""

import glob
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from workbench.base import repo
from workbench.base.stamps import SQLITE_LOG, digest_of


class ScratchTree:
    """A temporary folder that stands in for the root of the file system, so that paths with `..` still work."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="workbench-")
        self.base = Path(self._folder.name).resolve() / "root"

    def copy_of(self, path: Path) -> Path:
        return self.base / path.relative_to(path.anchor)

    def original_of(self, path: Path) -> Path:
        """The reverse of `copy_of`. A path outside this folder is returned as it is."""
        return Path(os.sep) / path.relative_to(self.base) if path.is_relative_to(self.base) else path

    def close(self) -> None:
        self._folder.cleanup()


class Checkout(ScratchTree):
    def __init__(self, top: Path, commit: str) -> None:
        super().__init__()
        self.top, self.tree = top, repo.export(top, commit, self.base.parent)
        self._shared: set[Path] = set()

    def share(self, root: Path, patterns: Iterable[str]) -> None:
        """Gives the checkout today's version of files that it lacks, and allows a system to read them."""
        for pattern in map(os.path.expanduser, patterns):
            for name in (pattern, *glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True)):
                if (path := Path(os.path.normpath(root / name))).exists():
                    self._shared |= {path, path.resolve(), Path(f"{path.resolve()}{SQLITE_LOG}")}
                    self._link(path)

    def _link(self, path: Path) -> None:
        place = self.copy_of(path)
        if repo.is_lfs_pointer(place) and not place.is_symlink():
            place.unlink()
        if not os.path.lexists(place):
            place.parent.mkdir(parents=True, exist_ok=True)
            place.symlink_to(path)
        elif path.is_dir() and place.is_relative_to(self.tree) and place.resolve() == place:
            for child in path.iterdir():
                self._link(child)

    def faults(self, read: dict[Path, str], candidate: Collection[Path]) -> Iterator[tuple[Path, str]]:
        """Yields each file that was not the commit's own, and a message in which `{}` is the file's name.

        `read` has the digest of all that the system read or looked for. `candidate` has what today's system read.
        """
        candidate_files = {path.resolve() for path in candidate}
        for path, digest in read.items():
            real = Path(os.path.realpath(path))
            if self._is_shared(self.original_of(path)) or self._is_shared(self.original_of(real)):
                continue
            if real.is_relative_to(self.base):
                yield from self._faults_inside(real, digest, candidate_files)
            elif real.is_relative_to(self.top):
                if digest != digest_of(str(self.copy_of(real))) and not real.is_dir():
                    yield real, "read today's {} from the working tree"
            elif digest and real in candidate_files:
                yield path, "read {}, which is outside git and which the candidate reads too"

    def _faults_inside(self, path: Path, digest: str, candidate_files: set[Path]) -> Iterator[tuple[Path, str]]:
        original = self.original_of(path)
        if repo.is_lfs_pointer(path):
            yield original, "found only a Git LFS pointer in {}"
        elif path.is_dir():
            for child in candidate_files:
                if child.parent == original and self._is_outside_git(child):
                    yield child, "listed a folder without {}, which git does not track"
        elif not digest and not original.name.endswith(SQLITE_LOG) and self._is_outside_git(original):
            yield original, "did not find {}, which git does not track"

    def _is_outside_git(self, path: Path) -> bool:
        """Whether a file that the checkout lacks is ignored or outside git. Other files are newer than the commit."""
        if not path.exists() or os.path.lexists(self.copy_of(path)):
            return False
        if not path.is_relative_to(self.top):
            return True
        return not repo.git(self.top, "ls-files", "--cached", "--others", "--exclude-standard", "--", str(path))

    def _is_shared(self, path: Path) -> bool:
        return not self._shared.isdisjoint((path, *path.parents))
