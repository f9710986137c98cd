"""A commit's files in a scratch folder, and the ways in which a system run there can fail to be that commit's."""

import glob
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from workbench.base import repo
from workbench.base.stamps import SQLITE_LOG, digest_of


class Checkout:
    def __init__(self, top: Path, commit: str) -> None:
        self.top = top
        self._scratch = tempfile.TemporaryDirectory(prefix="workbench-")
        scratch = Path(self._scratch.name).resolve()
        self.tree, self._base = repo.export(top, commit, scratch), scratch / "root"
        self._shared: set[Path] = set()

    def then(self, path: Path) -> Path:
        """Where a file of today's is, or would be, in the checkout."""
        return self._base / path.relative_to(path.anchor)

    def now(self, path: Path) -> Path:
        """The reverse of `then`. A path outside the scratch folder is today's already."""
        return Path(os.sep) / path.relative_to(self._base) if path.is_relative_to(self._base) else path

    def share(self, root: Path, patterns: Iterable[str]) -> None:
        """Gives the checkout today's version of files that it lacks, and accepts that a system reads them."""
        for pattern in map(os.path.expanduser, patterns):
            for name in (pattern, *glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True)):
                if (path := Path(os.path.normpath(root / name))).exists():
                    self._shared |= {path, path.resolve(), Path(f"{path.resolve()}{SQLITE_LOG}")}
                    self._link(path)

    def _link(self, path: Path) -> None:
        place = self.then(path)
        if repo.is_lfs_pointer(place) and not place.is_symlink():
            place.unlink()
        if not os.path.lexists(place):
            place.parent.mkdir(parents=True, exist_ok=True)
            place.symlink_to(path)
        elif path.is_dir() and place.is_relative_to(self.tree) and place.resolve() == place:
            for child in path.iterdir():
                self._link(child)

    def faults(self, read: dict[Path, str], candidate: Collection[Path]) -> Iterator[tuple[Path, str]]:
        """Each file that was not the commit's own, and what is wrong with it, with `{}` for its name.

        `read` has the digest of all that the system read or looked for. `candidate` has what today's system read.
        """
        candidate_files = {path.resolve() for path in candidate}
        for path, digest in read.items():
            real = Path(os.path.realpath(path))
            if self._is_shared(self.now(path)) or self._is_shared(self.now(real)):
                continue
            if real.is_relative_to(self._base):
                yield from self._faults_inside(real, digest, candidate_files)
            elif real.is_relative_to(self.top):
                if digest != digest_of(str(self.then(real))) and not real.is_dir():
                    yield real, "read today's {} from the working tree"
            elif digest and real in candidate_files:
                yield path, "read {}, which is outside git and which the candidate reads too"

    def _faults_inside(self, path: Path, digest: str, candidate_files: set[Path]) -> Iterator[tuple[Path, str]]:
        now = self.now(path)
        if repo.is_lfs_pointer(path):
            yield now, "found only a Git LFS pointer in {}"
        elif path.is_dir():
            for child in (child for child in candidate_files if child.parent == now and self._is_left_out(child)):
                yield child, "listed a folder without {}, which git does not track"
        elif not digest and not now.name.endswith(SQLITE_LOG) and self._is_left_out(now):
            yield now, "did not find {}, which git does not track"

    def _is_left_out(self, path: Path) -> bool:
        """A file that git would keep is simply newer than the commit. Any other may have been there all along."""
        if not path.exists() or os.path.lexists(self.then(path)):
            return False
        if not path.is_relative_to(self.top):
            return True
        return not repo.git(self.top, "ls-files", "--cached", "--others", "--exclude-standard", "--", str(path))

    def _is_shared(self, path: Path) -> bool:
        return not self._shared.isdisjoint((path, *path.parents))

    def close(self) -> None:
        self._scratch.cleanup()
